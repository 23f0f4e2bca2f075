"""The rolling order counter."""
