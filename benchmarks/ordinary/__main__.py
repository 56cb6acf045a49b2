"""Time the ordinary models beside SimPy: `python -m benchmarks.ordinary [names]`."""

import argparse
from functools import partial
from statistics import geometric_mean

from benchmarks.measure import print_table
from benchmarks.ordinary import MODELS
from benchmarks.peers import race
from csimnb import COMPILED


def jobs(model, size):
    return {
        "SimPy": partial(model.on_simpy, size),
        "default": partial(model.on_csimnb, size, record=True),
        "unrecorded": partial(model.on_csimnb, size, record=False),
    }


def cells(default, unrecorded):
    return f"{default:.2f}x", f"{unrecorded:.2f}x", f"{unrecorded / default:.2f}"


def rows(names, repeats):
    speeds = []
    for name in names:
        model = MODELS[name]
        race(jobs(model, model.SIZE // 20), repeats=1)  # so that no time has the imports
        simpy, default, unrecorded = race(jobs(model, model.SIZE), repeats).values()
        speeds.append((simpy / default, simpy / unrecorded))
        yield name, f"{simpy:.2f} s", *cells(*speeds[-1])
    yield "geometric mean", "", *cells(*map(geometric_mean, zip(*speeds, strict=True)))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help=f"any of {', '.join(MODELS)}; by default all")
    parser.add_argument("--repeats", type=int, default=5, help="the best of so many runs counts")
    arguments = parser.parse_args()
    if unknown := [name for name in arguments.names if name not in MODELS]:
        parser.error(f"no model {unknown[0]!r}; there are {', '.join(MODELS)}")
    print(f"compiled: {COMPILED}")
    header = ["model", "SimPy", "default", "record=False", "default time / unrecorded"]
    print_table(header, rows(arguments.names or MODELS, arguments.repeats))
