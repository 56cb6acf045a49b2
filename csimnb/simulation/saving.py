"""The method of `Simulation` that saves it."""

from __future__ import annotations

import os
import warnings
from typing import NoReturn

from csimnb.simulation.base import SimulationBase


class Saving(SimulationBase):
    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the run so far to a file, for `load_run` to look at or to continue.

        The file holds the record, the tables and what a model needs to repeat the run, but no code.
        One that is already there is replaced only once the new one is complete.
        """
        from csimnb.simulation.writing import write_run

        for warning in write_run(self, path):
            warnings.warn(warning, stacklevel=2)

    def __reduce_ex__(self, protocol: object) -> NoReturn:
        raise TypeError(
            "A Simulation cannot be pickled or copied, as it holds running threads. Use "
            "sim.save(path), and load_run(path, model) for another at the same event."
        )
