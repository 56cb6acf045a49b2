import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from csimnb import *
from csimnb.kernel.core.statistics import Level, Tally


@given(st.lists(st.tuples(st.integers(1, 9), st.integers(-99, 99)), min_size=2, max_size=30))
def test_moments_agree_with_numpy(steps):
    class Meter(Device):
        def start_up(self):
            for stay, value in steps:
                TALLY("seen", 1e9 + value)
                LEVEL("held", value)
                DELAY(stay)

    model = Model()
    model.add("meter", Meter)
    sim = Simulation(model)
    sim.run()
    stays, values = np.array(steps).T
    seen, held = sim.stats[["count", "mean", "std", "min", "max"]].values
    extremes = np.array([values.min(), values.max()])
    expected = [len(steps), 1e9 + values.mean(), values.std(ddof=1), *(1e9 + extremes)]
    assert seen == pytest.approx(expected, abs=1e-5)
    in_time = np.repeat(values, stays)
    assert held == pytest.approx([len(steps), in_time.mean(), in_time.std(), *extremes])


def test_a_warm_up_forgets_the_past_and_keeps_the_levels(pair):
    def send(self):
        LEVEL("stock", 100)
        TALLY("wait", 100)
        DELAY(1)
        LEVEL("stock", 4)
        SEND("out", length=4)
        DELAY(3)
        TALLY("wait", 2)

    sim = pair(send, lambda self: None, rate=1)
    sim.run(until=2)
    sim.reset_stats()
    sim.run(until=8)
    assert sim.stats[["mean", "max"]].values.tolist() == [[4, 4], [2, 2]]
    assert sim.links[["sent", "utilization", "mean_queue"]].values.tolist() == [[0, 0.5, 1]]


def test_long_histories_are_bounded_and_stay_fair():
    tally, level = Tally(1000), Level(0.0, 1000)
    random, now = np.random.default_rng(0), 0.0
    for step in range(40_000):
        tally.add(float(step), float(step % 2))
        level.set(now, float(step % 2))
        now += random.exponential(3 if step % 2 else 1)
    assert np.mean([value for _, value in tally.points(now)]) == pytest.approx(0.5, abs=0.05)
    times, values = np.array(level.points(now)).T
    assert len(times) <= 1001
    assert np.average(values, weights=np.diff([*times, now])) == pytest.approx(0.75, abs=0.05)
