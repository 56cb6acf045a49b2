"""The statistics that a kernel keeps: the model's own, and those of its facilities and threads."""

from __future__ import annotations

import mmap
from collections import Counter
from collections.abc import Iterator
from math import inf
from typing import NamedTuple

from csimnb.kernel.core.frames import COMPILED
from csimnb.kernel.core.statistics import Statistic
from csimnb.kernel.primitives.kernel import Kernel
from csimnb.kernel.primitives.resources import Resource
from csimnb.kernel.primitives.stores import Buffer
from csimnb.kernel.views.entities import state_levels
from csimnb.kernel.views.usage import link_utilizations, usage

_THREAD_BYTES = 420 if COMPILED else 750  # the kernel's own record of a thread, and its generator
_GREENLET_BYTES = 500


class Reading(NamedTuple):
    """A mean, and its weight among those of a group's members. A total has no weight."""

    value: float
    weight: float | None = None


Measure = Statistic | Reading


def statistics_since(kernel: Kernel) -> float:
    """The end of the warm-up."""
    return kernel.registry.statistics_since


def declared(kernel: Kernel) -> Iterator[tuple[str, str, Statistic]]:
    """`tallies_and_levels`, and then the share of each value of a STATE."""
    yield from tallies_and_levels(kernel)
    yield from state_levels(kernel)


def tallies_and_levels(kernel: Kernel) -> Iterator[tuple[str, str, Statistic]]:
    """Device, name and statistic, for each TALLY and LEVEL of the model."""
    for device, by_name in sorted(kernel.registry.statistics.items()):
        for name, statistic in by_name.items():
            yield kernel.devices[device].name, name, statistic


def built_in_measures(kernel: Kernel) -> Iterator[tuple[str, Measure]]:
    """Those of the resources, stores, containers and links, by name."""
    now = kernel.now
    for facility in kernel.registry.facilities(kernel.devices):
        if isinstance(facility, Resource | Buffer):
            name = facility.name
            yield from ((f"{name}.{word}", one) for word, one in _of_facility(facility, now))
    channels = kernel.network.channels
    for channel, utilization in zip(channels, link_utilizations(kernel, channels), strict=True):
        name = f"{kernel.devices[channel.device].name}.{channel.port}"
        yield f"{name}.wait", channel.wait
        yield f"{name}.queued", channel.queued
        yield f"{name}.sent", Reading(int(channel.sent))
        if channel.wire.occupation(1.0):
            yield f"{name}.utilization", Reading(utilization, 1.0)
        if channel.room < inf:
            yield f"{name}.gave_up", Reading(int(channel.abandoned))
        if mishaps := channel.mishaps:
            yield f"{name}.lost", Reading(int(mishaps.lost))
            if mishaps.buffer < inf:
                yield f"{name}.dropped", Reading(int(mishaps.dropped))


def _of_facility(facility: Resource | Buffer, now: float) -> Iterator[tuple[str, Measure]]:
    used = usage(facility)
    if isinstance(facility, Resource):
        yield "wait", used.queues[0].wait
        yield "queue", used.queues[0].length
        yield "in_use", used.level
        if used.available(now) < inf:
            yield "utilization", Reading(used.utilization(now), used.available(now))
        if used.changing is not None:
            yield "capacity", used.changing.level
            yield "overtime", used.changing.overtime
    else:
        yield "level", used.level
        for queue in used.queues:
            yield f"{queue.verb}_wait", queue.wait
            yield f"{queue.verb}_queue", queue.length
    yield "served", Reading(int(used.queues[0].wait.count))
    yield "gave_up", Reading(used.gave_up)
    if used.preempted is not None:
        yield "preempted", Reading(used.preempted)


class ThreadCost(NamedTuple):
    """What the devices of one type have cost. The memory is an estimate, for the peaks."""

    type: str
    devices: int
    threads: int
    peak: int
    mean: float
    stacks: int
    peak_stacks: int
    started: int
    switches: int
    calls: int
    memory_mb: float


def thread_costs(kernel: Kernel) -> list[ThreadCost]:
    devices: Counter[object] = Counter(map(type, kernel.devices))
    stack_bytes, costs = _bytes_per_stack(kernel), []
    for live, census in kernel.routines.censuses.items():
        levels = census.standing, census.stacks
        threads, stacks = (0 if kernel.closed else int(level.value) for level in levels)
        peak, peak_stacks = (int(max(level.high, 0)) for level in levels)
        counts = threads, peak, census.standing.mean(kernel.now), stacks, peak_stacks
        events = census.started, census.switches, census.calls
        memory = (peak * _THREAD_BYTES + peak_stacks * stack_bytes) / 1e6
        costs.append(ThreadCost(census.name, devices[live], *counts, *events, memory))
    return costs


def _bytes_per_stack(kernel: Kernel) -> float:
    """A page for its Python frames, the C stack that greenlet has set aside, and the greenlet."""
    saved = [getattr(worker.greenlet, "_stack_saved", 0) for worker in kernel.pool.workers[:1000]]
    return mmap.PAGESIZE + _GREENLET_BYTES + sum(saved) / max(1, len(saved))


class ThreadHistory(NamedTuple):
    """The standing threads of one device type. `points` are times and counts, up to now."""

    type: str
    peak: int
    mean: float
    points: list[tuple[float, float]]
    sampled: bool
    peak_stacks: int
    stack_points: list[tuple[float, float]]


def thread_histories(kernel: Kernel) -> list[ThreadHistory]:
    """For each type that has had a thread."""
    now, found = kernel.now, []
    for census in kernel.routines.censuses.values():
        threads, stacks = census.standing, census.stacks
        if threads.high > 0:
            points, stack_points = (
                [*one.points(now), (now, one.value)] for one in (threads, stacks)
            )
            about = int(threads.high), threads.mean(now), points, not threads.complete()
            found.append(ThreadHistory(census.name, *about, int(max(stacks.high, 0)), stack_points))
    return found
