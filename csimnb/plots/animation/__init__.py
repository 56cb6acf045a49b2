"""A run, played on its topology.

`stations` and `messages` read what there is at each frame's time, `flows` finds the ways that work
goes, `film` turns those into shapes, and `figure` into a matplotlib animation.
"""

from csimnb.plots.animation.figure import animate

__all__ = ["animate"]
