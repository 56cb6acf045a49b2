"""A simulation's state as DataFrames. `most` limits the rows, and `device` whose they are."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from itertools import chain, islice
from math import inf
from typing import Any

import pandas as pd

from csimnb.dataframes import as_it_is, frame
from csimnb.kernel import (
    NO_ROUTINE,
    Buffer,
    Channel,
    Entry,
    Inbox,
    Item,
    Kernel,
    Message,
    Resource,
    Resumes,
    Synchron,
    Thread,
    Wait,
    searches,
    variables_of,
)
from csimnb.running.drive import NO_LIMIT
from csimnb.simulation.usage import link_utilizations, usage
from csimnb.simulation.waiting import describe, kind_of


def _search(kernel: Kernel, most: int | None, device: int | None) -> tuple[int, int, int]:
    """The first device, the last one and the limit, as the kernel's searches take them."""
    first, last = (0, len(kernel.devices) - 1) if device is None else (device, device)
    return first, last, NO_LIMIT if most is None else most


def _named(kernel: Kernel, device: int | None) -> Iterator[tuple[str, Any]]:
    if device is not None:
        return iter([(kernel.devices[device].name, kernel.devices[device])])
    names = kernel.devices[0].__roster__.names() if kernel.devices else ()
    return zip(names, kernel.devices, strict=True)


def devices(kernel: Kernel, most: int | None = None, device: int | None = None) -> pd.DataFrame:
    first, last, limit = _search(kernel, most, device)
    found = searches.threads_on(kernel, first, min(last, first + limit - 1), NO_LIMIT)
    standing = Counter(thread.device for thread in found)
    rows = (
        (name, type(one).__name__, standing.get(one._number, 0))
        for name, one in _named(kernel, device)
    )
    return frame(rows, most, name=str, type=str, threads=int)


def variables(kernel: Kernel, most: int | None = None, device: int | None = None) -> pd.DataFrame:
    rows = (
        (name, variable, as_it_is(value))
        for name, one in _having_variables(kernel, most, device)
        for variable, value in variables_of(one).items()
    )
    return frame(rows, most, device=str, name=str, value=object)


def _having_variables(
    kernel: Kernel, most: int | None, device: int | None
) -> Iterator[tuple[str, Any]]:
    """For a few rows, skip the rest of a group once so many of it have had no variable."""
    if most is None or device is not None or not kernel.devices:
        yield from _named(kernel, device)
        return
    roster = kernel.devices[0].__roster__
    for group, first in zip(roster.groups, roster.firsts, strict=True):
        for index in range(min(group.size, most)):
            yield group.member(index), kernel.devices[first + index]


def _is_start_up(entry: Entry) -> bool:
    return entry.time == 0 and entry.routine.name == "start_up" and not isinstance(entry, Wait)


def threads(kernel: Kernel, most: int | None = None, device: int | None = None) -> pd.DataFrame:
    if device is None:
        pending = chain(kernel.registry.queued_waits(most), kernel.agenda.in_order(most))
    else:
        pending = chain(searches.waits_on(kernel, device), searches.events_on(kernel, device))
    armed = (
        entry
        for entry in pending
        if entry.routine is not NO_ROUTINE
        and not isinstance(entry, Thread)
        and not _is_start_up(entry)
    )
    standing = searches.threads_on(kernel, *_search(kernel, most, device))
    tasks = [] if kernel.closed else chain(standing, armed)
    waiters = (describe(kernel, task) for task in tasks)
    return frame(
        ((*waiter[:6], waiter.source) for waiter in waiters),
        most,
        device=str,
        routine=str,
        kind=str,
        waiting_for=str,
        since=float,
        line=int | None,
        source=str,
    )


def _event(kernel: Kernel, entry: Entry) -> tuple[float, str, str, str]:
    routine, kind = entry.routine.name, kind_of(entry)
    if isinstance(entry.var, Item):
        routine, kind = "", "arrival"
    elif entry.routine is NO_ROUTINE and isinstance(entry.var, Wait):
        routine, kind = entry.var.routine.name, "timeout"
    elif isinstance(entry, Thread):
        kind = "wake"
    elif _is_start_up(entry):
        kind = "start"
    return entry.time, kernel.devices[entry.device].name, routine, kind


def events(kernel: Kernel, most: int | None = None, device: int | None = None) -> pd.DataFrame:
    pending = kernel.agenda.in_order(most) if device is None else searches.events_on(kernel, device)
    rows = (_event(kernel, entry) for entry in pending if entry.time != inf)
    return frame(rows, most, time=float, device=str, routine=str, kind=str)


def ends(channel: Channel) -> tuple[str, str]:
    """The two ports of one direction of a link, as "device.port"."""
    inbox, live = channel.far_end, channel.kernel.devices
    assert inbox is not None
    source, target = live[channel.device].name, live[inbox.ports.device].name
    return f"{source}.{channel.port}", f"{target}.{inbox.port}"


def _channels(kernel: Kernel, device: int | None) -> list[Channel]:
    if device is None:
        return kernel.registry.channels
    ports = kernel.registry.ports[device] if kernel.registry.ports else None
    if ports is None:
        return []
    inward = (inbox.channel for inbox in ports.inboxes.values())
    return list(dict.fromkeys(chain(ports.channels.values(), inward)))


def links(kernel: Kernel, most: int | None = None, device: int | None = None) -> pd.DataFrame:
    now, channels = kernel.now, _channels(kernel, device)[:most]
    rows = (
        (
            *ends(channel),
            int(channel.queued.value),
            channel.sent,
            utilization,
            channel.queued.mean(now),
            channel.wait.mean(now),
            channel.abandoned,
        )
        for channel, utilization in zip(channels, link_utilizations(kernel, channels), strict=True)
    )
    return frame(
        rows,
        source=str,
        target=str,
        queued=int,
        sent=int,
        utilization=float,
        mean_queue=float,
        mean_wait=float,
        gave_up=int,
    )


def messages(kernel: Kernel, most: int | None = None, device: int | None = None) -> pd.DataFrame:
    rows = (
        (*ends(parcel.queue.channel), as_it_is(sent.data), sent.type, sent.sent, sent.arrived)
        for parcel in searches.parcels_on(kernel, *_search(kernel, most, device))
        if isinstance(parcel.queue, Inbox) and isinstance(sent := parcel.value, Message)
    )
    ordered = sorted(rows, key=lambda row: row[-1])
    return frame(ordered, source=str, target=str, data=object, type=str, sent=float, arrives=float)


def synchrons(kernel: Kernel, most: int | None = None, device: int | None = None) -> pd.DataFrame:
    registry = kernel.registry
    first, last, limit = _search(kernel, most, device)
    waited_on = (queue.synchron for queue in registry.queues[:most] if isinstance(queue, Resumes))
    candidates = chain(
        searches.facilities_on(kernel, Synchron, first, last, limit),
        islice(registry.named_synchrons.values(), most) if device is None else (),
        (one for one in waited_on if one.waiting and device is None),
        (
            value
            for _, one in islice(_named(kernel, device), most)
            for value in variables_of(one).values()
        ),
    )
    found = dict.fromkeys(one for one in candidates if isinstance(one, Synchron))
    rows = ((one.name, one.waiting, one.queued) for one in found)
    return frame(rows, most, name=str, waiting=int, queued=int)


def _resource(facility: Resource | Buffer, now: float) -> tuple[Any, ...]:
    used = usage(facility)
    queue = used.queues[0]  # a store's customers are those who get
    holders = ", ".join(facility.holders[:8]) if isinstance(facility, Resource) else ""
    return (
        facility.name,
        type(facility).__name__,
        used.capacity,
        used.level.value,
        facility.waiting,
        used.utilization(now),
        queue.length.mean(now),
        queue.wait.mean(now),
        int(queue.wait.count),
        int(queue.abandoned),
        used.preempted or 0,
        holders + (", …" if holders and used.level.value > 8 else ""),
    )


def resources(kernel: Kernel, most: int | None = None, device: int | None = None) -> pd.DataFrame:
    found: list[Any] = searches.facilities_on(
        kernel, (Resource, Buffer), *_search(kernel, most, device)
    )
    return frame(
        (_resource(facility, kernel.now) for facility in found),
        most,
        name=str,
        kind=str,
        capacity=float,
        in_use=float,
        waiting=int,
        utilization=float,
        mean_queue=float,
        mean_wait=float,
        served=int,
        gave_up=int,
        preempted=int,
        holders=str,
    )
