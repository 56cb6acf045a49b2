"""Bytes for each device, as the growth of resident memory in a fresh process."""

import multiprocessing
import time

import psutil

from benchmarks.measure import print_table
from csimnb import *


class Caller(Device):
    count = 0

    def start_up(self):
        CALL_THREAD(self.tick, 1.0)

    def tick(self):
        self.count += 1
        CALL_THREAD(self.tick, 1.0)


class Holder(Device):
    count = 0

    def start_up(self):
        while True:
            DELAY(1.0)
            self.count += 1


def csimnb_devices(kind, size):
    model = Model()
    model.add_many("n", kind, size)
    sim = Simulation(model, record=False)
    sim.run(until=2)
    assert sim[f"n[{size - 1}]"].count == 2
    return sim, sim.peak_threads


def simpy_processes(size):
    import simpy

    def loop():
        count = 0
        while True:
            yield env.timeout(1.0)
            count += 1

    env = simpy.Environment()
    for _ in range(size):
        env.process(loop())
    env.run(2.5)
    return env, ""


def measure(job, *arguments):
    process = psutil.Process()
    before, start = process.memory_info().rss, time.perf_counter()
    _alive, threads = job(*arguments)
    seconds, size = time.perf_counter() - start, arguments[-1]
    return (
        f"{size:,}",
        round((process.memory_info().rss - before) / size),
        threads,
        f"{seconds:.1f}",
    )


def rows():
    jobs = {
        "call-based devices": (csimnb_devices, Caller, 1_000_000),
        "ten times as many": (csimnb_devices, Caller, 10_000_000),
        "devices with a standing thread": (csimnb_devices, Holder, 20_000),
        "SimPy processes": (simpy_processes, 1_000_000),
    }
    for name, job in jobs.items():
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            yield name, *pool.apply(measure, job)


if __name__ == "__main__":
    print_table(["model", "size", "bytes each", "peak threads", "seconds"], rows())
