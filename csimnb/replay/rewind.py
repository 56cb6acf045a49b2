"""Going back, exactly or not at all.

A stack cannot be copied, so going back means running again from the start. A checking replay goes
past the target to the present, where its state must be that of the run itself. A second replay
stops at the target, where its state must be that of the first, and is kept. It takes over the run's
records, and notes its state one event early, so that one more step back is a single replay.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING

from csimnb.debugging.breakpoints import Breakpoint
from csimnb.debugging.moment import INTERRUPT, Moment
from csimnb.debugging.monitor import ANY_LINE, Hit
from csimnb.kernel import ModelError, first_difference, place_of, recorder_of, text
from csimnb.replay.edits import Address, Change, Edit, Unrepeatable
from csimnb.replay.fingerprint import Fingerprint, notebook_hashes, timing_of
from csimnb.replay.isolation import Isolation
from csimnb.replay.replay import Replay
from csimnb.running.collector import full_passes_spaced
from csimnb.running.lifetime import close_when_possible
from csimnb.running.output import silence
from csimnb.state.kinds import WHOLE, Generator
from csimnb.state.snapshot import Saved, restore

if TYPE_CHECKING:
    from csimnb.simulation.run import Run

_CAUSES = (
    "Something that a replay cannot repeat has reached the model: the clock, an unseeded "
    "generator, the order of a set of objects, or a change that others made to a large value"
)


class Rewind:
    """Replays of a run, during which code that refers to the simulation finds the replay.

    Unless one is kept, everything is afterwards as it was. `aim` words a refusal.
    """

    def __init__(self, run: Run, aim: str) -> None:
        self.run = run
        self.aim = aim
        self.journal, self.baseline = run.journal, run.journal.baseline
        self.original = run.kernel
        self.present = run.moment
        # Ctrl-C cannot be repeated: such an event is followed only to its first line.
        self.is_cut = INTERRUPT in run.moment.pauses or isinstance(run.error, KeyboardInterrupt)
        if self.is_cut:
            self.present = Moment(run.moment.events, (ANY_LINE,))
        self.latest: Replay | None = None
        self.expected: Fingerprint | None = None  # that of the run itself
        self.isolation = Isolation()
        self.kept: list[Change] = []  # others' changes that outlast going back
        self.others: list[int] = []  # where in the baseline others have made untracked changes

    def __enter__(self) -> Rewind:
        with ExitStack() as exits:
            self.is_edited = self.journal.note_edits(self.original, self.run.moment)
            exits.callback(self._take_back_note)
            if obstacle := next(self.journal.obstacles(), None):
                raise self._refusal(obstacle)
            self.notebook = self.baseline.as_now()
            self.untracked = self.journal.untracked_changes()
            exits.enter_context(full_passes_spaced())
            exits.enter_context(silence())
            exits.enter_context(self.isolation)
            exits.callback(self._discard)
            self.exits = exits.pop_all()
        return self

    def __exit__(self, kind: object, error: object, traceback: object) -> None:
        self.exits.close()
        if isinstance(error, Unrepeatable):
            raise self._refusal(error) from None

    def _take_back_note(self) -> None:
        if self.is_edited:  # the user may yet undo the edit that stands in the way
            self.journal.remove_last()

    def _refusal(self, cause: object) -> ModelError:
        return ModelError(
            f"Cannot {self.aim}: {cause}. Nothing has changed. To start again, use reset()."
        )

    def _replay(
        self, records: int, points: Iterable[Breakpoint] = (), simulation: object = None
    ) -> Replay:
        self._discard()
        try:
            self.latest = Replay(self.journal, records, points, simulation)
        except BaseException:
            restore(self.notebook)
            raise
        self.run.kernel = self.latest.kernel
        return self.latest

    def reach(self, replay: Replay, moment: Moment) -> None:
        self.isolation.attempt = ""  # an earlier replay's `finally` blocks do not count
        replay.reach(moment)
        if self.isolation.attempt:
            raise Unrepeatable(f"the model {self.isolation.attempt}, and would do so again")

    def _discard(self) -> None:
        """Leave everything as it was before the first replay."""
        if self.latest is not None:
            close_when_possible(self.latest.kernel)
            self.latest = None
            self.run.kernel = self.original
            restore(self.notebook)

    # Checking

    @contextmanager
    def checked_replay(self, records: int) -> Iterator[Replay]:
        """A replay to look at. Afterwards it goes on to the present, and must match the run."""
        self._discard()
        self.expected = expected = self.expected or Fingerprint(self.original, self.baseline)
        replay = self._replay(records)
        yield replay
        self.reach(replay, self.present)
        self.others = [] if self.is_cut else self._restore_others_changes()
        self._compare(expected, replay, self.present)

    def _checked_fingerprint(self, target: Moment) -> Fingerprint:
        with self.checked_replay(0) as replay:
            self.reach(replay, target)
            return replay.fingerprint()

    def _restore_others_changes(self) -> list[int]:
        """What a whole replay has left unchanged, others have changed. Return its places."""
        places = [place for place, last in self.untracked.items() if not last.differs()]
        restore([self.notebook[place] for place in places])
        return places

    def sort_out_untracked(self) -> tuple[list[Saved], list[Saved]]:
        """Of the untracked changes, those that are only others', and those that may be in part."""
        expected = notebook_hashes(self.baseline)
        replay = self._replay(0)
        self.reach(replay, self.present)
        is_same_run = not self.is_cut and timing_of(replay.kernel) == timing_of(self.original)
        others = self._restore_others_changes() if is_same_run else []
        found = notebook_hashes(self.baseline)
        doubtful = [one for at, one in self.untracked.items() if expected[at] != found[at]]
        return [self.untracked[at] for at in others], doubtful

    def _compare(self, expected: Fingerprint, replay: Replay, moment: Moment) -> None:
        found, kernel = replay.fingerprint(), replay.kernel
        what = expected.difference(found, kernel, self.baseline)
        if self.is_cut and moment == self.present and expected.timing == found.timing:
            lost = [at for at in self.untracked if expected.notebook[at] != found.notebook[at]]
            what = f"the value of {self._name(lost)}" if lost else ""
        if not what:
            return
        problem = f"by event {moment.events:,}, a replay differed in {what}"
        if kernel.error is not None and (not self.run.error or kernel.count < moment.events):
            problem = f"a replay failed in {kernel.title(kernel.task)} with {kernel.error!r}"
        if self.journal.blueprint.records:
            replay = self._replay(self.journal.blueprint.records)
            self.reach(replay, moment)
            if where := self._first_divergence(replay):
                problem += f", and first went differently{where}"
        if self.others:
            raise Unrepeatable(f"{problem}. The likely cause: {self._edited_unseen()}")
        raise Unrepeatable(f"{problem}. {_CAUSES}")

    def _name(self, places: list[int]) -> str:
        return self.baseline.name(self.untracked[places[0]].owner)

    def _edited_unseen(self) -> str:
        return f"{self._name(self.others)} was edited, and is too large to tell when"

    def _first_divergence(self, replay: Replay) -> str:
        old, new = recorder_of(self.original), recorder_of(replay.kernel)
        pair = first_difference(old, new) if old and new and replay.kernel.count else None
        if pair is None:
            return ""
        was, now = pair
        _, line, source = place_of(was)
        device = self.original.devices[was.device].name
        where = f", line {line} ({source})" if line else ""
        values = f": {text(was.value)} became {text(now.value)}" if was.kind == now.kind else ""
        return f" in event {was.event:,}, at {device}.{was.routine}{where}{values}"

    # Going back

    def back_to(self, target: Moment) -> tuple[Replay, list[Edit]]:
        """Put a replay that is at the target in the run's place. Return it and the later edits."""
        later = [edit for edit in self.journal.edits if not edit.moment.leads_to(target)]
        kept = self._changes_to_keep(later, target)
        known = self._known_fingerprint(target)
        expected = known or self._checked_fingerprint(target)
        if self.others:
            kept += self._others_changes(target, expected)
        replay, checked = self._replay_to_keep(target, compares=known is None)
        if where := self._first_divergence(replay):
            raise Unrepeatable(f"a replay went differently{where}. {_CAUSES}")
        if any(self.untracked[at].differs() for at in self.others):
            raise Unrepeatable(self._edited_unseen())
        self._compare(expected, replay, target)
        self.kept = kept
        self.run.checked = checked if kept else checked | {target: expected}
        self._keep(replay, target, kept)
        return replay, later

    def _replay_to_keep(
        self, target: Moment, compares: bool, shares: bool = True
    ) -> tuple[Replay, dict[Moment, Fingerprint]]:
        """With its fingerprint one event before. Records that a replay made need no comparing."""
        replay, checked = self._replay(self.journal.blueprint.records), {}
        old, new = recorder_of(self.original), recorder_of(replay.kernel)
        if old and new and shares:
            new.take_over(old, target.events, compares)
        if target.events > 0:
            self.reach(replay, Moment(target.events - 1))
            checked[replay.moment] = replay.fingerprint()
        self.reach(replay, target)
        if new and not new.has_repeated():  # edits can leave other records, and yet do the same
            return self._replay_to_keep(target, compares, shares=False)
        return replay, checked

    def _changes_to_keep(self, later: list[Edit], target: Moment) -> list[Change]:
        """Others' later changes to the notebook. Draws from the run's generators are undone."""
        kept = []
        for change in (one for edit in later for one in edit.changes if one.is_in_notebook):
            anchor = change.address.anchor
            if isinstance(change.kind, Generator):
                if change.address.way or id(anchor) in self.journal.run_changed:
                    continue
            elif change.builds_on_run_after(target.events - bool(target.pauses)):
                raise Unrepeatable(
                    f"the run changed {self.baseline.name(anchor)}, and you or another simulation "
                    "have changed it since, which would be lost"
                )
            kept.append(change)
        return kept

    def _known_fingerprint(self, target: Moment) -> Fingerprint | None:
        """That of an earlier check, unless others may have changed something unnoticed since."""
        known, here = self.run.checked.get(target), self.run.checked.get(self.present)
        if (
            known
            and self.untracked
            and not (here and here.notebook == notebook_hashes(self.baseline))
        ):
            return None
        return known

    def _others_changes(self, target: Moment, expected: Fingerprint) -> list[Change]:
        """The edits that went unnoticed, once it is clear that their time does not matter."""
        now = [self.notebook[at] for at in self.others]
        changes = [Change(Address(owner), kind, WHOLE, state) for owner, kind, state in now]
        earliest = self.journal.exact_until
        if earliest is not None and not target.leads_to(earliest):
            replay = self._replay(0)
            self.reach(replay, earliest)
            edit = self.journal.edit_of(changes, earliest, 0.0)
            brought = edit.brought.saved if edit.brought else []
            if not all(one.kind.can_restore(one.owner, one.state) for one in brought):
                raise Unrepeatable(self._edited_unseen())
            try:
                restore(now)
                self.reach(replay, target)
                restore([self.untracked[at] for at in self.others])
                differs = expected.difference(replay.fingerprint(), replay.kernel, self.baseline)
                if differs or any(map(Saved.differs, brought)):
                    raise Unrepeatable(self._edited_unseen())
            finally:
                self._discard()
                restore(brought)
        return changes

    def _keep(self, replay: Replay, target: Moment, kept: list[Change]) -> None:
        at_target = self.baseline.as_now()
        restore(self.notebook)  # the old threads' `finally` blocks must not reach the new objects
        self.run.close()
        restore(at_target)
        self.latest, self.is_edited = None, False
        del self.journal.edits[replay.edits_made :]
        if kept:
            changes = [
                one._replace(run_changed_at=min(one.run_changed_at, target.events)) for one in kept
            ]
            self.journal.add(self.journal.edit_of(changes, target, replay.kernel.now))
            self.journal.edits[-1].apply(replay.kernel, replay.swap)
        self.journal.go_back_to(replay.kernel, target)

    def last_hit(self, simulation: object) -> tuple[Moment, Hit] | None:
        """Where a breakpoint would last have stopped the run, before the present."""
        scan = self._replay(0, self.run.breakpoints, simulation)
        self.reach(scan, self.present)
        scan.wait_until(self.original.now)
        here = self.present, self.original.now
        return next(((at, hit) for at, hit in reversed(scan.hits) if (at, hit.now) != here), None)
