"""The order's path, from a proposal to the broker and back."""
