"""Measures of a portfolio's risk."""
