"""How a table is offered on a Simulation, without importing pandas before it is needed."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pandas import DataFrame

    from csimnb.simulation.looking import Looking


class Table:
    """A property that makes a fresh DataFrame. pandas loads on first use."""

    def __init__(self, module: str, doc: str) -> None:
        self.module = module
        self.__doc__ = doc

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def __get__(self, simulation: Looking | None, owner: type) -> DataFrame:
        if simulation is None:
            return self  # type: ignore[return-value]
        return simulation.table(self.name)

    def __set__(self, simulation: Looking, value: object) -> None:
        raise AttributeError(f"{self.name} is a view of the simulation, and cannot be set")


def tables_of(owner: type) -> dict[str, Table]:
    """The tables of a class and of all its bases, by name."""
    return {
        name: one
        for base in reversed(owner.__mro__)
        for name, one in vars(base).items()
        if isinstance(one, Table)
    }
