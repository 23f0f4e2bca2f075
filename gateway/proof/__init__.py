"""Signed checkpoints over the journal, and the checks against them."""
