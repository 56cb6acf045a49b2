"""A job shop with breakdowns and batching, whose author wrote a store and a join of their own."""

import itertools
from dataclasses import dataclass
from random import Random

import simpy

from benchmarks.peers import run
from csimnb import *

SIZE = 22_000  # minutes
FAMILIES, BATCH = 3, 5


@dataclass(eq=False)
class Job:
    number: int
    family: int
    born: float
    work: float


class FilterStore:
    def __init__(self, capacity):
        self.items = []
        self.changed = Synchron()
        self.space = Container(capacity, level=capacity)

    def put(self, item):
        self.space.get(1)
        self.items.append(item)
        RESUME_ALL(self.changed)

    def get(self, suits, timeout=None):
        end = None if timeout is None else CSIM_TIME() + timeout
        while True:
            for item in self.items:
                if suits(item):
                    self.items.remove(item)
                    self.space.put(1)
                    return item
            left = None if end is None else max(0, end - CSIM_TIME())
            if WAIT(self.changed, timeout=left) is TIMEOUT:
                return TIMEOUT


def spawn(function):
    """Start a thread, and return a function that waits for its result."""
    done = Synchron()
    TRIGGER_THREAD(lambda: RESUME(done, (function(),)))
    return lambda: WAIT(done)[0]


class Source(Device):
    buffer = None

    def start_up(self):
        random = Random(1)
        for number in itertools.count():
            DELAY(random.expovariate(1))
            family = random.randrange(FAMILIES)
            self.buffer.put(Job(number, family, CSIM_TIME(), random.uniform(1, 3)))


class Machine(Device):
    buffer = machined = fitter = None
    busy = False

    def start_up(self):
        TRIGGER_THREAD(self.wear, var=THIS_THREAD())
        while True:
            job = self.buffer.get(lambda job: job.family == self.index)
            left = job.work
            while left:
                self.busy = True
                try:
                    left = DELAY(left)
                    self.busy = False
                except Interrupted as failure:
                    self.busy = False
                    left = failure.remaining
                    with self.fitter:
                        DELAY(4)
            self.machined.put(job)

    def wear(self, worker):
        random = Random(10 + self.index)
        while True:
            DELAY(random.expovariate(1 / 40))
            if self.busy:
                INTERRUPT(worker)


class Oven(Device):
    machined = None
    done = 0
    flow_time = 0

    def start_up(self):
        while True:
            batch = [self.machined.get()]
            end = CSIM_TIME() + 5
            while len(batch) < BATCH:
                job = self.machined.get(timeout=max(0, end - CSIM_TIME()))
                if job is TIMEOUT:
                    break
                batch.append(job)
            joins = [spawn(lambda: DELAY(1.5)), spawn(lambda: DELAY(0.3 * len(batch) + 0.5))]  # noqa: B023
            for join in joins:
                join()
            for job in batch:
                self.done += 1
                self.flow_time += CSIM_TIME() - job.born


def build():
    model, buffer, machined = Model(), FilterStore(10), Store(6)
    model.add("source", Source, buffer=buffer)
    model.add_many(
        "machine", Machine, FAMILIES, buffer=buffer, machined=machined, fitter=Resource(1)
    )
    model.add("oven", Oven, machined=machined)
    return model


def on_csimnb(minutes, record):
    oven = run(build(), record, minutes)["oven"]
    return [oven.done, oven.flow_time]


def on_simpy(minutes):
    def source():
        random = Random(1)
        for number in itertools.count():
            yield env.timeout(random.expovariate(1))
            family = random.randrange(FAMILIES)
            yield buffer.put(Job(number, family, env.now, random.uniform(1, 3)))

    def machine(index):
        while True:
            job = yield buffer.get(lambda job: job.family == index)
            left = job.work
            while left:
                busy[index], started = True, env.now
                try:
                    yield env.timeout(left)
                    busy[index], left = False, 0
                except simpy.Interrupt:
                    busy[index] = False
                    left -= env.now - started
                    with fitter.request() as request:
                        yield request
                        yield env.timeout(4)
            yield machined.put(job)

    def wear(index, worker):
        random = Random(10 + index)
        while True:
            yield env.timeout(random.expovariate(1 / 40))
            if busy[index]:
                worker.interrupt()

    def step(duration):
        yield env.timeout(duration)

    def oven():
        nonlocal done, flow_time
        while True:
            batch = [(yield machined.get())]
            deadline = env.timeout(5)
            while len(batch) < BATCH:
                with machined.get() as request:
                    yield request | deadline
                    if not request.triggered:
                        break
                    batch.append(request.value)
            yield env.process(step(1.5)) & env.process(step(0.3 * len(batch) + 0.5))
            for job in batch:
                done += 1
                flow_time += env.now - job.born

    env, busy, done, flow_time = simpy.Environment(), [False] * FAMILIES, 0, 0
    buffer, machined = simpy.FilterStore(env, 10), simpy.Store(env, 6)
    fitter = simpy.Resource(env, 1)
    env.process(source())
    env.process(oven())
    for index in range(FAMILIES):
        env.process(wear(index, env.process(machine(index))))
    env.run(minutes)
    return [done, flow_time]
