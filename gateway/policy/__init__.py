"""Builds the Rego pack, runs it, and words its answers."""
