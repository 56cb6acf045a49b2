"""What a run shares with the program around it: context variables, memory and the collector."""

import contextvars
import decimal
import gc
import time
import tracemalloc
import weakref
from collections import defaultdict
from decimal import Decimal

import numpy as np
import pytest

from csimnb import *
from csimnb.running import drive

both_ways = pytest.mark.parametrize("stackless", [True, False])


def simulation(kind, **options):
    model = Model()
    model.add("a", kind)
    return Simulation(model, **options)


@both_ways
def test_routines_see_the_callers_context_as_it_is_at_each_run(stackless):
    class Reader(Device):
        seen = []

        def start_up(self):
            while True:
                self.seen.append((np.geterr()["divide"], str(Decimal(1) / 3)))
                DELAY(1)

    sim = simulation(Reader, stackless=stackless)
    with np.errstate(divide="raise"), decimal.localcontext(prec=2):
        sim.step()
        decimal.getcontext().prec = 3
        sim.step()
    with np.errstate(divide="ignore"), decimal.localcontext(prec=4):
        sim.step()
    assert sim["a"].seen == [("raise", "0.33"), ("raise", "0.333"), ("ignore", "0.3333")]


SETTING = contextvars.ContextVar("setting", default="unset")


@both_ways
def test_what_a_routine_sets_is_its_own(stackless):
    class Setter(Device):
        seen = []

        def start_up(self):
            for start in range(1, 6):
                (TRIGGER_THREAD if start % 2 else CALL_THREAD)(self.other, start)
            SETTING.set("first")
            with np.errstate(divide="raise"), decimal.localcontext(prec=2):
                DELAY(2.5)
                self.own = SETTING.get(), np.geterr()["divide"], decimal.getcontext().prec

        def other(self):
            self.seen.append((SETTING.get(), np.geterr()["divide"], decimal.getcontext().prec))
            SETTING.set(np.arange(3))

    sim = simulation(Setter, stackless=stackless)
    sim.run()
    assert sim["a"].own == ("first", "raise", 2)
    assert sim["a"].seen == [("unset", np.geterr()["divide"], decimal.getcontext().prec)] * 5
    assert SETTING.get() == "unset"


def test_a_change_to_the_decimal_context_holds_for_the_simulation_alone(alone):
    def start_up(self):
        decimal.getcontext().prec = 3
        CALL_THREAD(self.later, 1)

    before = decimal.getcontext().prec
    sim = alone(start_up, later=lambda self: setattr(self, "third", Decimal(1) / 3))
    sim.step()
    sim.step()
    assert (str(sim["a"].third), decimal.getcontext().prec) == ("0.333", before)


class Payload:
    pass


@pytest.mark.parametrize("record", [True, False])
@pytest.mark.parametrize("name", [None, "reply"])
def test_a_store_for_each_job_is_freed_and_is_no_measure(record, name):
    alive = weakref.WeakSet()

    class Shop(Device):
        pending = {}

        def start_up(self):
            for job in range(5000):
                alive.add(payload := Payload())
                reply = self.pending[job] = Store(items=[payload], name=name and f"{name}{job}")
                with Resource():
                    CALL_THREAD(reply.put, 1, "answer")
                    reply.get(), reply.get()
                del self.pending[job]

    sim = simulation(Shop, record=record)
    sim.run(until=4000.5)
    gc.collect()
    assert len(alive) <= 1100  # the kernel lets go of unused queues by the thousand
    assert (sim.measures(), sim.resources.waiting.tolist()) == ({}, [1])


def test_facilities_that_routines_make_to_keep_are_measured():
    class Shop(Device):
        queues = defaultdict(Store)

        def start_up(self):
            tills = [Resource(name=f"till{number}") for number in range(2)]
            for kind in "abab":
                with tills[0]:
                    DELAY(1)
                self.queues[kind].put(kind)

    sim = simulation(Shop)
    sim.run()
    gc.collect()
    assert sim.resources.name.tolist() == ["till0", "till1", "a.queues[a]", "a.queues[b]"]
    assert (sim.measures()["till0.served"], sim.resources.in_use.tolist()) == (4, [0, 0, 2, 2])


def test_a_long_run_collects_its_own_garbage_and_leaves_the_collector_as_it_was(alone):
    alive = weakref.WeakSet()

    def start_up(self):
        time.sleep(2 * drive.LONG)
        for _ in range(20_000):
            alive.add(payload := Payload())
            payload.itself = payload
            DELAY(1)
        self.thresholds, self.left = gc.get_threshold(), len(alive)

    before, sim = gc.get_threshold(), alone(start_up)
    sim.run()
    assert sim["a"].thresholds[:2] == before[:2]
    assert sim["a"].left < 2000
    assert gc.get_threshold() == before


@pytest.mark.parametrize("end", ["drop", "reset"])
def test_a_record_is_freed_without_the_collector(alone, end):
    def start_up(self):
        for _ in range(10_000):
            DELAY(1)

    alone(start_up).run(1)
    gc.disable()
    tracemalloc.start()
    try:
        sim = alone(start_up)
        sim.run()
        held = tracemalloc.get_traced_memory()[0]
        sim.reset() if end == "reset" else (sim := None)
        assert tracemalloc.get_traced_memory()[0] < held / 4
    finally:
        tracemalloc.stop()
        gc.enable()
