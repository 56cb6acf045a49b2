"""Leaving out the faults and reorderings that a failure does not need."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import combinations, permutations
from typing import Any, NamedTuple

from csimnb.experiments.hunting.attempts import Failure, HuntPlan, Recipe
from csimnb.wording import ModelError

Cause = dict[str, Any]  # a fault, or a reordering

_FEW = 12  # among so few causes, pairs are tried too
_WORK = 30  # shrinking may take so many of the longest run that a hunt allows
_EVENTS_A_CAUSE = 10  # setting one up takes about as long as so many events


class _OutOfWork(Exception):
    pass


class Case(NamedTuple):
    """A run that fails. `causes` is None if it is known only by its seed and its chances."""

    recipe: Recipe
    failure: Failure
    causes: list[Cause] | None = None
    is_minimal: bool = False


def is_fault(cause: Cause) -> bool:
    return "kind" in cause


def _faults_and_reorderings(causes: list[Cause]) -> tuple[list[Cause], list[Cause]]:
    return list(filter(is_fault, causes)), [one for one in causes if not is_fault(one)]


class Shrinker:
    """`case` is the smallest so far, so an interruption loses nothing."""

    def __init__(self, plan: HuntPlan, case: Case) -> None:
        self.plan = plan
        self.case = case
        self.causes: list[Cause] = []
        self.work_left = _WORK * plan.most_events  # in events, so that no clock changes the result

    def shrink(self) -> None:
        """It ends with a case that no longer fails so without any one of its causes."""
        with suppress(_OutOfWork):
            self._shrink()

    def _shrink(self) -> None:
        if not (self._list_causes() and self._try(self.causes)):
            return
        self._try_in_turn([[], *_faults_and_reorderings(self.causes)])
        size = None
        while size != len(self.causes):
            self._list_causes()
            size = len(self.causes)
            self._leave_out_stretches()
            if len(self.causes) <= _FEW:
                self._try_in_turn(self._with_fewer())
        self.case = self.case._replace(is_minimal=True)

    def _try_in_turn(self, choices: Iterable[list[Cause]]) -> None:
        for causes in choices:
            if self._try(causes):
                return

    def _try(self, causes: list[Cause]) -> bool:
        """Keep these causes if they give the same kind of failure."""
        if self.work_left <= 0:
            raise _OutOfWork
        faults, reorderings = _faults_and_reorderings(causes)
        recipe = Recipe(self.case.recipe.seed, [{"kind": "exact"}, *faults], reorderings)
        with self.plan.started(recipe) as sim:
            found = self.plan.failure_of(sim)
            self.work_left -= sim.event_count + _EVENTS_A_CAUSE * len(causes)
        if found is None or found.kind != self.case.failure.kind:
            return False
        self.case, self.causes = Case(recipe, found, causes), causes
        return True

    def _list_causes(self) -> bool:
        """Take them as they really happen: others' going may have changed a time or a partner."""
        with self.plan.started(self.case.recipe) as sim:
            self.plan.failure_of(sim)
            try:
                causes = sim.faults + sim.reorderings
            except ModelError:  # there were too many to keep
                return False
        if self.case.causes is None:
            self.causes = causes
        elif len(causes) <= len(self.causes):
            self._try(causes)
        return True

    def _leave_out_stretches(self) -> None:
        """Halves, then quarters, and so on down to single causes. Later ones go first."""
        length = max(2, len(self.causes))
        while length > 1:
            length = (length + 1) // 2
            for end in range(len(self.causes), 0, -length):
                self._try(self.causes[: max(0, end - length)] + self.causes[end:])

    def _with_fewer(self) -> Iterator[list[Cause]]:
        """Two causes may cancel out; and "a after b" with "b after c" may be just "a after c"."""
        causes = self.causes
        for pair in combinations(causes, 2):
            yield [one for one in causes if one not in pair]
        for first, second in permutations(_faults_and_reorderings(causes)[1], 2):
            if first["time"] == second["time"] and first["event"] != second["after"]:
                rest = [one for one in causes if one not in (first, second)]
                yield [*rest, first | {"after": second["after"]}]
