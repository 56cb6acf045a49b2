"""Happened-before: pairing messages, placing records on the causal axis, and light cones.

A record follows the one before it on its lane, and at most one other: its `parent`.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd

from csimnb.trace.columns import NONE, Floats, Ints, Mask, latest, starts_of_runs

GAP = 2  # empty places between two instants, where time passes


class CycleError(Exception):
    """Records that each happened before the next, and the last before the first."""

    def __init__(self, receives: list[int]) -> None:
        self.receives = receives


class Instants(NamedTuple):
    """The stretch of the causal axis that each virtual time takes up."""

    time: Floats
    first: Ints
    last: Ints


def group_numbers(*columns: Ints) -> Ints:
    """Number the rows so that equal rows, and only those, get equal numbers."""
    groups = np.zeros(len(columns[0]), dtype=np.int64)
    for column in columns:
        groups = pd.factorize(groups * (column.max(initial=0) + 2) + column + 1)[0]
    return groups


def pair(lane: Ints, peer_lane: Ints, is_send: Mask, name: Ints, value: Ints) -> Ints:
    """Return each record's partner: of equal messages, the k-th send has the k-th receive."""
    rows = np.flatnonzero(peer_lane != NONE)
    here, there, sent = lane[rows], peer_lane[rows], is_send[rows]
    ends = np.where(sent, here, there), np.where(sent, there, here)
    groups = group_numbers(*ends, name[rows], value[rows])
    order = np.argsort(groups * 2 + ~sent, kind="stable")  # a group's sends, then its receives
    rows, group = rows[order], groups[order]
    sends_in_group = np.bincount(groups, sent).astype(np.int64)[group]
    send = np.arange(len(rows)) - sends_in_group
    paired = ~is_send[rows] & (send < latest(starts_of_runs(group)) + sends_in_group)
    partner = np.full(len(lane), NONE)
    partner[rows[paired]] = rows[send[paired]]
    partner[rows[send[paired]]] = rows[paired]
    return partner


def place(by_lane: Ints, lane: Ints, parent: Ints, time: Floats) -> tuple[Ints, Instants | None]:
    """Give each record the leftmost position that is right of all its causes.

    If no clock ever disagrees with cause and effect, the lanes share one time. Each instant
    then gets a stretch of the axis to itself, and those are returned too.
    """
    clock = np.where(np.isnan(time), -np.inf, time)
    new_lane = starts_of_runs(lane[by_lane])
    ticks = clock[by_lane]
    child = np.flatnonzero(parent != NONE)
    if not (
        np.isfinite(clock).any()
        and (new_lane[1:] | (ticks[1:] >= ticks[:-1])).all()
        and (clock[parent[child]] <= clock[child]).all()
    ):
        return _depths(by_lane, new_lane, parent), None

    same_instant = np.where(clock[parent] == clock, parent, NONE)
    depth = _depths(by_lane, new_lane | starts_of_runs(ticks), same_instant)
    instant, times = pd.factorize(clock, sort=True)
    width = np.zeros(len(times), dtype=np.int64)
    np.maximum.at(width, instant, depth + 1)
    first = np.cumsum(width + GAP) - width - GAP
    return first[instant] + depth, Instants(times, first, first + width - 1)


def _depths(order: Ints, new_chain: Mask, parent: Ints) -> Ints:
    """Return the length of the longest path to each record, along chains and from parents.

    Between two joins (records with a parent) depth just counts up, so only joins need a loop.
    Each gets a lift: how far it and the records after it are pushed beyond their rank.
    """
    count = len(order)
    index = np.empty(count, dtype=np.int64)
    index[order] = np.arange(count)
    chain_start = latest(new_chain)
    rank = np.arange(count) - chain_start
    is_join = parent[order] != NONE
    joins = np.flatnonzero(is_join)
    # Joins are numbered from 1; number 0 stands for the start of any chain.
    governing = np.where(latest(is_join) >= chain_start, np.cumsum(is_join), 0)
    source = index[parent[order[joins]]]
    before = [0, *np.where(new_chain[joins], 0, governing[joins - 1]).tolist()]
    across = [0, *governing[source].tolist()]
    push = [0, *(rank[source] + 1 - rank[joins]).tolist()]

    unseen, on_path = -1, -2
    lift = [0] + [unseen] * len(joins)
    for root in range(1, len(lift)):
        path = [root] if lift[root] == unseen else []
        while path:
            join = path[-1]
            own, other = lift[before[join]], lift[across[join]]
            if own >= 0 and other >= 0:
                other += push[join]
                lift[path.pop()] = own if own > other else other
                continue
            lift[join] = on_path
            needed = before[join] if own < 0 else across[join]
            if lift[needed] == on_path:
                loop = path[path.index(needed) :]
                steps = zip(loop, [*loop[1:], needed], strict=True)
                raise CycleError([order[joins[a - 1]] for a, b in steps if across[a] == b][::-1])
            path.append(needed)
    depths: Ints = (rank + np.array(lift)[governing])[index]
    return depths


def cone(row: int, lane: Ints, position: Ints, source: Ints, target: Ints) -> Mask:
    """Return the records that `row` reaches along lanes and from sources to their targets."""
    ahead = position[source] >= position[row]
    source, target = source[ahead], target[ahead]
    order = np.argsort(position[source])
    source, target = source[order], target[order]
    reached = [int(position.max()) + 1] * (int(lane.max()) + 1)  # on each lane, from here on
    reached[lane[row]] = int(position[row])
    edges = (lane[source], position[source], lane[target], position[target])
    for from_lane, start, to_lane, end in zip(*(part.tolist() for part in edges), strict=True):
        if start >= reached[from_lane] and end < reached[to_lane]:
            reached[to_lane] = end
    inside: Mask = position >= np.array(reached)[lane]
    inside[row] = False
    return inside
