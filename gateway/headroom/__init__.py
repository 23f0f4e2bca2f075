"""How much more a client may do, worked out without reserving anything."""
