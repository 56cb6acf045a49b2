"""Bytes for each device, as the growth of resident memory in a fresh process."""

import argparse
import multiprocessing
import time
from functools import partial

import psutil
import simpy

from benchmarks.measure import print_table
from csimnb import *


class Caller(Device):
    count = 0

    def start_up(self):
        CALL_THREAD(self.tick, 1.0)

    def tick(self):
        self.count += 1
        CALL_THREAD(self.tick, 1.0)


class Relay(Device):
    """One of a ring, each link of which always carries a message."""

    count = 0

    def start_up(self):
        SEND("next")
        CALL_ON_RECEIVE_ANY(self.forward, None, ["previous"])

    def forward(self):
        self.count += 1
        SEND("next", RECEIVE("previous"))
        CALL_ON_RECEIVE_ANY(self.forward, None, ["previous"])


class Holder(Device):
    count = 0

    def start_up(self):
        while True:
            DELAY(1.0)
            self.count += 1


def csimnb_devices(kind, size, ring=False):
    model = Model()
    model.add_many("n", kind, size)
    if ring:
        model.connect_ring("n", latency=1.0)
    sim = Simulation(model, record=False)
    sim.run(until=2)
    assert sim[f"n[{size - 1}]"].count == 2
    return sim, sim.peak_threads, sim.peak_stacks


def simpy_processes(size):
    def loop():
        count = 0
        while True:
            yield env.timeout(1.0)
            count += 1

    env = simpy.Environment()
    for _ in range(size):
        env.process(loop())
    env.run(2.5)
    return env, "", ""


def measure(job, *arguments):
    process = psutil.Process()
    before, start = process.memory_info().rss, time.process_time()
    _alive, *peaks = job(*arguments)
    seconds, size = time.process_time() - start, arguments[-1]
    return round((process.memory_info().rss - before) / size), *peaks, f"{seconds:.1f}"


def rows(size):
    ring = partial(csimnb_devices, ring=True)
    jobs = {
        "call-based devices": (csimnb_devices, Caller, size),
        "ten times as many": (csimnb_devices, Caller, 10 * size),
        "in a ring of idle links": (ring, Caller, size),
        "in a ring of busy links": (ring, Relay, size),
        "devices that loop on a DELAY": (csimnb_devices, Holder, size),
        "SimPy processes": (simpy_processes, size),
    }
    bytes_each = {}
    for name, job in jobs.items():
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            bytes_each[name], *rest = pool.apply(measure, job)
        yield name, f"{job[-1]:,}", bytes_each[name], *rest
    for links in ("idle links", "busy links"):
        extra = bytes_each[f"in a ring of {links}"] - bytes_each["call-based devices"]
        yield f"{links}, less their devices", f"{size:,}", extra, "", "", ""


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("size", nargs="?", type=int, default=1_000_000, help="how many devices")
    header = ["model", "size", "bytes each", "peak threads", "peak stacks", "seconds"]
    print_table(header, rows(parser.parse_args().size))
