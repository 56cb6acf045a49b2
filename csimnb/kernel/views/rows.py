"""The rows of a simulation's tables. About `most` are made, and only `device`'s if given."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from math import inf
from typing import Any

from csimnb.kernel.core.actors import variables_of
from csimnb.kernel.core.backlog import Item
from csimnb.kernel.core.heap import Entry
from csimnb.kernel.core.routines import NO_ROUTINE
from csimnb.kernel.core.threads import Thread, Wait
from csimnb.kernel.primitives.facilities import ServiceQueue
from csimnb.kernel.primitives.kernel import Kernel
from csimnb.kernel.primitives.links import Channel, Inbox
from csimnb.kernel.primitives.messages import Message
from csimnb.kernel.primitives.resources import Resource
from csimnb.kernel.primitives.stores import Buffer
from csimnb.kernel.primitives.synchrons import Resumes, Synchron
from csimnb.kernel.views import searches
from csimnb.kernel.views.tasks import describe, kind_of
from csimnb.kernel.views.usage import link_utilizations, usage

Rows = Iterable[tuple[Any, ...]]
_NO_LIMIT = 2**62


def _search(kernel: Kernel, most: int | None, device: int | None) -> tuple[int, int, int]:
    """The first device, the last one and the limit, as the kernel's searches take them."""
    first, last = (0, len(kernel.devices) - 1) if device is None else (device, device)
    return first, last, _NO_LIMIT if most is None else most


def _named(kernel: Kernel, device: int | None) -> Iterator[tuple[str, Any]]:
    if device is not None:
        return iter([(kernel.devices[device].name, kernel.devices[device])])
    names = kernel.devices[0].__roster__.names() if kernel.devices else ()
    return zip(names, kernel.devices, strict=True)


def devices(kernel: Kernel, most: int | None, device: int | None) -> Rows:
    first, last, limit = _search(kernel, most, device)
    found = searches.threads_on(kernel, first, min(last, first + limit - 1), _NO_LIMIT)
    standing = Counter(thread.device for thread in found)
    stacks = Counter(thread.device for thread in found if thread.extras.worker is not None)
    return (
        (name, type(one).__name__, standing.get(one._number, 0), stacks.get(one._number, 0))
        for name, one in _named(kernel, device)
    )


def variables(kernel: Kernel, most: int | None, device: int | None) -> Rows:
    return (
        (name, variable, value)
        for name, one in _having_variables(kernel, most, device)
        for variable, value in variables_of(one).items()
    )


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


def threads(kernel: Kernel, most: int | None, device: int | None) -> Rows:
    if device is None:
        pending = chain(kernel.queues.waits(most), kernel.agenda.in_order(most))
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
    return ((*one[:6], one.source, one.thread, one.var) for one in waiters)


def _event(kernel: Kernel, entry: Entry) -> tuple[float, str, str, str]:
    routine, kind = entry.routine.name, kind_of(entry)
    if kernel.timetable is not None and entry is kernel.timetable.alarm:
        routine, kind = "", "fault"
    elif isinstance(entry.var, Item):
        routine, kind = "", "arrival" if isinstance(entry.var.queue, Inbox) else "schedule"
    elif entry.routine is NO_ROUTINE and isinstance(entry.var, Wait):
        routine, kind = entry.var.routine.name, "timeout"
    elif isinstance(entry, Thread):
        kind = "wake"
    elif _is_start_up(entry):
        kind = "start"
    return entry.time, kernel.devices[entry.device].name, routine, kind


def events(kernel: Kernel, most: int | None, device: int | None) -> Rows:
    pending = kernel.agenda.in_order(most) if device is None else searches.events_on(kernel, device)
    return (_event(kernel, entry) for entry in pending if entry.time != inf)


def ends(channel: Channel) -> tuple[str, str]:
    """The two ports of one direction of a link, as "device.port"."""
    inbox, live = channel.far_end, channel.kernel.devices
    assert inbox is not None
    source, target = live[channel.device].name, live[inbox.ports.device].name
    return f"{source}.{channel.port}", f"{target}.{inbox.port}"


def _channels(kernel: Kernel, device: int | None) -> list[Channel]:
    if device is None:
        return kernel.network.channels
    ports = kernel.network.ports[device] if kernel.network.ports else None
    if ports is None:
        return []
    inward = (inbox.channel for inbox in ports.inboxes())
    return list(dict.fromkeys(chain(ports.channels(), inward)))


def links(kernel: Kernel, most: int | None, device: int | None) -> Rows:
    now, channels = kernel.now, _channels(kernel, device)[:most]
    return (
        (
            *ends(channel),
            int(channel.queued.value),
            channel.sent,
            utilization,
            channel.queued.mean(now),
            channel.wait.mean(now),
            channel.abandoned,
            channel.mishaps.lost if channel.mishaps else 0,
            channel.mishaps.dropped if channel.mishaps else 0,
        )
        for channel, utilization in zip(channels, link_utilizations(kernel, channels), strict=True)
    )


def messages(kernel: Kernel, most: int | None, device: int | None) -> Rows:
    rows = (
        (*ends(item.queue.channel), sent.data, sent.type, sent._sent, sent._arrived)
        for item in searches.messages_on(kernel, *_search(kernel, most, device))
        if isinstance(item.queue, Inbox) and isinstance(sent := item.value, Message)
    )
    return sorted(rows, key=lambda row: row[-1])


def synchrons(kernel: Kernel, most: int | None, device: int | None) -> Rows:
    registry = kernel.registry
    first, last, limit = _search(kernel, most, device)
    waited_on = (
        queue.synchron for queue in kernel.queues.listed[:most] if isinstance(queue, Resumes)
    )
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
    return ((one.name, one.waiting, one.queued) for one in found)


def _resource(facility: Resource | Buffer, now: float) -> tuple[Any, ...]:
    used = usage(facility)
    queue = used.queues[0]  # a store's customers are those who get
    holders = facility.holders if isinstance(facility, Resource) else []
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
        ", ".join(holders[:8]) + ", …" * (len(holders) > 8),
    )


def resources(kernel: Kernel, most: int | None, device: int | None) -> Rows:
    found: list[Any] = searches.facilities_on(
        kernel, (Resource, Buffer), *_search(kernel, most, device)
    )
    if device is None:  # those made for one job show while someone waits for them
        queues = (one for one in kernel.queues.listed[:most] if one.waiters.size)
        found += [one.facility for one in queues if isinstance(one, ServiceQueue)]
    return (_resource(facility, kernel.now) for facility in dict.fromkeys(found))
