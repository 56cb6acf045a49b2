"""The methods of `Simulation` that read and reset its statistics."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from csimnb.kernel import Reading
from csimnb.simulation import measures
from csimnb.simulation.base import SimulationBase
from csimnb.simulation.measures import ZeroDefaults

if TYPE_CHECKING:
    from pandas import DataFrame, Series


class Measuring(SimulationBase):
    def reset_stats(self) -> None:
        """End a warm-up: forget the statistics so far, and keep the current levels."""
        with self._observers:
            self._run.reset_stats()

    def measures(self) -> dict[str, float]:
        """The mean of every statistic, with counts and utilizations, as `sweep` reports them."""
        return measures.measures(self.kernel)

    def weighted_measures(self) -> dict[str, Reading]:
        """Each measure's `value`, with its `weight` in an average; a total's weight is None."""
        return measures.readings(self.kernel)

    def zero_defaults(self) -> ZeroDefaults:
        """Which measures count as 0 in a run that never touches them, for joining several runs."""
        return measures.zero_defaults(self.kernel)

    def thread_totals(self) -> dict[str, float]:
        """The counts of devices, threads, switches, calls and events, as `compare` reports them."""
        return measures.thread_totals(self.kernel)

    def samples(self, name: str) -> DataFrame:
        """The history of a statistic, such as "server.wait", as times and values."""
        from csimnb.simulation.statistics import samples

        return samples(self.kernel, name)

    def percentiles(self, name: str, percents: Sequence[float] = (50, 90, 95, 99)) -> Series:
        """Percentiles of a statistic, such as "server.wait". A level's are weighted by time."""
        from csimnb.simulation.statistics import percentiles

        return percentiles(self.kernel, name, percents)
