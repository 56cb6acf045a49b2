"""Going back, exactly or not at all.

A stack cannot be copied, so going back means running again from the start. A first replay, the
witness, goes past the target to the present, where its state must be that of the run itself. A
second stops at the target, where its state must be the witness's. No witness is needed where an
earlier replay has vouched for the target, or where the record does.
"""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import ExitStack
from typing import TYPE_CHECKING, Any

from csimnb.debugging.breakpoints import Breakpoint
from csimnb.debugging.moment import INTERRUPT, Moment
from csimnb.debugging.monitor import ANY_LINE, Hit
from csimnb.kernel import ModelError, first_difference, text
from csimnb.replay.fingerprint import Fingerprint
from csimnb.replay.journal import Unrepeatable
from csimnb.replay.replay import Replay
from csimnb.replay.sealed import UNREPEATABLE, is_sealed
from csimnb.running.lifetime import close_when_possible
from csimnb.running.output import silence
from csimnb.source.bytecode import mentions, place
from csimnb.source.files import is_users

if TYPE_CHECKING:
    from csimnb.simulation.run import Run


class Trial:
    """Replays of a run, during which code that refers to the simulation finds the replay.

    Unless one is kept, everything is afterwards as it was. `aim` words a refusal.
    """

    def __init__(self, run: Run, aim: str) -> None:
        self.run = run
        self.aim = aim
        self.original = run.kernel
        self.present = run.moment
        # Ctrl-C cannot be repeated: such an event is followed only to its first line.
        self.is_cut = INTERRUPT in run.moment.pauses or isinstance(run.error, KeyboardInterrupt)
        if self.is_cut:
            self.present = Moment(run.moment.events, (ANY_LINE,))
        self.latest: Replay | None = None

    def __enter__(self) -> Trial:
        if obstacle := next(self.run.journal.obstacles(), None):
            raise self._refusal(obstacle)
        self.surroundings = self.run.journal.everything()
        self.exits = ExitStack()
        self.exits.enter_context(silence())
        self.exits.callback(self.discard)
        return self

    def __exit__(self, kind: object, error: object, traceback: object) -> None:
        self.exits.close()
        if isinstance(error, Unrepeatable):
            raise self._refusal(error) from None

    def _refusal(self, cause: object) -> ModelError:
        return ModelError(
            f"Cannot {self.aim}: {cause}. Nothing has changed. To start again, use reset()."
        )

    def replay(
        self, records: int, points: Iterable[Breakpoint] = (), simulation: object = None
    ) -> Replay:
        self.discard()
        self.latest = Replay(self.run.journal, records, points, simulation)
        self.run.kernel = self.latest.kernel
        return self.latest

    def discard(self) -> None:
        """Leave everything as it was before the first replay."""
        if self.latest is not None:
            close_when_possible(self.latest.kernel)
            self.latest = None
            self.run.kernel = self.original
            self.surroundings.restore()

    def to_present(self, records: int, stop_at: Moment | None = None) -> Fingerprint | None:
        """Replay the whole run, or refuse. Return the fingerprint at `stop_at`."""
        self.discard()
        expected = Fingerprint(self.original, self.run.journal.roots)
        witness, midway = self.replay(records), None
        if stop_at is not None:
            witness.reach(stop_at)
            midway = witness.fingerprint()
        witness.reach(self.present)
        self._compare(expected, witness, self.present, self.is_cut)
        return midway

    def back_to(self, target: Moment) -> Replay:
        """A replay that is at the target, to keep; or a refusal."""
        is_edited = self.run.journal.unseen_edits()
        expected = None if is_edited else self.run.proofs.get(target)
        if expected is None and (is_edited or not self._record_vouches_for(target)):
            expected = self.to_present(0, target)
        replay = self.replay(self.run.journal.blueprint.records)
        proven = {}
        if expected is not None and target.events > 0:  # then another step back needs no witness
            replay.reach(Moment(target.events - 1))
            proven[replay.moment] = replay.fingerprint()
        replay.reach(target)
        if expected is not None:
            self._compare(expected, replay, target)
            proven[target] = expected
        if (where := self._first_divergence(replay)) or replay.kernel.count != target.events:
            raise Unrepeatable(f"a replay went differently{where}{self._suspects()}")
        self.run.proofs, self.latest = proven, None
        return replay

    def _record_vouches_for(self, target: Moment) -> bool:
        """Whether records can be compared there, and nothing can differ that they leave out."""
        recorder, journal = self.original.recorder, self.run.journal
        if not recorder or not journal.start or not 0 < target.events < journal.untouched_until:
            return False
        oldest = recorder.get(recorder.total - len(recorder.ring))
        return oldest.event < target.events and is_sealed(
            [*journal.start.objects, *journal.origins.objects]
        )

    def last_hit(self, simulation: object) -> tuple[Moment, Hit] | None:
        """Where a breakpoint would last have stopped the run, before the present."""
        scan = self.replay(0, self.run.breakpoints, simulation)
        scan.reach(self.present)
        scan.wait_until(self.original.now)
        self.discard()
        hits = reversed(scan.hits)
        return next(
            ((at, hit) for at, hit in hits if (at, hit.now) != (self.present, self.original.now)),
            None,
        )

    def _compare(
        self, expected: Fingerprint, replay: Replay, moment: Moment, only_timing: bool = False
    ) -> None:
        found, kernel = replay.fingerprint(), replay.kernel
        what = expected.difference(found, kernel)
        if not what or (only_timing and expected.timing == found.timing):
            return
        problem = f"by event {moment.events:,}, a replay differed in {what}"
        if kernel.error is not None and (not self.run.error or kernel.count < moment.events):
            problem = f"a replay failed in {kernel.title(kernel.task)} with {kernel.error!r}"
        if self.original.recorder is not None:
            replay = self.replay(self.original.recorder.room)
            replay.reach(moment)
            if where := self._first_divergence(replay):
                problem += f", and first went differently{where}"
        raise Unrepeatable(problem + self._suspects())

    def _first_divergence(self, replay: Replay) -> str:
        old, new = self.original.recorder, replay.kernel.recorder
        pair = first_difference(old, new) if old and new else None
        if pair is None:
            return ""
        was, now = pair
        _, line, source = place(was.code, was.offset)
        device = self.original.devices[was.device].name
        where = f", line {line} ({source})" if line else ""
        values = f": {text(was.value)} became {text(now.value)}" if was.kind == now.kind else ""
        return f" in event {was.event:,}, at {device}.{was.routine}{where}{values}"

    def _suspects(self) -> str:
        found: dict[str, Any] = {}
        for one in self.surroundings.objects:
            if is_users(one):
                used = mentions(one.__code__)
                names = {*used.globals, *(set(used.attributes) - {"id", "time"})}
                for name in names.intersection(UNREPEATABLE):
                    found.setdefault(name, one.__qualname__)
        uses = [f"{function} uses {name}" for name, function in sorted(found.items())[:3]]
        if uses:
            return f". The likely cause: {'; '.join(uses)}"
        return (
            ". Something that a replay cannot repeat has reached the model: the clock, an unseeded "
            "generator, the order of a set of objects, or an edit deep inside a large value"
        )
