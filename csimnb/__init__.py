"""Discrete-event modelling in Jupyter."""
