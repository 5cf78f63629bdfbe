"""Features from the past of each row, for a table that is a series in time."""
