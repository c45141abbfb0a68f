"""Races of whole jobs, from start to exit."""
