"""What the gateway writes to the journal, and what it learns by reading it back."""
