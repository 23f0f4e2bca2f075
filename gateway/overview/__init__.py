"""The whole firm at a glance: whether it is ready, what has been decided today, and who is near a limit."""
