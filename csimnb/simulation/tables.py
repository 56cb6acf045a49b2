"""A simulation's state as DataFrames. `most` limits the rows, and so the cost, of each."""

from __future__ import annotations

from collections import Counter, deque
from collections.abc import Iterable, Iterator
from copy import copy
from itertools import chain, islice
from math import inf, nan
from typing import Any

import pandas as pd

from csimnb.kernel.backlog import Item
from csimnb.kernel.facilities import ServiceQueue
from csimnb.kernel.heap import Entry
from csimnb.kernel.links import Channel, Inbox, Message, occupation_to_come
from csimnb.kernel.resources import Resource
from csimnb.kernel.routines import NO_ROUTINE, variables_of
from csimnb.kernel.scheduler import Kernel
from csimnb.kernel.stores import Buffer
from csimnb.kernel.synchrons import Resumes, Synchron
from csimnb.kernel.waits import Thread, Wait
from csimnb.simulation.waiting import describe, kind_of

_DTYPES: dict[Any, Any] = {int: "int64", int | None: "Int64"}


def frame(rows: Iterable[tuple[Any, ...]], most: int | None = None, **types: Any) -> pd.DataFrame:
    """A DataFrame whose columns have these types, even when there are no rows."""
    columns = list(zip(*islice(rows, most), strict=True)) or [()] * len(types)
    return pd.DataFrame(
        {
            name: pd.Series(values, dtype=_DTYPES.get(kind, kind))
            for (name, kind), values in zip(types.items(), columns, strict=True)
        }
    )


def _as_it_is(value: object) -> object:
    """A table must not change when the run goes on."""
    return copy(value) if isinstance(value, list | dict | set | deque) else value


def _names(kernel: Kernel) -> Iterator[str]:
    return kernel.devices[0].__roster__.names() if kernel.devices else iter(())


def devices(kernel: Kernel, most: int | None = None) -> pd.DataFrame:
    standing = Counter(thread.device for thread in kernel.pool.threads())
    rows = (
        (name, type(device).__name__, standing.get(number, 0))
        for number, (name, device) in enumerate(zip(_names(kernel), kernel.devices, strict=True))
    )
    return frame(rows, most, name=str, type=str, threads=int)


def variables(kernel: Kernel, most: int | None = None) -> pd.DataFrame:
    rows = (
        (name, variable, _as_it_is(value))
        for name, device in zip(_names(kernel), kernel.devices, strict=True)
        for variable, value in variables_of(device).items()
    )
    return frame(rows, most, device=str, name=str, value=object)


def _is_start_up(entry: Entry) -> bool:
    return entry.time == 0 and entry.routine.name == "start_up" and not isinstance(entry, Wait)


def threads(kernel: Kernel, most: int | None = None) -> pd.DataFrame:
    armed = (
        entry
        for entry in chain(kernel.registry.queued_waits(most), kernel.agenda.in_order(most))
        if entry.routine is not NO_ROUTINE
        and not isinstance(entry, Thread)
        and not _is_start_up(entry)
    )
    tasks = [] if kernel.closed else chain(kernel.pool.threads(most), armed)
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


def events(kernel: Kernel, most: int | None = None) -> pd.DataFrame:
    pending = [] if kernel.closed else kernel.agenda.in_order(most)
    rows = (_event(kernel, entry) for entry in pending if entry.time != inf)
    return frame(rows, time=float, device=str, routine=str, kind=str)


def ends(channel: Channel) -> tuple[str, str]:
    """The two ports of one direction of a link, as "device.port"."""
    inbox, live = channel.far_end, channel.kernel.devices
    assert inbox is not None
    source, target = live[channel.device].name, live[inbox.ports.device].name
    return f"{source}.{channel.port}", f"{target}.{inbox.port}"


def links(kernel: Kernel, most: int | None = None) -> pd.DataFrame:
    now, channels = kernel.now, kernel.registry.channels[:most]
    span = now - kernel.registry.statistics_since
    future = occupation_to_come(kernel) if any(one.wire.free_at > now for one in channels) else {}
    rows = (
        (
            *ends(channel),
            int(channel.queued.value),
            channel.sent,
            min(1.0, max(0.0, channel.busy - future.get(channel, 0.0)) / span) if span else 0.0,
            channel.queued.mean(now),
            channel.wait.mean(now),
            channel.abandoned,
        )
        for channel in channels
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


def _parcels(kernel: Kernel, most: int | None) -> Iterator[object]:
    """Candidates for `messages`: those at ports, reserved for a waiter, and in flight."""
    for channel in kernel.registry.channels:
        if channel.far_end is not None and channel.far_end.backlog.size:
            yield from channel.far_end.backlog.in_order(most)
    for entry in kernel.agenda.in_order(most):
        yield entry.reserved if isinstance(entry, Wait) else entry.var
    if kernel.kept is not None:
        yield kernel.kept.reserved


def messages(kernel: Kernel, most: int | None = None) -> pd.DataFrame:
    rows = (
        (*ends(parcel.queue.channel), _as_it_is(sent.data), sent.type, sent.sent, sent.arrived)
        for parcel in _parcels(kernel, most)
        if isinstance(parcel, Item)
        and isinstance(parcel.queue, Inbox)
        and isinstance(sent := parcel.value, Message)
    )
    ordered = sorted(islice(rows, most), key=lambda row: row[-1])
    return frame(ordered, source=str, target=str, data=object, type=str, sent=float, arrives=float)


def synchrons(kernel: Kernel, most: int | None = None) -> pd.DataFrame:
    registry = kernel.registry
    candidates = chain(
        registry.facilities,
        registry.named_synchrons.values(),
        (
            queue.synchron
            for queue in registry.queues
            if isinstance(queue, Resumes) and queue.waiters.size
        ),
        (value for device in kernel.devices[:most] for value in variables_of(device).values()),
    )
    found = dict.fromkeys(islice((one for one in candidates if isinstance(one, Synchron)), most))
    rows = ((one.name, one.waiting, one.queued) for one in found)
    return frame(rows, name=str, waiting=int, queued=int)


def _resource(facility: Resource | Buffer, now: float) -> tuple[Any, ...]:
    queues: list[ServiceQueue]
    if isinstance(facility, Resource):
        assert facility._units is not None
        level, queues = facility._units.in_use, [facility._units]
        preempted, holders = facility._units.preempted, ", ".join(facility.holders[:8])
    else:
        assert facility._stock is not None and facility._room is not None
        level, queues, preempted, holders = (
            facility._level,
            [facility._stock, facility._room],
            0,
            "",
        )
    served = sum(queue.wait.count for queue in queues)
    waited = sum(queue.wait.average * queue.wait.weight for queue in queues)
    return (
        facility.name,
        type(facility).__name__,
        facility._capacity,
        level.value,
        facility.waiting,
        level.mean(now) / facility._capacity if 0 < facility._capacity < inf else nan,
        sum(queue.length.mean(now) for queue in queues),
        waited / served if served else nan,
        served,
        sum(queue.abandoned for queue in queues),
        preempted,
        holders + (", …" if holders and level.value > 8 else ""),
    )


def resources(kernel: Kernel, most: int | None = None) -> pd.DataFrame:
    found = (one for one in kernel.registry.facilities if isinstance(one, Resource | Buffer))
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
