"""The kernel beside SimPy and salabim: delays, calls, a link and synchrons."""

import sys
from functools import partial

import salabim
import simpy

from benchmarks.measure import print_table
from benchmarks.peers import race, ratios, run, salabim_environment, stream
from csimnb import *

EVENTS = 2_000_000
CUSTOMERS = ROUNDS = 200_000


class Holder(Device):
    def start_up(self):
        while True:
            DELAY(self.random.expovariate(1.0))


class Caller(Device):
    def start_up(self):
        self.tick()

    def tick(self):
        CALL_THREAD(self.tick, self.random.expovariate(1.0))


def next_draws(processes):
    """These agree only if each process has looped as many times."""
    return [process.random.random() for process in processes]


def hold(kind, size, record=False):
    model = Model()
    model.add_many("n", kind, size)
    sim = run(model, record, until=EVENTS / size)
    return next_draws(sim[f"n[{index}]"] for index in range(0, size, size // 10))


def hold_simpy(size):
    class Process:
        def __init__(self, index):
            self.random = stream(f"n[{index}]")
            env.process(self.loop())

        def loop(self):
            while True:
                yield env.timeout(self.random.expovariate(1.0))

    env = simpy.Environment()
    processes = [Process(index) for index in range(size)]
    env.run(EVENTS / size)
    return next_draws(processes[:: size // 10])


def hold_salabim(size):
    class Process(salabim.Component):
        def setup(self, index):
            self.random = stream(f"n[{index}]")

        def process(self):
            while True:
                self.hold(self.random.expovariate(1.0))

    env = salabim_environment()
    processes = [Process(index=index) for index in range(size)]
    env.run(EVENTS / size)
    return next_draws(processes[:: size // 10])


class Source(Device):
    def start_up(self):
        for _ in range(CUSTOMERS):
            DELAY(self.random.expovariate(0.8))
            SEND("out", CSIM_TIME())


class Server(Device):
    total = 0.0

    def start_up(self):
        while True:
            born = RECEIVE("in").data
            DELAY(self.random.expovariate(1.0))
            self.total += CSIM_TIME() - born


def mm1(record=False):
    model = Model()
    model.add("source", Source)
    model.add("server", Server)
    model.connect("source.out", "server.in")
    return [run(model, record)["server"].total]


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
    env.process(source(stream("source")))
    env.process(server(stream("server")))
    env.run()
    return total


def mm1_salabim():
    class Arrivals(salabim.Component):
        def process(self):
            random = stream("source")
            for _ in range(CUSTOMERS):
                self.hold(random.expovariate(0.8))
                self.to_store(line, salabim.Component())

    class Service(salabim.Component):
        def process(self):
            random = stream("server")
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


if __name__ == "__main__":
    print(f"compiled: {COMPILED}")
    header = ["job", "SimPy", "threads", "threads, recorded", "calls", "salabim"]
    print_table(header, rows(with_salabim="--quick" not in sys.argv))
