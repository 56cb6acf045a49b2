"""Seeds, and the generators outside `self.random` that would tie one run to the one before."""

from __future__ import annotations

import random
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import count
from typing import Any

import numpy.random as np_random

from csimnb.state.kinds import GENERATORS, Fields
from csimnb.state.scopes import global_generators
from csimnb.state.snapshot import Saved, Snapshot, Swaps

GLOBAL_GENERATORS = global_generators()
_DASKS_OWN = random.Random()


def seeds(first: int, many: int) -> list[int]:
    """Distinct seeds. Asking for more keeps the earlier ones, and the first is `first` itself."""
    source, found = random.Random(repr(("replications", first))), {first: None}
    while len(found) < many:
        found[source.getrandbits(31)] = None
    return list(found)


def seed_globals(seed: int) -> None:
    random.seed(seed)
    np_random.seed(seed % 2**32)


def keep_dask_off_the_global_generator() -> None:
    """A Dask worker's other threads sample each result with `random`, taking a run's draws."""
    for module, name, own in (
        ("dask.sizeof", "random", _DASKS_OWN),
        ("distributed.protocol.compression", "randint", _DASKS_OWN.randint),
    ):
        if hasattr(sys.modules.get(module), name):
            setattr(sys.modules[module], name, own)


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
    """Seeds the generators that a model brings along, such as a global `rng` or a given one."""

    def __init__(self) -> None:
        self._without: dict[int, object] = {}  # code that has been found to lead to none

    @contextmanager
    def seeded(self, code: Iterable[Any], values: list[Any], seed: object) -> Iterator[None]:
        """Seed all that these functions, classes and values lead to; then put them back."""
        code = [one for one in code if id(one) not in self._without]
        found = _named_generators(Snapshot([*code, *values]))
        if not found:
            self._without |= {id(one): one for one in code}
        try:
            for name, one in found.items():
                _seed(one.owner, repr((seed, name)))
            yield
        finally:
            for generator, kind, state in found.values():
                kind.restore(generator, state, Swaps())


def _named_generators(snapshot: Snapshot) -> dict[tuple[str, int], Saved]:
    """By the name of what holds each, so that it draws alike at every point of a sweep."""
    saved = [
        one
        for one in snapshot.saved
        if one.kind in GENERATORS and one.owner not in GLOBAL_GENERATORS
    ]
    names: dict[int, str] = {}
    for _, kind, state in snapshot.saved if saved else ():
        for name, value in state.items() if isinstance(kind, Fields) else ():
            if isinstance(name, str):
                held = value.bit_generator if isinstance(value, np_random.Generator) else value
                names.setdefault(id(held), name)
    counts: defaultdict[str, Iterator[int]] = defaultdict(count)
    return {(name := names.get(id(one.owner), ""), next(counts[name])): one for one in saved}


def _seed(generator: Any, key: str) -> None:
    if isinstance(generator, random.Random):
        generator.seed(key)
        return
    entropy = list(key.encode())
    if isinstance(generator, np_random.RandomState):
        name = generator.get_state(legacy=False)["bit_generator"]
        generator.set_state(getattr(np_random, name)(entropy).state)
    else:
        generator.state = type(generator)(entropy).state
