"""The Model Context Protocol: its tools, its server, and a bridge from standard input."""
