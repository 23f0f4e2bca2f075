"""Kill switches and their automatic triggers."""
