"""The picture of a model's devices and links, and of a simulation's state on them.

graph: what to show · layout: where · chart: what never changes · scene: what does.
"""

from csimnb.plots.topology.figure import topology

__all__ = ["topology"]
