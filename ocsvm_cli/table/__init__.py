"""Rows and cells as they were read: no learning, no files."""
