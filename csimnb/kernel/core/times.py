"""The float that `CSIM_TIME()` returns. Not compiled, as it subclasses a builtin type."""

from __future__ import annotations

from csimnb.kernel.core.clock import ClockSums


class Time(float, ClockSums):
    """A float whose `+` rounds as the clock does, so `CSIM_TIME() + d` is when `DELAY(d)` ends."""

    __slots__ = ()
    __array_priority__ = -1.0  # NumPy's scalars then leave `+` to this class, and its arrays do not

    __add__ = __radd__ = ClockSums.plus

    def __reduce__(self) -> tuple[type, tuple[float]]:
        return float, (float(self),)
