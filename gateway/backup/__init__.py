"""Encrypted backups of a running install, and their restore."""
