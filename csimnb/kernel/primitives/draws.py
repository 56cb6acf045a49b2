"""The compiled part of the random streams."""

import math
from random import Random
from typing import Any, Final

from mypy_extensions import mypyc_attr, trait

from csimnb.kernel.core.context import number

_uniform: Final[Any] = Random.random


@trait
@mypyc_attr(allow_interpreted_subclasses=True)
class Draws:
    """A mixin for `random.Random`."""

    def expovariate(self, lambd: object = 1.0) -> float:
        """An exponential draw at rate `lambd`, so with mean `1 / lambd`."""
        uniform: float = _uniform(self)
        return -math.log(1.0 - uniform) / number(lambd, "the rate")

    def uniform(self, a: Any, b: Any) -> Any:
        """A uniform draw between `a` and `b`."""
        return a + (b - a) * _uniform(self)
