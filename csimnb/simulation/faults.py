"""The properties of `Simulation` that tell of faults."""

from __future__ import annotations

import warnings
from heapq import merge
from operator import itemgetter

from csimnb.kernel import (
    crashed_devices,
    logged_mishaps,
    outages_begun,
    standing_partitions,
    unlogged_mishaps,
)
from csimnb.model.faults import Fault
from csimnb.simulation.base import SimulationBase


class Faulting(SimulationBase):
    @property
    def faults(self) -> list[Fault]:
        """The crashes and partitions of `faults` that have begun, and each loss and duplicate.

        With the same seed, `faults=[{"kind": "exact"}, *sim.faults]` repeats the run.
        """
        if later := unlogged_mishaps(self.kernel):
            warnings.warn(
                f"The last {later:,} losses and duplicates are not listed. sim.links counts all.",
                stacklevel=2,
            )
        outages = outages_begun(self.kernel, self.blueprint.faults)
        return list(merge(outages, logged_mishaps(self.kernel), key=itemgetter("at")))

    @property
    def crashed(self) -> list[str]:
        """The devices that are down. Each has its variables as they were when it crashed."""
        return list(map(self.blueprint.model.roster.name, crashed_devices(self.kernel)))

    @property
    def partitions(self) -> list[list[list[str]]]:
        """For each partition that stands, its groups of devices."""
        name = self.blueprint.model.roster.name
        standing = standing_partitions(self.kernel)
        return [[list(map(name, group)) for group in groups] for groups in standing]
