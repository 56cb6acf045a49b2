"""Python's and NumPy's random generators, handled alike. NumPy is never imported from here."""

from __future__ import annotations

import random
import struct
import sys
from hashlib import sha256
from typing import Any

from csimnb.state.scopes import global_generators as global_generators


def generator_types() -> tuple[type, ...]:
    """Those that hold a state. A NumPy `Generator` keeps its state in a `BitGenerator`."""
    numpy = sys.modules.get("numpy.random")
    if numpy is None:
        return (random.Random,)
    return random.Random, numpy.RandomState, numpy.BitGenerator


def stand_in_for(global_generator: Any) -> Any:
    """A generator with the same methods, to be seeded. It is much quicker to make than a copy."""
    if isinstance(global_generator, random.Random):
        return random.Random(0)
    numpy = sys.modules["numpy.random"]
    return numpy.RandomState(numpy.PCG64(0))


def get_state(generator: Any) -> Any:
    if isinstance(generator, random.Random):
        return generator.getstate()
    if hasattr(generator, "get_state"):
        return generator.get_state(legacy=False)
    return generator.__getstate__()  # with its seed sequence, which `spawn` uses


def set_state(generator: Any, state: Any) -> None:
    if isinstance(generator, random.Random):
        generator.setstate(state)
    else:
        generator.__setstate__(state)


def state_key(generator: Any) -> object:
    """A hashable value that is equal for generators that would draw the same numbers."""
    state = get_state(generator)
    if isinstance(generator, random.Random):
        return state
    return _hashable(state if isinstance(state, dict) else state[0])


def _hashable(state: Any) -> object:
    if isinstance(state, dict):
        return tuple(map(_hashable, state.values()))
    return state.tobytes() if hasattr(state, "tobytes") else state


def reseed(generator: Any, *key: object) -> None:
    """Start the stream that this key stands for, in any process."""
    if isinstance(generator, random.Random):
        generator.seed(repr(key))
        return
    entropy = list(struct.unpack("<8I", sha256(repr(key).encode()).digest()))
    if not hasattr(generator, "get_state"):
        set_state(generator, get_state(type(generator)(entropy)))
    elif (kind := get_state(generator)["bit_generator"]) == "MT19937":
        generator.seed(entropy)  # many times quicker, but a RandomState has it for this kind only
    else:
        generator.set_state(getattr(sys.modules["numpy.random"], kind)(entropy).state)
