"""What a hunt costs, and how soon it finds each bug: `python -m benchmarks.hunting [hunts]`."""

import sys
from functools import partial
from math import inf
from statistics import median
from time import process_time

from benchmarks.hunting import PROTOCOLS, raft_on_simpy
from benchmarks.measure import best_times, print_table
from csimnb import COMPILED, Simulation, hunt

RUNS = 1000
timed = partial(best_times, clock=process_time)


def plain_runs(model, until, faults=(None,) * RUNS):
    for seed in range(RUNS):
        with Simulation(model, seed, record=False, faults=faults[seed]) as sim:
            sim.run(until)


def costs(name, protocol):
    """Of the sound protocol, on one core, without its checks."""
    model, until = protocol.build(False), protocol.HUNT.get("until")
    model.checks.clear()
    injector = hunt(model, 1, progress=False, **protocol.HUNT)._plan.injector
    jobs = {
        "plain": partial(plain_runs, model, until),
        "ties": partial(hunt, model, RUNS, until, n_jobs=1, progress=False),
        "faulty": partial(plain_runs, model, until, list(map(injector.draw, range(RUNS)))),
        "faults": partial(hunt, model, RUNS, n_jobs=1, progress=False, **protocol.HUNT),
    }
    plain, ties, faulty, faults = (seconds for seconds, _ in timed(jobs, 3).values())
    with_faults = [f"{faults / one:.2f}x" * ("faults" in protocol.HUNT) for one in (faulty, plain)]
    return name, f"{plain / RUNS * 1e6:,.0f}", f"{ties / plain:.2f}x", *with_faults


def finds(name, protocol, hunts):
    """With its checks and its shrinking, on one core."""
    model, start = protocol.build(True), process_time()
    tables = [
        hunt(model, RUNS, seed=seed, n_jobs=1, progress=False, **protocol.HUNT).failures
        for seed in range(hunts)
    ]
    speed = hunts * RUNS / (process_time() - start)
    firsts = [min(table.first_run + 1, default=inf) for table in tables]
    sizes = [size for table in tables for size in table.faults + table.reorderings]
    return (
        name,
        f"{speed:,.0f}",
        f"{sum(table.runs.sum() for table in tables) / hunts / RUNS:.1%}",
        f"{median(firsts):g}",
        f"{max(firsts):g}",
        f"{median(sizes):g}",
        max(sizes),
    )


def raft_race(until=300_000):
    jobs = {
        "SimPy": partial(raft_on_simpy.on_simpy, until),
        "unrecorded": partial(raft_on_simpy.on_csimnb, until),
        "default": partial(raft_on_simpy.on_csimnb, until, record=True),
    }
    best = timed(jobs)
    for name, (seconds, messages) in best.items():
        yield name, f"{messages:,}", f"{seconds:.3f}", f"{best['SimPy'][0] / seconds:.2f}x"


if __name__ == "__main__":
    hunts = int(sys.argv[1]) if sys.argv[1:] else 10
    print(f"compiled: {COMPILED}")
    print_table(["Raft on lossy links", "messages", "seconds", "speed"], raft_race())
    header = [
        "protocol",
        "µs a plain run",
        "a hunt's run",
        "both with faults",
        "only the hunt with faults",
    ]
    print_table(header, (costs(*one) for one in PROTOCOLS.items()))
    header = ["bug", "runs a second", "fail", "runs to the first: median", "worst"]
    header += ["causes left: median", "worst"]
    print_table(header, (finds(*one, hunts) for one in PROTOCOLS.items()))
