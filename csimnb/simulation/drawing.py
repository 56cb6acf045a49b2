"""The methods of `Simulation` that give figures plain data, at a cost that the figure bounds.

Devices are given by their numbers, which are their rows in `devices`.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import TYPE_CHECKING, Any, NamedTuple

from csimnb.kernel import (
    Buffer,
    Channel,
    Inbox,
    Item,
    Message,
    Resource,
    ServiceQueue,
    Units,
    variables_of,
)
from csimnb.simulation.base import SimulationBase
from csimnb.simulation.measures import find, pooled_mean
from csimnb.simulation.usage import usage

if TYPE_CHECKING:
    from pandas import DataFrame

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
    """The messages on some links. `next_to_arrive` has those in flight that are due soon."""

    in_flight: int
    at_port: int
    next_to_arrive: list[Message]


class ThreadHistory(NamedTuple):
    """The standing threads of one device type. `points` are times and counts, up to now."""

    type: str
    peak: int
    mean: float
    points: list[tuple[float, float]]
    sampled: bool


class Drawing(SimulationBase):
    @property
    def last_device(self) -> int | None:
        """The number of the device that ran last, if one has."""
        device = self.kernel.task.device
        return device if device >= 0 else None

    def resource_states(self, most: int) -> list[ResourceState]:
        """So many resources, with their first holders and waiters. A deadlock's are among them."""
        return [_state(one) for one in self._resources(most)]

    def resource_users(self, most: int, devices: Iterable[int]) -> list[list[int]]:
        """For each of `resource_states(most)`, those of the devices that have it in a variable."""
        users: dict[int, list[int]] = defaultdict(list)
        for device in devices:
            for one in _resources_in(variables_of(self.kernel.devices[device]).values(), 2):
                users[id(one)].append(device)
        return [users[id(one)] for one in self._resources(most)]

    def _resources(self, most: int) -> list[Resource | Buffer]:
        registry, stop = self.kernel.registry, self._run.last_stop
        found = [one for one in registry.facilities[:_MOST] if isinstance(one, Resource | Buffer)]
        if len(found) >= most and stop and stop.cycle:
            queues = (wait.queue for wait in registry.deadlock[:most])
            awaited = (queue.facility for queue in queues if isinstance(queue, ServiceQueue))
            found[:0] = [one for one in awaited if isinstance(one, Resource)]
        return list(dict.fromkeys(found))[:most]

    def traffic(self, bundles: Iterable[Iterable[int]]) -> list[Traffic]:
        """The messages now on each bundle of links. A link is given by its row in `links`."""
        kernel = self.kernel
        due: dict[Channel, list[Message]] = defaultdict(list)
        for entry in kernel.agenda.in_order(_MOST if kernel.registry.channels else 0):
            if isinstance(item := entry.var, Item) and isinstance(item.queue, Inbox):
                due[item.queue.channel].append(item.value)
        found = []
        for rows in bundles:
            channels = [kernel.registry.channels[row] for row in rows]
            in_flight = sum(channel.in_flight for channel in channels)
            at_port = sum(int(channel.queued.value) for channel in channels) - in_flight
            messages = [one for channel in channels for one in due.get(channel, ())]
            found.append(Traffic(in_flight, at_port, messages))
        return found

    def thread_histories(self) -> list[ThreadHistory]:
        """`thread_counts` for each type that has had a thread, even if two share a name."""
        now, found = self.now, []
        for census in self.kernel.registry.censuses.values():
            if (level := census.standing).high > 0:
                points = [*level.points(now), (now, level.value)]
                peak, sampled = int(level.high), not level.complete()
                found.append(ThreadHistory(census.name, peak, level.mean(now), points, sampled))
        return found

    def samples_by_member(self, name: str, most: int) -> dict[str, DataFrame | None]:
        """`samples` for each member of a group of statistics, and None after so many members."""
        from csimnb.simulation.statistics import samples_of

        return {
            key: samples_of({key: one}, key, self.now) if at < most else None
            for at, (key, one) in enumerate(find(self.kernel, name).items())
        }

    def distribution(self, name: str, percents: Sequence[float]) -> DataFrame:
        """`samples`, with the exact "mean" and these "percentiles" in its `attrs`."""
        from csimnb.simulation.statistics import percentiles_of, samples_of

        members = find(self.kernel, name)
        table = samples_of(members, name, self.now)
        table.attrs["percentiles"] = tuple(percentiles_of(table, percents))
        table.attrs["mean"] = pooled_mean(members.values(), self.now)
        return table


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
