"""Readers, writers, atomic files and the model file."""
