"""Running one job on csimnb and on its peers, and checking that they agree."""

import math
from random import Random

import salabim

from benchmarks.measure import best_times
from csimnb import Simulation

_finished = []  # freed between timings, as the collector frees the peers' models


def stream(device, *name):
    """The numbers of this device's `self.random`, or `self.stream(name)`, under seed 0."""
    return Random(repr((0, device, *name)))


def run(model, record=False, until=None):
    sim = Simulation(model, record=record)
    sim.run(until, progress=False)
    _finished.append(sim)
    return sim


def salabim_environment():
    return salabim.Environment(trace=False, random_seed="", yieldless=True)


def race(jobs, repeats=5):
    """Time the jobs, building included. Return {name: seconds}, once their results agree."""
    quick = {name: job for name, job in jobs.items() if name != "salabim"}
    slow = {name: job for name, job in jobs.items() if name == "salabim"}
    best = best_times(quick, repeats, _finished.clear) | best_times(slow, 1, _finished.clear)
    expected = next(iter(best.values()))[1]
    for name, (_, result) in best.items():
        pairs = zip(result, expected, strict=True)
        assert all(math.isclose(a, b, rel_tol=1e-6) for a, b in pairs), (name, result, expected)
    return {name: seconds for name, (seconds, _) in best.items()}


def ratios(seconds, *names):
    """How many times as fast as SimPy each of these was."""
    return [f"{seconds['SimPy'] / seconds[n]:.2f}x" if n in seconds else "" for n in names]
