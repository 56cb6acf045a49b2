"""Running one job on csimnb and on its peers, and checking that they agree.

Every side draws from `random.Random` or NumPy. `self.random` would give csimnb compiled draws.
"""

import math
from functools import partial
from time import process_time

from benchmarks.measure import best_times
from csimnb import Simulation

_finished = []  # freed between timings, as the collector frees the peers' models


def free_finished():
    _finished.clear()


def run(model, record=False, until=None):
    sim = Simulation(model, record=record)
    sim.run(until, progress=False)
    _finished.append(sim)
    return sim


def race(jobs, repeats=5):
    """Time the jobs, building included. Return {name: CPU seconds}, once their results agree."""
    quick = {name: job for name, job in jobs.items() if name != "salabim"}
    slow = {name: job for name, job in jobs.items() if name == "salabim"}
    timed = partial(best_times, tidy=free_finished, clock=process_time)
    best = timed(quick, repeats) | timed(slow, 1)
    expected = next(iter(best.values()))[1]
    for name, (_, result) in best.items():
        pairs = zip(result, expected, strict=True)
        assert all(math.isclose(a, b, rel_tol=1e-6) for a, b in pairs), (name, result, expected)
    return {name: seconds for name, (seconds, _) in best.items()}


def ratios(seconds, *names):
    """How many times as fast as SimPy each of these was."""
    return [f"{seconds['SimPy'] / seconds[n]:.2f}x" if n in seconds else "" for n in names]
