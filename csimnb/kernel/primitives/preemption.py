"""Taking a preemptive resource's units from their holders."""

from __future__ import annotations

from typing import TYPE_CHECKING, cast

from mypy_extensions import i64

from csimnb.kernel.core.clock import NEVER
from csimnb.kernel.core.heap import Entry
from csimnb.kernel.core.threads import Claim
from csimnb.kernel.core.waits import interrupt
from csimnb.kernel.primitives.holds import Hold

if TYPE_CHECKING:
    from csimnb.kernel.primitives.units import Units


def can_free(units: Units, lacking: float, request_by: Entry, priority: float) -> bool:
    """Whether holders with higher priority values have so many units."""
    if priority >= units.weakest:
        return False
    weakest = -NEVER
    for hold in units.holds:
        weakest = max(weakest, hold.priority)
        if hold.yields_to(request_by, priority):
            lacking -= float(hold.count)
            if lacking <= 0.0:
                return True
    units.weakest = weakest
    return False


def evict(units: Units, count: i64, request_by: Entry, priority: float) -> None:
    """Make room, from the highest priority value down; of equals, the latest goes first."""
    while float(units.used + count) > units.capacity:
        victim: Hold | None = None
        for hold in units.holds:
            is_weaker = victim is None or hold.is_weaker_than(victim)
            if is_weaker and hold.yields_to(request_by, priority):
                victim = hold
        if victim is None:
            return
        thread = victim.thread
        assert thread is not None and thread.extras.claims is not None
        is_excused = was_preempted(units, thread.extras.claims)
        victim.was_preempted = True
        units.vacate(victim, victim.count, "preempted")
        if is_excused and not victim.is_scoped:
            thread.extras.claims.remove(victim)
        units.preempted += 1
        units.registry.victims.setdefault(thread, units.facility)


def interrupt_victims(units: Units, cause: i64) -> None:
    """This comes last, since a victim that leaves a queue can have others served."""
    victims = units.registry.victims
    while victims:
        thread = next(iter(victims))
        interrupt(units.kernel, thread, victims.pop(thread), cause)


def was_preempted(units: Units, claims: list[Claim] | None) -> bool:
    if units.preemptive and claims is not None:
        for claim in claims:
            hold = cast(Hold, claim)
            if hold.units is units and hold.was_preempted:
                return True
    return False
