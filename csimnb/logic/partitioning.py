"""Sharing a circuit's gates among processors."""

from collections.abc import Iterable, Mapping
from numbers import Integral
from typing import Any

import networkx as nx

from csimnb.logic.circuit import Circuit, CircuitError

MAX_PROCESSORS = 64

Partition = Iterable[Iterable[str]] | Mapping[str, Any]


def partition(circuit: Circuit, processors: int) -> list[list[str]]:
    """Split the gates into lists of nearly equal length, with few nets running between them.

    It bisects the circuit repeatedly by Kernighan and Lin's method, and uses no randomness.
    """
    check_count(processors)
    names = list(circuit.gates)
    if processors == 1:
        return [names]
    # Nodes are numbers, since the order of a set of strings differs from one run to the next.
    number = {net: place for place, net in enumerate(circuit.in_signal_order)}
    graph = nx.Graph()
    graph.add_nodes_from(number.values())
    for net, gate in circuit.gates.items():
        reads = (read for read in gate.inputs if read in number and read != net)
        graph.add_edges_from((number[read], number[net]) for read in reads)
    blocks = _split(graph, processors)
    return [[net for net in names if number[net] in block] for block in blocks]


def cut_nets(circuit: Circuit, blocks: Partition) -> list[str]:
    """The nets that a partition drives on one processor and reads on another."""
    home = {net: place for place, nets in enumerate(checked(circuit, blocks)) for net in nets}
    cut = {
        read
        for net, gate in circuit.gates.items()
        for read in gate.inputs
        if home.get(read, home[net]) != home[net]
    }
    return [net for net in circuit.gates if net in cut]


def checked(circuit: Circuit, blocks: Partition) -> list[list[str]]:
    """A user's partition as lists of gates. Inputs are left out: every processor has those."""
    if isinstance(blocks, Mapping) and all(isinstance(n, Integral | str) for n in blocks.values()):
        labels = sorted(set(blocks.values()), key=lambda label: (len(str(label)), str(label)))
        blocks = [[net for net in blocks if blocks[net] == label] for label in labels]
    given = list(blocks) if isinstance(blocks, Iterable) else [None]
    lists = [list(b) for b in given if isinstance(b, Iterable) and not isinstance(b, str)]
    if len(lists) < len(given):
        raise CircuitError(
            'A partition is a list of gates for each processor, [["p", "g"], ["sum"]], or a '
            'processor for each gate, {"p": 1, "g": 1, "sum": 2}.'
        )
    check_count(len(lists))
    circuit.require_nets([net for block in lists for net in block])
    lists = [[net for net in block if net in circuit.gates] for block in lists]
    placed: set[str] = set()
    for net in (net for block in lists for net in block):
        if net in placed:
            raise CircuitError(f"The partition has gate {net!r} twice.")
        placed.add(net)
    for net in circuit.gates:
        if net not in placed:
            raise CircuitError(f"The partition gives gate {net!r} to no processor.")
    return lists


def check_count(processors: object) -> None:
    if not (isinstance(processors, Integral) and 1 <= int(processors) <= MAX_PROCESSORS):
        raise CircuitError(
            f"The number of processors must be from 1 to {MAX_PROCESSORS}, not {processors!r}."
        )


def _split(graph: Any, parts: int) -> list[set[int]]:
    if parts == 1:
        return [set(graph)]
    first = parts // 2
    halves = _bisect(graph, -(-len(graph) * first // parts))
    return [
        block
        for half, share in zip(halves, (first, parts - first), strict=True)
        for block in _split(graph.subgraph(half).copy() if share > 1 else half, share)
    ]


def _bisect(graph: Any, size: int) -> tuple[set[int], set[int]]:
    """Kernighan and Lin only find a local best, so start from a cut across and a cut along."""
    orders = sorted(graph), list(nx.utils.cuthill_mckee_ordering(graph))
    starts = [(set(order[:size]), set(order[size:])) for order in orders]
    if size in (0, len(graph)):
        return starts[0]
    refined = [nx.community.kernighan_lin_bisection(graph, start, max_iter=4) for start in starts]
    halves = min(refined, key=lambda pair: nx.cut_size(graph, pair[0]))
    one, other = sorted(halves, key=lambda half: (len(half) != size, min(half)))
    return one, other
