"""Schedules, composed waits and choosing stores, beside what a SimPy user writes for each."""

from collections import Counter
from itertools import cycle
from random import Random
from time import process_time

import pandas as pd
import simpy

from benchmarks.measure import best_times, print_table
from benchmarks.peers import race, ratios, run
from csimnb import *

CUSTOMERS, WAITERS = 100_000, 50_000
ROSTER = {0: 2, 8: 4, 20: 3}
RATES = {0: 0.5, 8: 1.5, 20: 1.0}


class Shop(Device):
    """Customers come at random, and each runs `visit` with a stay and a kind from 0 to 2."""

    total = 0

    def start_up(self):
        random = Random(1)
        for _ in range(CUSTOMERS):
            DELAY(random.expovariate(1.0))
            TRIGGER_THREAD(self.visit, 0, (random.expovariate(1.0), random.randrange(3)))


def ours(kind, record):
    model = Model()
    model.add("shop", kind)
    return [run(model, record)["shop"].total]


def theirs(env, visit, *others):
    """Run SimPy's side of `Shop`. A visit adds to `env.total`."""

    def source(random):
        for _ in range(CUSTOMERS):
            yield env.timeout(random.expovariate(1.0))
            env.process(visit(random.expovariate(1.0), random.randrange(3)))

    env.total = 0
    for process in (source(Random(1)), *others):
        env.process(process)
    env.run()
    return [env.total]


class SeveralUnits(Shop):
    cores = Resource(4)

    def visit(self, job):
        with self.cores.using(units=job[1] + 1):
            DELAY(job[0])
        self.total += CSIM_TIME()


def several_units():
    def visit(stay, kind):
        yield cores.get(kind + 1)
        yield env.timeout(stay)
        yield cores.put(kind + 1)
        env.total += env.now

    env = simpy.Environment()
    cores = simpy.Container(env, 4, 4)
    return theirs(env, visit)


class Impatient(Shop):
    desk = Resource(1)

    def visit(self, job):
        with self.desk.using(job[1], timeout=3) as got:
            if got:
                DELAY(job[0])
        self.total += CSIM_TIME()


def impatient():
    def visit(stay, kind):
        with desk.request(kind) as request:
            if request in (yield request | env.timeout(3)):
                yield env.timeout(stay)
        env.total += env.now

    env = simpy.Environment()
    desk = simpy.PriorityResource(env, 1)
    return theirs(env, visit)


class Shifts(Shop):
    staff = Resource(Schedule(ROSTER, period=24))

    def visit(self, job):
        with self.staff:
            DELAY(2 * job[0])
        self.total += CSIM_TIME()


def shifts():
    def roster():
        for hours, on_duty in cycle(zip((8, 12, 4), ROSTER.values(), strict=True)):
            staff._capacity = on_duty  # SimPy has no public way
            for _ in range(on_duty):
                staff._trigger_put(None)
            if served[0] == CUSTOMERS:
                return
            yield env.timeout(hours)

    def visit(stay, kind):
        with staff.request() as request:
            yield request
            yield env.timeout(2 * stay)
        env.total += env.now
        served[0] += 1

    env, served = simpy.Environment(), [0]
    staff = simpy.Resource(env, 1)
    return theirs(env, visit, roster())


class Arrivals(Device):
    rates = Schedule(RATES, period=24)

    def start_up(self):
        random = Random(1)
        for _ in range(3 * CUSTOMERS):
            DELAY(self.rates.gap(random))
        self.total = CSIM_TIME()


def arrivals():
    def gap(random, now):
        left, time = random.expovariate(1.0), now
        while True:
            day, hour = divmod(time, 24)
            rate, end = (0.5, 8) if hour < 8 else (1.5, 20) if hour < 20 else (1.0, 24)
            if left < rate * (end - hour):
                return time + left / rate - now
            left, time = left - rate * (end - hour), 24 * day + end

    def source(random):
        for _ in range(3 * CUSTOMERS):
            yield env.timeout(gap(random, env.now))

    env = simpy.Environment()
    env.process(source(Random(1)))
    env.run()
    return [env.now]


class Both(Shop):
    beds, nurses = Resource(3), Resource(2)

    def visit(self, job):
        with ALL_OF(self.beds, self.nurses):
            DELAY(job[0])
        self.total += CSIM_TIME()


def both():
    def visit(stay, kind):
        with beds.request() as bed, nurses.request() as nurse:
            yield bed & nurse
            yield env.timeout(stay)
        env.total += env.now

    env = simpy.Environment()
    beds, nurses = simpy.Resource(env, 3), simpy.Resource(env, 2)
    return theirs(env, visit)


class HandOver(Shop):
    beds = Resource(2)

    def visit(self, job):
        self.beds.acquire()
        TRIGGER_THREAD(self.discharge, job[0], self.beds.hand_over())

    def discharge(self, ticket):
        ticket.release()
        self.total += CSIM_TIME()


def hand_over():
    def visit(stay, kind):
        request = beds.request()
        yield request
        env.process(discharge(stay, request))

    def discharge(stay, request):
        yield env.timeout(stay)
        beds.release(request)
        env.total += env.now

    env = simpy.Environment()
    beds = simpy.Resource(env, 2)
    return theirs(env, visit)


class Joining(Shop):
    def visit(self, job):
        parts = TRIGGER_THREAD(self.part, 0, job[0]), TRIGGER_THREAD(self.part, 0, job[1])
        results = JOIN(*parts)
        self.total += sum(results)

    def part(self, time):
        DELAY(time)
        return time


def joining():
    def visit(stay, kind):
        results = yield env.process(part(stay)) & env.process(part(kind))
        env.total += sum(results.values())

    def part(time):
        yield env.timeout(time)
        return time

    env = simpy.Environment()
    return theirs(env, visit)


class Choosing(Shop):
    near, far = Resource(1), Resource(1)

    def visit(self, job):
        desk = WAIT_ANY(self.near, self.far).source
        DELAY(1.5 * job[0])
        desk.release()
        self.total += CSIM_TIME()


def choosing():
    def visit(stay, kind):
        requests = [desk.request() for desk in desks]
        yield env.any_of(requests)
        mine, other = requests if requests[0].triggered else requests[::-1]
        other.__exit__(None, None, None)
        yield env.timeout(1.5 * stay)
        mine.resource.release(mine)
        env.total += env.now

    env = simpy.Environment()
    desks = simpy.Resource(env, 1), simpy.Resource(env, 1)
    return theirs(env, visit)


class Waiting(Shop):
    inside = 0

    def visit(self, job):
        WAIT_UNTIL(lambda: self.inside < 2)
        self.inside += 1
        DELAY(1.5 * job[0])
        self.inside -= 1
        self.total += CSIM_TIME()


def waiting():
    def visit(stay, kind):
        while env.inside >= 2:
            yield env.changed
        env.inside += 1
        yield env.timeout(1.5 * stay)
        env.inside -= 1
        env.changed.succeed()
        env.changed = env.event()
        env.total += env.now

    env = simpy.Environment()
    env.inside, env.changed = 0, env.event()
    return theirs(env, visit)


class Sorting(Device):
    """Three servers take from a store: each its own kind, or else the shortest job."""

    jobs = Store()
    total = 0

    def start_up(self):
        random = Random(1)
        for kind in range(3):
            TRIGGER_THREAD(self.serve, 0, kind)
        for _ in range(CUSTOMERS):
            DELAY(random.expovariate(1.0))
            self.jobs.put((random.expovariate(1.0), random.randrange(3)))

    def serve(self, kind):
        while True:
            DELAY(2.4 * self.jobs.get(where=lambda job: job[1] == kind)[0])
            self.total += CSIM_TIME()


class Shortest(Sorting):
    jobs = Store(key=lambda job: job[0])

    def serve(self, kind):
        while True:
            DELAY(2.4 * self.jobs.get()[0])
            self.total += CSIM_TIME()


def sorting(store):
    def source(random):
        for _ in range(CUSTOMERS):
            yield env.timeout(random.expovariate(1.0))
            yield jobs.put((random.expovariate(1.0), random.randrange(3)))

    def serve(kind):
        while True:
            job = yield jobs.get(lambda job: job[1] == kind) if filters else jobs.get()
            yield env.timeout(2.4 * job[0])
            total[0] += env.now

    env, total, filters = simpy.Environment(), [0], store is simpy.FilterStore
    jobs = store(env)
    for process in (source(Random(1)), *map(serve, range(3))):
        env.process(process)
    env.run()
    return total


class Stating(Device):
    def start_up(self):
        random = Random(1)
        for time in range(CUSTOMERS):
            STATE("status", "busy")
            DELAY(random.random())
            STATE("status", "idle")
            DELAY_UNTIL(time + 1)


def our_states(record):
    model = Model()
    model.add("shop", Stating)
    return list(run(model, record).states.time)


def their_states():
    def state(value):
        times[last[0]] += env.now - last[1]
        entries[value] += 1
        last[:] = value, env.now

    def machine(random):
        for time in range(CUSTOMERS):
            state("busy")
            yield env.timeout(random.random())
            state("idle")
            yield env.timeout(max(0, time + 1 - env.now))
        state("idle")

    env, times, entries, last = simpy.Environment(), Counter(), Counter(), ["busy", 0]
    env.process(machine(Random(1)))
    env.run()
    return list(times.values())


def pair(kind, twin):
    return lambda record: ours(kind, record), twin


JOBS = {
    "several units": pair(SeveralUnits, several_units),
    "a time-out in a with": pair(Impatient, impatient),
    "a scheduled capacity": pair(Shifts, shifts),
    "arrivals at a changing rate": pair(Arrivals, arrivals),
    "ALL_OF": pair(Both, both),
    "hand_over": pair(HandOver, hand_over),
    "JOIN": pair(Joining, joining),
    "WAIT_ANY": pair(Choosing, choosing),
    "WAIT_UNTIL": pair(Waiting, waiting),
    "a filtered store": pair(Sorting, lambda: sorting(simpy.FilterStore)),
    "a priority store": pair(Shortest, lambda: sorting(simpy.PriorityStore)),
    "STATE and DELAY_UNTIL": (our_states, their_states),
}


def row(name, our_job, their_job):
    seconds = race({"SimPy": their_job, "off": lambda: our_job(False), "on": lambda: our_job(True)})
    return name, f"{seconds['SimPy']:.2f} s", *ratios(seconds, "off", "on")


class Crowd(Device):
    """So many threads queue at once, and are then let through one at a time."""

    size = 0
    wait = "several_units"
    one, other, pool = Resource(1), Resource(1), Resource(2)
    staff = Resource(Schedule({0: 0, 1: 1}, period=2))
    jobs = Store(key=abs)
    inside = False

    def start_up(self):
        for _ in range(WAITERS // self.size):
            last = None
            for _ in range(self.size):
                last = TRIGGER_THREAD(getattr(self, self.wait), 0, last)
            for number in range(self.size * (self.wait == "priority_store")):
                DELAY(1)
                self.jobs.put(number)
            JOIN(last)

    def several_units(self):
        with self.pool.using(units=2, timeout=1e6):
            DELAY(1)

    def scheduled(self):
        with self.staff:
            DELAY(1)

    def all_of(self):
        with ALL_OF(self.one, self.other):
            DELAY(1)

    def join(self, before):
        JOIN(before) if before else DELAY(1)

    def wait_any(self):
        desk = WAIT_ANY(self.one, self.other).source
        DELAY(1)
        desk.release()

    def is_free(self):
        return not self.inside

    def wait_until_one_function(self):
        WAIT_UNTIL(self.is_free)
        self.inside = True
        DELAY(1)
        self.inside = False

    def priority_store(self):
        self.jobs.get()


CROWDS = "several_units scheduled all_of join wait_any wait_until_one_function priority_store"


def crowd_row(wait):
    def job(size):
        model = Model()
        model.add("crowd", Crowd, size=size, wait=wait)
        return lambda: Simulation(model, record=False).run(progress=False)

    best = best_times({size: job(size) for size in (100, 10_000)}, 3, clock=process_time)
    return wait.replace("_", " "), *(
        f"{1e6 * seconds / WAITERS:.1f} µs" for seconds, _ in best.values()
    )


class Busy(Device):
    desk = Resource(2)
    count = 0

    def start_up(self):
        for _ in range(self.count):
            DELAY(self.random.expovariate(1.0))
            TRIGGER_THREAD(self.visit)

    def visit(self):
        with self.desk:
            DELAY(self.random.expovariate(1.0))


def visits_row(count=1_000_000):
    model = Model()
    model.add("busy", Busy, count=count)
    sim = Simulation(model, record=20 * count)
    sim.run(progress=False)
    table = sim.visits
    tuples, columns = list(table.itertuples(index=False, name=None)), list(table)
    jobs = {
        "visits": lambda: len(sim.visits),
        "tuples": lambda: len(pd.DataFrame(tuples, None, columns)),
    }
    best = best_times(jobs, 3, clock=process_time)
    seconds = [best[name][0] for name in jobs]
    return (
        f"{len(table):,}",
        *(f"{one:.2f} s" for one in seconds),
        f"{seconds[0] / seconds[1]:.2f}x",
    )


if __name__ == "__main__":
    header = ["job", "SimPy", "csimnb", "csimnb, recorded"]
    print_table(header, (row(name, *jobs) for name, jobs in JOBS.items()))
    print_table(["for each waiter", "of 100", "of 10,000"], map(crowd_row, CROWDS.split()))
    print_table(["rows", "sim.visits", "a DataFrame of tuples", "ratio"], [visits_row()])
