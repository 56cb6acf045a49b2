"""Every feature, at a usual size and at ten times that: `python -m benchmarks.features [word ...]`.

With words, only the features whose names have one of them. Times are of the CPU, with that of child
processes. A ratio near 10 is linear growth; well over 10 is a fault.
"""

import gc
import io
import os
import subprocess
import sys
import tempfile
import time
import warnings
from contextlib import redirect_stdout
from copy import copy
from functools import cache, partial
from math import inf
from pathlib import Path

import networkx as nx
import pandas as pd
from IPython.core.interactiveshell import InteractiveShell
from traitlets.config import Config

from benchmarks.measure import print_table
from csimnb import *
from csimnb import logic
from csimnb.kernel import recorder_of
from csimnb.simulation.history import trace_of

FEATURES = {}  # name: (usual size, its unit, a function from a size to the job to time)
QUICK = 0.2  # seconds


def feature(name, size, unit):
    def register(prepare):
        FEATURES[name] = size, unit, prepare
        return prepare

    return register


class Idle(Device):
    speed = 1


class Station(Device):
    """It has some of everything that a table shows."""

    desk = Resource(1)
    bell = Synchron()
    served = 0

    def start_up(self):
        SEND("next", self.index)
        while True:
            job = RECEIVE("previous")
            with self.desk:
                service = self.random.expovariate(1)
                DELAY(service)
            TALLY("service", service)
            self.served += 1
            SEND("next", job)


class Hoarder(Device):
    jobs = []
    by_number = {}

    def start_up(self):
        number = 0
        while True:
            DELAY(1)
            number += 1
            self.keep(number)


class ListHoarder(Hoarder):
    def keep(self, number):
        self.jobs.append((number, CSIM_TIME()))


class DictHoarder(Hoarder):
    def keep(self, number):
        self.by_number[number] = [CSIM_TIME()]


def many(count, kind=Idle):
    model = Model()
    model.add_many("node", kind, count)
    return model


def ring(count, latency=1):
    model = many(count, Station)
    model.connect_ring("node", latency=latency)
    return model


def mesh(count):
    model = many(count)
    model.connect_mesh("node", 100)
    return model


@cache
def wide(devices):
    """A short run of many devices."""
    sim = Simulation(ring(devices))
    sim.run(2, progress=False)
    return sim


@cache
def long(records):
    """A run of four devices, with about so many records."""
    sim = Simulation(ring(4))
    while sim.record_count < records:
        sim.step(records // 100)
    return sim


@cache
def trace(records):
    return long(records).trace


@cache
def folder():
    return tempfile.TemporaryDirectory()


def scratch(name):
    return Path(folder().name, name)


@cache
def sr_file(records):
    return trace(records).to_sr(scratch(f"{records}.sr"))[0]


def shown(plot, *arguments):
    """The job of making a figure and rendering it as a notebook does."""
    return lambda: plot(*arguments)._repr_png_()


def opened(widget):
    widget._repr_mimebundle_()
    widget.close()


def explored(source):
    opened(explore(source))


def python(*arguments):
    return partial(subprocess.run, [sys.executable, *arguments], check=True, capture_output=True)


# Importing and building

feature("`import csimnb`, with Python's start", None, "")(lambda _: python("-c", "import csimnb"))
feature("`csimnb --help`", None, "")(lambda _: python("-m", "csimnb", "--help"))


@feature("`add`", 10_000, "devices")
def _(count):
    def build():
        model = Model()
        for i in range(count):
            model.add(f"n{i}", Idle, speed=i)

    return build


@feature("`add_many` with `each`, and `Simulation`", 100_000, "devices")
def _(count):
    def build():
        model = Model()
        model.add_many("node", Idle, count, speed=each(float))
        return Simulation(model)

    return build


@feature("`connect`", 10_000, "links")
def _(count):
    def build():
        model = many(count + 1)
        for i in range(count):
            model.connect(f"node[{i}].out", f"node[{i + 1}].in", queue=4)

    return build


feature("`connect_ring`", 10_000, "devices")(lambda count: partial(ring, count))
feature("`connect_mesh`", 10_000, "devices")(lambda count: partial(mesh, count))


@feature("`connect_graph`", 10_000, "devices")
def _(count):
    graph = nx.cycle_graph(count)
    return lambda: many(count).connect_graph("node", graph)


@feature("modules, in a ring", 1000, "modules")
def _(count):
    module = many(10)
    module.expose("next", "node[0].out")
    module.expose("previous", "node[9].in")

    def build():
        model = many(count, module)
        model.connect_ring("node")

    return build


@feature("`with_values`", 1000, "values")
def _(count):
    return partial(many(count).with_values, {f"node[{i}].speed": i for i in range(count)})


def topology_text(count, settings=""):
    devices = (f"n{i} = Idle(speed={i})" for i in range(count))
    links = (f"n{i} out n{(i + 1) % count} in smplx 4 20 0.5 {settings}" for i in range(count))
    return "\n".join([*devices, *links])


@feature("`parse_topology`", 1000, "devices")
def _(count):
    return partial(parse_topology, topology_text(count), globals())


feature("`Simulation` of a mesh", 10_000, "devices")(lambda count: partial(Simulation, mesh(count)))
feature("`Simulation`, with resources", 2000, "devices")(lambda n: partial(Simulation, ring(n)))


# Running and looking


def run(model, until):
    with Simulation(model) as sim:
        sim.run(until, progress=False)


feature("recording a growing list", 10_000, "items")(
    lambda n: partial(run, many(1, ListHoarder), n)
)
feature("recording a growing dict", 10_000, "items")(
    lambda n: partial(run, many(1, DictHoarder), n)
)

feature("running and closing", 1000, "threads")(lambda count: partial(run, ring(count), 2))

TABLES = "devices variables threads events links messages synchrons resources stats thread_summary"
for table in TABLES.split():
    feature(f"`sim.{table}`", 2000, "devices")(lambda n, name=table: partial(wide(n).table, name))

feature("`topology(sim)`", 2000, "devices")(lambda count: shown(topology, wide(count)))
feature("`diagram` of many", 2000, "devices")(lambda n: shown(diagram, wide(n).trace))
feature("`explore` of many", 2000, "devices")(lambda n: partial(explored, wide(n).trace))
feature("`thread_advice` of many", 2000, "devices")(lambda n: partial(thread_advice, wide(n)))
feature("`topology(model)`", 10, "devices")(lambda count: shown(topology, ring(count)))


@feature("`debug`", 2000, "devices")
def _(count):
    sim = wide(count)
    return lambda: debug(sim).close()


@feature("`percentiles` of a group", 2000, "devices")
def _(count):
    return partial(wide(count).percentiles, "node.service")


@feature("`plot_history` of a group", 2000, "devices")
def _(count):
    return shown(plot_history, wide(count), "node.desk.in_use")


def of_a_long_run(name, job):
    feature(name, 100_000, "records")(lambda records: partial(job, long(records)))


of_a_long_run("`sim.trace`", lambda sim: trace_of(recorder_of(sim.kernel)))  # not the kept one
of_a_long_run("`sim.thread_counts`", lambda sim: sim.thread_counts)
of_a_long_run("`why`", lambda sim: sim.why("node[0].served"))
of_a_long_run("`back`, then `step`", lambda sim: (sim.back(), sim.step()))
of_a_long_run("`thread_advice`", thread_advice)
of_a_long_run("`plot_history`", lambda sim: shown(plot_history, sim, "node[0].service")())
of_a_long_run("`plot_histogram`", lambda sim: shown(plot_histogram, sim, "node.service")())
of_a_long_run("`plot_threads`", lambda sim: shown(plot_threads, sim)())


# Studies


class Ward(Device):
    """About one patient comes in a unit of time."""

    arrivals = Schedule({0: 0.5, 12: 1.5}, period=24)
    doctors = Resource(Schedule({0: 2, 8: 4}, period=24))
    rooms, nurses, aides = Resource(4), Resource(1), Resource(1)

    def start_up(self):
        while True:
            DELAY(self.arrivals.gap(self.random))
            TRIGGER_THREAD(self.patient, var=self.random.expovariate(0.5))

    def patient(self, work):
        helper = WAIT_ANY(self.nurses, self.aides).source
        DELAY(1)
        helper.release()
        with ALL_OF(self.rooms, self.doctors, priority=work, timeout=8) as seen:
            STATE("last", "seen" if seen else "left")
            if seen:
                JOIN(TRIGGER_THREAD(DELAY, var=work))


@cache
def ward(patients):
    sim = Simulation(many(1, Ward))
    sim.run(patients, progress=False)
    return sim


def of_a_ward(name, job):
    feature(name, 2000, "patients")(lambda patients: partial(job, ward(patients)))


def stepped(sim):
    """The panel, opened and then refreshed by a step."""
    panel = debug(sim)
    sim.step()
    opened(panel)


feature("running a ward", 2000, "patients")(lambda n: partial(run, many(1, Ward), n))
for table in ("entities", "visits", "unit_history", "states", "state_history"):
    of_a_ward(f"`sim.{table}`", lambda sim, name=table: sim.table(name))
for rows in ("device", "resource", "entity"):
    of_a_ward(f"`timeline` by {rows}", lambda sim, rows=rows: shown(timeline, sim, rows)())
of_a_ward("`animate`, with its player", lambda sim: animate(sim, frames=20)._repr_html_())
of_a_ward("`diagram` of one patient", lambda sim: shown(diagram_of_a_patient, sim)())
of_a_ward("`debug` of a ward, and a step", stepped)
of_a_ward("`explore` of a ward", explored)
feature("`timeline` of many", 2000, "devices")(lambda count: shown(timeline, wide(count)))
feature("`sim.measures` of many", 2000, "devices")(lambda count: wide(count).measures)


def diagram_of_a_patient(sim):
    return diagram(sim, lanes="node[0].patient#1000", processors=[])


@feature("`animate` of many", 200, "devices")
def _(count):
    sim = wide(count)
    return lambda: animate(sim, frames=20)._repr_html_()


@feature("`break_at(thread=…)`", 2000, "patients")
def _(patients):
    def job():
        sim = Simulation(many(1, Ward))
        sim.break_at(thread=f"node[0].patient#{patients}")
        return sim.run(progress=False)

    return job


@feature("`Schedule` of a Series, and a resource on it", 1000, "steps")
def _(steps):
    roster = pd.Series(range(steps)) % 3 + 2

    def job():
        model = many(1, Ward).with_values({"node.doctors": Resource(Schedule(roster))})
        run(model, steps)

    return job


class Crowd(Device):
    """Everyone waits at once, and each time unit lets one go."""

    size = opened = 0
    wait = None
    desk, room, shelf = Resource(1), Resource(1), Store(key=abs)

    def start_up(self):
        for number in range(self.size):
            TRIGGER_THREAD(getattr(self, self.wait), var=number)
        for number in range(self.size):
            DELAY(1)
            self.opened += 1
            self.shelf.put(number)

    def for_any(self, number):
        taken = WAIT_ANY(self.desk, self.room).source
        DELAY(2)
        taken.release()

    def for_all(self, number):
        with ALL_OF(self.desk, self.room):
            DELAY(1)

    def for_an_item(self, number):
        self.shelf.get(where=lambda item: item == number)

    def for_a_condition(self, number):
        WAIT_UNTIL(self.is_open)
        self.opened -= 1

    def is_open(self):
        return self.opened > 0


def of_a_crowd(name, wait):
    @feature(f"a crowd in {name}", 1000, "waiters")
    def _(size):
        return partial(
            run, many(1, Crowd).with_values({"node.size": size, "node.wait": wait}), None
        )


of_a_crowd("`WAIT_ANY`", "for_any")
of_a_crowd("`ALL_OF`", "for_all")
of_a_crowd("`get(where=…)`", "for_an_item")
of_a_crowd("`WAIT_UNTIL`", "for_a_condition")


# Saved runs


@cache
def saved(records):
    long(records).save(path := scratch(f"{records}.run"))
    return path


def of_a_saved_run(name, job):
    feature(name, 10_000, "records")(lambda records: partial(job, saved(records)))


feature("`sim.save`", 10_000, "records")(lambda n: partial(long(n).save, scratch("written.run")))
feature("`sim.save` of many", 2000, "devices")(lambda n: partial(wide(n).save, scratch("wide.run")))
of_a_saved_run("`load_run`, and its trace", lambda path: load_run(path).trace)
of_a_saved_run("`load_run` with the model", lambda path: load_run(path, ring(4)))
of_a_saved_run("`timeline` of a saved run", lambda path: shown(timeline, load_run(path))())
of_a_saved_run("`explore` of a saved run", lambda path: explored(load_run(path)))


# Unreliable networks


class Gossip(Device):
    __durable__ = ("heard",)
    heard = 0

    def start_up(self):
        while True:
            BROADCAST(self.heard)
            deadline = CSIM_TIME() + 1
            while RECEIVE_ALL_PORTS(timeout=deadline - CSIM_TIME()):
                self.heard += 1


def unreliable(count):
    model = many(count, Gossip)
    faulty = {"loss": 0.1, "duplicate": 0.05, "ordered": False, "buffer": 4, "rate": 20}
    model.connect_ring("node", direction="fdplx", latency=lambda r: r.uniform(0.1, 1), **faulty)
    return model


def outages(count, until):
    """A crash and a partition in every ten units of time."""
    names = [f"node[{i}]" for i in range(count)]
    for at in range(1, until, 10):
        yield {"kind": "crash", "device": names[at % count], "at": at, "until": at + 2}
        yield {"kind": "partition", "groups": [names[:2], names[2:]], "at": at + 1, "until": at + 5}


def gossiped(count, until):
    sim = Simulation(unreliable(count), faults=list(outages(count, until)))
    sim.run(until, progress=False)
    return sim


kept_gossip = cache(gossiped)


def of_a_network(name, job):
    feature(name, 500, "rounds")(lambda rounds: partial(job, kept_gossip(5, rounds)))


def of_a_wide_network(name, job):
    feature(name, 500, "devices")(lambda count: partial(job, kept_gossip(count, 4)))


feature("running a faulty network", 500, "rounds")(lambda rounds: partial(gossiped, 5, rounds))
feature("running a wide faulty network", 500, "devices")(lambda n: partial(gossiped, n, 4))
of_a_network("`sim.faults` of a network", lambda sim: sim.faults)
of_a_network("`why` in a network", lambda sim: sim.why("node[0].heard"))
of_a_network("`back` in a network", lambda sim: (sim.back(), sim.step()))
of_a_network("`diagram` of a network", lambda sim: shown(diagram, sim)())
of_a_network("`explore` of a network", explored)
of_a_network("`animate` of a network", lambda sim: animate(sim, frames=20)._repr_html_())
of_a_network("`debug` of a network, and a step", stepped)
of_a_network("`sim.save` of a network", lambda sim: sim.save(scratch("network.run")))
of_a_wide_network("`topology` of a wide network", lambda sim: shown(topology, sim)())
of_a_wide_network("`debug` of a wide network, and a step", stepped)
of_a_wide_network("`sim.links` of a wide network", lambda sim: sim.links)


@feature("a network, given its own faults again", 500, "rounds")
def _(rounds):
    faults = [{"kind": "exact"}, *kept_gossip(5, rounds).faults]
    return lambda: Simulation(unreliable(5), faults=faults).run(rounds, progress=False)


@feature("a network, with every device crashed and restarted", 500, "devices")
def _(count):
    faults = [{"kind": "crash", "device": f"node[{i}]", "at": 1, "until": 2} for i in range(count)]
    return lambda: Simulation(unreliable(count), faults=faults).run(3, progress=False)


# Traces


def of_a_trace(name, job):
    feature(name, 10_000, "records")(lambda records: partial(job, trace(records)))


of_a_trace("`records` and `messages`", lambda trace: (copy(trace).records, copy(trace).messages))
of_a_trace("`causes`", lambda trace: trace.causes(len(trace) - 1))
of_a_trace("`diagram`", lambda trace: shown(diagram, trace)())
of_a_trace("`explore`", explored)
of_a_trace("`to_sr`", lambda trace: trace.to_sr(scratch("written.sr")))
of_a_trace("`to_perfetto`", lambda trace: trace.to_perfetto(scratch("written.json")))
feature("`read_sr`", 10_000, "records")(lambda records: partial(read_sr, sr_file(records)))


@feature("`csimnb diagram`", 10_000, "records")
def _(records):
    return python("-m", "csimnb", "diagram", sr_file(records), "-o", scratch("diagram.png"))


# Experiments


def swept(runs):
    grid = {"latency": range(1, 11)}
    return sweep(partial(ring, 2), grid, runs // 10, until=10, n_jobs=1, progress=False)


kept_sweep = cache(swept)
feature("`sweep`", 100, "runs")(lambda runs: partial(swept, runs))
feature("`summarize`", 100, "runs")(lambda runs: partial(summarize, kept_sweep(runs)))
feature("`plot_sweep`", 100, "runs")(lambda n: shown(plot_sweep, kept_sweep(n), "node.service"))


@feature("`plot_warmup`", 4, "devices")
def _(count):
    plot = partial(plot_warmup, replications=5, n_jobs=1, progress=False)
    return shown(plot, ring(count), "node.service", 100)


@feature("`compare` and `plot_comparison`", 100, "devices")
def _(count):
    versions = dict.fromkeys("ab", ring(count))
    return shown(lambda: plot_comparison(compare(versions, 10, progress=False)))


@feature("`explore_threads`", 100, "devices")
def _(count):
    return lambda: opened(explore_threads(ring(count), until=10))


# Hunting


def watched(count, most=inf):
    """A network that fails once its first device has heard more than `most`."""
    model = many(count, Gossip)
    model.connect_ring("node", direction="fdplx", latency=0.5)
    model.always("not too much", lambda sim: sim["node[0]"].heard <= most)
    return model


def checked(model, until, **options):
    sim = Simulation(model, **options)
    sim.run(until, progress=False)
    return sim


def hunted(model, runs, until):
    faults = Faults(crash="node", partition="node", loss=0.05, duplicate=0.05)
    return hunt(model, runs, until, faults, n_jobs=1, progress=False)


feature("`always`, as `hunt` asks it", 500, "rounds")(lambda n: partial(checked, watched(5), n))
feature("random ties, as `hunt` makes them", 500, "devices")(
    lambda count: partial(checked, watched(count), 4, ties="random")
)
feature("`hunt`, finding nothing", 100, "runs")(lambda runs: partial(hunted, watched(5), runs, 20))
feature("`hunt` of a wide model", 20, "devices")(lambda n: partial(hunted, watched(n), 20, 20))


@feature("`hunt`, shrinking and opening a failure", 20, "rounds")
def _(rounds):
    """It takes one duplicate, among the many that a run has, to make it fail."""
    model = watched(3, most=2 * rounds)
    faults = Faults(duplicate=0.05)
    return lambda: hunt(model, 20, rounds, faults, n_jobs=1, progress=False).simulation()


@feature("`first_difference`, as after a `hunt`", 500, "rounds")
def _(rounds):
    late_loss = {"kind": "loss", "link": "node[0].next", "message": rounds - 1}
    one, other = (checked(watched(5), rounds, faults=faults) for faults in ([], [late_loss]))
    first_difference(one, other)  # so that neither time has the making of the traces
    return partial(first_difference, one, other)


# Magics


@cache
def shell():
    ipython = InteractiveShell.instance(config=Config({"HistoryManager": {"enabled": False}}))
    ipython.run_line_magic("load_ext", "csimnb")
    ipython.user_ns["Idle"] = Idle
    return ipython


def cell(source):
    ipython = shell()

    def job():
        with redirect_stdout(io.StringIO()):
            ipython.run_cell(source).raise_error()

    return job


@feature("`%%device`", 100, "routines")
def _(count):
    routines = (f"def r{i}(self):\n    CALL_THREAD(self.r0, {i})" for i in range(count))
    return cell("\n".join(["%%device Large", *routines]))


@feature("`%%thread`", 100, "lines")
def _(count):
    cell("%%device Small\ndone = 0")()
    return cell("%%thread Small.start_up\n" + "DELAY(1)\n" * count)


feature("`%%topology`", 100, "devices")(lambda n: cell(f"%%topology model\n{topology_text(n)}"))
feature("`%%topology` of an unreliable network", 100, "devices")(
    lambda n: cell(
        "%%topology model\n" + topology_text(n, "loss=0.1 latency=(lambda r: r.random())")
    )
)
feature("`%%sr`", 1000, "records")(lambda n: cell(f"%%sr typed\n{sr_file(n).read_text()}"))


# Logic


def clocked(cycles, **options):
    circuit = logic.counter(16)
    return logic.simulate(circuit, logic.random_vectors(circuit, cycles), **options)


feature("`logic.parse_bench`", 3000, "gates")(lambda gates: partial(logic.counter, gates // 3))


@feature("`logic.partition`", 3000, "gates")
def _(gates):
    return partial(logic.partition, logic.counter(gates // 3), 4)


@feature("`logic.simulate`, optimistic", 50, "cycles")
def _(cycles):
    return partial(clocked, cycles, protocol="optimistic", processors=2)


@feature("a circuit's `waveforms`, `plot` and `to_vcd`", 500, "cycles")
def _(cycles):
    result = clocked(cycles)
    return lambda: (result.waveforms, shown(result.plot)(), result.to_vcd(scratch("waves.vcd")))


def cpu_time():
    times = os.times()
    return time.process_time() + times.children_user + times.children_system


def seconds(job):
    """The best of up to three times, as many as fit in a short while."""
    gc.collect()
    gc.freeze()  # or a job would pay for searching what the others have left
    times = []
    while len(times) < 3 and sum(times) < QUICK:
        start = cpu_time()
        result = job()
        times.append(cpu_time() - start)
        del result  # only now, since freeing it is no part of the job
    return min(times)


def row(name, size, unit, prepare):
    prepare(size)()  # so that neither time has the imports
    usual = seconds(prepare(size))
    if size is None:
        return name, "", f"{usual * 1000:,.0f}", "", ""
    large = seconds(prepare(10 * size))
    times = (f"{one * 1000:,.{int(one < 0.01)}f}" for one in (usual, large))
    return name, f"{size:,} {unit}", *times, f"{large / usual:.1f}"


def main(words):
    warnings.simplefilter("error", UserWarning)
    chosen = (name for name in FEATURES if not words or any(word in name for word in words))
    print_table(
        ["feature", "usual size", "ms", "ms at ten times that", "ratio"],
        (row(name, *FEATURES[name]) for name in chosen),
    )


if __name__ == "__main__":
    main(sys.argv[1:])
