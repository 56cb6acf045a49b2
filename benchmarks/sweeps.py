"""Sweeps against one core and against a plain loop; and how three styles of a model scale.

`python -m benchmarks.sweeps [largest size]`
"""

import sys
import warnings

from joblib import cpu_count
from joblib.externals.loky import get_reusable_executor

from benchmarks.measure import best_times, print_table
from csimnb import *


class Bank(Device):
    tellers = Resource(3)
    rate = 1.2

    def start_up(self):
        while True:
            DELAY(self.random.expovariate(self.rate))
            TRIGGER_THREAD(self.customer)

    def customer(self):
        arrived = CSIM_TIME()
        with self.tellers:
            DELAY(self.random.expovariate(0.5))
        TALLY("stay", CSIM_TIME() - arrived)


def bank(rate):
    model = Model()
    model.add("bank", Bank, rate=rate)
    return model


def served(sim):
    return {"events": sim.event_count}


def plain_loop(rates, replications, until):
    rows = []
    for rate in rates:
        for seed in range(replications):
            with Simulation(bank(rate), seed, record=False) as sim:
                sim.run(until)
                rows.append(served(sim))
    return rows


def tiny_runs(until):
    rates = [0.8, 1.0, 1.1, 1.2]
    jobs = {
        "loop": lambda: plain_loop(rates, 250, until),
        "same": lambda: sweep(bank, {"rate": rates}, 250, until, measure=served),
        "default": lambda: sweep(bank, {"rate": rates}, 250, until),
    }
    times = {name: seconds for name, (seconds, _) in best_times(jobs).items()}
    ratios = (f"{times[name] / times['loop']:.2f}x" for name in ("same", "default"))
    return f"1,000 runs until {until}", f"{times['loop']:.3f}", *ratios


def long_sweep(replications, seconds=20):
    """Sized to take one core about that long. The workers' start is in the time."""
    pace, _ = best_times({"": lambda: plain_loop([1.2], 1, 20_000)}, 2)[""]
    until = round(20_000 * seconds / pace / (2 * replications))

    def on(n_jobs):
        runs = sweep(bank, {"rate": [1.1, 1.2]}, replications, until, n_jobs=n_jobs)
        get_reusable_executor(reuse=True).shutdown()
        return runs

    best = best_times({"one": lambda: on(1), "all": lambda: on(-1)}, 2)
    (one, alone), (every, shared) = best["one"], best["all"]
    assert alone.equals(shared)
    return (
        f"{2 * replications} runs until {until:,}",
        f"{one:.2f}",
        f"{every:.2f}",
        f"{one / every:.2f}x",
    )


class Procedural(Device):
    def start_up(self):
        while True:
            DELAY(1 + self.index % 7)


class Trigger(Device):
    def start_up(self):
        TRIGGER_THREAD(self.start_up, 1 + self.index % 7)


class Call(Device):
    def start_up(self):
        CALL_THREAD(self.start_up, 1 + self.index % 7)


def spinners(kind):
    def build(size):
        model = Model()
        model.add_many("spinner", kind, size)
        return model

    return build


def scaling(largest):
    versions = {kind.__name__.lower(): spinners(kind) for kind in (Procedural, Trigger, Call)}
    sizes = [10**power for power in range(1, 7) if 10**power <= largest]
    with warnings.catch_warnings(action="ignore"):  # a size that is too large is in the table
        table = compare(versions, until=10, sizes=sizes)
    for (size, name), row in table.iterrows():
        costs = f"{row.peak_threads:,}", f"{row.seconds:.3g}", f"{row.memory_mb:,.1f}"
        yield f"{size:,}", name, *(("", "", row.note) if row.reason == "too large" else costs)


if __name__ == "__main__":
    print(f"Compiled: {COMPILED}. Cores: {cpu_count()}.")
    print_table(
        ["tiny runs", "plain loop, s", "sweep, same measure", "sweep, every statistic"],
        map(tiny_runs, (5, 20, 200)),
    )
    print_table(["long sweep", "one core, s", "all cores, s", "speed-up"], map(long_sweep, (2, 50)))
    print_table(
        ["devices", "style", "peak threads", "seconds", "memory, MB"],
        scaling(int(sys.argv[1]) if sys.argv[1:] else 10**6),
    )
