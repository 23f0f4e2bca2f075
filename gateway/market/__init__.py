"""Market facts: instruments, the calendar and quotes."""
