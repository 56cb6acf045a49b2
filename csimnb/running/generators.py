"""Python's and NumPy's random generators, handled alike. NumPy is never imported from here."""

from __future__ import annotations

import random
import struct
import sys
from collections import Counter
from hashlib import sha256
from types import FunctionType
from typing import Any, NamedTuple
from weakref import WeakSet

from csimnb.model.model import Model
from csimnb.state.scopes import Variable, members_of
from csimnb.state.scopes import global_generators as global_generators
from csimnb.state.walk import Walk

_CODE = (FunctionType, type)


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


class Found(NamedTuple):
    generator: Any
    name: tuple[str, int]  # the variable that leads to it, and its place among those of that name
    in_code: bool  # whether only a function leads to it, so that simulations do not copy it


def generators_behind(named: list[tuple[str, Any]], without: WeakSet[Any]) -> list[Found]:
    """Those that these values lead to, but for the global ones and those in a Model.

    The same generators have the same names in every process. `without` has the functions and
    classes that are known to lead to none, and gains more.
    """
    kinds, names = generator_types(), {id(value): name for name, value in reversed(named)}
    closed = (Model, *kinds)

    def enters(value: Any) -> bool:
        return value not in without if isinstance(value, _CODE) else not isinstance(value, closed)

    data = Walk(
        [one for _, one in named], lambda one: type(one) is not FunctionType and enters(one)
    )
    functions = [one for one in data.objects if type(one) is FunctionType]
    code = Walk(functions, enters, data.steps.keys() - map(id, functions))
    found, counts, shared = [], Counter[str](), set(map(id, global_generators()))
    for walk in (data, code):
        for one in walk.objects:
            if (
                isinstance(one, kinds)
                and id(one) not in shared
                and not isinstance(one, random.SystemRandom)
            ):
                name = _name_of(one, walk, names)
                found.append(Found(one, (name, counts[name]), walk is code))
                counts[name] += 1
    if not found:
        without.update(one for one in data.objects + code.objects if isinstance(one, _CODE))
    return found


def _name_of(value: Any, walk: Walk, roots: dict[int, str]) -> str:
    """That of the nearest variable, class attribute, function or root on the way to it."""
    for holder, kind, place in walk.way_to(value):
        value = holder
        if isinstance(value, Variable):
            return value.name
        if isinstance(value, type) and kind.can_change:
            return f"{value.__name__}.{list(members_of(value))[place]}"
        if isinstance(value, FunctionType):
            return value.__name__
    return roots[id(value)]
