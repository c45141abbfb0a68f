"""The races of the matrix library."""
