"""What one key may do, within what its client may."""
