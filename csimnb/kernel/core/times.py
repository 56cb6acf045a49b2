"""The float that `CSIM_TIME()` returns. Not compiled, as it subclasses a builtin type."""

from __future__ import annotations

from numbers import Real
from typing import Any

from csimnb.kernel.core.clock import sum_of


class Time(float):
    """A float whose `+` rounds as the clock does, so `CSIM_TIME() + d` is when `DELAY(d)` ends."""

    __slots__ = ()
    __array_priority__ = -1.0  # NumPy's scalars then leave `+` to this class, and its arrays do not

    def __add__(self, other: Any) -> Any:
        if type(other) is float or isinstance(other, (float, int, Real)):
            return Time(sum_of(float(self), float(other)))
        return NotImplemented

    def __radd__(self, other: Any) -> Any:
        return self + other if isinstance(other, (float, int, Real)) else NotImplemented

    def __reduce__(self) -> tuple[type, tuple[float]]:
        return float, (float(self),)
