"""Random scenarios give the times that SimPy gives. Times are drawn so that none tie."""

from random import Random

import pytest
import simpy
from hypothesis import given
from hypothesis import strategies as st

from csimnb import *

seeds = st.integers(0, 10**6)


def scenario(seed):
    """For each customer: arrival, stay, patience, and a small whole number."""
    random = Random(seed)
    return [
        (random.uniform(0, 30), random.uniform(0, 6), random.choice([random.uniform(0, 8), 1e3]), n)
        for n in random.choices([1, 2, 3], k=25)
    ]


def on_csimnb(seed, facility, visit):
    log = {}

    class World(Device):
        shared = facility

        def start_up(self):
            for number, (arrival, *_) in enumerate(customers):
                TRIGGER_THREAD(self.arrive, arrival, number)

        def arrive(self, number):
            outcome = visit(self.shared, number, *customers[number][1:])
            log[number] = (outcome, pytest.approx(CSIM_TIME()))

    customers, model = scenario(seed), Model()
    model.add("world", World)
    Simulation(model).run()
    return log


def on_simpy(seed, make, visit):
    def arrive(number, arrival, *rest):
        yield env.timeout(arrival)
        outcome = yield from visit(env, shared, number, *rest)
        log[number] = (outcome, env.now)

    env, log = simpy.Environment(), {}
    shared = make(env)
    for number, customer in enumerate(scenario(seed)):
        env.process(arrive(number, *customer))
    env.run()
    return log


@given(seeds, st.integers(1, 3), st.booleans())
def test_resources(seed, capacity, preemptive):
    def ours(resource, number, stay, patience, priority):
        try:
            if not resource.acquire(priority, patience):
                return "gave up"
            DELAY(stay)
        except Interrupted:
            return "preempted"
        resource.release()
        return "served"

    def theirs(env, resource, number, stay, patience, priority):
        with resource.request(priority) as request:
            try:
                if request not in (yield request | env.timeout(patience)):
                    return "gave up"
                yield env.timeout(stay)
            except simpy.Interrupt:
                return "preempted"
        return "served"

    kind = simpy.PreemptiveResource if preemptive else simpy.PriorityResource
    expected = on_simpy(seed, lambda env: kind(env, capacity), theirs)
    assert on_csimnb(seed, Resource(capacity, preemptive), ours) == expected


def patiently(env, buffer, request, patience):
    with request:
        done = request in (yield request | env.timeout(patience))
    # SimPy does not look at its queues again after a cancellation.
    buffer._trigger_get(None), buffer._trigger_put(None)
    return (True if request.value is None else request.value) if done else TIMEOUT


@given(seeds, st.integers(1, 3))
def test_stores(seed, capacity):
    def ours(store, number, stay, patience, size):
        return store.put(str(number), patience) if stay < 3 else store.get(patience)

    def theirs(env, store, number, stay, patience, size):
        return patiently(env, store, store.put(str(number)) if stay < 3 else store.get(), patience)

    expected = on_simpy(seed, lambda env: simpy.Store(env, capacity), theirs)
    assert on_csimnb(seed, Store(capacity), ours) == expected


@given(seeds, st.integers(3, 6))
def test_containers(seed, capacity):
    def ours(tank, number, stay, patience, size):
        return (tank.put if stay < 3 else tank.get)(size, patience)

    def theirs(env, tank, number, stay, patience, size):
        return patiently(env, tank, (tank.put if stay < 3 else tank.get)(size), patience)

    expected = on_simpy(seed, lambda env: simpy.Container(env, capacity, 2), theirs)
    assert on_csimnb(seed, Container(capacity, 2), ours) == expected
