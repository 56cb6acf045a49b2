"""The methods of `Simulation` that say what its threads cost, and where they stand."""

from __future__ import annotations

from csimnb.kernel import ModelError, StandingPlace, standing_places, statistics_since
from csimnb.simulation.base import SimulationBase

__all__ = ["Standing", "StandingPlace"]


class Standing(SimulationBase):
    @property
    def peak_threads(self) -> int:
        """The most threads that have stood at once."""
        return self.kernel.peak_threads

    @property
    def peak_stacks(self) -> int:
        """The most threads that have kept a stack at once, while they waited."""
        return self.kernel.peak_stacks

    def standing_places(self) -> tuple[list[StandingPlace], float]:
        """The calls at which threads have waited, and the time from which that is known."""
        kernel = self.kernel
        if kernel.closed:
            raise ModelError(
                "This simulation is closed, and has no threads. Ask before closing it."
            )
        return standing_places(kernel), statistics_since(kernel) if kernel.observer else kernel.now

    def types_with_limited_links(self) -> set[str]:
        """The names of the device types on which a SEND can block."""
        senders: set[int] = set()
        for link in self.blueprint.model.links:
            if link.queue < float("inf"):
                senders.update(
                    [link.source] if link.direction == "smplx" else [link.source, link.target]
                )
        return {type(self.kernel.devices[device]).__name__ for device in senders}
