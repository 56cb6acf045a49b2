"""Devices, as the kernel sees them."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Final

from mypy_extensions import i32, mypyc_attr

if TYPE_CHECKING:
    from csimnb.kernel.core.instruments import Observer

NOT_VARIABLES: Final = ("_number", "_random", "_streams")


@mypyc_attr(allow_interpreted_subclasses=True)
class Actor:
    """The base of `Device`. Compiled, it holds its number unboxed, which saves 32 bytes."""

    _number: i32
    _random: Any = None

    @property
    def random(self) -> Any:
        stream = self._random
        if stream is None:  # made on first use: it takes 2.5 KB
            device: Any = self
            stream = self._random = device._first_stream()
        return stream

    @random.setter
    def random(self, stream: Any) -> None:
        self._random = stream

    def _assign(self, name: str, value: object) -> None:
        """The `__setattr__` of a device that is observed."""
        device: Any = self
        observer: Observer | None = device.__recorder__
        if observer is None:
            device.__setter__(self, name, value)
        else:
            observer.assign(self, name, value)


def variables_of(device: Any) -> dict[str, object]:
    """A device's shared variables: the declared ones, then any that its routines have added."""
    values: dict[str, object] = {}
    for name, slot in device.__slotted__.items():
        try:
            values[name] = slot.__get__(device)
        except AttributeError:  # it has been deleted
            continue
    values.update(device.__added__)
    for name in NOT_VARIABLES:
        values.pop(name, None)
    return values
