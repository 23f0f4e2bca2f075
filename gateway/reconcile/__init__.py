"""Bringing the books back in line with the journal and with the broker."""
