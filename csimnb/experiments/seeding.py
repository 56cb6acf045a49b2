"""Seeds, and the generators outside `self.random` that would tie one run to the one before."""

from __future__ import annotations

import random
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from types import CodeType, FunctionType
from typing import Any

import numpy.random as np_random

GLOBAL_GENERATORS = (random.seed.__self__, np_random.rand.__self__)  # type: ignore[attr-defined]
_KINDS = (random.Random, np_random.Generator, np_random.RandomState)


def seeds(first: int, count: int) -> list[int]:
    """Distinct seeds. Asking for more keeps the earlier ones, and the first is `first` itself."""
    source, found = random.Random(repr(("replications", first))), {first: None}
    while len(found) < count:
        found[source.getrandbits(31)] = None
    return list(found)


def seed_globals(seed: int) -> None:
    random.seed(seed)
    np_random.seed(seed % 2**32)


@contextmanager
def globals_kept() -> Iterator[None]:
    """Leave the caller's own `random` and `numpy.random` as they were."""
    plain, numpy = random.getstate(), np_random.get_state()
    try:
        yield
    finally:
        random.setstate(plain)
        np_random.set_state(numpy)


class Generators:
    """The generators that functions reach by a global or enclosing name, such as `rng`."""

    def __init__(self) -> None:
        self._found: dict[object, dict[str, Any]] = {}

    def seed(self, users: Iterable[Any], seed: int) -> None:
        """Seed those that these functions, or these classes' methods, draw from."""
        for user in users:
            if user not in self._found:
                self._found[user] = dict(_reached_by(user, set()))
            for name, generator in self._found[user].items():
                key = random.Random(repr((seed, name))).getrandbits(32)
                if isinstance(generator, np_random.Generator):
                    generator.bit_generator.state = type(generator.bit_generator)(key).state
                else:
                    generator.seed(key)


def _reached_by(user: Any, seen: set[object]) -> Iterator[tuple[str, Any]]:
    if isinstance(user, type):
        for base in user.__mro__:
            for _, member in sorted(vars(base).items()):
                if isinstance(member, FunctionType):
                    yield from _reached_by(member, seen)
    elif isinstance(user, FunctionType) and user not in seen:
        seen.add(user)
        for name, value in _outer_values(user):
            owner = value.__self__ if hasattr(type(value), "__self__") else value
            if isinstance(owner, _KINDS) and owner not in GLOBAL_GENERATORS:
                yield name, owner
            elif isinstance(value, FunctionType) and value.__module__ == user.__module__:
                yield from _reached_by(value, seen)


def _outer_values(function: FunctionType) -> Iterator[tuple[str, Any]]:
    codes = [function.__code__]
    for code in codes:
        codes += [inner for inner in code.co_consts if isinstance(inner, CodeType)]
        yield from ((name, function.__globals__.get(name)) for name in code.co_names)
    for name, cell in zip(codes[0].co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):  # not yet assigned
            yield name, cell.cell_contents
