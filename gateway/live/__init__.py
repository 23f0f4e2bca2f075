"""The state that gateway processes share in Redis. All of it can be rebuilt."""
