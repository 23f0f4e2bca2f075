"""Searches, summaries and exports of the journal."""
