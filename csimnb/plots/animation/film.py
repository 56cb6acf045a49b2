"""A run's topology, and the shapes on it at each frame."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from math import ceil

import numpy as np
import pandas as pd

from csimnb.model.model import Model
from csimnb.plots.animation import gauges
from csimnb.plots.animation.faults import Faults
from csimnb.plots.animation.flows import Place, flows
from csimnb.plots.animation.messages import journeys
from csimnb.plots.animation.stations import Station, Stations, standing
from csimnb.plots.recorded import Reader, Recorded, Window
from csimnb.plots.style import BLUE, INK, VERMILION, one_line, tint
from csimnb.plots.topology.chart import Chart, ways
from csimnb.plots.topology.graph import Edge, Node, graph_of
from csimnb.plots.topology.routes import Route
from csimnb.plots.topology.scene import DOWN
from csimnb.plots.topology.shapes import Box, Label, Shape, overlap
from csimnb.simulation.drawing import ResourceState
from csimnb.simulation.outline import MOST_RESOURCES
from csimnb.trace.columns import Floats
from csimnb.wording import ModelError, text

MESSAGE = Box(0j, 8 + 8j, BLUE, "white", 4, 0.8)
_NODES = 256
_USERS, _FOLDED = 8, 10  # with more users of one resource, the devices fold into so many nodes
_GAUGES = 30  # with more nodes than this, a queue is only a shade and a figure
_MOMENTS = 998  # with a prime number of steps, which no round period of a model keeps time with
_LONG = 5  # the least queue that gets the deepest shade


class Film:
    """`stations` and `names` are by node. A dot in a queue stands for `each` who wait.

    `stations` are at the frames' `times`, and the lengths of `queues` at the finer `moments`.
    """

    def __init__(self, run: Recorded, window: Window | None, frames: int) -> None:
        reader = Reader(run)
        if reader.outline is None:
            raise ModelError(
                "This file was saved without its topology. Animate load_run(path, model), or save "
                "that again."
            )
        model, resources, _ = reader.outline
        are_too_many = len(resources) > MOST_RESOURCES
        self.notes = [f"Only {MOST_RESOURCES} resources are drawn."] * are_too_many
        stations, messages = Stations(reader, reader.outline), journeys(model, reader)
        if (
            not self.notes
            and not stations.visits["resource"].isin([one.name for one in resources]).all()
        ):
            self.notes.append("The use of resources that are made as the run goes is not shown.")
        resources = stations.resources
        buffers = [one.name for one in resources if one.kind != "Resource"]
        work = flows(reader, stations.visits, buffers)
        stays = reader.table("state_history")
        self.times = np.linspace(*reader.span(window), frames)
        self.notes += reader.notes(window)
        self.notes += ["Long histories are sampled."] * stations.is_sampled

        self._graph = graph = graph_of(model, _FOLDED if _is_tangle(model, work) else _NODES)
        self._first_resource = len(graph.nodes)
        for end in ("source", "target"):
            nodes = {one: graph.node_of(one) for one in messages[end].unique().tolist()}
            messages[end] = messages[end].map(nodes)
        self.moments = np.linspace(self.times[0], self.times[-1], _MOMENTS)
        self.stations, finer = (
            self._queues_of_devices(messages, times)
            | dict(enumerate(stations.at(times), self._first_resource))
            for times in (self.times, self.moments)
        )
        self.queues = {node: one.waiting for node, one in finer.items() if one.waiting.any()}
        self._add_resources(resources, work)
        self.names = ["/".join([*node.modules, node.name]) for node in graph.nodes]
        self._states = self._states_of_devices(stays)
        self._longest = max([_LONG, *(one.waiting.max() for one in self.stations.values())])
        self.each = ceil(self._longest / gauges.MOST_DOTS)
        self.has_gauges = len(graph.nodes) <= _GAUGES
        if self.has_gauges:
            self._make_room()
        self._chart = Chart(graph, [], ports=False, live=bool(model.links))
        self.notes += [f"{graph.folded:,} devices are folded into stacks."] * bool(graph.folded)
        self._routes: list[Route] = []  # for each direction of each edge
        route_of = np.zeros(2 * len(model.links), int)  # by channel
        for edge, route in zip(graph.edges, self._chart.routes, strict=True):
            for back, way in enumerate(ways(edge, route) if edge.channels else ()):
                route_of[np.add(edge.channels, back)] = len(self._routes)
                self._routes.append(way)
        messages["route"] = route_of[messages["channel"].to_numpy(int)]
        self._crossing = messages[messages["arrives"] > messages["leaves"]]
        self.faults = Faults(reader.run.trace, graph, messages, self.times)

    @property
    def has_messages(self) -> bool:
        """Whether any message takes time to cross a link."""
        return not self._crossing.empty

    @property
    def has_flows(self) -> bool:
        """Whether any arrow is a way that work goes, and no link."""
        return any(not edge.channels for edge in self._graph.edges)

    def longest_queues(self) -> list[int]:
        """Return the nodes that ever have a queue, from the longest on average."""
        return sorted(self.queues, key=lambda node: -self.queues[node].mean())

    def tags(self, nodes: list[int], font: float) -> list[Shape]:
        """Return names above those nodes, for a picture that is too small for captions."""
        backings, labels = list[Box](), list[Label]()
        for node in nodes:
            box = self._chart.boxes[node]
            centre = box.centre - 1j * (box.size.imag / 2 + font * 0.7)
            label = Label(one_line(self.names[node], 22), centre, INK, font)
            if not any(overlap(label, other) for other in labels):
                labels.append(label)
                backings.append(Box(centre, label.size, "white"))
        return [*backings, *labels]

    def shapes(self, frame: int, captions: bool = True) -> list[Shape]:
        """Return a frame's picture, from the bottom up."""
        chart = self._chart
        boxes, inside = list(chart.boxes), list[Shape]()
        for node, station in self.stations.items():
            box, room = boxes[node], self._graph.nodes[node].room
            if share := station.waiting[frame] / self._longest:
                fill = tint(VERMILION, 0.05 + share * (0.45 if self.has_gauges else 0.85))
                boxes[node] = box._replace(fill=fill)
            if self.has_gauges:
                corner = box.centre + 1j * (box.size.imag / 2 - room.imag - 3) - room.real / 2
                inside += gauges.gauge(station, frame, corner, self.each)
        for node in self.faults.down(frame):
            boxes[node] = boxes[node]._replace(fill=DOWN)
        faults = [*self.faults.cuts(frame, chart), *self.faults.losses(frame, self._routes)]
        moving = [*self._messages(frame), *faults]
        labels = [*chart.labels, *self._captions(frame)] if captions else []
        return [*chart.background, *boxes, *inside, *moving, *labels]

    def _make_room(self) -> None:
        """Boxes of one kind get one size, so that they line up."""
        nodes, rooms = self._graph.nodes, defaultdict[str, list[complex]](list)
        for node, station in self.stations.items():
            rooms[nodes[node].kind].append(gauges.room_for(station, self.each))
        for node in self.stations:
            nodes[node].room = max(rooms[nodes[node].kind], key=abs)

    def _captions(self, frame: int) -> Iterator[Label]:
        down = self.faults.down(frame)
        for node in range(len(self._graph.nodes)):
            parts = [self._states[node][frame]] if node in self._states else []
            if node in self.stations:
                parts.append(gauges.caption(self.stations[node], frame))
            detail = "crashed" if node in down else ", ".join(filter(None, parts))
            name, second = self._chart.captions(node, detail)
            yield from (name, second._replace(colour=INK) if detail else second)

    def _messages(self, frame: int) -> Iterator[Box]:
        """A dot for each, as far along as its crossing is. Those that coincide share one."""
        now, crossing = self.times[frame], self._crossing
        moving = crossing[(crossing["leaves"] <= now) & (crossing["arrives"] > now)]
        progress = (now - moving["leaves"]) / (moving["arrives"] - moving["leaves"])
        places = moving[["route"]].assign(progress=(progress * 40).round() / 40)
        for number, part in places.drop_duplicates().itertuples(index=False):
            route = self._routes[number]
            yield MESSAGE._replace(centre=route.at(4 + (route.length - 8) * part))

    def _queues_of_devices(self, messages: pd.DataFrame, times: Floats) -> dict[int, Station]:
        """Messages wait at their sender for the wire, and then at their receiver."""
        waiting = np.zeros((self._first_resource, len(times)))
        for end, start, stop in ("source", "sent", "leaves"), ("target", "arrives", "received"):
            for node, own in messages.groupby(end):
                waiting[int(str(node))] += standing(own[start], own[stop], times)
        kinds = {self._graph.nodes[node].kind for node in np.flatnonzero(waiting.any(axis=1))}
        nodes = enumerate(self._graph.nodes)
        return {node: Station(waiting[node]) for node, one in nodes if one.kind in kinds}

    def _states_of_devices(self, stays: pd.DataFrame) -> dict[int, list[str]]:
        """Each device's first STATE, if it has a node of its own."""
        graph, found = self._graph, dict[int, list[str]]()
        stays = stays[stays["device"].isin(list(map(graph.roster.name, graph.single)))]
        for (device, _), own in stays.groupby(["device", "name"], sort=False):
            latest = np.searchsorted(own["start"], self.times, "right") - 1
            values = np.append(own["state"].to_numpy(object), "")[latest]
            words = [one_line(text(value), 16) for value in values]
            found.setdefault(graph.single[graph.roster.number(str(device))], words)
        return found

    def _add_resources(
        self, resources: list[ResourceState], work: list[tuple[Place, Place]]
    ) -> None:
        graph, nodes = self._graph, {}
        for resource in resources:
            nodes[resource.name] = len(graph.nodes)
            modules = graph.nodes[graph.node_of(resource.owner)].modules
            prefix = "/".join([*modules, ""])
            name = resource.name.removeprefix(prefix)
            own = modules if resource.name.startswith(prefix) else ()
            graph.nodes.append(Node(name, resource.kind, own, is_resource=True))

        def node_of(kind: str, name: str) -> int | None:
            return graph.node_of(graph.roster.number(name)) if kind == "device" else nodes.get(name)

        for start, end in dict.fromkeys((node_of(*one), node_of(*other)) for one, other in work):
            if start is not None and end is not None:
                graph.edges.append(Edge(start, end, "", "", "smplx"))


def _is_tangle(model: Model, work: list[tuple[Place, Place]]) -> bool:
    """Whether many devices share a resource, and have no links that folding would hide."""
    users = Counter(end for way in work for end in way if end[0] == "resource")
    return not model.links and max(users.values(), default=0) > _USERS
