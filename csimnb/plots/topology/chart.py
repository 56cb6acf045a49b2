"""The part of the picture that a run does not change: boxes, module frames, links and ports."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from csimnb.plots.style import BLUE, FAINT, GREY, INK, one_line
from csimnb.plots.topology import routes
from csimnb.plots.topology.graph import Edge, Graph, Node
from csimnb.plots.topology.layout import Tie, arrange
from csimnb.plots.topology.routes import Obstacles, Route
from csimnb.plots.topology.shapes import Box, Label, Shape, arrow, bounds

BADGE = 15 + 11j  # the room kept on a link for its queue's length
_FILL, _RESOURCE_FILL, _MODULE_FILL = "#EAF3FA", "#F6F6F6", "#FAFAFA"
_PADDING = 10 + 18j  # of a module's frame, whose name goes above its contents
_NAME, _PORT = 24, 16  # letters
_DROP = 23  # from the foot of a device to the top of a resource that it alone uses
FLOW, UNRELIABLE = "#A9B4BF", "#A8477C"
_KINDS = 6  # of unreliable link that are told apart
_FULLEST = "8 of 8, 88 wait"


class Chart:
    """A graph, laid out. `uses` ties devices to resources; `live` keeps room for queue lengths."""

    def __init__(self, graph: Graph, uses: Sequence[Tie], ports: bool, live: bool) -> None:
        self.graph = graph
        self.notes: list[str] = []
        self._ports, self._live = ports, live
        self._ties = [Tie(e.source, e.target, e.direction == "smplx") for e in graph.edges]
        self._own = _own_resources(uses)
        hanging = {resource for own in self._own.values() for resource in own}
        self._ties += [tie for tie in uses if tie.target not in hanging]
        self._loops: dict[int, list[Edge]] = defaultdict(list)
        for edge in graph.edges:
            if edge.source == edge.target:
                self._loops[edge.source].append(edge)
        self._faults = _fault_marks(graph.edges)
        self._gap = self._room_for_links()
        self.boxes = [_box(node) for node in graph.nodes]
        self.frames: list[Box] = []
        self._place([node for node in range(len(graph.nodes)) if node not in hanging], 0)
        for node, own in self._own.items():
            self._hang(node, own)
        headings = [_heading(frame) for frame in self.frames]
        self.solid = Obstacles([*self.boxes, *headings])
        self.routes = self._route()
        self.labels = headings
        self.taken = Obstacles([*self.boxes, *headings])
        for source, target, _ in uses:
            self.taken.add(
                routes.between(self.boxes[source], self.boxes[target], self.solid).every(4), 4 + 4j
            )
        self._label_links()
        cores = [Box(label.centre, label.size - (8 + 8j)) for label in self.labels]
        self.written = Obstacles([*self.boxes, *cores])  # a line may pass close to a label
        self.background: list[Shape] = [*self.frames, *self._links(), *self._stacks()]
        if graph.folded:
            self.notes.insert(0, f"{graph.folded:,} devices are folded into stacks.")

    def captions(self, node: int, detail: str = "") -> list[Label]:
        """Return the two lines in a node's box, with `detail` in place of the second."""
        box = self.boxes[node]
        centre = box.centre - 0.5j * self.graph.nodes[node].room.imag
        name, second = _captions(self.graph.nodes[node], centre, detail)
        shrink = min(1.0, (box.size.real - 10) / second.size.real)
        return [name, second._replace(font=second.font * shrink)]

    def _room_for_links(self) -> complex:
        widths = [
            _port(edge.out_port).size.real + _port(edge.in_port).size.real
            for edge in self.graph.edges
            if self._names(edge) and edge.source != edge.target
        ]
        if not widths:
            return 52 + 40j if self._live and self.graph.edges else 28 + 22j
        return complex(max(max(widths) + 26, 56) + 26 * self._live, 42 + 14 * self._live)

    def _place(self, members: list[int], depth: int) -> complex:
        """Lay out the nodes of one module round the origin, and return its size."""
        nodes = self.graph.nodes
        grouped: dict[object, list[int]] = defaultdict(list)
        for node in members:
            grouped[nodes[node].modules[depth : depth + 1] or node].append(node)
        sizes, frames = [], []
        for key, inside in grouped.items():
            first = len(self.frames)
            if isinstance(key, tuple):
                frame = Box(0j, 0j, _MODULE_FILL, FAINT, 6, tip=one_line(key[0], _NAME))
                self.frames.append(frame)
                size = self._place(inside, depth + 1)
                width = max(size.real, _heading(frame).size.real)
                size = complex(width, size.imag) + 2 * _PADDING
                self.frames[first] = frame._replace(size=size)
            else:
                size = self._footprint(inside[0])
            sizes.append(size)
            frames.append(range(first, len(self.frames)))
        block = {node: at for at, inside in enumerate(grouped.values()) for node in inside}
        ties = [
            Tie(block[source], block[target], one_way)
            for source, target, one_way in self._ties
            if source in block and target in block
        ]
        families = [_family(nodes[inside[0]], depth) for inside in grouped.values()]
        centres = arrange(sizes, families, ties, self._gap)
        extent = bounds(map(Box, centres, sizes))
        for inside, own, centre in zip(grouped.values(), frames, centres, strict=True):
            self._move(inside, own, centre - extent.centre)
        return extent.size

    def _footprint(self, node: int) -> complex:
        """The size of a node's box with its loops, and the resources that hang from it."""
        size, own = self._with_loops(node), self._own.get(node)
        if not own:
            return size
        drop = _DROP + max(self.boxes[resource].size.imag for resource in own)
        return complex(max(size.real, self._pitch(own) * len(own)), size.imag + 2 * drop)

    def _pitch(self, resources: list[int]) -> float:
        return max(self.boxes[resource].size.real for resource in resources) + 8

    def _hang(self, node: int, resources: list[int]) -> None:
        for at, resource in enumerate(resources):
            down = self._with_loops(node).imag / 2 + _DROP + self.boxes[resource].size.imag / 2
            across = (at - (len(resources) - 1) / 2) * self._pitch(resources)
            self._move([resource], [], self.boxes[node].centre + complex(across, down))

    def _with_loops(self, node: int) -> complex:
        size, loops = self.boxes[node].size, self._loops[node]
        if not loops:
            return size
        width = max(size.real, *(self._middle(edge).size.real for edge in loops))
        return complex(width, size.imag + 2 * routes.LOOP * ((len(loops) + 1) // 2 + 1))

    def _names(self, edge: Edge) -> bool:
        """Whether to name an edge's ports: `connect_graph` calls one after its far end."""
        return self._ports and edge.out_port != self.graph.nodes[edge.target].name

    def _middle(self, edge: Edge) -> Label:
        words = []
        if edge.source == edge.target and self._names(edge):
            words.append(f"{_port(edge.out_port).text} → {_port(edge.in_port).text}")
        if len(edge.channels) > 1:
            words.append(f"{len(edge.channels):,} links")
        mark = self._faults.get(edge.faults, "")
        return Label(f"{': '.join(words)} {mark}".strip(), 0j, UNRELIABLE if mark else GREY)

    def _move(self, nodes: Iterable[int], frames: Iterable[int], shift: complex) -> None:
        for boxes, places in ((self.boxes, nodes), (self.frames, frames)):
            for at in places:
                boxes[at] = boxes[at]._replace(centre=boxes[at].centre + shift)

    def _route(self) -> list[Route]:
        pairs = [frozenset((edge.source, edge.target)) for edge in self.graph.edges]
        total, seen = Counter(pairs), Counter[frozenset[int]]()
        found = []
        for edge, pair in zip(self.graph.edges, pairs, strict=True):
            start, end = self.boxes[edge.source], self.boxes[edge.target]
            if edge.source == edge.target:
                found.append(routes.loop(start, seen[pair]))
            else:
                offset = ((total[pair] - 1) / 2 - seen[pair]) * 16
                offset *= 1 if edge.source < edge.target else -1
                found.append(routes.between(start, end, self.solid, offset))
            seen[pair] += 1
        return found

    def _links(self) -> Iterable[Shape]:
        for edge, route in zip(self.graph.edges, self.routes, strict=True):
            width = 1.8 if len(edge.channels) > 1 else 1.0 if len(self.routes) < 200 else 0.4
            dashed, both_ways = edge.direction == "hdplx", edge.direction != "smplx"
            colour, width = (GREY, width) if edge.channels else (FLOW, 2.0)
            colour = UNRELIABLE if edge.faults else colour
            yield from arrow(route.points, colour, width, dashed, both_ways)
        for words, mark in self._faults.items():
            self.notes.append(f"{f'Marked {mark}' if mark else 'Purple links'}: {words}.")
        if any(edge.direction == "hdplx" for edge in self.graph.edges):
            self.notes.append("A dashed link is half duplex.")

    def _stacks(self) -> Iterable[Box]:
        for node, box in zip(self.graph.nodes, self.boxes, strict=True):
            if node.count > 1:
                yield from (box._replace(centre=box.centre + step) for step in (4 + 4j, 2 + 2j))

    def _label_links(self) -> None:
        wanted: list[Iterable[Label]] = []
        for edge, route in zip(self.graph.edges, self.routes, strict=True):
            self.taken.add(route.every(4), 1 + 1j)
            if self._live:
                self.taken.add([badge_place(way) for way in ways(edge, route)], BADGE)
            self.taken.add([way.at(way.length - 4) for way in ways(edge, route)], 6 + 6j)
            if (middle := self._middle(edge)).text:
                wanted.append(route.beside(middle, (route.length * at for at in (0.5, 0.4, 0.6))))
            if self._names(edge) and edge.source != edge.target:
                wanted.append(_near_start(route, edge.out_port))
                wanted.append(_near_start(route.reversed(), edge.in_port))
        for centre, size, *_ in self.frames:
            self.taken.add([centre - size.real / 2, centre + size.real / 2], 1 + 1j * size.imag)
        left_out = 0
        for places in wanted:
            label = next((one for one in places if not self.taken.hits(one.centre, one.size)), None)
            if label is None:
                left_out += 1
            else:
                self.labels.append(label)
                self.taken.add([label.centre], label.size + 3)
        if left_out:
            self.notes.append(f"No room for {left_out:,} of the links' labels.")
        elif self.graph.edges and not self._ports:
            self.notes.append("Port names are left out.")


def ways(edge: Edge, route: Route) -> list[Route]:
    """Return the route for each direction of an edge, in the order of the rows of `sim.links`."""
    return [route] if edge.direction == "smplx" else [route, route.reversed()]


def badge_place(route: Route) -> complex:
    """Return where the length of the queue at a route's end goes."""
    return route.at(max(route.length - 14.5, route.length / 2))


def _fault_marks(edges: list[Edge]) -> dict[str, str]:
    """A mark for each way in which links are unreliable, but the commonest. A note explains."""
    kinds = Counter(edge.faults for edge in edges if edge.faults).most_common()
    if len(kinds) > _KINDS:
        return {"unreliable, in many ways": ""}
    return {words: f"({at})" * bool(at) for at, (words, _) in enumerate(kinds)}


def _family(node: Node, depth: int) -> str:
    """The name of a node, or of the module that it is in, without its numbers."""
    return re.sub(r"\d+", "", [*node.modules, node.name][depth])


def _own_resources(uses: Sequence[Tie]) -> dict[int, list[int]]:
    """For each node, the resources that no other uses, unless they are too many to hang from it."""
    users = Counter(tie.target for tie in uses)
    own = defaultdict(list)
    for node, resource, _ in uses:
        if users[resource] == 1:
            own[node].append(resource)
    return {node: resources for node, resources in own.items() if len(resources) <= 4}


def _port(name: str) -> Label:
    return Label(one_line(name, _PORT), 0j, GREY)


def _near_start(route: Route, port: str) -> Iterable[Label]:
    label = _port(port)
    for distance in range(5, min(round(route.length / 2) + 1, 65), 3):
        for place in route.beside(label, [distance]):
            outwards = place.centre - route.at(distance)
            yield place
            yield place._replace(centre=place.centre + outwards / abs(outwards) * 4)


def _captions(node: Node, centre: complex, detail: str = "") -> list[Label]:
    kind = one_line(node.kind, _NAME)
    detail = detail or (kind if node.count == 1 else f"{node.count:,} {kind}")
    name = Label(one_line(node.name, _NAME), centre - 4.6j, INK, 8.5, bold=True)
    return [name, Label(detail, centre + 6j, GREY)]


def _box(node: Node) -> Box:
    lines = _captions(node, 0j, _FULLEST if node.is_resource else "")
    width = max(34, node.room.real, *(line.size.real for line in lines))
    size = complex(width + 12, 29 + node.room.imag)
    tip = "/".join([*node.modules, node.name])
    if node.is_resource:
        return Box(0j, size + 4, _RESOURCE_FILL, GREY, 14, tip=tip)
    return Box(0j, size, _FILL, BLUE, tip=tip)


def _heading(frame: Box) -> Label:
    label = Label(frame.tip, 0j, GREY, 8, bold=True)
    return label._replace(centre=frame.centre - frame.size / 2 + label.size / 2 + (6 + 4j))
