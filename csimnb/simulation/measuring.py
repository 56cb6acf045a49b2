"""The methods of `Simulation` that read and reset its statistics."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pandas import DataFrame, Series


from csimnb.simulation.base import SimulationBase


class Measuring(SimulationBase):
    def reset_stats(self) -> None:
        """End a warm-up: forget the statistics so far, and keep the current levels."""
        with self._observers:
            self._run.reset_stats()

    def samples(self, name: str) -> DataFrame:
        """The history of a statistic, such as "server.wait", as times and values."""
        from csimnb.simulation.statistics import samples

        return samples(self.kernel, name)

    def percentiles(self, name: str, percents: Sequence[float] = (50, 90, 95, 99)) -> Series:
        """Percentiles of a statistic, such as "server.wait". A level's are weighted by time."""
        from csimnb.simulation.statistics import percentiles

        return percentiles(self.kernel, name, percents)
