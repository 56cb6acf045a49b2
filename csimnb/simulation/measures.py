"""Every statistic of a run by name, and the figures that sum a run up. pandas is not needed."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain
from math import fsum, inf, nan
from typing import Any, NamedTuple

from csimnb.kernel import (
    Kernel,
    Level,
    Measure,
    ModelError,
    Reading,
    Statistic,
    built_in_measures,
    declared,
    statistics_since,
    suggest,
    thread_costs,
)
from csimnb.model.roster import Group

MEGABYTE = 1e6
_INDEX = re.compile(r"\[\d+\]")
_FEW_MEMBERS = 10


def pooled_name(name: str) -> str:
    """The name that a group's members share: "node.wait" for "node[3].wait"."""
    return _INDEX.sub("", name) if "[" in name else name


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
    since = statistics_since(kernel)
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
    for device, name, statistic in _with_untouched(kernel, most):
        yield f"{device}.{name}", statistic
        if not isinstance(statistic, Level):
            yield f"{device}.{name}.count", Reading(int(statistic.count))
    yield from built_in_measures(kernel)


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


def statistics_by_name(kernel: Kernel) -> dict[str, Statistic]:
    return {key: one for key, one in _by_name(kernel, inf).items() if isinstance(one, Statistic)}


def find(kernel: Kernel, name: str) -> dict[str, Statistic]:
    """The statistic of this name, or those of a group's members: "node.wait" for each node's."""
    known = statistics_by_name(kernel)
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


def thread_totals(kernel: Kernel) -> dict[str, float]:
    costs = thread_costs(kernel)
    return {
        "devices": len(kernel.devices),
        "peak_threads": int(kernel.peak_threads),
        "peak_stacks": int(kernel.peak_stacks),
        "mean_threads": sum(cost.mean for cost in costs),
        "threads_started": sum(cost.started for cost in costs),
        "switches": sum(cost.switches for cost in costs),
        "calls": sum(cost.calls for cost in costs),
        "events": int(kernel.count),
    }
