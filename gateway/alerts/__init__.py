"""Tells people what needs them, by webhook and email."""
