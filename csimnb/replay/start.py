"""The first snapshot of a run. Replications of one model can mostly share it."""

from __future__ import annotations

from typing import Any, ClassVar

from csimnb.state.catalogue import is_of_a_run
from csimnb.state.scopes import libraries_in
from csimnb.state.snapshot import Saved, Snapshot
from csimnb.state.values import same_items


class Start:
    """`is_small` if the snapshot is whole and fits the `budget`. The last such one is kept."""

    last: ClassVar[Start | None] = None
    snapshot: Snapshot
    libraries: set[str]

    def __init__(self, roots: list[Any], budget: float) -> None:
        self.roots = roots
        last = Start.last
        if last is not None and same_items(roots, last.roots) and (snapshot := last._now()):
            self.snapshot, self.libraries, self.is_small = snapshot, last.libraries, True
            return
        self.snapshot = snapshot = Snapshot(roots)
        self.libraries = libraries_in(snapshot.objects)
        self.is_small = snapshot.size <= budget and not snapshot.left_out
        Start.last = self if self.is_small and not any(map(is_of_a_run, snapshot.objects)) else None

    def _now(self) -> Snapshot | None:
        """The snapshot as it would be taken now, if the roots still lead to the same objects."""
        if any(map(Saved.differs, self.snapshot.references)):
            return None
        return self.snapshot.caught_up(self.snapshot.changed())
