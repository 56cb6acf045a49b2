"""What the debugger's controls cost: `python -m benchmarks.debugging`."""

import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import stats

from benchmarks.measure import best_times, print_table
from benchmarks.ordinary import emergency, job_shop
from csimnb import *

EVENTS = 100_000


class Source(Device):
    spare = 0

    def start_up(self):
        while True:
            DELAY(self.random.expovariate(1.0))
            SEND("out", 1)


class Server(Device):
    done = 0

    def start_up(self):
        while True:
            RECEIVE("in")
            DELAY(self.random.expovariate(1.25))
            self.done += 1
            if self.done < 0:
                halt()


class Idler(Device):
    def start_up(self):
        WAIT("never")
        halt()


def queues(count):
    """So many M/M/1 queues, and a device that does nothing."""
    model = Model()
    model.add_many("source", Source, count)
    model.add_many("server", Server, count)
    model.add("idler", Idler)
    for index in range(count):
        model.connect(f"source[{index}].out", f"server[{index}].in")
    return model


def last_line(routine):
    return max(line for _, _, line in routine.__code__.co_lines() if line)


def play(sim, until):
    while sim.run_for(0.05, until).reason == "paused":
        pass


def forwards(record):
    model, until = queues(10), EVENTS / 28
    hot = last_line(Server.start_up)

    def job(prepare=None, run=Simulation.run):
        def go():
            with Simulation(model, record=record) as sim:
                if prepare:
                    prepare(sim)
                run(sim, until)

        return go

    jobs = {
        "the kernel alone": job(run=lambda sim, until: sim.kernel.run(until, 2**62)),
        "run()": job(),
        "play, in slices of 0.05 s": job(run=play),
        "a breakpoint on an idle device": job(lambda sim: sim.break_at(device="idler", time=1)),
        "a line that an idle device has": job(
            lambda sim: sim.break_at(line=last_line(Idler.start_up))
        ),
        "a line in one busy device": job(lambda sim: sim.break_at(device="server[0]", line=hot)),
        "a line that half the devices pass by": job(lambda sim: sim.break_at(line=hot)),
        "a watch": job(lambda sim: sim.watch("source[0].spare")),
        "a condition": job(lambda sim: sim.break_at(when=lambda sim: sim.now < 0)),
    }
    return {name: seconds for name, (seconds, _) in best_times(jobs).items()}


def timed(action):
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def backwards(model, record=True, calls=1):
    """The time of two steps back and of a jump, over that of a run in so many calls."""

    def forward():
        for _ in range(calls):
            sim.step(EVENTS // calls)

    times = []
    for _ in range(7):
        with Simulation(model, record=record) as sim:
            times.append([*map(timed, (forward, sim.back, sim.back, lambda: sim.back(100)))])
    run, *moves = map(min, zip(*times, strict=True))
    return [f"{move / run:.2f}" for move in moves]


def one_step(count, events):
    """Microseconds for a step, and milliseconds for a step and the first rows of every table."""
    tables = ("devices", "variables", "threads", "events", "links", "messages", "resources")

    def refresh():
        sim.step()
        return [sim.table(name, most=20) for name in tables], sim.position, sim.locals()

    with Simulation(queues(count)) as sim:
        sim.step(events)
        step = min(timed(lambda: [sim.step() for _ in range(100)]) for _ in range(5)) / 100
        return f"{step * 1e6:.0f}", f"{min(timed(refresh) for _ in range(10)) * 1e3:.1f}"


def beside(value, act):
    """Microseconds for a step of a model that uses a value, and milliseconds for back()."""

    class User(Device):
        def start_up(self):
            while True:
                DELAY(1)
                act(value)

    model = Model()
    model.add("user", User)
    with Simulation(model) as sim:
        sim.step(100)
        step = min(timed(lambda: [sim.step() for _ in range(100)]) for _ in range(5)) / 100
        return f"{step * 1e6:.0f}", f"{timed(sim.back) * 1e3:.0f}"


def notebook_values():
    log = []
    return {
        "nothing": (None, id),
        "a 100 MB array that it reads": (np.ones(12_500_000), lambda array: array[7]),
        "a DataFrame of 100,000 rows that it reads": (pd.DataFrame({"x": np.ones(100_000)}), len),
        "a DataFrame of 10 rows that it reads": (pd.DataFrame({"x": np.ones(10)}), len),
        "a log that it adds to": (None, lambda _: log.append({"time": CSIM_TIME()})),
        "a NumPy generator": (np.random.default_rng(1), lambda generator: generator.random()),
        "a SciPy distribution": (stats.expon(), lambda distribution: distribution.rvs()),
    }


class Logger(Device):
    count = 0
    log = []
    table = {}

    def start_up(self):
        self.table["early"] = 1
        while True:
            DELAY(1)
            self.count += 1
            self.log.append({"time": CSIM_TIME()})


def asking_why(events):
    """Seconds for the run, and for `why` of a number, of a growing log and of an old change."""
    model = Model()
    model.add("a", Logger)
    with Simulation(model) as sim:
        times = [timed(lambda: sim.step(events))]
        sim.why("a.count")  # pandas loads
        paths = ("a.count", "a.log", "a.table['early']")
        times += [timed(lambda path=path: sim.why(path)) for path in paths]
    return [f"{seconds:.3f}" for seconds in times]


def saving(records):
    """Seconds to run, save, open and continue so many records, and the file's megabytes."""
    model = queues(10)
    with Simulation(model) as sim, tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "queues.run")

        def run():
            while sim.record_count < records:
                sim.step(1000)

        jobs = run, lambda: sim.save(path), lambda: load_run(path).trace
        times = [*map(timed, jobs), timed(lambda: load_run(path, model).close())]
        return [f"{one:.2f}" for one in (*times, path.stat().st_size / 1e6)]


def main():
    recorded, plain = forwards(True), forwards(False)
    print_table(
        ["time, over that of run()", "recorded", "not recorded"],
        (
            (name, *(f"{one[name] / one['run()']:.2f}" for one in (recorded, plain)))
            for name in recorded
        ),
    )
    print_table(
        ["time, over that of the run", "first back()", "the next", "then back(100)"],
        [
            ("recorded, in one call", *backwards(queues(10))),
            ("recorded, in ten", *backwards(queues(10), calls=10)),
            ("not recorded", *backwards(queues(10), record=False)),
            ("job_shop, recorded", *backwards(job_shop.build())),
            ("emergency, recorded", *backwards(emergency.build())),
        ],
    )
    sizes = [(1, 100), (1, 1_000_000), (50_000, 150_000)]
    print_table(
        ["devices", "events behind it", "step, µs", "step and tables, ms"],
        ((f"{2 * n + 1:,}", f"{events:,}", *one_step(n, events)) for n, events in sizes),
    )
    print_table(
        ["beside, in the notebook", "step, µs", "back() from event 600, ms"],
        ((name, *beside(*use)) for name, use in notebook_values().items()),
    )
    print_table(
        ["events", "run, s", "why of a number", "of a growing log", "of an old change in a dict"],
        ((f"{events:,}", *asking_why(events)) for events in (10_000, 100_000)),
    )
    print_table(
        ["records", "run, s", "save", "load_run(path).trace", "load_run(path, model)", "MB"],
        ((f"{records:,}", *saving(records)) for records in (100_000, 1_000_000)),
    )


if __name__ == "__main__":
    main()
