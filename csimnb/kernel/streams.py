"""Random streams: `random.Random`, with the commonest draw compiled. Not compiled itself."""

from random import Random
from types import MethodType
from typing import Any

from csimnb.kernel.draws import expovariate


class Stream(Random):
    """A `random.Random`. It gives the same numbers for the same seed."""

    __slots__ = ("expovariate",)  # a dict would cost a large model two more cache misses a draw

    def __init__(self, key: Any = None) -> None:
        super().__init__(key)
        self.expovariate = MethodType(expovariate, self)  # type: ignore[method-assign]
