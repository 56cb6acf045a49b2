"""Saved runs: the file, and the recipe by which a model repeats what is in it."""
