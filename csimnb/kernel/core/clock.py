"""Decimal time: sums are rounded to 15 significant digits, so that 0.1 + 0.2 ties with 0.3."""

from numbers import Real
from typing import Any, Final

from mypy_extensions import mypyc_attr, trait

NEVER: Final = float("inf")
_WHOLE: Final = 4503599627370496.0  # 2**52: adding it leaves a float no room for a fraction
_DECADES: Final = [float(f"1e{power}") for power in range(-8, 23)]
_INVISIBLE: Final = 1e-7  # rounding may change a delay by this share of it
_LAST_BITS: Final = 1e-15


class Rounder:
    """Rounds times. It keeps the decade of the last one, since the next is likely to share it."""

    def __init__(self) -> None:
        self.low = 1.0
        self.high = 10.0
        self.scale = 1e14

    def add(self, time: float, delay: float) -> float:
        """The time after a delay: decimal, unless rounding would visibly change the delay."""
        is_decimal = self.round(time) == time
        plain = time + delay
        rounded = self.round(plain)
        is_invisible = abs(rounded - plain) <= delay * _INVISIBLE
        if is_decimal and is_invisible:
            return rounded
        step = self.to_precision_of(plain, delay)
        if self.low <= plain < self.high and abs(step - delay) <= delay * _LAST_BITS:
            # A decimal delay is added in decimal, and the time's further digits are carried over.
            start = self.to_precision_of(plain, time)
            return self.to_precision_of(plain, start + delay) + (time - start)
        return rounded if is_invisible else plain

    def round(self, time: float) -> float:
        return self.to_precision_of(time, time)

    def to_precision_of(self, larger: float, value: float) -> float:
        """Round a difference, dropping the digits that its larger term was too coarse to hold."""
        if (self.low <= larger < self.high) or self._find_decade(larger):
            return (value * self.scale + _WHOLE - _WHOLE) / self.scale
        return value if value == 0.0 else float(format(value, ".15g"))

    def _find_decade(self, time: float) -> bool:
        if not 1e-8 <= time < 1e15:  # elsewhere the scale is not an exact float
            return False
        index = 8
        while time < _DECADES[index]:
            index -= 1
        while time >= _DECADES[index + 1]:
            index += 1
        self.low = _DECADES[index]
        self.high = _DECADES[index + 1]
        self.scale = _DECADES[30 - index]
        return True


_SUMS: Final = Rounder()


@trait
@mypyc_attr(allow_interpreted_subclasses=True)
class ClockSums:
    """A mixin for a subclass of float."""

    __slots__ = ()

    def plus(self, other: Any) -> Any:
        """What the clock would read after this delay; the plain sum if it is no delay."""
        if not isinstance(other, (float, int)) and not isinstance(other, Real):
            return NotImplemented
        own: Any = self
        time: float = own
        time, delay = float(time), float(other)
        return type(own)(_SUMS.add(time, delay) if delay > 0.0 and time >= 0.0 else time + delay)
