"""Figures, drawn with matplotlib alone."""
