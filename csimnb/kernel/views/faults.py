"""The faults that have happened, and those that stand now."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterator
from copy import deepcopy
from typing import Any

from csimnb.kernel.primitives.kernel import Kernel
from csimnb.kernel.primitives.unreliable import LOSS, MOST_LOGGED
from csimnb.kernel.recording.recorder import Recorder
from csimnb.kernel.recording.storage import Record


def outages_begun(kernel: Kernel, given: list[dict[str, Any]]) -> Iterator[dict[str, Any]]:
    """The crashes and partitions that have begun, whether given or drawn."""
    for one in [] if kernel.timetable is None else kernel.timetable.begun:
        if one.place >= 0:
            yield deepcopy(given[one.place])
        else:
            device = kernel.devices[next(iter(one.sides))].name
            yield {"kind": "crash", "device": device, "at": one.at, "until": one.until}


def logged_mishaps(kernel: Kernel) -> Iterator[dict[str, Any]]:
    """The messages that links have lost or duplicated, in the form of given faults."""
    faults = kernel.network.faults
    numbers = iter(faults.log or ())
    for time, place, kind, message in zip(numbers, numbers, numbers, numbers, strict=True):
        yield {
            "kind": "loss" if kind == LOSS else "duplicate",
            "link": faults.affected[int(place)].title(),
            "message": int(message),
            "at": time,
        }


def unlogged_mishaps(kernel: Kernel) -> int:
    """How many later ones there were."""
    return max(0, kernel.network.faults.logged - MOST_LOGGED)


def loss_of(recorder: Recorder, send: int, event: int) -> Record | None:
    """The record of a message's loss, if that came no later than the event."""
    kernel = recorder.kernel
    assert isinstance(kernel, Kernel)
    for serial in range(send + 1, recorder.total) if kernel.network.faults.affected else ():
        record = recorder.get(serial)
        if record.event > event or (record.cause == send and record.kind == "receive"):
            break
        if record.cause == send and record.kind == "fault" and record.name in ("lost", "dropped"):
            return record
    return None


def lost_on_the_way_to(kernel: Kernel, devices: set[int]) -> int:
    """How many messages to them have been lost or dropped."""
    links = kernel.network.faults.affected if devices else ()
    return sum(one.lost + one.dropped for one in links if one.inbox.ports.device in devices)


def crashed_devices(kernel: Kernel) -> list[int]:
    return sorted(kernel.network.faults.down)


def standing_partitions(kernel: Kernel) -> list[list[list[int]]]:
    """The groups of devices in each."""
    return [
        [[one for one in sides if sides[one] == side] for side in dict.fromkeys(sides.values())]
        for sides in kernel.network.faults.partitions
    ]


def declared_facilities(kernel: Kernel, device: Any) -> list[Any]:
    """Those that were made with a device, in the order they were made."""
    lasting = kernel.registry.lasting  # by device, and then come those that routines have made
    first, end = (
        bisect_left(lasting, (False, number), key=lambda one: (bool(one._origin), one._device))
        for number in (device._number, device._number + 1)
    )
    return lasting[first:end]
