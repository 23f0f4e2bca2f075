"""Judges a run from the broker's side. It uses none of the gateway's code, so it cannot share its mistakes."""
