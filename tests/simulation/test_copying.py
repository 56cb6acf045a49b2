"""What a simulation's copies of the model's values draw from, and are bound to."""

import copy
import itertools
import random
import sys
from fractions import Fraction
from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from csimnb import DELAY, RECEIVE, SEND, Device, Model, Simulation, summarize, sweep


class OwnCopy:
    def __init__(self, inner):
        self.inner = inner

    def __deepcopy__(self, memo):
        return OwnCopy(copy.deepcopy(self.inner, memo))


GLOBAL = {
    "scipy": lambda: stats.uniform().rvs,
    "partial": lambda: partial(random.uniform, 0, 1),
    "built-in method": lambda: random.random,
    "numpy": lambda: partial(np.random.normal, 0, 1),
}
SEEDED = {
    "Random": lambda: random.Random(1).random,
    "Generator": lambda: np.random.default_rng(1).random,
    "RandomState": lambda: np.random.RandomState(1).normal,
    "spawned": lambda: partial(lambda rng: rng.spawn(1)[0].random(), np.random.default_rng(1)),
    "scipy, seeded": lambda: partial(stats.norm().rvs, random_state=np.random.default_rng(1)),
}
LAYERS = [
    (lambda inner: [inner], lambda outer: outer[0]),
    (lambda inner: (inner,), lambda outer: outer[0]),
    (lambda inner: {"key": inner}, lambda outer: outer["key"]),
    (lambda inner: SimpleNamespace(inner=inner), lambda outer: outer.inner),
]


def devices(count, seed=0, body=None, **values):
    model = Model()
    model.add_many("d", type("D", (Device,), body or dict.fromkeys(values)), count, **values)
    return list(Simulation(model, seed)["d"])


@settings(max_examples=60, deadline=None, derandomize=True)
@given(
    st.sampled_from([*GLOBAL.values(), *SEEDED.values()]),
    st.lists(st.sampled_from(LAYERS), min_size=1, max_size=4),
    st.booleans(),
)
def test_no_two_devices_draw_alike_and_a_seed_repeats(source, layers, in_class):
    value = source()
    for wrap, _ in layers:
        value = wrap(value)

    def draws():
        found = []
        for device in devices(3, body={"x": value}) if in_class else devices(3, x=value):
            inner = device.x
            for _, unwrap in reversed(layers):
                inner = unwrap(inner)
            found.append(inner())
        return found

    first = draws()
    assert len(set(first)) == 3 and draws() == first


@pytest.mark.parametrize("source", GLOBAL.values(), ids=GLOBAL)
def test_a_global_generator_becomes_a_stream_of_the_seed_device_and_variable(source):
    def draws(count, seed, names):
        body = {name: [source()] for name in names}
        return [getattr(one, name)[0]() for one in devices(count, seed, body) for name in "ab"]

    first = draws(2, 0, "ab")
    random.random(), np.random.normal()
    assert draws(3, 0, "cba")[:4] == first
    assert len({*first, *draws(2, 1, "ab")}) == 8
    [one] = devices(1, a=source(), b=source())
    assert [one.a(), one.b()] == first[:2]


@pytest.mark.parametrize("source", SEEDED.values(), ids=SEEDED)
def test_a_seeded_generator_keeps_its_stream(source):
    own = source()
    expected = [own(), own()]
    [alone] = devices(1, 7, {"x": [source()]})
    assert [alone.x[0](), alone.x[0]()] == expected
    assert [one.x() for one in devices(2, 7, x=source())] == expected


@pytest.mark.parametrize("source", GLOBAL.values(), ids=GLOBAL)
def test_the_items_of_a_given_list_do_not_draw_alike(source):
    found = [draw() for one in devices(2, x=[source(), source()]) for draw in one.x]
    assert len(set(found)) == 4


@pytest.mark.parametrize("random_state", [None, 1])
def test_a_value_that_copies_itself_gives_no_clones(random_state):
    distribution = stats.norm()
    distribution.random_state = random_state
    found = [one.x.inner.rvs() for one in devices(3, body={"x": OwnCopy(distribution)})]
    assert len(set(found)) == 3


def test_a_queue_with_distributions_in_class_bodies_has_the_textbook_wait():
    class Source(Device):
        gap = (partial(random.expovariate, 0.5),)

        def start_up(self):
            while True:
                DELAY(self.gap[0]())
                SEND("out")

    class Server(Device):
        service = (partial(random.expovariate, 1),)

        def start_up(self):
            while True:
                RECEIVE("in")
                DELAY(self.service[0]())

    model = Model()
    model.add("source", Source)
    model.add("server", Server)
    model.connect("source.out", "server.in")
    runs = sweep(model, {}, 8, until=4000, warmup=100, n_jobs=1)
    assert summarize(runs, "source.out.wait")["mean"][0] == pytest.approx(1, rel=0.1)


def test_a_built_in_method_is_bound_to_the_copy():
    log = []
    [one] = devices(1, note=log.append, log=log)
    [two] = devices(1, board=SimpleNamespace(note=log.append, log=log))
    [three] = devices(1, body={"note": log.append, "log": log})
    one.note(1), two.board.note(2), three.note(3)
    assert (one.log, two.board.log, three.log, log) == ([1], [2], [3], [])


def test_modules_and_methods_of_open_files_are_passed_on():
    parts = (np, sys.__stdout__.write, random.SystemRandom().random)
    assert devices(1, x=parts)[0].x == parts


def test_attributes_of_a_given_dict_are_copied():
    class Table(dict):
        pass

    table = Table()
    table.misses = []
    devices(1, table=table)[0].table.misses.append(1)
    assert table.misses == []


@pytest.mark.parametrize("start", [-3, 2**70, 0.5, Fraction(1, 3), np.int64(4)])
@pytest.mark.parametrize("step", [1, 2, Fraction(1, 2)])
def test_a_count_of_any_numbers_is_copied(start, step):
    ids = devices(1, ids=itertools.count(start, step))[0].ids
    assert [next(ids), next(ids)] == [start, start + step]


@pytest.mark.filterwarnings("error")
def test_each_device_gets_its_own_count():
    class Clerk(Device):
        tickets = itertools.count(1)
        by_desk = {"a": itertools.count(10, 5)}

        def start_up(self):
            self.drawn = [next(one) for one in (self.tickets, self.by_desk["a"]) for _ in range(2)]

    model = Model()
    model.add_many("clerk", Clerk, 2)
    sim = Simulation(model)
    sim.run()
    assert [one.drawn for one in sim["clerk"]] == [[1, 2, 10, 15]] * 2
