"""Races of a network's training step or inference."""
