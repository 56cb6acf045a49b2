"""Generators that a model brings along must not give every replication the same numbers."""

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
