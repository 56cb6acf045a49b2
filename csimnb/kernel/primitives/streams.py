"""Random streams: `random.Random`, with the commonest draws compiled. Not compiled itself."""

from random import Random

from csimnb.kernel.primitives.draws import Draws


class Stream(Random, Draws):
    """A `random.Random`. It gives the same numbers for the same seed."""

    expovariate = Draws.expovariate
    uniform = Draws.uniform
