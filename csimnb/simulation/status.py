"""The methods of `Simulation` that a live view asks after every step, so each costs little."""

from __future__ import annotations

from csimnb.debugging.paths import check_variable
from csimnb.kernel import Entry, ModelError, quoted_text, recorder_of, variables_of
from csimnb.simulation.base import SimulationBase


class Status(SimulationBase):
    @property
    def is_recorded(self) -> bool:
        """Whether it keeps the history for `trace`, diagrams and `why`."""
        return self.blueprint.records > 0

    @property
    def record_count(self) -> int:
        """How many records have been made, including any that are no longer kept."""
        recorder = recorder_of(self.kernel)
        return recorder.total if recorder else 0

    def type_of(self, device: str) -> type:
        """The type of a device, as it was defined when this run began."""
        roster = self.blueprint.model.roster
        place, _ = roster.locate(self._number(device))
        return self.blueprint.types[roster.groups[place].kind]

    def may_have(self, device: str, variable: str) -> bool:
        """Whether a device has this variable, or one of its routines can create it."""
        one = self.kernel.devices[self._number(device)]
        try:
            check_variable(one, variable)
        except ModelError:
            return False
        return True

    def variable_texts(self, device: str, data_only: bool = False) -> dict[str, str]:
        """A device's shared variables, each as a short text. Strings are in quotes.

        `data_only` leaves out handles and functions.
        """
        values = variables_of(self.kernel.devices[self._number(device)])
        return {
            name: quoted_text(value)
            for name, value in values.items()
            if not (data_only and (isinstance(value, Entry) or callable(value)))
        }
