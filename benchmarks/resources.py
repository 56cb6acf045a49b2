"""Models with resources, stores and containers, beside SimPy. csimnb keeps its statistics."""

from random import Random

import simpy

from benchmarks.measure import print_table
from benchmarks.peers import race, ratios, run
from csimnb import *

CUSTOMERS = 100_000


def alone(kind, record, until=None):
    model = Model()
    model.add("a", kind)
    return run(model, record, until)


class Bank(Device):
    tellers = Resource(3)

    def start_up(self):
        random = Random(1)
        for _ in range(CUSTOMERS):
            DELAY(random.expovariate(1.2))
            TRIGGER_THREAD(self.customer, 0, random.expovariate(0.5))

    def customer(self, service):
        with self.tellers:
            DELAY(service)


def bank(record):
    sim = alone(Bank, record)
    return [sim.resources.mean_wait[0], sim.now]


def bank_simpy():
    def source(random):
        for _ in range(CUSTOMERS):
            yield env.timeout(random.expovariate(1.2))
            env.process(customer(random.expovariate(0.5)))

    def customer(service):
        arrived = env.now
        with tellers.request() as request:
            yield request
            waits.append(env.now - arrived)
            yield env.timeout(service)

    env, waits = simpy.Environment(), []
    tellers = simpy.Resource(env, 3)
    env.process(source(Random(1)))
    env.run()
    return [sum(waits) / len(waits), env.now]


class ImpatientBank(Device):
    teller = Resource(1)
    reneged = 0

    def start_up(self):
        random = Random(1)
        for _ in range(CUSTOMERS):
            DELAY(random.expovariate(1.0))
            TRIGGER_THREAD(self.customer, 0, random.expovariate(0.9))

    def customer(self, service):
        if self.teller.acquire(timeout=3):
            DELAY(service)
            self.teller.release()
        else:
            self.reneged += 1


def reneging(record):
    return [alone(ImpatientBank, record)["a"].reneged]


def reneging_simpy():
    def source(random):
        for _ in range(CUSTOMERS):
            yield env.timeout(random.expovariate(1.0))
            env.process(customer(random.expovariate(0.9)))

    def customer(service):
        with teller.request() as request:
            if request in (yield request | env.timeout(3)):
                yield env.timeout(service)
            else:
                reneged[0] += 1

    env, reneged = simpy.Environment(), [0]
    teller = simpy.Resource(env, 1)
    env.process(source(Random(1)))
    env.run()
    return reneged


SHIFT = 300_000


class Machine(Device):
    repairman = None
    parts = 0
    broken = False

    def start_up(self):
        TRIGGER_THREAD(self.wear, 0, THIS_THREAD())
        random = Random(self.index)
        while True:
            left = random.uniform(8, 12)
            while left:
                try:
                    left = DELAY(left)
                except Interrupted as failure:
                    left, self.broken = failure.remaining, True
                    with self.repairman.using(priority=1):
                        DELAY(7)
                    self.broken = False
            self.parts += 1

    def wear(self, worker):
        random = Random(100 + self.index)
        while True:
            DELAY(random.expovariate(1 / 100))
            if not self.broken:
                INTERRUPT(worker)


class Chores(Device):
    repairman = None
    done = 0

    def start_up(self):
        while True:
            left = 30
            while left:
                try:
                    with self.repairman.using(priority=2):
                        left = DELAY(left)
                except Interrupted as call:
                    left = call.remaining or left
            self.done += 1


def machine_shop(record):
    model, repairman = Model(), Resource(1, preemptive=True)
    model.add_many("machine", Machine, 10, repairman=repairman)
    model.add("chores", Chores, repairman=repairman)
    sim = run(model, record, SHIFT)
    return [sim["chores"].done, *(sim[f"machine[{index}]"].parts for index in range(10))]


def machine_shop_simpy():
    def work(index, random):
        while True:
            left = random.uniform(8, 12)
            while left:
                started = env.now
                try:
                    yield env.timeout(left)
                    left = 0
                except simpy.Interrupt:
                    left, broken[index] = left - (env.now - started), True
                    with repairman.request(priority=1) as request:
                        yield request
                        yield env.timeout(7)
                    broken[index] = False
            parts[index] += 1

    def wear(index, worker, random):
        while True:
            yield env.timeout(random.expovariate(1 / 100))
            if not broken[index]:
                worker.interrupt()

    def chores():
        while True:
            left = 30
            while left:
                with repairman.request(priority=2) as request:
                    yield request
                    started = env.now
                    try:
                        yield env.timeout(left)
                        left = 0
                    except simpy.Interrupt:
                        left -= env.now - started
            done[0] += 1

    env, parts, broken, done = simpy.Environment(), [0] * 10, [False] * 10, [0]
    repairman = simpy.PreemptiveResource(env, 1)
    for index in range(10):
        worker = env.process(work(index, Random(index)))
        env.process(wear(index, worker, Random(100 + index)))
    env.process(chores())
    env.run(SHIFT)
    return done + parts


STAGES, LOADS = 4, 40_000


class Stage(Device):
    before = after = None

    def start_up(self):
        random = Random(self.index)
        for _ in range(LOADS):
            item = self.before.get() if self.before else "item"
            DELAY(random.expovariate(1.0))
            if self.after:
                self.after.put(item)


class Pump(Device):
    before = after = None

    def start_up(self):
        random = Random(self.index)
        for _ in range(LOADS):
            if self.before:
                self.before.get(3)
            DELAY(random.expovariate(1.0))
            if self.after:
                self.after.put(3)


def pipeline(kind, buffer, record):
    buffers = [None, *(buffer(10) for _ in range(STAGES - 1)), None]
    model = Model()
    ends = {"before": each(lambda i: buffers[i]), "after": each(lambda i: buffers[i + 1])}
    model.add_many("stage", kind, STAGES, **ends)
    return [run(model, record).now]


def pipeline_simpy(buffer, *amount):
    def stage(before, after, random):
        for _ in range(LOADS):
            if before:
                yield before.get(*amount)
            yield env.timeout(random.expovariate(1.0))
            if after:
                yield after.put(3)

    env = simpy.Environment()
    buffers = [None, *(buffer(env, 10) for _ in range(STAGES - 1)), None]
    for index in range(STAGES):
        env.process(stage(buffers[index], buffers[index + 1], Random(index)))
    env.run()
    return [env.now]


JOBS = {
    "a thread for each customer, three servers": (bank, bank_simpy),
    "a bank with reneging": (reneging, reneging_simpy),
    "a machine shop with preemption": (machine_shop, machine_shop_simpy),
    "a pipeline of stores": (
        lambda record: pipeline(Stage, Store, record),
        lambda: pipeline_simpy(simpy.Store),
    ),
    "a pipeline of containers": (
        lambda record: pipeline(Pump, Container, record),
        lambda: pipeline_simpy(simpy.Container, 3),
    ),
}


def row(name, ours, theirs):
    seconds = race({"SimPy": theirs, "off": lambda: ours(False), "on": lambda: ours(True)})
    return name, f"{seconds['SimPy']:.2f} s", *ratios(seconds, "off", "on")


if __name__ == "__main__":
    header = ["job", "SimPy", "csimnb", "csimnb, recorded"]
    print_table(header, (row(name, *jobs) for name, jobs in JOBS.items()))
