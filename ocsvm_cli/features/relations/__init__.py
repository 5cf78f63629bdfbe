"""How a column follows from the rest of its row."""
