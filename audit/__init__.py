"""The journal in ClickHouse: its format, writer, queries and chain check."""
