"""The cause-effect diagram.

`selection` applies the filters, `scene` finds what is in view, and `detail` or `folded` paints it
on a `sheet` inside a `frame`. `figure` does all that again whenever the view changes, and
`pointing` tells which record is drawn where.
"""

from csimnb.plots.diagram.figure import Diagram, diagram
from csimnb.plots.diagram.selection import Selection, select

__all__ = ["Diagram", "Selection", "diagram", "select"]
