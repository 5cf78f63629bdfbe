"""Text whose columns are parted by a delimiter or aligned with spaces."""
