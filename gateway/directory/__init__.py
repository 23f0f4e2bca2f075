"""What PostgreSQL holds: clients, keys, limits, reference data and kills."""
