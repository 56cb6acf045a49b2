"""The methods of `Simulation` that follow threads, requests of resources, and states."""

from __future__ import annotations

import warnings
from typing import TYPE_CHECKING

from csimnb.kernel import count_of, thread_names
from csimnb.simulation.base import SimulationBase
from csimnb.simulation.table_property import Table

if TYPE_CHECKING:
    from pandas import DataFrame

    from csimnb.simulation.looking import Looking


class RecordedTable(Table):
    """One whose older rows go with the oldest records. It warns if some have."""

    def __init__(self, doc: str) -> None:
        super().__init__("entity_tables", doc)

    def __get__(self, simulation: Looking | None, owner: type) -> DataFrame:
        table = super().__get__(simulation, owner)
        if simulation is not None and (dropped := table.attrs["dropped"]):
            warnings.warn(
                f"{count_of(dropped, 'older row')} of {self.name} went with the oldest records, up "
                f"to time {table.attrs['since']:.10g}. Give Simulation a larger record=….",
                stacklevel=2,
            )
        return table


class Entities(SimulationBase):
    entities = RecordedTable("A row for each thread, ended or not, in starting order.")
    visits = RecordedTable("A row for each request of a resource, in asking order.")
    states = Table("entity_tables", "A row for each value of each STATE, with its share of time.")
    state_history = RecordedTable("A row for each stay in a state. A present one ends now.")
    unit_history = RecordedTable("A row for each unit that a visit has held, numbered from 0.")

    def thread_names(self) -> dict[int, str]:
        """The name of each thread in the trace, by the trace's `task`. A call has none."""
        return thread_names(self.kernel)
