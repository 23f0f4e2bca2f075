"""The faults. Each function brings one about under traffic, sees that it is felt, and mends it."""
