"""The nodes and edges to show. A model with too many devices has its groups folded."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from math import inf

from csimnb.model.links import LinkFaults
from csimnb.model.model import Model
from csimnb.model.roster import Group

_INDEX = re.compile(r"\[\d+\]")
_EDGES_EACH = 3  # for each node allowed
_PARALLEL = 4  # more links than this between two nodes are drawn as one


@dataclass
class Node:
    """A device, `count` folded devices, or a resource. `modules` are those it is in.

    Its box keeps `room` free under its captions.
    """

    name: str
    kind: str
    modules: tuple[str, ...] = ()
    count: int = 1
    is_resource: bool = False
    room: complex = 0j


@dataclass
class Edge:
    """A link, or several folded. `channels` are rows of `sim.links`, one for each link.

    One with no channels is no link, but a way that work goes.
    """

    source: int
    target: int
    out_port: str
    in_port: str
    direction: str
    channels: list[int] = field(default_factory=list)
    faults: str = ""  # how its links are unreliable


class Graph:
    """A model as at most `most` nodes. The devices in `apart` are never folded."""

    def __init__(self, model: Model, most: int, apart: Collection[int] = ()) -> None:
        self.roster = roster = model.roster
        self.nodes: list[Node] = []
        self.single: dict[int, int] = {}  # the node of each device that has its own
        self._folds: dict[int, int] = {}  # the node of each folded group
        named: dict[tuple[str, str], int] = {}
        folds = _folds(roster.groups, most)
        for place, group in enumerate(roster.groups):
            if place not in folds:
                for index in range(group.size):
                    self._add_device(roster.firsts[place] + index)
                continue
            own = [device for device in apart if roster.locate(device)[0] == place]
            for device in own:
                self._add_device(device)
            if group.size > len(own):
                if folds[place] not in named:
                    named[folds[place]] = self._add(*folds[place], count=0)
                self._folds[place] = named[folds[place]]
                self.nodes[self._folds[place]].count += group.size - len(own)
        self.edges = self._edges(model)

    @property
    def folded(self) -> int:
        """How many devices have no node of their own."""
        return self.roster.size - len(self.single)

    def node_of(self, device: int) -> int:
        """Return the node that stands for the device of that number."""
        node = self.single.get(device)
        return self._folds[self.roster.locate(device)[0]] if node is None else node

    def _add_device(self, device: int) -> None:
        group = self.roster.groups[self.roster.locate(device)[0]]
        self.single[device] = self._add(self.roster.name(device), group.kind.__name__)

    def _add(self, path: str, kind: str, count: int = 1) -> int:
        *modules, name = path.split("/")
        self.nodes.append(Node(name, kind, tuple(modules), count))
        return len(self.nodes) - 1

    def _edges(self, model: Model) -> list[Edge]:
        between: dict[tuple[int, int, str], list[tuple[str, str, int, LinkFaults | None]]] = (
            defaultdict(list)
        )
        channel = 0
        for link in model.links:
            key = self.node_of(link.source), self.node_of(link.target), link.direction
            between[key].append((link.out_port, link.in_port, channel, link.faults))
            channel += 1 if link.direction == "smplx" else 2
        edges = []
        for (source, target, direction), links in between.items():
            for bundle in [links] if len(links) > _PARALLEL else [[link] for link in links]:
                out_ports, in_ports, channels, faults = zip(*bundle, strict=True)
                ports = _summary(out_ports), _summary(in_ports)
                words = _faults_in_words(faults)
                edges.append(Edge(source, target, *ports, direction, list(channels), words))
        return edges


def graph_of(model: Model, most: int, apart: Collection[int] = ()) -> Graph:
    """Return a graph of at most so many nodes, or of fewer if its edges would be a tangle."""
    graph, limit = Graph(model, most, apart), most
    while len(graph.edges) > _EDGES_EACH * most and limit > 1:
        limit = min(limit, len(graph.nodes)) // 2
        graph = Graph(model, limit, apart)
    return graph


def _summary(ports: tuple[str, ...]) -> str:
    distinct = list(dict.fromkeys(ports))
    return ", ".join(distinct) if len(distinct) <= 2 else f"{distinct[0]}, …"


def _faults_in_words(of_links: tuple[LinkFaults | None, ...]) -> str:
    first = of_links[0]
    if any(other != first for other in of_links):
        return "some unreliable" if None in of_links else "unreliable"
    if first is None:
        return ""
    words = {
        f"loss {first.loss * 100:.3g}%": first.loss,
        f"duplicate {first.duplicate * 100:.3g}%": first.duplicate,
        "random latency": first.delay is not None,
        "unordered": not first.ordered,
        f"buffer {first.buffer:g}": first.buffer < inf,
    }
    return ", ".join(word for word, holds in words.items() if holds)


def _family(group: Group) -> tuple[str, str]:
    return _INDEX.sub("[*]", group.member(0)), group.kind.__name__


def _folds(groups: list[Group], most: int) -> dict[int, tuple[str, str]]:
    """The name and type of the fold that each group goes in. The largest are folded first."""
    ways: list[Callable[[Group], tuple[str, str]]] = [
        _family,
        lambda group: ("*", group.kind.__name__),
        lambda group: ("*", "of several types"),
    ]
    folds: dict[int, tuple[str, str]] = {}
    for way in ways:
        members: dict[tuple[str, str], list[int]] = defaultdict(list)
        for place, group in enumerate(groups):
            members[way(group)].append(place)
        nodes = {
            fold: len({folds[place] for place in places if place in folds})
            + sum(groups[place].size for place in places if place not in folds)
            for fold, places in members.items()
        }
        excess = sum(nodes.values()) - most
        for fold in sorted(nodes, key=lambda fold: -nodes[fold]):
            if excess > 0 and nodes[fold] > 1:
                folds.update(dict.fromkeys(members[fold], fold))
                excess -= nodes[fold] - 1
        if excess <= 0:
            break
    return folds
