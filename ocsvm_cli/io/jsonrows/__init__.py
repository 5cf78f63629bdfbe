"""JSON lines, and arrays of JSON objects."""
