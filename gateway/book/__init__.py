"""Each client's orders and positions: pure values and transitions, with no I/O."""
