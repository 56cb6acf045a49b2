"""Where two histories first differ, for `first_difference` and `compare`."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby, zip_longest
from typing import Any, NamedTuple

import pandas as pd

from csimnb.wording import ModelError

_VISIBLE = {
    "send": "sends {name} {value} to {peer}",
    "receive": "receives {name} {value} from {peer}",
    "log": "logs {name} {value}",
    "variable": "has {name} = {value}",
    "print": "prints {value!r}",
}


class Act(NamedTuple):
    time: float
    device: str
    kind: str
    name: str
    value: str
    peer: str = ""
    routine: str = ""

    def __str__(self) -> str:
        who = ".".join(filter(None, [self.device, self.routine]))
        if self.kind in _VISIBLE:
            return f"{who} {_VISIBLE[self.kind].format_map(self._asdict()).strip()}"
        words = dict.fromkeys(filter(None, [self.kind, self.name, self.value]))
        return f"{who} has the record `{' '.join(words)}`"


def _acts(records: pd.DataFrame) -> dict[int, Act]:
    """By row. LVT is left out, as it only repeats the time of the record that follows."""
    records = records[records.name != "LVT"]
    words = ("processor", "kind", "name", "value", "peer", "routine")
    columns = (records[name].astype(object).fillna("").tolist() for name in words)
    acts = map(Act._make, zip(records.time.tolist(), *columns, strict=True))
    return dict(zip(records.index.tolist(), acts, strict=True))


def visible_acts(records: pd.DataFrame) -> dict[int, Act]:
    """By row, those that do not depend on how the routines are written.

    A variable counts once an instant, with its last value, if that is a change.
    """
    known: dict[tuple[str, str], str] = {}
    found = {}
    acts = _acts(records[records.kind.isin(list(_VISIBLE))].assign(routine=""))
    is_by_a_routine = records.task.notna().tolist()
    for _, in_instant in groupby(acts.items(), lambda item: item[1].time):
        latest = {}
        for row, act in in_instant:
            if act.kind != "variable":
                found[row] = act
            elif is_by_a_routine[row]:
                latest[act.device, act.name] = row, act
            else:
                known[act.device, act.name] = act.value
        for variable, (row, act) in latest.items():
            if known.get(variable) != act.value:
                known[variable] = act.value
                found[row] = act
    return found


class Parting(NamedTuple):
    """For each of two histories, the place and the act that the other lacks at this time."""

    time: float
    sides: list[tuple[int, Act] | None]

    def told(self, names: Sequence[str], word: str = "only in") -> str:
        told = (
            f"{word} {name}, {side[1]}"
            for name, side in zip(names, self.sides, strict=True)
            if side
        )
        return f"At time {self.time:.15g}: {'; '.join(told)}."


def parting(one: list[Act], other: list[Act], exact: bool) -> Parting | None:
    """Unless it is `exact`, the order within an instant does not count."""
    steps = (
        ([act] for act in acts) if exact else (list(same) for _, same in groupby(acts, _time))
        for acts in (one, other)
    )
    before = 0
    for pair in zip_longest(*steps, fillvalue=list[Act]()):
        if pair[0] != pair[1]:
            time = min(acts[0].time for acts in pair if acts)
            first, second = (Counter(act for act in acts if act.time == time) for acts in pair)
            extras = [next(iter(extra), None) for extra in (first - second, second - first)]
            if any(extras):
                sides = zip(pair, extras, strict=True)
                return Parting(
                    time, [act and (before + acts.index(act), act) for acts, act in sides]
                )
        before += len(pair[0])
    return None


def _time(act: Act) -> float:
    return act.time


@dataclass(frozen=True, repr=False, eq=False)
class Difference:
    """Where two runs part. It prints as one sentence.

    `a` and `b` are the rows of their traces' `records`, or None for the run that has none at that
    `time`. A row's `realtime` is its event, for `goto`.
    """

    time: float
    a: pd.Series[Any] | None
    b: pd.Series[Any] | None
    sentence: str

    def __repr__(self) -> str:
        return self.sentence


def first_difference(sim_a: Any, sim_b: Any, exact: bool = True) -> Difference | None:
    """The first record at which two recorded runs part, or None if they never do.

    Each is a Simulation or a saved run. With `exact=False` only messages, logged events and
    variables count, in any order within an instant, as in `compare`.
    """
    tables = [_records(sim, name) for name, sim in (("first", sim_a), ("second", sim_b))]
    acts = [_acts(one) if exact else visible_acts(one) for one in tables]
    found = parting(list(acts[0].values()), list(acts[1].values()), exact)
    if found is None:
        return None
    a, b = (
        None if side is None else table.iloc[list(own)[side[0]]]
        for table, own, side in zip(tables, acts, found.sides, strict=True)
    )
    names = [
        name if row is None else f"{name} (event {row.realtime:,.0f})"
        for name, row in (("the first", a), ("the second", b))
    ]
    is_swap = exact and a is not None and b is not None  # each may yet come in the other run
    return Difference(found.time, a, b, found.told(names, "in" if is_swap else "only in"))


def _records(sim: Any, which: str) -> pd.DataFrame:
    if not hasattr(sim, "is_recorded"):
        raise ModelError(f"first_difference takes two simulations, and the {which} is {sim!r}.")
    trace = sim.trace
    if trace.notes:
        raise ModelError(
            f"The {which} run has lost its earliest records, where they may have parted. Give it "
            "a larger record=, or stop it sooner."
        )
    records: pd.DataFrame = trace.records
    return records
