"""Seeds, and the generators outside `self.random` that would tie one run to the one before."""

from __future__ import annotations

import random
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import NamedTuple

import numpy.random as np_random

from csimnb.experiments.finding import Finder, Found
from csimnb.model.model import Model
from csimnb.running.generators import get_state, global_generators, reseed, set_state, state_key

GLOBAL_GENERATORS = global_generators()
_GLOBALS = [Found(one, ("global", 0), True) for one in GLOBAL_GENERATORS]
_DASKS_OWN = random.Random()
_UNUSUAL_SEED = 0x9E37_79B9  # unlike any that a build function would pass to random.seed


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
    """A Dask worker's other threads sample each result with `random`, taking a run's draws.

    Dask has no setting or hook for the generator that it samples with.
    """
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


class _Built(NamedTuple):
    model: Model
    generators: list[Found]  # all but those that are still as they were seeded before the build


class Generators:
    """Seeds the generators that a model brings along, such as a global `rng` or a given one.

    One that the user seeded gets a stream keyed by the run's seed and its own state, so that
    different seeds stay different. Any other is keyed by the run's seed and its name.
    """

    def __init__(self) -> None:
        self._finder = Finder()
        self._users_states: dict[int, set[object]] = {}  # by point
        self._without_any: set[int] = set()  # points whose model has no generator
        self._spares_globals: set[int] = set()  # points whose build leaves the global ones alone

    @contextmanager
    def seeded(
        self, build: object, make: Callable[[], Model], seed: int, point: int
    ) -> Iterator[Model]:
        """The model that `make` returns, with its generators seeded; they are then put back."""
        if isinstance(build, Model) and point in self._without_any:
            seed_globals(seed)
            yield make()
            return
        with ExitStack() as undo:
            model, generators = self._build(build, make, seed, point, undo)
            if generators and point not in self._users_states:
                # The user seeded those that come out the same under another seed.
                states = {state_key(one.generator) for one in generators}
                others = self._build(build, make, seed ^ _UNUSUAL_SEED, point, undo).generators
                self._users_states[point] = states & {state_key(one.generator) for one in others}
                model, generators = self._build(build, make, seed, point, undo)
            if not any(one in _GLOBALS for one in generators):
                self._spares_globals.add(point)  # since looking at their states is slow
            for generator, name, _ in generators:
                undo.callback(set_state, generator, get_state(generator))
                state = state_key(generator)
                if state not in self._users_states[point]:
                    reseed(generator, seed, name)
                elif seed != 0:  # the default seed leaves the user's streams as they are
                    reseed(generator, seed, state)
            yield model

    def _build(
        self, build: object, make: Callable[[], Model], seed: int, point: int, undo: ExitStack
    ) -> _Built:
        seed_globals(seed)
        earlier = [one for one in self._finder.find(build) if one.in_code]
        for generator, name, _ in earlier:
            undo.callback(set_state, generator, get_state(generator))
            reseed(generator, "build", seed, name)
        if not isinstance(build, Model) and point not in self._spares_globals:
            earlier += _GLOBALS  # the function may call random.seed
        states = {id(one.generator): state_key(one.generator) for one in earlier}
        model = make()
        found = {id(one.generator): one for one in (*self._finder.find(model), *earlier)}
        if not found:
            self._without_any.add(point)
        changed = [one for key, one in found.items() if state_key(one.generator) != states.get(key)]
        return _Built(model, changed)
