"""Decimal time: floats rounded to 15 significant digits, so that 0.1 + 0.2 ties with 0.3."""

from typing import Final

NEVER: Final = float("inf")
_WHOLE: Final = 4503599627370496.0  # 2**52: adding it leaves a float no room for a fraction
_DECADES: Final = [float(f"1e{power}") for power in range(-8, 23)]


class Rounder:
    """Rounds times. It keeps the decade of the last one, since the next is likely to share it."""

    def __init__(self) -> None:
        self.low = 1.0
        self.high = 10.0
        self.scale = 1e14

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
