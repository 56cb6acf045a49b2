"""The Gantt chart of a run.

`devices`, `resources` and `entities` each make a `gantt` from the run's history. `bars` paints it
afresh for each view, and `figure` puts that on labelled axes.
"""

from csimnb.plots.timeline.figure import timeline

__all__ = ["timeline"]
