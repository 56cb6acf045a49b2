"""The edges of rings, meshes and graphs, between the members of a group."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from csimnb.kernel import ModelError
from csimnb.model.links import KEYWORDS

Edge = tuple[int, str, int, str, dict[str, Any]]  # member, port, member, port, own settings


def ring(count: int) -> Iterator[Edge]:
    for member in range(count):
        yield member, "next", (member + 1) % count, "previous", {}


def mesh(count: int, columns: int, wrap: bool) -> Iterator[Edge]:
    if not hasattr(columns, "__index__") or columns < 1 or count % columns:
        raise ModelError(f"{count} devices do not fill rows of {columns!r}. Change one of the two.")
    for member in range(count):
        column = member % columns
        if wrap or column + 1 < columns:
            yield member, "east", member - column + (column + 1) % columns, "west", {}
        if wrap or member + columns < count:
            yield member, "south", (member + columns) % count, "north", {}


def graph(name: str, count: int, network: Any) -> Iterator[Edge]:
    if len(network) != count:
        raise ModelError(f"The graph has {len(network)} nodes, but {name} has {count} devices.")
    # Nodes that are already 0 … count-1 keep their numbers, in whatever order they were added.
    numbered = set(network) == set(range(count))
    member = {node: node if numbered else place for place, node in enumerate(network)}
    directed = network.is_directed()
    for tail, head, attributes in network.edges(data=True):
        source, target = member[tail], member[head]
        own = {key: value for key, value in attributes.items() if key in KEYWORDS}
        back = f"from:{name}[{source}]" if directed else f"{name}[{source}]"
        yield source, f"{name}[{target}]", target, back, own
