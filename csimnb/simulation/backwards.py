"""The methods of `Simulation` that replay the run."""

from __future__ import annotations

from typing import TYPE_CHECKING

from csimnb.debugging.moment import Moment
from csimnb.debugging.paths import Path
from csimnb.kernel import ModelError, whole
from csimnb.model.device import latest
from csimnb.model.model import Model
from csimnb.model.successors import latest_model
from csimnb.running.lifetime import TURN
from csimnb.simulation.stop import Stop

if TYPE_CHECKING:
    from pandas import DataFrame


from csimnb.simulation.base import RECORDS, SimulationBase


class Backwards(SimulationBase):
    model: Model

    def back(self, n: int = 1) -> Stop:
        """Go back `n` events. From a pause inside an event, or an error, 1 is to just before it.

        It replays the run from the start. If the replay differs, it raises a ModelError that names
        the cause, and nothing changes.
        """
        return self.goto(max(0, self.event_count - n)) if whole(n, "n", 0) else self._run.stay()

    def goto(self, event_count: int) -> Stop:
        """Go to just after that many events, back or forwards. Breakpoints do not stop it.

        Forwards, it makes again any edits that going back undid, which `run` and `step` do not.
        """
        with self._observers:
            target = Moment(whole(event_count, "event_count", 0))
            if target == self._run.moment:
                return self._run.stay()
            if target.events < self.event_count:
                return self._run.go_back(self, target)
            return self._run.go_forward(target.events)

    def run_back(self) -> Stop:
        """Go back to where a breakpoint or watch would last have stopped, or else to the start."""
        with self._observers:
            return self._run.run_back(self)

    def reset(self) -> Stop:
        """Start again, with the latest model and device types, and the same breakpoints.

        Notebook values that the run changed are put back, unless others have changed them too.
        """
        with self._observers:
            name, model = latest_model(self.model, self._run.made_at)
            stop = self._run.reset(model if name else None)
            self.model = model
            return stop

    def discard(self) -> None:
        """Close, and put the notebook values that the model uses back as they were at the start.

        A sweep ends each run so. Unlike `reset`, it undoes your own later edits of them too.
        """
        with self._observers, TURN:
            self._run.check_idle("discarded")
            self._run.close()
            self._run.journal.baseline.put_back()

    @property
    def furthest(self) -> int:
        """The highest `event_count` that has been reached since the start or the last `reset`."""
        return self._run.furthest

    @property
    def outdated(self) -> list[str]:
        """The model and the device types that have been redefined since. `reset()` takes them."""
        kinds = (kind.__name__ for kind in self.blueprint.defaults if latest(kind) is not kind)
        return [name for name in (latest_model(self.model, self._run.made_at)[0], *kinds) if name]

    def why(self, variable: str, most: int = 20, replay: bool = True) -> DataFrame:
        """The chain of events that led to the last change of a variable, or of a part of one.

        Name it as for `watch`: "sink.count", "idle.board.owner" or "node[3].table[7]". The change
        is the last row, and each row follows from the one above, across messages and resumes. A
        chain that `most` or the record's limit has cut begins with "…".

        Where the record cannot tell, it replays the run with an exact watch; or, if `replay` is
        False, raises a ModelError.
        """
        from csimnb.debugging.assignments import CannotTell, from_record, last_recorded_write
        from csimnb.debugging.why import table
        from csimnb.replay.search import ChangeSearch

        path = Path.parse(variable, self.kernel, self.blueprint.model.roster)
        most = whole(most, "most", 1)
        try:
            return table(from_record(self.kernel, path, most))
        except CannotTell as cause:
            doubt = f"Only a replay can tell what last changed {path}, as {cause}."
        if write := last_recorded_write(self.kernel, path):
            place = f", by {write.device}.{write.routine} on line {write.line}" * bool(write.line)
            doubt += f" The last recorded write is {write.what}, at time {write.time:.10g}{place}."
        if not replay:
            raise CannotTell(doubt)
        try:
            with self._run.replaying("replay this run") as rewind:
                rows = ChangeSearch(rewind, path, self.blueprint.records or RECORDS).rows(most)
        except ModelError as refusal:
            raise ModelError(f"{doubt} {refusal}") from None
        if not rows and (missing := path.missing_attribute(self.kernel)):
            raise ModelError(missing)
        return table(rows)
