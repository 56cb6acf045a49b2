"""What a hunt returns."""

from __future__ import annotations

from collections.abc import Iterator
from copy import deepcopy
from html import escape
from typing import Any, NamedTuple, NoReturn

import pandas as pd

from csimnb.dataframes import frame
from csimnb.experiments.hunting.attempts import HuntPlan
from csimnb.experiments.hunting.shrinking import Case, Cause, is_fault
from csimnb.experiments.notices import warn
from csimnb.experiments.seeding import globals_kept
from csimnb.model.faults import describe_fault
from csimnb.simulation.simulation import Simulation
from csimnb.wording import ModelError, count_of, whole

_MOST_TOLD = 5  # failures
_MOST_LISTED = 12  # causes of each


class Finding(NamedTuple):
    case: Case
    runs: list[int]  # that failed in this way


class Findings:
    """The failures that a hunt found. It prints as an account of them, or of what was tried.

    `runs` is how many were tried. In a test, write `assert found.failures.empty, found`.
    """

    def __init__(self, plan: HuntPlan, found: list[Finding], runs: int, tried: str) -> None:
        self._plan = plan
        self._found = found
        self._tried = tried
        self.runs = runs

    @property
    def failures(self) -> pd.DataFrame:
        """A row for each distinct failure, in the order they were found.

        `runs` is how many runs had it, and `first_run` the first of them; run 0 is the plain one.
        The other columns are of the shrunk run, and `minimal` is False if that was not finished.
        """
        rows = (
            (
                *case.failure.kind,
                len(runs),
                runs[0],
                case.recipe.seed,
                case.failure.time,
                *_counts(case),
                case.is_minimal,
                case.failure.detail,
            )
            for case, runs in self._found
        )
        return frame(
            rows,
            reason=str,
            what=str,
            runs=int,
            first_run=int,
            seed=object,
            time=float,
            faults=int | None,
            reorderings=int | None,
            minimal=bool,
            detail=str,
        ).infer_objects()

    def recipe(self, row: int = 0) -> dict[str, Any]:
        """The seed, faults and ties of a shrunk failure, for `Simulation(model, **recipe)`."""
        return deepcopy(self._case(row).recipe._asdict())

    def simulation(self, row: int = 0, **options: Any) -> Simulation:
        """A new, recorded run of a shrunk failure, stopped where it shows.

        An exception is not raised, but is in its `error`. Keywords go to `Simulation`.
        """
        case, options = self._case(row), {"record": True, **options}
        with globals_kept(), self._plan.opened(case.recipe, **options) as sim:
            found = self._plan.failure_of(sim)
        sim.echo = True
        if found is None or (found.kind, found.events) != (case.failure.kind, case.failure.events):
            warn(
                "This run does not fail as it did in the hunt. The model has changed since, or a "
                "value that it uses has: an earlier simulation's changes go with its reset()."
            )
        return sim

    def _case(self, row: int) -> Case:
        if not self._found:
            raise ModelError("This hunt found no failure.")
        if not -len(self._found) <= whole(row, "row") < len(self._found):
            raise ModelError(
                f"This hunt found {count_of(len(self._found), 'failure')}, counted from 0, so "
                f"there is no row {row}."
            )
        return self._found[row].case

    def __bool__(self) -> NoReturn:
        raise TypeError("A hunt is neither true nor false. Test its `failures.empty`.")

    def __repr__(self) -> str:
        if not self._found:
            return f"No failure in {count_of(self.runs, 'run')}. {self._tried}"
        failed = sum(len(one.runs) for one in self._found)
        ways = f", in {len(self._found):,} ways" * (len(self._found) > 1)
        lines = [f"{failed:,} of {count_of(self.runs, 'run')} failed{ways}."]
        for row, one in enumerate(self._found[:_MOST_TOLD]):
            lines += ["", *_account(row, one, is_alone=not ways)]
        if len(self._found) > _MOST_TOLD:
            lines += ["", "The others are in `failures`."]
        return "\n".join(lines)

    def _repr_html_(self) -> str:
        return f'<pre style="white-space: pre-wrap">{escape(repr(self))}</pre>'


def _counts(case: Case) -> tuple[int | None, int | None]:
    if case.causes is None:
        return None, None
    faults = sum(map(is_fault, case.causes))
    return faults, len(case.causes) - faults


def _account(row: int, finding: Finding, is_alone: bool) -> Iterator[str]:
    case, causes = finding.case, finding.case.causes
    whose = "The check failed, and not the model. " * (case.failure.reason == "check error")
    yield whose + case.failure.detail
    opening = "" if is_alone else f"It came in {count_of(len(finding.runs), 'run')}. "
    opening += f"simulation({row}) has seed {case.recipe.seed}"
    if causes is None:
        yield f"{opening}. It is not shrunk."
        return
    if not causes:
        yield f"{opening}, and needs no fault or reordering."
        return
    counts = zip(_counts(case), ("fault", "reordering"), strict=True)
    needs = " and ".join(count_of(count, noun) for count, noun in counts if count)
    yield f"{opening}, and {'needs' if case.is_minimal else 'is partly shrunk, to'} {needs}:"
    in_order = sorted(causes, key=lambda one: (one.get("at", one.get("time")), not is_fault(one)))
    yield from (f"  - {_described(one)}" for one in in_order[:_MOST_LISTED])
    if len(causes) > _MOST_LISTED:
        yield f"  - {len(causes) - _MOST_LISTED:,} more, which are in recipe({row})"


def _described(cause: Cause) -> str:
    if is_fault(cause):
        return describe_fault(cause)
    event, other = (
        f"the {name}" if name.startswith(("message from ", "time-out of ")) else name
        for name in (cause["event"], cause["after"])
    )
    return f"at {cause['time']:.10g}, {event} comes after {other}"
