"""The methods of `Simulation` that give figures plain data, at a cost that the figure bounds.

Devices are given by their numbers, which are their rows in `devices`.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from csimnb.kernel import (
    ResourceState,
    ThreadHistory,
    Traffic,
    resource_states,
    resource_users,
    thread_histories,
    traffic,
)
from csimnb.simulation.base import SimulationBase
from csimnb.simulation.measures import find, pooled_mean

__all__ = ["Drawing", "ResourceState", "ThreadHistory", "Traffic"]

if TYPE_CHECKING:
    from pandas import DataFrame

    from csimnb.simulation.outline import Outline


class Drawing(SimulationBase):
    @property
    def last_device(self) -> int | None:
        """The number of the device that ran last, if one has."""
        device = self.kernel.task.device
        return device if device >= 0 else None

    @property
    def exits(self) -> frozenset[int]:
        """If `position` has "ended", the lines at which it may have. A step knows which."""
        return self._run.last_lines.exits(self.kernel)

    def resource_states(self, most: int) -> list[ResourceState]:
        """So many resources, with their first holders and waiters. A deadlock's are among them."""
        return resource_states(self.kernel, most)

    def outline(self) -> Outline:
        """What a timeline or an animation needs beside the tables."""
        from csimnb.simulation.outline import outline_of

        return outline_of(self.kernel, self._run.journal.blueprint.model)

    def resource_users(self, most: int, devices: Iterable[int]) -> list[list[int]]:
        """For each of `resource_states(most)`, those of the devices that have it in a variable."""
        return resource_users(self.kernel, most, devices)

    def traffic(self, bundles: Iterable[Iterable[int]]) -> list[Traffic]:
        """The messages now on each bundle of links. A link is given by its row in `links`."""
        return traffic(self.kernel, bundles)

    def thread_histories(self) -> list[ThreadHistory]:
        """`thread_counts` for each type that has had a thread, even if two share a name."""
        return thread_histories(self.kernel)

    def samples_by_member(self, name: str, most: int) -> dict[str, DataFrame | None]:
        """`samples` for each member of a group of statistics, and None after so many members."""
        from csimnb.simulation.statistics import samples_of

        return {
            key: samples_of({key: one}, key, self.now) if at < most else None
            for at, (key, one) in enumerate(find(self.kernel, name).items())
        }

    def distribution(self, name: str, percents: Sequence[float]) -> DataFrame:
        """`samples`, with the exact "mean" and these "percentiles" in its `attrs`."""
        from csimnb.simulation.statistics import percentiles_of, samples_of

        members = find(self.kernel, name)
        table = samples_of(members, name, self.now)
        table.attrs["percentiles"] = tuple(percentiles_of(table, percents))
        table.attrs["mean"] = pooled_mean(members.values(), self.now)
        return table
