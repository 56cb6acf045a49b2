"""What every part of `Simulation` builds on."""

from __future__ import annotations

from typing import TYPE_CHECKING

from csimnb.kernel import Kernel
from csimnb.running.build import Blueprint
from csimnb.simulation.observers import Observers
from csimnb.simulation.run import Run

if TYPE_CHECKING:
    pass

RECORDS = 1_000_000


class SimulationBase:
    _run: Run
    _observers: Observers

    @property
    def kernel(self) -> Kernel:
        """The engine. Going back replaces it, and its devices."""
        return self._run.kernel

    @property
    def blueprint(self) -> Blueprint:
        """The model and the device types that this simulation runs."""
        return self._run.journal.blueprint

    @property
    def now(self) -> float:
        """The simulated time."""
        return self.kernel.now

    @property
    def event_count(self) -> int:
        """How many events have run."""
        return self.kernel.count

    def _number(self, device: str) -> int:
        return self.blueprint.model.roster.number(device)
