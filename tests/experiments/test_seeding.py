"""Generators that a model brings along must not give every replication the same numbers."""

import random
import threading
from functools import partial
from random import Random
from types import SimpleNamespace

import numpy as np
import pytest
from pandas.testing import assert_frame_equal

from csimnb import *


class Dice:
    def __init__(self):
        self.rng = Random(1)

    def random(self):
        return self.rng.random()


def closure():
    rng = Random(1)
    return SimpleNamespace(random=lambda: rng.random())


SOURCES = {
    "Random": lambda: Random(1),
    "Generator": lambda: np.random.default_rng(1),
    "unseeded": np.random.default_rng,
    "RandomState": lambda: np.random.RandomState(1),
    "RandomState on PCG64": lambda: np.random.RandomState(np.random.PCG64(1)),
    "object": Dice,
    "method": lambda: SimpleNamespace(random=Random(1).random),
    "partial": lambda: SimpleNamespace(random=partial(np.random.default_rng(1).uniform, 0, 1)),
    "closure": closure,
}


def draw(self):
    TALLY("x", self.rng.random())


class Drawer(Device):
    rng = None
    unused = 0
    start_up = draw


def given(rng):
    model = Model()
    model.add("a", Drawer, rng=rng)
    return model


@pytest.mark.parametrize("source", SOURCES.values(), ids=SOURCES)
@pytest.mark.parametrize("way", ["given", "attribute", "built"])
def test_each_replication_draws_its_own_numbers(lone, source, way):
    build = {
        "given": given(source()),
        "attribute": lone(draw, rng=source()),
        "built": lambda: given(source()),
    }[way]
    runs = sweep(build, {}, 5, n_jobs=1)
    assert runs["a.x"].nunique() == 5
    assert sweep(build, seed=runs.seed[3], n_jobs=1)["a.x"][0] == runs["a.x"][3]


def test_generators_stay_apart_and_points_stay_paired():
    model = Model()
    model.add_many("a", Drawer, 3, rng=each(Random))
    runs = sweep(model, {"a.unused": [0, 1]}, 2, n_jobs=1)
    first, second = runs.filter(regex=r"\]\.x$").to_numpy().reshape(2, -1)
    assert len(set(first)) == 6 and list(first) == list(second)
    assert_frame_equal(sweep(model, {"a.unused": [0, 1]}, 2, n_jobs=2), runs, check_exact=True)


def test_the_model_is_left_as_it_was():
    rng = Random(1)
    sweep(given(rng), {}, 3, n_jobs=1)
    assert rng.random() == Random(1).random()


def by_argument(number):
    return given(np.random.default_rng(number))


def by_closure(number):
    rng = Random(number)
    return given(SimpleNamespace(random=lambda: rng.random()))


def by_global_seed(number):
    random.seed(number)
    return given(random)


def by_numpys_global_seed(number):
    np.random.seed(number)
    return given(np.random)


def by_rebinding(number):
    global rebound
    rebound = np.random.RandomState(number)
    return given(SimpleNamespace(random=lambda: rebound.random()))


@pytest.mark.parametrize("n_jobs", [1, 2])
@pytest.mark.parametrize(
    "build", [by_argument, by_closure, by_global_seed, by_numpys_global_seed, by_rebinding]
)
def test_seeds_from_the_grid_stay_different_and_equal_ones_stay_paired(build, n_jobs):
    grid = {"unused": [0, 1], "number": [1, 2, 3]}
    runs = sweep(lambda number, unused: build(number), grid, 3, n_jobs=n_jobs)
    first, second = runs["a.x"].to_numpy().reshape(2, -1)
    assert len(set(first)) == 9 and list(first) == list(second)
    alone = Simulation(build(2))
    alone.run()
    assert first[3] == alone.stats["mean"][0]


def test_generators_as_grid_values():
    runs = sweep(given(None), {"a.rng": [Random(1), Random(2), Random(1)]}, 2, n_jobs=1)
    one, two, one_again = runs["a.x"].to_numpy().reshape(3, 2).tolist()
    assert one == one_again and len({*one, *two}) == 4


def test_unseeded_generators_and_draws_while_building_keep_points_paired():
    shared = Random(1)

    def build(size):
        for _ in range(size):
            shared.random(), random.random()
        fresh = np.random.default_rng()
        total = lambda: shared.random() + fresh.random() + random.random()  # noqa: E731
        return given(SimpleNamespace(random=total))

    first, second = sweep(build, {"size": [1, 5]}, 3, n_jobs=1)["a.x"].to_numpy().reshape(2, -1)
    assert len(set(first)) == 3 and list(first) == list(second)


def test_a_sweep_does_not_depend_on_earlier_draws_from_a_notebooks_generator():
    model = given(closure())
    before = sweep(model, {}, 2, n_jobs=1)
    Simulation(model).run()
    assert_frame_equal(sweep(model, {}, 2, n_jobs=1), before, check_exact=True)


def test_a_generator_is_found_at_any_depth_and_behind_what_cannot_be_pickled(lone):
    rng = Random(1)
    chain = SimpleNamespace(lock=threading.Lock(), draws=(rng.random() for _ in range(99)))
    for _ in range(5000):
        chain = SimpleNamespace(inner=chain)
    held = [chain]

    def start_up(self):
        link = held[0]
        while hasattr(link, "inner"):
            link = link.inner
        TALLY("x", next(link.draws))

    runs = sweep(lone(start_up), {}, 3, n_jobs=1)
    assert sweep(lone(start_up), seed=runs.seed[2], n_jobs=1)["a.x"][0] == runs["a.x"][2]
