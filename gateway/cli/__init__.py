"""The `pehra` command."""
