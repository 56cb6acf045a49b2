"""The compiled part of the random streams."""

import math
from random import Random
from typing import Any, Final

from csimnb.kernel.context import number

_uniform: Final[Any] = Random.random


def expovariate(stream: object, lambd: object = 1.0) -> float:
    """An exponential draw at rate `lambd`, so with mean `1 / lambd`."""
    uniform: float = _uniform(stream)
    return -math.log(1.0 - uniform) / number(lambd, "the rate")
