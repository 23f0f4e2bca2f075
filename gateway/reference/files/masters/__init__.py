"""Brokers' instrument masters. Units are fixed for each broker and field, and never guessed from size."""
