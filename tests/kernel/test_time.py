"""Decimal time, the order of events, handles and random streams."""

import copy
import pickle
from decimal import Context, Decimal
from math import inf
from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from csimnb import *
from csimnb.kernel.core.clock import Rounder


def test_ten_tenths_end_at_exactly_one(alone):
    sim = alone(lambda self: [DELAY(0.1) for _ in range(10)])
    sim.run()
    assert sim.now == 1.0


def test_ties_run_in_the_order_they_were_scheduled(alone):
    def start_up(self):
        CALL_THREAD(self.log.append, 0.3, "scheduled first")
        DELAY(0.1)
        DELAY(0.2)
        self.log.append("scheduled later")

    sim = alone(start_up, log=[])
    sim.run(until=0.3)
    assert sim["a"].log == ["scheduled first", "scheduled later"]


@given(st.integers(0, 10**14), st.integers(0, 10**14), st.integers(-25, 10))
@settings(max_examples=500)
def test_sums_agree_with_decimal(first, second, power):
    a, b = Decimal(first).scaleb(power), Decimal(second).scaleb(power)
    assert Rounder().round(float(a) + float(b)) == float(Context(prec=15).add(a, b))


@pytest.mark.parametrize("seed", range(6))
def test_a_large_agenda_keeps_order_through_cancellations(alone, seed):
    """Enough events, on enough scales of time, that the agenda pages and pages again."""
    random = Random(seed)
    draws = [random.random, lambda: random.randrange(3), lambda: 10 ** random.uniform(-3, 4)]
    fired, cancelled, handles = [], set(), []

    def schedule(self):
        handles.append(CALL_THREAD(self.fire, draws[seed % 3](), len(handles)))

    def fire(self, number):
        fired.append((CSIM_TIME(), number))
        if len(handles) < 6000:
            schedule(self), schedule(self)
            victim = random.randrange(len(handles))
            if CSIM_PREEMPT_EVENT(handles[victim]):
                cancelled.add(victim)

    sim = alone(lambda self: [schedule(self) for _ in range(400)], fire=fire)
    sim.step(1500)
    upcoming = sim.events.time.tolist()
    assert upcoming == sorted(upcoming)
    sim.run()
    assert fired == sorted(fired)
    assert sorted(number for _, number in fired) == sorted(set(range(len(handles))) - cancelled)


def test_preempting_a_delay_returns_the_time_left(alone):
    def start_up(self):
        CALL_THREAD(self.poke, 100, THIS_THREAD())
        self.log += [DELAY(100.3), CSIM_TIME(), DELAY(1)]

    def poke(self, thread):
        self.log += [CSIM_PREEMPT_EVENT(thread), CSIM_PREEMPT_EVENT(thread)]

    sim = alone(start_up, poke=poke, log=[])
    sim.run()
    assert sim["a"].log == [True, False, 0.3, 100, 0]


def test_a_handle_cancels_only_what_has_not_started(alone):
    def start_up(self):
        early, late = TRIGGER_THREAD(self.act, 1, "early"), CALL_THREAD(self.act, 3, "late")
        DELAY(2)
        self.log += [CSIM_PREEMPT_EVENT(handle) for handle in (early, late, late)]

    sim = alone(start_up, act=lambda self: self.log.append(THREAD_VAR()), log=[])
    assert sim.run().time == 2
    assert sim["a"].log == ["early", False, True, False]


def test_an_endless_delay_is_no_event(alone):
    assert alone(lambda self: DELAY(inf)).run().time == 0


def test_halt_stops_after_the_event_and_run_continues(alone):
    def start_up(self):
        DELAY(1)
        halt()
        self.after = True
        DELAY(1)

    sim = alone(start_up)
    assert (sim.run(until=9).reason, sim.now, sim["a"].after) == ("halt", 1, True)
    assert (sim.run().reason, sim.now) == ("finished", 2)


def test_a_routine_of_another_device_runs_on_that_device(pair):
    def second(self):
        CALL_THREAD(RECEIVE("in").data.start_up, 1)

    sim = pair(lambda self: SEND("out", self) if CSIM_TIME() == 0 else SEND("out", "again"), second)
    sim.run()
    assert sim.messages.data.tolist() == ["again"]


def test_streams_depend_on_seed_and_name_alone():
    def draws(seed, *names):
        model = Model()
        for name in names:
            model.add(name, Device)
        device = Simulation(model, seed=seed)["a"]
        return device.random.random(), device.stream("x").random(), device.stream("y").random()

    assert draws(1, "a") == draws(1, "z", "a")
    assert len({*draws(1, "a"), *draws(2, "a")}) == 6


def test_a_stream_is_a_random_and_gives_its_numbers(alone):
    stream, plain = alone(lambda self: None)["a"].random, Random()
    plain.setstate(stream.getstate())
    copies = [stream, copy.deepcopy(stream), pickle.loads(pickle.dumps(stream))]
    for rate in (1, 0.3, 1e9, -2.0) * 20:
        assert [one.expovariate(rate) for one in copies] == [plain.expovariate(rate)] * 3
        assert [one.uniform(1, rate) for one in copies] == [plain.uniform(1, rate)] * 3
    assert isinstance(stream, Random)
