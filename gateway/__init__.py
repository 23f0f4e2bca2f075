"""The application: the order path, the book, the HTTP API and the command line."""
