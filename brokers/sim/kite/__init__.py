"""The simulated broker as Kite Connect v3 presents it."""
