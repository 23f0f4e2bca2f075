"""SIR, the typed JSON in which an agent proposes an order."""
