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


@given(seeds, st.integers(1, 4))
def test_filtered_stores(seed, capacity):
    def suits(size):
        return lambda item: size == 3 or int(item) % 2 == size % 2

    def ours(store, number, stay, patience, size):
        return store.put(str(number), patience) if stay < 3 else store.get(patience, suits(size))

    def theirs(env, store, number, stay, patience, size):
        request = store.put(str(number)) if stay < 3 else store.get(suits(size))
        return patiently(env, store, request, patience)

    expected = on_simpy(seed, lambda env: simpy.FilterStore(env, capacity), theirs)
    assert on_csimnb(seed, Store(capacity), ours) == expected


@given(seeds, st.integers(1, 6))
def test_priority_stores(seed, capacity):
    def ours(store, number, stay, patience, size):
        return store.put((size, stay), patience) if stay < 3 else store.get(patience)

    def theirs(env, store, number, stay, patience, size):
        return patiently(env, store, store.put((size, stay)) if stay < 3 else store.get(), patience)

    expected = on_simpy(seed, lambda env: simpy.PriorityStore(env, capacity), theirs)
    assert on_csimnb(seed, Store(capacity, key=tuple), ours) == expected


@given(seeds, st.booleans())
def test_conditions_on_processes(seed, wants_all):
    def times(stay, size):
        return [stay * (1 + (part * 7) % 3) / 2 for part in range(size)]

    def our_part(time):
        DELAY(time)
        return time

    def ours(_, number, stay, patience, size):
        parts = [TRIGGER_THREAD(our_part, 0, time) for time in reversed(times(stay, size))]
        if wants_all:
            return JOIN(parts, timeout=patience)
        return (chosen := WAIT_ANY(*parts, timeout=patience)) and [chosen.value]

    def their_part(env, time):
        yield env.timeout(time)
        return time

    def theirs(env, _, number, stay, patience, size):
        parts = [env.process(their_part(env, time)) for time in reversed(times(stay, size))]
        condition = (env.all_of if wants_all else env.any_of)(parts)
        yield condition | env.timeout(patience)
        return [part.value for part in parts if part.triggered] if condition.triggered else TIMEOUT

    assert on_csimnb(seed, None, ours) == on_simpy(seed, lambda env: None, theirs)


@given(seeds)
def test_the_first_of_two_resources(seed):
    def ours(desks, number, stay, patience, size):
        chosen = WAIT_ANY(*desks[:size], timeout=patience)
        if chosen is TIMEOUT:
            return None
        DELAY(stay)
        chosen.source.release()
        return desks.index(chosen.source)

    def theirs(env, desks, number, stay, patience, size):
        requests = [desk.request() for desk in desks[:size]]
        yield env.any_of([*requests, env.timeout(patience)])
        mine = next((request for request in requests if request.triggered), None)
        for request in requests:
            if request is not mine:
                request.__exit__(None, None, None)
        if mine is None:
            return None
        yield env.timeout(stay)
        mine.resource.release(mine)
        return desks.index(mine.resource)

    expected = on_simpy(seed, lambda env: [simpy.Resource(env) for _ in range(3)], theirs)
    assert on_csimnb(seed, [Resource() for _ in range(3)], ours) == expected
