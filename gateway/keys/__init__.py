"""API keys, their addresses and their daily login."""
