"""Reading a file of clients."""
