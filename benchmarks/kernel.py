"""The kernel beside SimPy and salabim: delays, calls, a link and synchrons. Then building."""

import sys
from functools import partial
from random import Random
from time import process_time

import salabim
import simpy

from benchmarks.measure import best_times, print_table
from benchmarks.ordinary import emergency, job_shop
from benchmarks.peers import race, ratios, run
from csimnb import *

EVENTS = 2_000_000
CUSTOMERS = ROUNDS = 200_000
BUILDS = 300


def salabim_environment():
    return salabim.Environment(trace=False, random_seed="", yieldless=True)


class Holder(Device):
    count = 0

    def start_up(self):
        random = Random(self.index)
        while True:
            DELAY(random.expovariate(1.0))
            self.count += 1


class Caller(Device):
    count = 0

    def start_up(self):
        random = Random(self.index)
        CALL_THREAD(self.tick, random.expovariate(1.0), random)

    def tick(self, random):
        self.count += 1
        CALL_THREAD(self.tick, random.expovariate(1.0), random)


def hold(kind, size, record=False):
    model = Model()
    model.add_many("n", kind, size)
    return [device.count for device in run(model, record, until=EVENTS / size)["n"]]


def hold_simpy(size):
    class Process:
        def __init__(self, index):
            self.count = 0
            env.process(self.loop(Random(index)))

        def loop(self, random):
            while True:
                yield env.timeout(random.expovariate(1.0))
                self.count += 1

    env = simpy.Environment()
    processes = [Process(index) for index in range(size)]
    env.run(EVENTS / size)
    return [process.count for process in processes]


def hold_salabim(size):
    class Process(salabim.Component):
        def setup(self, index):
            self.seed, self.loops = index, 0

        def process(self):
            random = Random(self.seed)
            while True:
                self.hold(random.expovariate(1.0))
                self.loops += 1

    env = salabim_environment()
    processes = [Process(index=index) for index in range(size)]
    env.run(EVENTS / size)
    return [process.loops for process in processes]


class Source(Device):
    def start_up(self):
        random = Random(1)
        for _ in range(CUSTOMERS):
            DELAY(random.expovariate(0.8))
            SEND("out", CSIM_TIME())


class Server(Device):
    total = 0.0

    def start_up(self):
        random = Random(2)
        while True:
            born = RECEIVE("in").data
            DELAY(random.expovariate(1.0))
            self.total += CSIM_TIME() - born


def mm1_model():
    model = Model()
    model.add("source", Source)
    model.add("server", Server)
    model.connect("source.out", "server.in")
    return model


def mm1(record=False):
    return [run(mm1_model(), record)["server"].total]


def mm1_simpy():
    def source(random):
        for _ in range(CUSTOMERS):
            yield env.timeout(random.expovariate(0.8))
            yield line.put(env.now)

    def server(random):
        while True:
            born = yield line.get()
            yield env.timeout(random.expovariate(1.0))
            total[0] += env.now - born

    env, total = simpy.Environment(), [0.0]
    line = simpy.Store(env)
    env.process(source(Random(1)))
    env.process(server(Random(2)))
    env.run()
    return total


def mm1_salabim():
    class Arrivals(salabim.Component):
        def process(self):
            random = Random(1)
            for _ in range(CUSTOMERS):
                self.hold(random.expovariate(0.8))
                self.to_store(line, salabim.Component())

    class Service(salabim.Component):
        def process(self):
            random = Random(2)
            while True:
                born = self.from_store(line).creation_time()
                self.hold(random.expovariate(1.0))
                total[0] += env.now() - born

    env, total = salabim_environment(), [0.0]
    line = salabim.Store(monitor=False)
    Arrivals(), Service()
    env.run()
    return total


class Ping(Device):
    total = 0

    def start_up(self):
        for ball in range(ROUNDS):
            RESUME("ping", ball)
            self.total += WAIT("pong")


class Pong(Device):
    def start_up(self):
        while True:
            RESUME("pong", WAIT("ping"))


def ping_pong(record=False):
    model = Model()
    model.add("ping", Ping)
    model.add("pong", Pong)
    return [run(model, record)["ping"].total]


def ping_pong_simpy():
    def ping():
        for ball in range(ROUNDS):
            yield there.put(ball)
            total[0] += yield back.get()

    def pong():
        while True:
            yield back.put((yield there.get()))

    env, total = simpy.Environment(), [0]
    there, back = simpy.Store(env), simpy.Store(env)
    env.process(ping())
    env.process(pong())
    env.run()
    return total


def ping_pong_salabim():
    class Server(salabim.Component):
        def process(self):
            for self.ball in range(ROUNDS):
                returner.activate()
                self.passivate()
                total[0] += returner.ball

    class Returner(salabim.Component):
        def process(self):
            while True:
                self.ball = server.ball
                server.activate()
                self.passivate()

    env, total = salabim_environment(), [0]
    server, returner = Server(), Returner()
    env.run()
    return total


def rows(with_salabim):
    jobs = {
        f"{size:,} looping on a random delay": (
            partial(hold_simpy, size),
            partial(hold_salabim, size),
            partial(hold, Holder, size),
            partial(hold, Caller, size),
        )
        for size in (10, 1000, 20_000)
    }
    jobs["M/M/1 over a link"] = (mm1_simpy, mm1_salabim, mm1, None)
    jobs["synchron ping-pong"] = (ping_pong_simpy, ping_pong_salabim, ping_pong, None)
    for name, (on_simpy, on_salabim, threads, calls) in jobs.items():
        runners = {
            "SimPy": on_simpy,
            "threads": threads,
            "recorded": partial(threads, record=True),
            "calls": calls,
            "salabim": on_salabim if with_salabim else None,
        }
        seconds = race({key: runner for key, runner in runners.items() if runner})
        yield name, f"{seconds['SimPy']:.2f} s", *ratios(seconds, *list(runners)[1:])


def build_again(model, record):
    """The first events count too, so that work which is put off until then is not missed."""
    for seed in range(BUILDS):
        with Simulation(model, seed=seed, record=record) as sim:
            sim.run(until=0, progress=False)


def building_rows():
    models = {"M/M/1": mm1_model(), "emergency": emergency.build(), "job_shop": job_shop.build()}
    for name, model in models.items():
        jobs = {record: partial(build_again, model, record) for record in (False, True)}
        best = best_times(jobs, clock=process_time)
        yield name, *(f"{seconds / BUILDS * 1e6:.0f} µs" for seconds, _ in best.values())


if __name__ == "__main__":
    print(f"compiled: {COMPILED}")
    header = ["job", "SimPy", "threads", "threads, recorded", "calls", "salabim"]
    print_table(header, rows(with_salabim="--quick" not in sys.argv))
    print_table(["building a small model again", "unrecorded", "recorded"], building_rows())
