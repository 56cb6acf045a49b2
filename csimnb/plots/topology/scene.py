"""A model's picture, and a simulation's state on top of it."""

from collections import Counter
from collections.abc import Iterator
from math import inf
from typing import NamedTuple

from csimnb.model.model import Model
from csimnb.plots.style import BLUE, GREEN, GREY, INK, ORANGE, VERMILION, one_line
from csimnb.plots.topology import routes
from csimnb.plots.topology.chart import BADGE, Chart, badge_place, ways
from csimnb.plots.topology.graph import Graph, Node, graph_of
from csimnb.plots.topology.layout import Tie
from csimnb.plots.topology.routes import Route
from csimnb.plots.topology.shapes import Box, Label, Shape, arrow, cut, overlap
from csimnb.simulation.drawing import ResourceState, Traffic
from csimnb.simulation.simulation import Simulation
from csimnb.simulation.stop import Waiter
from csimnb.wording import count_of, text

ACTIVE, STUCK, QUEUE = "#FFE9A8", "#FBE0D0", "#FBD38A"
DOWN, LOST = "#D5D5D5", "#C1121F"
_SAMPLE = 200  # of the groups, or of a deadlock's devices, of which there may be millions
_CYCLE = 12  # devices of a deadlock that are taken out of their folds


class Detail(NamedTuple):
    """How much a picture shows."""

    nodes: int  # more devices than this are folded
    ports: int  # with more nodes than this, ports go unnamed
    resources: int
    links: float  # a fold of more links than this has its messages left uncounted


FULL = Detail(nodes=100, ports=25, resources=24, links=inf)


class Picture(NamedTuple):
    """Shapes from the bottom up, sentences to go with them, and which kinds of mark there are."""

    shapes: list[Shape]
    notes: list[str]
    marks: set[str]


def model_picture(model: Model, detail: Detail = FULL) -> Picture:
    """Return the picture of a model that is not running."""
    graph = graph_of(model, detail.nodes)
    chart = Chart(graph, [], len(graph.nodes) <= detail.ports, live=False)
    captions = [line for node in range(len(graph.nodes)) for line in chart.captions(node)]
    notes = chart.notes if graph.nodes else ["The model has no devices."]
    return Picture([*chart.background, *chart.boxes, *chart.labels, *captions], notes, set())


class Scene:
    """Pictures of a simulation as it goes. The layout is kept from one to the next."""

    def __init__(self, simulation: Simulation, detail: Detail = FULL) -> None:
        self._simulation, self._detail = simulation, detail
        self._laid_out_for: object = None

    def picture(self) -> Picture:
        """Return the picture of the simulation as it stands."""
        simulation = self._simulation
        model, stop = simulation.blueprint.model, simulation.last_stop
        cycle = stop.cycle if stop else ()
        stuck = [model.roster.number(waiter.device) for waiter in cycle[:_SAMPLE]]
        resources = simulation.resource_states(self._detail.resources + 1)
        apart = (
            list(dict.fromkeys(stuck))[:_CYCLE] if model.roster.size > self._detail.nodes else []
        )
        key = model, apart, [resource.name for resource in resources[: self._detail.resources]]
        if key != self._laid_out_for:
            self._laid_out_for = key
            self._lay_out(graph_of(model, self._detail.nodes, apart), resources)
        chart = self._chart
        self._notes, self._marks = list(chart.notes), set[str]()
        if len(resources) > self._detail.resources:
            self._notes.append(f"Only {self._detail.resources} of the resources are drawn.")
        details = {}
        lines: list[Shape] = []
        through: set[int] = set()
        for node, resource in enumerate(resources[: self._detail.resources], self._first_resource):
            details[node] = _occupancy(resource)
            lines += self._claims(node, resource, cycle)
            through |= {at for at, one in enumerate(cycle) if one.waiting_for in resource.waits}
        cycle_nodes = [chart.graph.node_of(device) for device in stuck]
        for at, node in enumerate(cycle_nodes[: None if len(cycle_nodes) == len(cycle) else -1]):
            if at not in through:
                lines += self._waits_for(node, cycle_nodes[(at + 1) % len(cycle_nodes)])
        crashed = Counter(
            chart.graph.node_of(model.roster.number(one)) for one in simulation.crashed
        )
        for node, count in crashed.items():
            is_whole = count == chart.graph.nodes[node].count
            details[node] = "crashed" if is_whole else f"{count:,} crashed"
        down = [node for node in crashed if details[node] == "crashed"]
        captions = (chart.captions(node, details.get(node, "")) for node in range(len(chart.boxes)))
        shapes = [*chart.background, *lines, *self._boxes(cycle_nodes, down), *chart.labels]
        shapes += [*(line for pair in captions for line in pair), *self._messages()]
        return Picture(shapes, self._notes, self._marks)

    def _lay_out(self, graph: Graph, resources: list[ResourceState]) -> None:
        self._first_resource = len(graph.nodes)
        ports = len(graph.nodes) <= self._detail.ports
        devices = {*graph.single, *graph.roster.firsts[:_SAMPLE]} - {graph.roster.size}
        users = self._simulation.resource_users(self._detail.resources + 1, devices)
        ties = []
        for resource, own in zip(resources[: self._detail.resources], users, strict=False):
            nodes = sorted(set(map(graph.node_of, own or [resource.owner])))
            ties += [Tie(node, len(graph.nodes), False) for node in nodes]
            homes = {graph.nodes[node].modules for node in nodes}
            modules = homes.pop() if len(homes) == 1 else ()
            name = resource.name.removeprefix("/".join([*modules, ""]))
            graph.nodes.append(Node(name, resource.kind, modules, is_resource=True))
        self._chart = Chart(graph, ties, ports, live=True)
        self._ways = list(map(ways, graph.edges, self._chart.routes))
        self._paths: dict[tuple[int, int, float, float], Route] = {}

    def _path(self, start: int, end: int, offset: float = 0, bend: float = 0) -> Route:
        key, chart = (start, end, offset, bend), self._chart
        if key not in self._paths:
            ends = chart.boxes[start], chart.boxes[end]
            self._paths[key] = routes.between(*ends, chart.written, offset, bend)
        return self._paths[key]

    def _boxes(self, cycle_nodes: list[int], down: list[int]) -> list[Box]:
        boxes = list(self._chart.boxes)
        if (last := self._simulation.last_device) is not None and not cycle_nodes:
            node = self._chart.graph.node_of(last)
            boxes[node] = boxes[node]._replace(fill=ACTIVE, colour=ORANGE, width=1.8)
            self._marks |= {"active"} if node not in down else set()
        for node in down:
            boxes[node] = boxes[node]._replace(fill=DOWN, colour=GREY, width=1.0)
        for node in cycle_nodes:
            boxes[node] = boxes[node]._replace(fill=STUCK, colour=VERMILION, width=1.8)
            self._marks.add("deadlock")
        return boxes

    def _claims(
        self, node: int, resource: ResourceState, cycle: tuple[Waiter, ...]
    ) -> Iterator[Shape]:
        """Arrows to a resource from those who queue for it, and from it to those who hold it."""
        node_of = self._chart.graph.node_of
        held = dict.fromkeys(map(node_of, resource.holders))
        queued = dict.fromkeys(map(node_of, resource.waiters))
        roster = self._chart.graph.roster
        awaiting = (one.device for one in cycle if one.waiting_for in resource.waits)
        stuck = {node_of(roster.number(device)) for device in awaiting}
        for holder in held:
            self._marks.add("deadlock" if stuck else "holds")
            path = self._path(node, holder, 5 * (holder in queued))
            yield from arrow(path.points, VERMILION if stuck else GREEN, 1.5)
        for waiter in queued:
            self._marks.add("deadlock" if waiter in stuck else "queues")
            path = self._path(waiter, node, 5 * (waiter in held))
            yield from arrow(path.points, VERMILION if waiter in stuck else ORANGE, 1.5, True)

    def _waits_for(self, node: int, other: int) -> list[Shape]:
        """An arc that bulges away from the middle of the picture, to keep clear of the links."""
        boxes = self._chart.boxes
        start, end = boxes[node].centre, boxes[other].centre
        if node == other:
            path = routes.loop(boxes[node], 1)
        else:
            middle = sum(box.centre for box in boxes) / len(boxes)
            side = -1 if ((middle - start) / (end - start)).imag < -0.01 else 1
            path = self._path(node, other, 9 * side, 20 * side)
        return arrow(path.points, VERMILION, 1.5, dashed=True)

    def _messages(self) -> Iterator[Shape]:
        edges = list(zip(self._chart.graph.edges, self._ways, strict=True))
        counted = [
            (edge, back, route)
            for edge, directions in edges
            if len(edge.channels) <= self._detail.links
            for back, route in enumerate(directions)
        ]
        if any(len(edge.channels) > self._detail.links for edge, _ in edges):
            self._notes.append("Messages on large folds are not counted.")
        bundles = ([row + back for row in edge.channels] for edge, back, _ in counted)
        traffics = self._simulation.traffic(bundles)
        labels: list[Label] = []
        if lost := sum(traffic.lost for traffic in traffics):
            self._notes.append(f"{count_of(lost, 'message')} lost or dropped so far.")
        for (edge, back, route), traffic in zip(counted, traffics, strict=True):
            if traffic.is_cut and not back:
                self._marks.add("cut")
                yield from cut(*route.middle(), LOST)
            if traffic.in_flight:
                self._marks.add("in flight")
                yield from self._in_flight(route, traffic, labels)
            if traffic.at_port:
                self._marks.add("at port")
                tip = f"{traffic.at_port:,} at port {edge.out_port if back else edge.in_port}"
                yield Box(badge_place(route), BADGE, QUEUE, ORANGE, 3, 0.8, tip)
                count = _abridged(traffic.at_port)
                yield Label(count, badge_place(route), INK, min(7.5, 19 / len(count)))
        yield from labels

    def _in_flight(self, route: Route, traffic: Traffic, labels: list[Label]) -> Iterator[Box]:
        """A dot for each message, as far along as its journey is; a label if there is room."""
        now, known, count = self._simulation.now, traffic.next_to_arrive, traffic.in_flight
        span = max(route.length - 34, route.length / 4)
        progress = [(now - one.sent) / (one.arrived - one.sent or inf) for one in known[:8]]
        distances = [7 + span * part for part in progress or [0.5]]
        words = text(known[0].data) if count == len(known) == 1 else f"{count:,} in flight"
        for distance, same in Counter(distances).items():
            size = (7 + 7j) * (1.25 if same > 1 else 1)
            yield Box(route.at(distance), size, BLUE, "white", size.real / 2, 0.8, words)
        nearby = (distances[0] + step for step in (0, 6, -6, 12, 18, -12, 24, 30))
        for label in route.beside(Label(one_line(words, 14), 0j, BLUE), nearby):
            clear = not self._chart.taken.hits(label.centre, label.size)
            if clear and not any(overlap(label, other) for other in labels):
                labels.append(label)
                break


def _occupancy(resource: ResourceState) -> str:
    limit = f" of {resource.capacity:g}" if resource.capacity < inf else ""
    queue = f", {resource.waiting:,} wait" if resource.waiting else ""
    return f"{resource.in_use:g}{limit}{queue}"


def _abridged(count: int) -> str:
    if count < 1000:
        return str(count)
    return f"{count // 1000}k" if count < 1_000_000 else f"{count // 1_000_000}M"
