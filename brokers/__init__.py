"""The canonical order model, broker adaptors and the simulated broker."""
