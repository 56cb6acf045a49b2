"""Logic simulation: `python -m benchmarks.logic [circuit.bench ...]`.

With no file named, it uses c880 and c6288 from the sample data beside the checkout; or, without
those, a counter.
"""

import sys
import tracemalloc
from functools import partial
from pathlib import Path

import simpy

from benchmarks.measure import best_times, print_table
from csimnb import Simulation, logic

SAMPLES = Path(__file__).resolve().parents[2] / "shared" / "data" / "iscas"
EVENTS = 300_000  # about so many in each timed run
COORDINATORS = {
    "sequential": {},
    "conservative, null": {"protocol": "conservative"},
    "conservative, marker": {"protocol": "conservative", "deadlock": "marker"},
    "optimistic": {"protocol": "optimistic"},
}
FUNCTIONS = {
    "AND": all,
    "NAND": lambda bits: not all(bits),
    "OR": any,
    "NOR": lambda bits: not any(bits),
    "XOR": lambda bits: sum(bits) % 2,
    "XNOR": lambda bits: 1 - sum(bits) % 2,
    "NOT": lambda bits: not bits[0],
    "BUF": lambda bits: bits[0],
    "DFF": lambda bits: bits[0],
}


class Wire:
    def __init__(self):
        self.value = 0
        self.readers = []

    def set(self, value):
        if value != self.value:
            self.value = value
            for gate in self.readers:
                gate.wake()


class SimPyGate:
    """A process that sleeps until an input changes, and drives its output one tick later.

    It is evaluated once however many inputs change together, and schedules only real changes.
    """

    def __init__(self, env, function, inputs, output):
        self.env, self.function, self.inputs, self.output = env, function, inputs, output
        self.driving = output.value
        self.events = 0
        self.changed = env.event()
        env.process(self.run())

    def wake(self):
        if not self.changed.triggered:
            self.changed.succeed()

    def run(self):
        while True:
            yield self.changed
            self.changed = self.env.event()
            self.drive(self.function([wire.value for wire in self.inputs]))

    def drive(self, value):
        if value != self.driving:
            self.driving = value
            self.events += 1
            self.env.timeout(1, value).callbacks.append(self.arrive)

    def arrive(self, event):
        self.output.set(event.value)


def with_simpy(circuit, vectors, period):
    """Return the outputs of each cycle, and the number of events. It records nothing else."""
    env = simpy.Environment()
    wires = {net: Wire() for net in circuit.nets}
    gates, flip_flops, outputs = [], [], []
    for net in circuit.in_signal_order:
        kind, reads = circuit.gates[net]
        inputs = [wires[read] for read in reads]
        if kind != "DFF":
            wires[net].value = FUNCTIONS[kind]([wire.value for wire in inputs])
        gates.append(SimPyGate(env, FUNCTIONS[kind], inputs, wires[net]))
        if kind == "DFF":
            flip_flops.append(gates[-1])
        else:
            for wire in inputs:
                wire.readers.append(gates[-1])

    def clock():
        inputs, ports = ([wires[net] for net in nets] for nets in (circuit.inputs, circuit.outputs))
        for cycle, vector in enumerate(vectors.to_numpy().tolist()):
            for gate in flip_flops if cycle else []:
                gate.drive(gate.inputs[0].value)
            for wire, bit in zip(inputs, vector, strict=True):
                wire.set(bit)
            yield env.timeout(period)
            outputs.append([int(wire.value) for wire in ports])

    env.run(env.process(clock()))
    return outputs, sum(gate.events for gate in gates)


def cycles_for(circuit, events):
    trial = logic.simulate(circuit, logic.random_vectors(circuit, 4))
    return max(2, 4 * events // trial.stats.events_committed)


def against_simpy(circuits):
    for name, circuit in circuits.items():
        for events in (EVENTS // 10, EVENTS):
            vectors = logic.random_vectors(circuit, cycles_for(circuit, events))
            period = logic.simulate(circuit, vectors[:1]).period
            jobs = {
                "csimnb": partial(logic.simulate, circuit, vectors),
                "SimPy": partial(with_simpy, circuit, vectors, period),
            }
            (ours, result), (theirs, expected) = best_times(jobs, 3).values()
            committed = result.stats.events_committed
            assert (result.outputs.to_numpy().tolist(), committed) == expected
            times = f"{ours:.3f}", f"{theirs:.3f}", f"{theirs / ours:.1f}"
            yield name, f"{len(vectors):,}", f"{committed:,}", *times


def working_memory(model):
    """The most that a run allocates, in kB, beyond the outputs that it returns."""
    with Simulation(model, record=False) as sim:
        tracemalloc.start()
        sim.run(progress=False)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return (peak - sum(map(sys.getsizeof, sim["P1"].probe.outputs.values()))) / 1000


def scaling(circuit):
    partition = logic.partition(circuit, 4)
    cycles = cycles_for(circuit, EVENTS // 20)
    for name, options in COORDINATORS.items():
        options = {"partition": partition, "record": False, **options}
        tables = [logic.random_vectors(circuit, count) for count in (cycles, 10 * cycles)]
        jobs = {len(table): partial(logic.simulate, circuit, table, **options) for table in tables}
        (short, _), (long, result) = best_times(jobs, 2).values()
        assert result.outputs.equals(logic.simulate(circuit, tables[1]).outputs)
        # The links' statistics take some hundreds of cycles to fill their fixed room.
        tables.append(logic.random_vectors(circuit, 30 * cycles))
        memory = [working_memory(logic.build_model(circuit, table, **options)) for table in tables]
        yield (
            *(name, f"{cycles:,}", f"{short:.3f}", f"{long:.3f}", f"{long / short:.1f}"),
            *(f"{kilobytes:,.0f}" for kilobytes in memory),
            f"{result.stats.speedup:.2f}",
        )


def main(paths):
    paths = paths or [p for name in ("c880", "c6288") for p in SAMPLES.glob(f"{name}.bench")]
    circuits = {Path(path).stem: logic.read_bench(path) for path in paths}
    circuits = circuits or {"counter": logic.counter(16)}
    print_table(
        ["circuit", "vectors", "events", "simulate() s", "SimPy s", "times as fast"],
        against_simpy(circuits),
    )
    name, circuit = next(iter(circuits.items()))
    header = [f"{name}, 4 processors, record=False", "N vectors", "s for N", "s for 10 N", "ratio"]
    header += ["kB for N", "kB for 10 N", "kB for 30 N", "modelled speed-up"]
    print_table(header, scaling(circuit))


if __name__ == "__main__":
    main(sys.argv[1:])
