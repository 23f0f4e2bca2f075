"""Deciding recorded inputs again: under their own policy, under a candidate, or in shadow."""
