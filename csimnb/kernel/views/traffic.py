"""What is on the links and at the resources now, at a cost that a figure bounds."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any, NamedTuple

from csimnb.kernel.core.actors import variables_of
from csimnb.kernel.core.backlog import Item
from csimnb.kernel.core.threads import Wait
from csimnb.kernel.primitives.facilities import ServiceQueue
from csimnb.kernel.primitives.kernel import Kernel
from csimnb.kernel.primitives.links import Channel, Inbox
from csimnb.kernel.primitives.messages import Message
from csimnb.kernel.primitives.resources import Resource
from csimnb.kernel.primitives.stores import Buffer
from csimnb.kernel.primitives.units import Units
from csimnb.kernel.views.usage import usage
from csimnb.kernel.views.waits import resource_cycle

_MOST = 200  # of the events, holders or waiters, of which there may be millions


class ResourceState(NamedTuple):
    """A Resource, Store or Container. `waits` is how `threads` words a wait for it."""

    name: str
    kind: str
    capacity: float
    in_use: float
    waiting: int
    owner: int
    holders: list[int]
    waiters: list[int]
    waits: list[str]


class Traffic(NamedTuple):
    """The messages on some links. `next_to_arrive` has those in flight that are due soon.

    `lost` counts those that have been lost or dropped, and `is_cut` is by a partition.
    """

    in_flight: int
    at_port: int
    next_to_arrive: list[Message]
    lost: int
    is_cut: bool


def resource_states(kernel: Kernel, most: int) -> list[ResourceState]:
    return [_state(one) for one in _resources(kernel, most)]


def resource_users(kernel: Kernel, most: int, devices: Iterable[int]) -> list[list[int]]:
    users: dict[int, list[int]] = defaultdict(list)
    for device in devices:
        for one in _resources_in(variables_of(kernel.devices[device]).values(), 2):
            users[id(one)].append(device)
    return [users[id(one)] for one in _resources(kernel, most)]


def _resources(kernel: Kernel, most: int) -> list[Resource | Buffer]:
    facilities = kernel.registry.facilities(kernel.devices)[:_MOST]
    found = [one for one in facilities if isinstance(one, Resource | Buffer)]
    if len(found) >= most:
        queues = (wait.queue for wait in resource_cycle(kernel)[:most] if isinstance(wait, Wait))
        awaited = (queue.facility for queue in queues if isinstance(queue, ServiceQueue))
        found[:0] = [one for one in awaited if isinstance(one, Resource)]
    return list(dict.fromkeys(found))[:most]


def traffic(kernel: Kernel, bundles: Iterable[Iterable[int]]) -> list[Traffic]:
    due: dict[Channel, list[Message]] = defaultdict(list)
    for entry in kernel.agenda.in_order(_MOST if kernel.network.channels else 0):
        if isinstance(item := entry.var, Item) and isinstance(item.queue, Inbox):
            due[item.queue.channel].append(item.value)
    found = []
    for rows in bundles:
        channels = [kernel.network.channels[row] for row in rows]
        in_flight = sum(channel.in_flight for channel in channels)
        at_port = sum(int(channel.queued.value) for channel in channels) - in_flight
        messages = [one for channel in channels for one in due.get(channel, ())]
        unreliable = [channel.mishaps for channel in channels if channel.mishaps]
        lost = sum(one.lost + one.dropped for one in unreliable)
        found.append(
            Traffic(in_flight, at_port, messages, lost, any(one.is_cut() for one in unreliable))
        )
    return found


def _state(facility: Resource | Buffer) -> ResourceState:
    used = usage(facility)
    holds = used.queues[0].holds[:_MOST] if isinstance(used.queues[0], Units) else []
    return ResourceState(
        facility.name,
        type(facility).__name__,
        used.capacity,
        used.level.value,
        facility.waiting,
        facility._device,
        holders=[hold.holder.device for hold in holds],
        waiters=[wait.device for queue in used.queues for wait in queue.waiters.in_order(_MOST)],
        waits=[queue.describe(None) for queue in used.queues],
    )


def _resources_in(values: Iterable[Any], depth: int) -> Iterator[object]:
    for value in islice(values, _MOST):
        if isinstance(value, Resource | Buffer):
            yield value
        elif depth and isinstance(value, list | tuple | dict):
            inner = value.values() if isinstance(value, dict) else value
            yield from _resources_in(inner, depth - 1)
