"""Putting the notebook back for `reset()`, without discarding anything that others put there."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from csimnb.kernel import ModelError
from csimnb.replay.edits import Change
from csimnb.replay.rewind import Rewind
from csimnb.running.output import silence
from csimnb.state.kinds import Generator
from csimnb.state.snapshot import Swaps, restore
from csimnb.state.walk import Walk, is_data

if TYPE_CHECKING:
    from csimnb.simulation.run import Run


class Restart:
    """Making one changes nothing. `left` names the values that the run's changes will stay in."""

    def __init__(self, run: Run) -> None:
        self.run, self.baseline = run, run.journal.baseline
        self.kept: list[Change] = []
        self.untouched: set[int] = set()  # the ids of the objects that stay as they are
        left = [*self.baseline.unrestorable(), *self._sort_out_edits(), *self._sort_out_untracked()]
        holders = self.baseline.holders(left) if left else []
        self.left = list(dict.fromkeys(name for name, _ in holders))
        self.untouched |= Walk([value for _, value in holders], is_data).steps.keys()
        self.untouched |= set(map(id, left))

    def _sort_out_edits(self) -> list[Any]:
        """Keep others' changes to the notebook. Return the objects that the run changed too."""
        left, draws = [], {}
        for change in (one for edit in self.run.journal.edits for one in edit.changes):
            anchor = change.address.anchor
            if not change.is_in_notebook:
                continue
            if isinstance(change.kind, Generator):
                if not change.address.way:
                    draws[id(anchor)] = change
            elif change.builds_on_run_after(0):
                left.append(anchor)
            else:
                self.kept.append(change)
        for change in draws.values():  # a generator that has just been seeded stays so
            if not change.kind.differs(change.address.anchor, change.value):
                self.kept.append(change)
                left += [change.address.anchor] * change.builds_on_run_after(0)
        return left

    def _sort_out_untracked(self) -> list[Any]:
        """Find by a replay who changed large values. Return those that are still in doubt."""
        doubtful = list(self.run.journal.untracked_changes().values())
        if doubtful:
            try:
                with Rewind(self.run, "reset") as rewind:
                    others, doubtful = rewind.sort_out_untracked()
                self.untouched |= {id(one.owner) for one in others}
            except ModelError:
                pass  # no replay is possible, so they all stay in doubt
        return [one.owner for one in doubtful]

    def carry_out(self) -> None:
        """Close the run's kernel, and put the notebook back."""
        saved = zip(self.baseline.saved, self.baseline.as_now(), strict=True)
        wanted = [now if id(first.owner) in self.untouched else first for first, now in saved]
        with silence():
            self.run.close()
        swap = Swaps()
        restore(wanted, swap)
        for (anchor, _), kind, key, value, *_ in self.kept:
            if id(anchor) not in self.untouched:
                kind.put(anchor, key, value, swap)
