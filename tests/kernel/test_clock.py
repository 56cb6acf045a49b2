"""Time keeps decimal ties, agrees with the user's own sums, and loses no small delay."""

import copy
import json
import pickle
from decimal import Decimal
from random import Random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from csimnb import *

starts = st.sampled_from([0, 0.1, 86_400, 1.7e9]) | st.floats(0, 1e12)
delays = st.floats(1e-9, 1e4) | st.integers(1, 999).map(lambda n: n / 100)


def outcome(routine, **variables):
    results = []

    class Alone(Device):
        def start_up(self):
            results.append(routine(**variables))

    model = Model()
    model.add("a", Alone)
    assert Simulation(model, livelock_limit=100).run().reason == "finished"
    return results[0]


@given(starts, st.lists(delays, min_size=1, max_size=8), st.sampled_from([float, np.float64]))
@settings(max_examples=300)
def test_a_timer_is_due_when_its_delay_is_over(start, lengths, kind):
    def routine():
        DELAY(start)
        agreed = []
        for length in map(kind, lengths):
            due, reflected = CSIM_TIME() + length, length + CSIM_TIME()
            DELAY(length)
            agreed.append(CSIM_TIME() == due == reflected)
        return agreed

    assert all(outcome(routine))


@given(starts, st.lists(delays, min_size=1, max_size=8), st.booleans())
@settings(max_examples=300)
def test_waiting_out_a_deadline_ends_at_it(start, lengths, is_plain):
    def routine():
        DELAY(start)
        for length in lengths:
            deadline = (float(CSIM_TIME()) if is_plain else CSIM_TIME()) + length
            while CSIM_TIME() < deadline:
                DELAY(deadline - CSIM_TIME())
        return CSIM_TIME() - deadline, deadline

    late, deadline = outcome(routine)
    assert 0 <= late <= deadline * 1e-14


@pytest.mark.parametrize("seed", range(20))
def test_a_table_of_times_may_repeat_one(seed):
    times = np.repeat(np.cumsum(np.random.default_rng(seed).exponential(size=30)), 2)

    def routine():
        seen = []
        for time in times:
            DELAY(time - CSIM_TIME())
            WAIT("never", timeout=time - CSIM_TIME())
            seen.append(CSIM_TIME())
        return seen

    assert outcome(routine) == pytest.approx(times, rel=1e-14)


def test_a_really_negative_delay_is_still_refused():
    with pytest.raises(ModelError, match="negative"):
        outcome(lambda: (DELAY(1000), DELAY(-1e-9)))


@pytest.mark.parametrize(
    ("start", "step"),
    [(1.7e9, 14e-6), (1.7e9, 6e-6), (2e15, 14), (30 * 86_400, 6.4e-9), (1e6, 1e-9)],
)
def test_small_delays_late_in_a_run_are_as_accurate_as_plain_floats(start, step):
    def routine():
        DELAY(start)
        for _ in range(2000):
            DELAY(step)
        return CSIM_TIME() - start

    plain = start
    for _ in range(2000):
        plain += step
    assert abs(outcome(routine) - 2000 * step) <= abs(plain - start - 2000 * step)


@pytest.mark.parametrize("link", [{"rate": 1 / 1.2e-6}, {"overhead": 1.2e-6}])
def test_a_fast_link_takes_time_late_in_a_run(pair, link):
    def send(self):
        DELAY(1.7e9)
        for _ in range(10_000):
            SEND("out")

    sim = pair(send, lambda self: None, latency=3e-6, **link)
    assert sim.run().time - 1.7e9 == pytest.approx(0.012, rel=0.01)


@pytest.mark.parametrize("start", [0, 1e3, 1e6, 1.7e9])
def test_decimal_delays_tie_after_random_and_tiny_ones(start):
    def routine(random):
        DELAY(start + 1 + random.random())
        DELAY(random.random() * 1e-5)
        deadline = CSIM_TIME() + 0.003
        DELAY(0.001)
        DELAY(0.002)
        return CSIM_TIME() == deadline

    assert all(outcome(routine, random=Random(seed)) for seed in range(50))


def test_many_decimal_delays_add_up_exactly_at_a_unix_time():
    def routine():
        DELAY(1.7e9)
        for _ in range(1000):
            DELAY(0.001)
        return CSIM_TIME()

    assert outcome(routine) == 1.7e9 + 1


def test_a_message_is_due_by_its_own_times(pair):
    def receive(self):
        message = RECEIVE("in")
        self.agree = message.sent + 0.2 == message.arrived == CSIM_TIME()

    sim = pair(lambda self: (DELAY(0.1), SEND("out")), receive, latency=0.2)
    sim.run()
    assert sim["b"].agree


def test_the_time_is_a_float_for_all_other_purposes():
    time = outcome(lambda: (DELAY(0.1), CSIM_TIME())[1])
    assert (repr(time), json.dumps(time), hash(time), time - 1) == ("0.1", "0.1", hash(0.1), -0.9)
    assert type(pickle.loads(pickle.dumps(time))) is type(copy.deepcopy(time)) is float
    assert (time + np.array([1.0])).tolist() == (np.array([1.0]) + time).tolist() == [1.1]
    assert time + -0.05 == 0.05
    with pytest.raises(TypeError):
        time + Decimal(1)
