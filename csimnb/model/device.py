"""Device types, and what a type declares."""

from __future__ import annotations

import inspect
from bisect import bisect_right
from functools import partial
from random import Random
from typing import TYPE_CHECKING, Any, ClassVar, NoReturn

from csimnb.kernel import Actor, ModelError, Stream, misuse, text, variables_of
from csimnb.model.checks import check_type

if TYPE_CHECKING:
    from csimnb.model.roster import Roster

REQUIRED = object()  # the default of a variable that is annotated but given no value


class Device(Actor):
    """The base of device types.

    Methods are routines; `start_up`, if there is one, starts as a thread at time 0. Class
    attributes are shared variables, and each device gets its own copy of them. `self.random` is
    its own `random.Random`, keyed by the simulation's seed and the device's name.

        class Source(Device):
            mean_gap = 2.0

            def start_up(self):
                while True:
                    DELAY(self.random.expovariate(1 / self.mean_gap))
                    SEND("out", "job")
    """

    # A simulation runs a subclass of each type, which sets these.
    __roster__: ClassVar[Roster]
    __seed__: ClassVar[object]
    __added__: ClassVar[dict[str, Any]]  # the variables that its type does not declare

    def __init_subclass__(cls) -> None:
        if "__roster__" not in vars(cls):
            check_type(cls)

    def __init__(self, *arguments: object, **variables: object) -> None:
        kind = type(self).__name__
        if kind in ("Resource", "Store", "Container", "Synchron"):
            raise ModelError(
                f"Your device type {kind} hides csimnb's {kind}. Rename the type, and then run "
                f"`from csimnb import {kind}`."
            )
        raise ModelError(
            f"A simulation makes its own devices. Pass the type itself, with any values after it: "
            f'model.add("{kind.lower()}", {kind}, variable=value).'
        )

    @property
    def name(self) -> str:
        """The device's name in the model, such as "server" or "node[3]"."""
        return self.__roster__.name(self._number)

    @name.setter
    def name(self, value: object) -> NoReturn:
        raise misuse("self.name says which device this is. Call your variable something else.")

    @property
    def index(self) -> int:
        """Its place among the devices of one `add_many`; 0 for a device added alone."""
        firsts, number = self.__roster__.firsts, self._number
        return number - firsts[bisect_right(firsts, number) - 1]

    @index.setter
    def index(self, value: object) -> NoReturn:
        raise misuse("self.index says which device this is. Call your variable something else.")

    def stream(self, name: str) -> Random:
        """A further, independent `random.Random` of this device. One name gives one stream."""
        streams: dict[str, Random] = self.__added__.setdefault("_streams", {})
        if name not in streams:
            streams[name] = Stream(repr((self.__seed__, self.name, str(name))))
        return streams[name]

    def _first_stream(self) -> Random:
        return Stream(repr((self.__seed__, self.name)))

    def __repr__(self) -> str:
        values = ", ".join(f"{name}={text(value)}" for name, value in variables_of(self).items())
        return f"{self.name} = {type(self).__name__}({values})"


def declared_variables(kind: type[Device]) -> dict[str, Any]:
    """A type's shared variables and their defaults, those of its bases first."""
    variables: dict[str, Any] = {}
    for base in reversed(kind.__mro__):
        if base in Device.__mro__:
            continue
        for name in inspect.get_annotations(base):
            if not name.startswith("__"):
                variables.setdefault(name, REQUIRED)
        for name, value in vars(base).items():
            nested = isinstance(value, type) and value.__qualname__.endswith(f".{name}")
            # A partial has a __get__ from Python 3.13 on, and is still a value.
            if nested or (hasattr(type(value), "__get__") and not isinstance(value, partial)):
                variables.pop(name, None)
            elif not name.startswith("__") and name != "_abc_impl":
                variables[name] = value
    return variables


def supersede(old: type[Device], new: type[Device]) -> None:
    """Make every model that has `old` use `new`, from its next simulation on."""
    old.__successor__ = new  # type: ignore[attr-defined]


def latest(kind: type[Device]) -> type[Device]:
    """The newest definition of a type."""
    while "__successor__" in vars(kind):
        kind = vars(kind)["__successor__"]
    return kind
