"""Random streams: `random.Random`, with the commonest draw compiled. The numbers are the same."""

from __future__ import annotations

import math
from random import Random
from typing import Any

from csimnb.kernel.context import number


class Draws:
    def __init__(self, uniform: Any) -> None:
        self.uniform = uniform

    def expovariate(self, lambd: object = 1.0) -> float:
        """An exponential draw at rate `lambd`, so with mean `1 / lambd`."""
        uniform: float = self.uniform()
        return -math.log(1.0 - uniform) / number(lambd, "the rate")


def new_stream(key: str) -> Random:
    stream: Any = Random(key)
    stream.expovariate = Draws(stream.random).expovariate
    return stream  # type: ignore[no-any-return]
