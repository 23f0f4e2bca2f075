"""When each market is open, as dated tables. Nothing here reads a clock or a file."""
