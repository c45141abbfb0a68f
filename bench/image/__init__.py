"""The race of reading a photo."""
