"""Placing the boxes that are linked to a ring or a mesh without being part of it."""

import networkx as nx
import numpy as np

from csimnb.plots.topology.patterns import Places, Sizes
from csimnb.plots.topology.routes import Obstacles
from csimnb.plots.topology.shapes import Box, bounds

_DIRECTIONS = np.exp(2j * np.pi * np.arange(16) / 16)
_ALONG = np.linspace(0, 1, 25)
_STEP = 12.0  # points between the circles on which places are tried
_CROSSING = 30.0  # points of link that are worth adding to keep a stretch of it off a box
_FLOW, _OUTWARDS = 0.6, 0.2  # what a point towards its own side, or away from the middle, is worth


def attach(core: Places, flow: nx.DiGraph, sizes: Sizes, gap: complex) -> Places:
    """Add the other boxes of `flow`, each at a free place near those that it is linked to."""
    graph, places = flow.to_undirected(), dict(core)
    extent = bounds(Box(place, sizes[box]) for box, place in core.items())
    for layer in list(nx.bfs_layers(graph, list(core)))[1:]:
        for box in sorted(layer):
            near = [other for other in graph[box] if other in places]
            ends = np.array([places[other] for other in near])
            taken = Obstacles(Box(place, sizes[other]) for other, place in places.items())
            fed = sum(flow.has_edge(other, box) - flow.has_edge(box, other) for other in near)
            costs = {}
            for place in _free_places(ends.mean(), taken, sizes[box] + 2 * gap - (2 + 2j)):
                links = (place + np.multiply.outer(ends - place, _ALONG)).ravel()
                own = Obstacles(Box(places[other], sizes[other]) for other in near)
                crossed = taken.hits(links, 0j) - own.hits(links, 0j)
                costs[place] = (
                    abs(ends - place).mean()
                    + _CROSSING * crossed / len(near)
                    - _FLOW * np.sign(fed) * place.real
                    - _OUTWARDS * abs(place - extent.centre)
                )
            places[box] = min(costs, key=lambda place: round(costs[place], 6))
    return places


def _free_places(centre: complex, taken: Obstacles, size: complex) -> list[complex]:
    """The nearest free place in each direction, or the centre itself."""
    if not taken.hits(centre, size):
        return [centre]
    found = []
    for direction in _DIRECTIONS:
        place = centre
        while taken.hits(place, size):
            place += _STEP * direction
        found.append(complex(place))
    return found
