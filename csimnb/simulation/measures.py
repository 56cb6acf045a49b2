"""Every statistic of a run by name, and the figures that sum a run up. pandas is not needed."""

from __future__ import annotations

import mmap
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain
from math import fsum, inf, nan
from typing import Any, NamedTuple

from csimnb.kernel import Buffer, Kernel, Level, ModelError, Resource, Statistic, suggest
from csimnb.model.roster import Group
from csimnb.simulation.usage import link_utilizations, usage

MEGABYTE = 1e6
_INDEX = re.compile(r"\[\d+\]")
_FEW_MEMBERS = 10
_THREAD_OBJECTS = 900  # bytes: the greenlet, and the kernel's own record of the thread


def pooled_name(name: str) -> str:
    """The name that a group's members share: "node.wait" for "node[3].wait"."""
    return _INDEX.sub("", name) if "[" in name else name


class Reading(NamedTuple):
    """A mean, and its weight among those of a group's members. A total has no weight."""

    value: float
    weight: float | None = None


Measure = Statistic | Reading


def declared(kernel: Kernel) -> Iterator[tuple[str, str, Statistic]]:
    """Device, name and statistic, for each TALLY and LEVEL of the model."""
    for device, by_name in sorted(kernel.registry.statistics.items()):
        for name, statistic in by_name.items():
            yield kernel.devices[device].name, name, statistic


def _with_untouched(kernel: Kernel, most: float) -> Iterator[tuple[str, str, Statistic]]:
    """Like `declared`, with an empty one for each member that has not touched what another has.

    A group of over `most` members gets no empty ones.
    """
    touched: dict[str, dict[str, dict[str, Statistic]]] = {}  # by group, member and name
    for device, name, statistic in declared(kernel):
        touched.setdefault(pooled_name(device), {}).setdefault(device, {})[name] = statistic
    groups = _groups(kernel) if touched else {}
    for pooled, by_member in touched.items():
        if len(by_member) == _size(groups[pooled]) == 1 or _size(groups[pooled]) > most:
            for device, own in by_member.items():
                yield from ((device, name, one) for name, one in own.items())
            continue
        examples = {name: one for own in by_member.values() for name, one in own.items()}
        empties = {name: _empty_like(one, kernel) for name, one in examples.items()}
        for device in _members(groups[pooled]):
            own = by_member.get(device, {})
            yield from ((device, name, own.get(name, empty)) for name, empty in empties.items())


def _empty_like(statistic: Statistic, kernel: Kernel) -> Statistic:
    since = kernel.registry.statistics_since
    return Level(since, 1) if isinstance(statistic, Level) else type(statistic)(1)


def _groups(kernel: Kernel) -> dict[str, list[Group]]:
    """By pooled name, which the groups in the copies of a module share."""
    groups: dict[str, list[Group]] = {}
    devices: list[Any] = kernel.devices
    for group in devices[0].__roster__.groups if devices else ():
        if group.size:
            groups.setdefault(pooled_name(group.name), []).append(group)
    return groups


def _size(groups: list[Group]) -> int:
    return sum(group.size for group in groups)


def _members(groups: list[Group]) -> Iterator[str]:
    return (group.member(index) for group in groups for index in range(group.size))


class ZeroDefaults(NamedTuple):
    """A tally's count and a level are 0 in a run that has their owner but never touches them."""

    owner_of: dict[str, str]  # the device or group of each such measure that this run has
    owners: frozenset[str]  # all the devices and groups whose measures this run would list


def zero_defaults(kernel: Kernel) -> ZeroDefaults:
    listed = {
        pooled: [pooled, *(_members(groups) if _size(groups) <= _FEW_MEMBERS else ())]
        for pooled, groups in _groups(kernel).items()
    }
    owner_of = {}
    for device, name, statistic in declared(kernel):
        suffix = name if isinstance(statistic, Level) else f"{name}.count"
        pooled, *members = listed[pooled_name(device)]
        owner_of[f"{pooled}.{pooled_name(suffix)}"] = pooled
        owner_of |= {f"{member}.{suffix}": member for member in members}
    return ZeroDefaults(owner_of, frozenset(chain.from_iterable(listed.values())))


def _everything(kernel: Kernel, most: float) -> Iterator[tuple[str, Measure]]:
    now, registry = kernel.now, kernel.registry
    for device, name, statistic in _with_untouched(kernel, most):
        yield f"{device}.{name}", statistic
        if not isinstance(statistic, Level):
            yield f"{device}.{name}.count", Reading(int(statistic.count))
    for facility in registry.facilities:
        if isinstance(facility, Resource | Buffer):
            name = facility.name
            yield from ((f"{name}.{word}", one) for word, one in _of_facility(facility, now))
    channels = registry.channels
    for channel, utilization in zip(channels, link_utilizations(kernel, channels), strict=True):
        name = f"{kernel.devices[channel.device].name}.{channel.port}"
        yield f"{name}.wait", channel.wait
        yield f"{name}.queued", channel.queued
        yield f"{name}.sent", Reading(int(channel.sent))
        if channel.wire.occupation(1.0):
            yield f"{name}.utilization", Reading(utilization, 1.0)
        if channel.room < inf:
            yield f"{name}.gave_up", Reading(int(channel.abandoned))


def _of_facility(facility: Resource | Buffer, now: float) -> Iterator[tuple[str, Measure]]:
    used = usage(facility)
    if isinstance(facility, Resource):
        yield "wait", used.queues[0].wait
        yield "queue", used.queues[0].length
        yield "in_use", used.level
        if used.capacity < inf:
            yield "utilization", Reading(used.utilization(now), used.capacity)
        yield "served", Reading(int(used.queues[0].wait.count))
    else:
        yield "level", used.level
        for queue in used.queues:
            yield f"{queue.verb}_wait", queue.wait
            yield f"{queue.verb}_queue", queue.length
    yield "gave_up", Reading(used.gave_up)
    if used.preempted is not None:
        yield "preempted", Reading(used.preempted)


def _by_name(kernel: Kernel, most: float) -> dict[str, Measure]:
    """Where two have one name, the later is "name#2"."""
    found: dict[str, Measure] = {}
    repeats: dict[str, int] = {}
    for name, one in _everything(kernel, most):
        if name in found:
            repeats[name] = repeats.get(name, 1) + 1
            name = f"{name}#{repeats[name]}"
        found[name] = one
    return found


def find(kernel: Kernel, name: str) -> dict[str, Statistic]:
    """The statistic of this name, or those of a group's members: "node.wait" for each node's."""
    known = {key: one for key, one in _by_name(kernel, inf).items() if isinstance(one, Statistic)}
    if name in known:
        return {name: known[name]}
    members = {key: one for key, one in known.items() if pooled_name(key) == name}
    if members:  # a member with no observations adds nothing, whereas a level of 0 does
        return {
            key: one for key, one in members.items() if one.count or isinstance(one, Level)
        } or members
    ends = [key for key in dict.fromkeys(map(pooled_name, known)) if key.endswith(f".{name}")]
    hint = suggest(ends[0] if len(ends) == 1 else name, [*ends, *known], "statistics")
    raise ModelError(f"There is no statistic {name!r} at time {kernel.now:g}. {hint}")


def measures(kernel: Kernel) -> dict[str, float]:
    """The mean of each statistic, with counts and utilizations."""
    return {name: reading.value for name, reading in readings(kernel).items()}


def readings(kernel: Kernel) -> dict[str, Reading]:
    """A group's members are pooled under the group's name, and a small group's are listed too."""
    result: dict[str, Reading] = {}
    groups: dict[str, dict[str, Reading]] = {}
    for name, one in _by_name(kernel, _FEW_MEMBERS).items():
        if not isinstance(one, Reading):
            one = _read(one, kernel.now)
        if (group := pooled_name(name)) == name:
            result[name] = one
        else:
            groups.setdefault(group, {})[name] = one
    zeros = _zeros_of_large_groups(kernel) if groups else {}
    for group, members in groups.items():
        result.setdefault(group, _pooled([*members.values(), *zeros.get(group, ())]))
        if len(members) <= _FEW_MEMBERS and group not in zeros:
            result.update(members)
    return result


def _zeros_of_large_groups(kernel: Kernel) -> dict[str, list[Reading]]:
    """For each of their measures, what the members that never touched it add, in one reading."""
    sizes = {pooled: _size(groups) for pooled, groups in _groups(kernel).items()}
    zeros: dict[str, list[Reading]] = {}
    touched = Counter(
        (pooled_name(device), name, isinstance(one, Level))
        for device, name, one in declared(kernel)
    )
    for (group, name, is_level), count in touched.items():
        if sizes[group] > _FEW_MEMBERS:
            measure = f"{group}.{pooled_name(name)}"
            zeros.setdefault(measure, []).append(Reading(0.0, (sizes[group] - count) * is_level))
            if not is_level:
                zeros[f"{measure}.count"] = []
    return zeros


def pooled_mean(members: Iterable[Statistic], now: float) -> float:
    """The exact mean of a group's statistics."""
    return _pooled([_read(one, now) for one in members]).value


def _read(statistic: Statistic, now: float) -> Reading:
    weight = 1 if isinstance(statistic, Level) else int(statistic.count)
    return Reading(statistic.mean(now), weight)


def _pooled(members: list[Reading]) -> Reading:
    if members[0].weight is None:
        return Reading(sum(member.value for member in members))
    total = fsum(weight for _, weight in members if weight)
    weighted = fsum(value * weight for value, weight in members if weight)
    return Reading(weighted / total if total else nan, total)


class ThreadCost(NamedTuple):
    """What the devices of one type have cost. The memory is an estimate, for the peak."""

    type: str
    devices: int
    threads: int
    peak: int
    mean: float
    started: int
    switches: int
    calls: int
    memory_mb: float


def thread_costs(kernel: Kernel) -> list[ThreadCost]:
    devices = Counter(map(type, kernel.devices))
    each = _bytes_per_thread(kernel) / MEGABYTE
    costs = []
    for live, census in kernel.registry.censuses.items():
        standing = census.standing
        peak = int(max(standing.high, 0))
        counts = census.started, census.switches, census.calls
        now, mean = 0 if kernel.closed else int(standing.value), standing.mean(kernel.now)
        size = devices.get(live, 0)  # type: ignore[call-overload]
        costs.append(ThreadCost(census.name, size, now, peak, mean, *counts, peak * each))
    return costs


def thread_totals(kernel: Kernel) -> dict[str, float]:
    costs = thread_costs(kernel)
    return {
        "devices": len(kernel.devices),
        "peak_threads": int(kernel.peak_threads),
        "mean_threads": sum(cost.mean for cost in costs),
        "threads_started": sum(cost.started for cost in costs),
        "switches": sum(cost.switches for cost in costs),
        "calls": sum(cost.calls for cost in costs),
        "events": int(kernel.count),
    }


def _bytes_per_thread(kernel: Kernel) -> float:
    """A page for its Python frames, the C stack that greenlet has set aside, and its objects."""
    stacks = [getattr(worker.greenlet, "_stack_saved", 0) for worker in kernel.pool.workers[:1000]]
    return mmap.PAGESIZE + _THREAD_OBJECTS + sum(stacks) / max(1, len(stacks))
