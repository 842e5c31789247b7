"""Markov chains over supports: the sets of columns that are in the model."""
