"""Where boxes go: pipelines left to right, rings as rings, meshes as grids."""

import cmath
from collections import defaultdict
from collections.abc import Hashable, Sequence
from itertools import combinations
from math import inf, sqrt
from statistics import fmean
from typing import NamedTuple

import networkx as nx

from csimnb.plots.topology import patterns
from csimnb.plots.topology.attaching import attach
from csimnb.plots.topology.patterns import ROW, Places, Sizes
from csimnb.plots.topology.shapes import Box, bounds

_CLEAR = 14 + 14j  # between boxes that are not linked
_WIDEST = 900.0  # points, past which a page or a screen would make the text too small to read
_COLUMN = 12  # the most boxes in one stage


class Tie(NamedTuple):
    """Two boxes that belong near each other."""

    source: int
    target: int
    one_way: bool


def arrange(
    sizes: Sizes, families: Sequence[Hashable], ties: Sequence[Tie], gap: complex
) -> list[complex]:
    """Return a centre for each box, such that none overlap. Tied boxes are `gap` apart.

    Boxes of one family that make a ring or a mesh are drawn so, whatever else is tied to them.
    """
    flow = nx.DiGraph()
    flow.add_nodes_from(range(len(sizes)))
    flow.add_edges_from(
        (source, target, {"one_way": one_way})
        for source, target, one_way in ties
        if source != target
    )
    components = sorted(map(sorted, nx.weakly_connected_components(flow)))
    parts = [_connected(_part(flow, boxes), families, sizes, gap) for boxes in components]
    places = _shelved(parts, sizes)
    return [places[box] for box in range(len(sizes))]


def _connected(
    flow: nx.DiGraph, families: Sequence[Hashable], sizes: Sizes, gap: complex
) -> Places:
    graph, boxes = flow.to_undirected(), list(flow)
    members = defaultdict(list)
    for box in boxes:
        members[families[box]].append(box)
    largest = sorted(members.values(), key=len, reverse=True)
    for core in [boxes, *(one for one in largest if len(boxes) / 4 <= len(one) < len(boxes))]:
        if places := _regular(flow, core, sizes, gap):
            return attach(places, flow, sizes, gap)
    one_way, cycles, round_trip = _is_one_way(flow), nx.cycle_basis(graph), _round_trip(flow)
    mostly_ring = len(cycles) == 1 and round_trip >= len(cycles[0]) > max(4, len(boxes) / 2)
    if len(boxes) > 3 and nx.density(graph) > 0.7 and (round_trip == len(boxes) or not one_way):
        return _spread(patterns.circle(boxes), graph, sizes, gap)
    if not cycles or (one_way and not mostly_ring):
        stages = _stages(flow)
        if len(stages) == len(boxes) > ROW and not cycles:
            return patterns.snake([box for (box,) in stages], sizes, gap)
        if max(map(len, stages)) <= _COLUMN and len(stages) <= 2 * ROW:
            return _staged(stages, graph, sizes, gap)
    places = _spread(_relaxed(graph), graph, sizes, gap)
    return patterns.packed(places, sizes, gap) if _is_too_wide(places) else places


def _regular(whole: nx.DiGraph, boxes: list[int], sizes: Sizes, gap: complex) -> Places:
    """The places of boxes that make a mesh or a ring; none if they make neither."""
    flow = _part(whole, boxes)
    graph = flow.to_undirected()
    if columns := _mesh_columns(graph):
        cells = {box: divmod(at, columns) for at, box in enumerate(boxes)}
        if columns**2 > len(boxes) and _is_too_wide(patterns.grid(cells, sizes, gap)):
            cells = {box: (column, row) for box, (row, column) in cells.items()}
        return patterns.grid(cells, sizes, gap)
    is_cycle = nx.is_connected(graph) and all(degree == 2 for _, degree in graph.degree)
    if not is_cycle or (_is_one_way(flow) and _round_trip(flow) <= 2):
        return {}
    ring, links = list(nx.dfs_preorder_nodes(graph, boxes[0])), whole.to_undirected()
    hubs = [box for box in whole if len(set(links[box]) & set(ring)) > max(2, len(ring) / 2)]
    for outline in [
        patterns.circle(ring),
        *([patterns.rectangle(ring, sizes, gap)] if len(ring) > 6 else []),
    ]:
        places = _spread(outline | dict.fromkeys(hubs[:1], 0j), links, sizes, gap)
        if not _is_too_wide(places):
            return places
    return patterns.winding(ring, sizes, gap)


def _part(flow: nx.DiGraph, boxes: list[int]) -> nx.DiGraph:
    part = nx.DiGraph()  # a subgraph would list its nodes in the order of a set
    part.add_nodes_from(boxes)
    part.add_edges_from(edge for edge in flow.out_edges(boxes, data=True) if edge[1] in part)
    return part


def _is_one_way(flow: nx.DiGraph) -> bool:
    return all(one_way for *_, one_way in flow.edges(data="one_way"))


def _round_trip(flow: nx.DiGraph) -> int:
    """The most boxes that can all reach each other."""
    return max(map(len, nx.strongly_connected_components(flow)))


def _is_too_wide(places: Places) -> bool:
    return bounds(Box(place, 0j) for place in places.values()).size.real > _WIDEST


def _mesh_columns(graph: nx.Graph) -> int:
    """The width of the mesh or torus that these boxes make row by row, or 0."""
    count = len(graph)
    rank = {box: at for at, box in enumerate(graph)}
    edges = {frozenset((rank[one], rank[other])) for one, other in graph.edges}
    for columns in range(2, count // 2 + 1):
        if count % columns == 0 and count > 4:
            for wrap in (False, True):
                mesh = nx.grid_2d_graph(count // columns, columns, periodic=wrap)
                if edges == {frozenset(r * columns + c for r, c in edge) for edge in mesh.edges}:
                    return columns
    return 0


def _relaxed(graph: nx.Graph) -> Places:
    found = nx.kamada_kawai_layout(graph)
    points = [complex(*point) for point in found.values()]
    if min(abs(one - other) for one, other in combinations(points, 2)) < 0.3 / sqrt(len(points)):
        return patterns.circle(list(graph))  # some have landed on each other
    lie_flat = cmath.rect(1, -cmath.phase(sum(point**2 for point in points)) / 2)
    lie_flat *= -1 if (points[0] * lie_flat).real > 0 else 1
    turned = (point * lie_flat for point in points)
    return {box: complex(1.6 * z.real, z.imag) for box, z in zip(found, turned, strict=True)}


def _spread(places: Places, graph: nx.Graph, sizes: Sizes, gap: complex) -> Places:
    """Enlarge an arrangement until its boxes are clear of each other."""
    scale = 0.0
    for one, other in combinations(places, 2):
        room = (sizes[one] + sizes[other]) / 2 + (gap if graph.has_edge(one, other) else _CLEAR)
        apart = places[one] - places[other]
        across = room.real / abs(apart.real) if apart.real else inf
        scale = max(scale, min(across, room.imag / abs(apart.imag) if apart.imag else inf))
    return {box: place * scale for box, place in places.items()}


def _stages(flow: nx.DiGraph) -> list[list[int]]:
    """The boxes in columns, such that only the links that close a loop point left."""
    search = nx.DiGraph(flow.edges)
    search.add_edges_from((-1, box) for box in sorted(flow, key=lambda b: flow.in_degree(b) > 0))
    finished = {box: at for at, box in enumerate(nx.dfs_postorder_nodes(search, -1))}
    forward = nx.DiGraph()
    forward.add_nodes_from(flow)
    forward.add_edges_from(edge for edge in flow.edges if finished[edge[0]] > finished[edge[1]])
    stage = {
        box: at for at, boxes in enumerate(nx.topological_generations(forward)) for box in boxes
    }
    stages: dict[int, list[int]] = defaultdict(list)
    for box in flow:
        if not forward.in_degree(box):  # a source goes beside what it feeds
            stage[box] = min((stage[after] - 1 for after in forward[box]), default=0)
        stages[stage[box]].append(box)
    return [stages[at] for at in sorted(stages)]


def _staged(stages: list[list[int]], graph: nx.Graph, sizes: Sizes, gap: complex) -> Places:
    places: Places = {}
    left = 0.0
    for boxes in stages:
        wish = {
            box: fmean([places[near].imag for near in graph[box] if near in places] or [0.0])
            for box in boxes
        }
        ys, floor = {}, -inf
        for box in sorted(boxes, key=wish.__getitem__):
            ys[box] = max(wish[box], floor + sizes[box].imag / 2)
            floor = ys[box] + sizes[box].imag / 2 + _CLEAR.imag
        shift = fmean(wish.values()) - fmean(ys.values())
        width = max(sizes[box].real for box in boxes)
        places.update({box: complex(left + width / 2, y + shift) for box, y in ys.items()})
        left += width + gap.real
    return places


def _shelved(parts: list[Places], sizes: Sizes) -> Places:
    """Put the unconnected parts in rows."""
    extents = [
        bounds((Box(place, sizes[box]) for box, place in part.items()), _CLEAR.real / 2)
        for part in parts
    ]
    area = sum(extent.size.real * extent.size.imag for extent in extents)
    limit = max(300, sqrt(2 * area), *(extent.size.real for extent in extents), 0)
    places: Places = {}
    corner, bottom = 0j, 0.0
    for part, extent in zip(parts, extents, strict=True):
        if corner.real + extent.size.real > limit:
            corner = complex(0, bottom)
        shift = corner + extent.size / 2 - extent.centre
        places.update({box: place + shift for box, place in part.items()})
        bottom = max(bottom, corner.imag + extent.size.imag)
        corner += extent.size.real
    return places
