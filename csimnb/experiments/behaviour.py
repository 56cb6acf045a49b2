"""What a run did, apart from how it was written; and whether two such accounts agree."""

from __future__ import annotations

import io
from collections.abc import Collection, Iterator, Mapping
from contextlib import redirect_stdout
from itertools import islice
from math import inf, isclose, isnan
from typing import NamedTuple

from csimnb.experiments.difference import Act, parting, visible_acts
from csimnb.simulation.measures import pooled_name
from csimnb.simulation.simulation import Simulation
from csimnb.wording import text

RECORDS = 300_000  # a history is followed for about so many
_MEMBERS, _DEVICES = 20, 2000  # whose variables are read: of each group, and in all

Variables = dict[tuple[str, str], str]  # texts, by device and name


class Behaviour(NamedTuple):
    start: Variables
    end: Variables
    statistics: dict[str, float]
    declared: set[str]  # the statistics that are the model's own
    reason: str
    acts: tuple[Act, ...] = ()
    followed_until: float = 0.0  # `acts` has all before this time


def variables(sim: Simulation) -> Variables:
    """Handles and routines are left out, since they are a matter of style."""
    groups = sim.blueprint.model.roster.groups
    members = (
        group.member(index) for group in groups for index in range(min(group.size, _MEMBERS))
    )
    return {
        (device, name): value
        for device in islice(members, _DEVICES)
        for name, value in sim.variable_texts(device, data_only=True).items()
    }


def results_of(sim: Simulation, start: Variables, reason: str) -> Behaviour:
    stats = sim.stats
    own = {pooled_name(f"{one}.{name}") for one, name in zip(stats.device, stats.name, strict=True)}
    reason = "ran to the end" if reason in ("finished", "until") else f"stopped in a {reason}"
    return Behaviour(start, variables(sim), sim.measures(), own, reason)


class _Printer(io.StringIO):
    def __init__(self, sim: Simulation) -> None:
        super().__init__()
        self.sim = sim
        self.acts: list[Act] = []
        self.line = ""

    def write(self, words: str) -> int:
        *lines, self.line = (self.line + words).split("\n")
        for line in lines:
            device = self.sim.blueprint.model.roster.name(self.sim.last_device or 0)
            self.acts.append(Act(self.sim.now, device, "print", "print", line))
        return len(words)


def followed(results: Behaviour, sim: Simulation, events: int) -> Behaviour:
    """Add the history, from a new simulation that has room for twice RECORDS."""
    printer = _Printer(sim)
    with redirect_stdout(printer):
        while sim.event_count < events and sim.record_count < RECORDS:
            if sim.step(min(500, events - sim.event_count)).reason != "step":
                events = sim.event_count
    records = sim.trace.records
    if sim.trace.notes:  # which say that the earliest are missing
        return results
    acts = sorted([*visible_acts(records).values(), *printer.acts], key=lambda act: act.time)
    until = inf if sim.event_count >= events else sim.now
    return results._replace(acts=tuple(acts), followed_until=until)


class Verdict(NamedTuple):
    alike: bool | None  # None if there was nothing to go by
    note: str


def verdicts(versions: Mapping[str, Behaviour], ignore: Collection[str] = ()) -> dict[str, Verdict]:
    """Hold each version against the first."""
    (first, reference), *others = versions.items()
    everyone = list(versions.values())
    # A variable that some version lacks, or starts otherwise, is a helper or a parameter.
    shared = {
        (pooled_name(device), name)
        for (device, name), value in reference.start.items()
        if name not in ignore
        and all(
            one.start.get((device, name)) == value and (device, name) in one.end for one in everyone
        )
    }
    found = {first: Verdict(True if others else None, "")}
    for name, other in others:
        found[name] = _Pair((first, name), reference, other, shared, ignore).verdict()
    return found


class _Pair(NamedTuple):
    names: tuple[str, str]
    one: Behaviour
    other: Behaviour
    shared: set[tuple[str, str]]
    ignore: Collection[str]

    def verdict(self) -> Verdict:
        until = min(self.one.followed_until, self.other.followed_until)
        ours, theirs = (self._counted(side, until) for side in (self.one, self.other))
        results = list(self._results())
        if found := parting(ours, theirs, exact=False):
            return Verdict(False, found.told(list(map(repr, self.names))))
        for what, first, second in results:
            if not _same(first, second):
                sides = (
                    f"{text(first)} in {self.names[0]!r}, but {text(second)} in {self.names[1]!r}"
                )
                return Verdict(False, f"At the end, {what} {sides}.")
        changed = any(self.one.end[key] != self.one.start.get(key) for key in self._variables())
        if not (ours or changed or self.one.statistics):
            return Verdict(None, "They send, log, print and count nothing that could be compared.")
        if until == inf:
            return Verdict(True, "")
        followed = f"Events compared up to time {until:.6g}; then" if until else "Compared by"
        return Verdict(True, f"{followed} the final statistics and variables only.")

    def _counted(self, side: Behaviour, until: float) -> list[Act]:
        return [
            act
            for act in side.acts
            if act.time < until
            and act.name not in self.ignore
            and (act.kind != "variable" or (pooled_name(act.device), act.name) in self.shared)
        ]

    def _variables(self) -> list[tuple[str, str]]:
        both = (key for key in self.one.end if key in self.other.end)
        return [key for key in both if (pooled_name(key[0]), key[1]) in self.shared]

    def _results(self) -> Iterator[tuple[str, object, object]]:
        one, other = self.one, self.other
        yield "the run", one.reason, other.reason
        for key in self._variables():
            yield f"{'.'.join(key)} is", one.end[key], other.end[key]
        for name in {**one.statistics, **other.statistics}:
            values = [side.statistics.get(name, "missing") for side in (one, other)]
            wanted = "missing" not in values or name in one.declared | other.declared
            if wanted and not any(f".{word}." in f".{name}." for word in self.ignore):
                yield f"{name} is", values[0], values[1]


def _same(first: object, second: object) -> bool:
    if isinstance(first, float) and isinstance(second, float):  # sums, in another order
        return isclose(first, second, abs_tol=1e-12) or (isnan(first) and isnan(second))
    return first == second
