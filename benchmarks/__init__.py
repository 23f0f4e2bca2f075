"""Timings of the real gateway, each given as a ratio from one run."""
