"""Which predictions overlap, and hit, which truths."""
