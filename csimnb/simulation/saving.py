"""The method of `Simulation` that saves it."""

from __future__ import annotations

import inspect
import os
import warnings
from typing import Any, NoReturn, Self

from csimnb.simulation.base import SimulationBase


class Saving(SimulationBase):
    _arguments: tuple[tuple[Any, ...], dict[str, Any]]

    def __new__(cls, *arguments: Any, **keywords: Any) -> Self:
        """Keep the constructor's arguments, so that every option is saved."""
        self = super().__new__(cls)
        self._arguments = arguments, keywords
        return self

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the run so far to a file, for `load_run` to look at or to continue.

        The file holds the record, the tables and what a model needs to repeat the run, but no code.
        One that is already there is replaced only once the new one is complete.
        """
        from csimnb.simulation.writing import write_run

        bound = inspect.signature(type(self)).bind(*self._arguments[0], **self._arguments[1])
        bound.apply_defaults()
        options = {name: value for name, value in bound.arguments.items() if name != "model"}
        for warning in write_run(self, options, path):
            warnings.warn(warning, stacklevel=2)

    def __reduce_ex__(self, protocol: object) -> NoReturn:
        raise TypeError(
            "A Simulation cannot be pickled or copied, as it holds running threads. Use "
            "sim.save(path), and load_run(path, model) for another at the same event."
        )
