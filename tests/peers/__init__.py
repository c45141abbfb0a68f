"""Checks that `net` agrees with other programs."""
