"""The methods of `Simulation` that replay the run."""

from __future__ import annotations

from typing import TYPE_CHECKING

from csimnb.debugging.breakpoints import check_variable, split_variable
from csimnb.debugging.moment import Moment
from csimnb.kernel import recorder_of, whole
from csimnb.model.device import latest
from csimnb.model.model import Model
from csimnb.model.successors import latest_model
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

    @property
    def furthest(self) -> int:
        """The highest `event_count` that has been reached since the start or the last `reset`."""
        return self._run.furthest

    @property
    def outdated(self) -> list[str]:
        """The model and the device types that have been redefined since. `reset()` takes them."""
        kinds = (kind.__name__ for kind in self.blueprint.defaults if latest(kind) is not kind)
        return [name for name in (latest_model(self.model, self._run.made_at)[0], *kinds) if name]

    def why(self, variable: str, most: int = 20) -> DataFrame:
        """The chain of events that led to the last change of a variable, such as "sink.count".

        The change is the last row, and each row follows from the one above, across messages and
        resumes. A chain of more than `most` rows is cut, and begins with "…".
        """
        from csimnb.debugging.why import why

        device, name = split_variable(variable)
        whose, most = self._number(device), whole(most, "most", 1)
        check_variable(self.kernel.devices[whose], name)
        if recorder := recorder_of(self.kernel):
            return why(recorder, whose, name, most)
        with self._run.replaying("replay this unrecorded run") as rewind:
            rewind.check(RECORDS)
            recorder = recorder_of(self.kernel)
            assert recorder is not None  # it is the replay's
            return why(recorder, whose, name, most)
