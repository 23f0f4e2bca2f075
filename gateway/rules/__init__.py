"""What staff set: limits, the algo registry, calendar overrides and the firm's own controls."""
