"""The simulated broker. It judges the gateway, so it imports nothing from the rest of the project."""
