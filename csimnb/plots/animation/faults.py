"""The faults in a film: devices that are down, links that are cut, and messages that are lost."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np
import pandas as pd

from csimnb.plots.topology.chart import Chart
from csimnb.plots.topology.graph import Graph
from csimnb.plots.topology.routes import Route
from csimnb.plots.topology.scene import LOST
from csimnb.plots.topology.shapes import Shape, cross, cut
from csimnb.trace import Trace
from csimnb.trace.columns import NONE, Floats
from csimnb.trace.faults import outages_of

_LINGER = 3  # frames for which a cross stays
_Outages = dict[tuple[float, float], dict[int, str]]


class Faults:
    """`messages` are journeys on routes. Only devices with a node of their own show outages."""

    def __init__(self, trace: Trace, graph: Graph, messages: pd.DataFrame, times: Floats) -> None:
        self._times = times
        self.lost = messages[messages["is_lost"].astype(bool)]
        self.crashes = _outages(trace, graph, "crash")
        self.partitions = _outages(trace, graph, "partition")

    def _standing(self, outages: _Outages, frame: int) -> Iterator[dict[int, str]]:
        now = self._times[frame]
        return (nodes for (start, end), nodes in outages.items() if start <= now < end)

    def down(self, frame: int) -> set[int]:
        """Return the nodes that have crashed."""
        return set().union(*self._standing(self.crashes, frame))

    def cuts(self, frame: int, chart: Chart) -> Iterator[Shape]:
        """Yield a cut across each link that a partition breaks."""
        for sides in self._standing(self.partitions, frame):
            for edge, route in zip(chart.graph.edges, chart.routes, strict=True):
                own = {sides[node] for node in (edge.source, edge.target) if node in sides}
                if edge.channels and len(own) == 2:
                    yield from cut(*route.middle(), LOST)

    def losses(self, frame: int, routes: list[Route]) -> Iterator[Shape]:
        """Yield a cross for the messages that were lately lost."""
        lost, times = self.lost, self._times
        since = times[frame - _LINGER] if frame >= _LINGER else np.nextafter(times[0], -np.inf)
        lost = lost[(lost["received"] > since) & (lost["received"] <= times[frame])]
        has_crossed = lost["arrives"] > lost["leaves"]
        for number, is_far in dict.fromkeys(zip(lost["route"], has_crossed, strict=True)):
            route = routes[number]
            yield from cross(route.at(route.length - 12 if is_far else 12), LOST)


def _outages(trace: Trace, graph: Graph, name: str) -> _Outages:
    """By its start and end, each one's nodes, with a word that is the same on one side of it."""
    begin, end = outages_of(trace, name)
    starts, ends = np.append(trace.time, -np.inf)[begin], np.append(trace.time, np.inf)[end]
    found: _Outages = defaultdict(dict)
    for row, start, stop in zip(np.where(begin == NONE, end, begin), starts, ends, strict=True):
        node = graph.single.get(graph.roster.number(trace.processor[row]))
        if node is not None:
            found[start, stop][node] = trace.value[row]
    return found
