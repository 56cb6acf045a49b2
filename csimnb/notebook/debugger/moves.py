"""The moves that replay the run, and how clicks that pile up behind one become a single move."""

from __future__ import annotations

from typing import NamedTuple

from csimnb.simulation.simulation import Simulation


class Move(NamedTuple):
    """A call of `back`, `goto`, `run_back` or `reset`. The first two take a number of events."""

    method: str
    events: int | None = None

    def make(self, sim: Simulation) -> None:
        """Move the simulation."""
        getattr(sim, self.method)(*(() if self.events is None else (self.events,)))

    def then(self, later: Move) -> Move | None:
        """Return one move that does for this and the next, if there is one."""
        match self, later:
            case Move("back", int(first)), Move("back", int(second)):
                return Move("back", first + second)
            case Move("goto", int(event)), Move("back", int(events)):
                return Move("goto", max(0, event - events))
            case Move("reset"), Move("goto"):
                return None
            case (_, Move("goto" | "reset")) | (Move("run_back"), Move("run_back")):
                return later
        return None
