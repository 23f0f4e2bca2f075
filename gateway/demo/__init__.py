"""The demo: a simulated broker, sample data and a market that never closes."""
