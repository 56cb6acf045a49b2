"""How a run's simultaneous events departed from the usual order, as plain data."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterator
from typing import Any

from csimnb.kernel.core.errors import ModelError
from csimnb.kernel.primitives.kernel import Kernel
from csimnb.kernel.primitives.ties import MOST_KEPT, Tie


def reorderings_of(kernel: Kernel) -> list[dict[str, Any]]:
    """One for each event that was overtaken. Given to another run, they repeat this one's order."""
    ties = kernel.ties
    if ties is None:
        return []
    if ties.size + len(ties.events) * ties.is_reordered > MOST_KEPT:
        raise ModelError(
            f"This run has had over {MOST_KEPT:,} tied events, and their order is no longer kept. "
            'Its seed, with ties="random", repeats it.'
        )
    running = ties.chosen if ties.count != kernel.count else None
    found = []
    for time, events in [*ties.reordered, (ties.time, ties.events)]:
        counts: dict[str, int] = {}
        for tie in events:
            tie.take_name(kernel.devices, counts)
        ran = sorted((tie for tie in events if tie.turn >= 0), key=lambda tie: tie.turn)
        ran += [tie for tie in events if tie is running]
        never = [tie for tie in events if tie.turn < 0 and tie is not running]
        for time_outs in (False, True):
            own = ([tie for tie in one if tie.is_time_out() == time_outs] for one in (ran, never))
            found += [
                {"time": time, "event": tie.name, "after": other.name}
                for tie, other in _overtaken(*own)
            ]
    return found


def _overtaken(ran: list[Tie], never: list[Tie]) -> Iterator[tuple[Tie, Tie]]:
    """Each event with the last that ran before it, though it usually runs later."""
    latest: list[Tie] = []  # those after which none ran that is usually later still
    for place, tie in enumerate([*ran, *never]):
        later = bisect_left(latest, -tie.usual, key=lambda one: -one.usual)
        if later:
            yield tie, latest[later - 1]
        if place < len(ran):
            latest[later:] = [tie]
