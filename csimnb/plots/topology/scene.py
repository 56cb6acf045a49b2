"""A model's picture, and a simulation's state on top of it."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from itertools import islice
from math import inf
from typing import Any, NamedTuple

from csimnb.kernel import (
    Buffer,
    Channel,
    Inbox,
    Item,
    Kernel,
    Message,
    Resource,
    ServiceQueue,
    Units,
    text,
    variables_of,
)
from csimnb.model.model import Model
from csimnb.plots.style import BLUE, GREEN, INK, ORANGE, VERMILION, one_line
from csimnb.plots.topology import routes
from csimnb.plots.topology.chart import BADGE, Chart, badge_place, ways
from csimnb.plots.topology.graph import Graph, Node, graph_of
from csimnb.plots.topology.layout import Tie
from csimnb.plots.topology.routes import Route
from csimnb.plots.topology.shapes import Box, Label, Shape, arrow, overlap
from csimnb.simulation.simulation import Simulation
from csimnb.simulation.usage import usage
from csimnb.simulation.waiting import Waiter

ACTIVE, STUCK, QUEUE = "#FFE9A8", "#FBE0D0", "#FBD38A"
_SAMPLE = 200  # of the events, holders or waiters, of which there may be millions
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
        simulation, kernel = self._simulation, self._simulation.kernel
        model, stop = simulation.blueprint.model, simulation.last_stop
        cycle = stop.cycle if stop else ()
        stuck = [model.roster.number(waiter.device) for waiter in cycle[:_SAMPLE]]
        resources = self._resources(kernel, cycle)
        apart = (
            list(dict.fromkeys(stuck))[:_CYCLE] if model.roster.size > self._detail.nodes else []
        )
        key = model, apart, [resource.name for resource in resources[: self._detail.resources]]
        if key != self._laid_out_for:
            self._laid_out_for = key
            self._lay_out(graph_of(model, self._detail.nodes, apart), kernel, resources)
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
            through |= {at for at, waiter in enumerate(cycle) if _awaits(waiter, resource)}
        knot = [chart.graph.node_of(device) for device in stuck]
        for at, node in enumerate(knot[: None if len(knot) == len(cycle) else -1]):
            if at not in through:
                lines += self._waits_for(node, knot[(at + 1) % len(knot)])
        captions = (chart.captions(node, details.get(node, "")) for node in range(len(chart.boxes)))
        shapes = [*chart.background, *lines, *self._boxes(kernel, knot), *chart.labels]
        shapes += [*(line for pair in captions for line in pair), *self._messages(kernel)]
        return Picture(shapes, self._notes, self._marks)

    def _resources(self, kernel: Kernel, cycle: tuple[Waiter, ...]) -> list[Resource | Buffer]:
        """One more than can be drawn, if there are as many, with those of a deadlock first."""
        knotted = [wait.queue for wait in kernel.registry.deadlock[:_CYCLE]] if cycle else []
        facilities = [queue.facility for queue in knotted if isinstance(queue, ServiceQueue)]
        others = kernel.registry.facilities[:_SAMPLE]
        found = [one for one in others if isinstance(one, Resource | Buffer)]
        if len(found) > self._detail.resources:
            found[:0] = [one for one in facilities if isinstance(one, Resource)]
        return list(dict.fromkeys(found))[: self._detail.resources + 1]

    def _lay_out(self, graph: Graph, kernel: Kernel, resources: list[Resource | Buffer]) -> None:
        self._first_resource = len(graph.nodes)
        ports = len(graph.nodes) <= self._detail.ports
        users: dict[int, set[int]] = defaultdict(set)
        for device in {*graph.single, *graph.roster.firsts[:_SAMPLE]} - {graph.roster.size}:
            for value in _within(variables_of(kernel.devices[device]).values(), 2):
                users[id(value)].add(graph.node_of(device))
        ties = []
        for resource in resources[: self._detail.resources]:
            nodes = sorted(users[id(resource)]) or [graph.node_of(resource._device)]
            ties += [Tie(node, len(graph.nodes), False) for node in nodes]
            homes = {graph.nodes[node].modules for node in nodes}
            modules = homes.pop() if len(homes) == 1 else ()
            name = resource.name.removeprefix("/".join([*modules, ""]))
            graph.nodes.append(Node(name, type(resource).__name__, modules, is_resource=True))
        self._chart = Chart(graph, ties, ports, live=True)
        self._ways = list(map(ways, graph.edges, self._chart.routes))
        self._paths: dict[tuple[int, int, float, float], Route] = {}

    def _path(self, start: int, end: int, offset: float = 0, bend: float = 0) -> Route:
        key, chart = (start, end, offset, bend), self._chart
        if key not in self._paths:
            ends = chart.boxes[start], chart.boxes[end]
            self._paths[key] = routes.between(*ends, chart.written, offset, bend)
        return self._paths[key]

    def _boxes(self, kernel: Kernel, knot: list[int]) -> list[Box]:
        boxes = list(self._chart.boxes)
        if kernel.task.device >= 0 and not knot:
            node = self._chart.graph.node_of(kernel.task.device)
            boxes[node] = boxes[node]._replace(fill=ACTIVE, colour=ORANGE, width=1.8)
            self._marks.add("active")
        for node in knot:
            boxes[node] = boxes[node]._replace(fill=STUCK, colour=VERMILION, width=1.8)
            self._marks.add("deadlock")
        return boxes

    def _claims(
        self, node: int, resource: Resource | Buffer, cycle: tuple[Waiter, ...]
    ) -> Iterator[Shape]:
        """Arrows to a resource from those who queue for it, and from it to those who hold it."""
        node_of = self._chart.graph.node_of
        holders, queues = _claimants(resource)
        held = dict.fromkeys(map(node_of, holders))
        waits = (wait for queue in queues for wait in queue.waiters.in_order(_SAMPLE))
        queued = dict.fromkeys(node_of(wait.device) for wait in waits)
        roster = self._chart.graph.roster
        stuck = {node_of(roster.number(one.device)) for one in cycle if _awaits(one, resource)}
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

    def _messages(self, kernel: Kernel) -> Iterator[Shape]:
        flying: dict[Channel, list[Message]] = defaultdict(list)
        for entry in kernel.agenda.in_order(_SAMPLE if kernel.registry.channels else 0):
            if isinstance(parcel := entry.var, Item) and isinstance(parcel.queue, Inbox):
                flying[parcel.queue.channel].append(parcel.value)
        labels: list[Label] = []
        for edge, directions in zip(self._chart.graph.edges, self._ways, strict=True):
            if len(edge.channels) > self._detail.links:
                if (note := "Messages on large folds are not counted.") not in self._notes:
                    self._notes.append(note)
                continue
            for back, route in enumerate(directions):
                channels = [kernel.registry.channels[place + back] for place in edge.channels]
                in_flight = sum(channel.in_flight for channel in channels)
                waiting = sum(int(channel.queued.value) for channel in channels) - in_flight
                if in_flight:
                    self._marks.add("in flight")
                    known = [one for channel in channels for one in flying.get(channel, ())]
                    yield from self._in_flight(route, known, in_flight, kernel.now, labels)
                if waiting:
                    self._marks.add("at port")
                    tip = f"{waiting:,} at port {edge.out_port if back else edge.in_port}"
                    yield Box(badge_place(route), BADGE, QUEUE, ORANGE, 3, 0.8, tip)
                    count = _abridged(waiting)
                    yield Label(count, badge_place(route), INK, min(7.5, 19 / len(count)))
        yield from labels

    def _in_flight(
        self, route: Route, known: list[Message], count: int, now: float, labels: list[Label]
    ) -> Iterator[Box]:
        """A dot for each message, as far along as its journey is; a label if there is room."""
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


def _within(values: Iterable[Any], depth: int) -> Iterator[object]:
    for value in islice(values, _SAMPLE):
        if isinstance(value, Resource | Buffer):
            yield value
        elif depth and isinstance(value, list | tuple | dict):
            yield from _within(value.values() if isinstance(value, dict) else value, depth - 1)


def _claimants(resource: Resource | Buffer) -> tuple[list[int], list[ServiceQueue]]:
    """The devices that hold some of it, and its queues."""
    queues = usage(resource).queues
    holds = queues[0].holds[:_SAMPLE] if isinstance(queues[0], Units) else []
    return [hold.holder.device for hold in holds], queues


def _awaits(waiter: Waiter, resource: Resource | Buffer) -> bool:
    return any(waiter.waiting_for == queue.describe(None) for queue in usage(resource).queues)


def _occupancy(resource: Resource | Buffer) -> str:
    capacity, level, _, _ = usage(resource)
    limit = f" of {capacity:g}" if capacity < inf else ""
    return f"{level.value:g}{limit}" + (f", {resource.waiting:,} wait" if resource.waiting else "")


def _abridged(count: int) -> str:
    if count < 1000:
        return str(count)
    return f"{count // 1000}k" if count < 1_000_000 else f"{count // 1_000_000}M"
