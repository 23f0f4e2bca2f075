"""Orders that wait for a person."""
