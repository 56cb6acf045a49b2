"""What every processor knows before a run: the numbered circuit, its timing, and who has what."""

from collections.abc import Mapping
from functools import lru_cache
from numbers import Integral
from operator import mul

import pandas as pd

from csimnb.logic.circuit import FUNCTIONS, KINDS, Circuit, CircuitError, Constant, gate_kind

MAX_DELAY = 10_000


class Plan(Constant):
    """Nets are numbered as in `circuit.nets`, and a gate has the number of the net it drives.

    Virtual time is in whole ticks. Cycle `n` starts at `n * period` with a clock edge, at which
    the inputs take their next vector. The period is just long enough for every net to settle.
    """

    def __init__(
        self,
        circuit: Circuit,
        vectors: pd.DataFrame,
        blocks: list[list[str]],
        delays: Mapping[str, int],
        net_numbers: bool,
    ) -> None:
        self.circuit = circuit
        self.vectors = vectors
        self.width = len(vectors.columns)
        self.bits = vectors.to_numpy().tobytes()
        self.number = {net: place for place, net in enumerate(circuit.nets)}
        self.labels = [str(self.number[net]) if net_numbers else net for net in self.number]
        self.blocks = {f"P{place}": block for place, block in enumerate(blocks, 1)}

        size, delay_of = len(self.number), _checked_delays(delays)
        self.reads: list[tuple[int, ...]] = [()] * size
        self.weights: list[tuple[int, ...]] = [()] * size  # of each input, in the table's index
        self.table = [b""] * size  # a gate's output, by that index
        self.delay = [0] * size
        self.initial = [0] * size  # as settled with every input and flip-flop at 0
        settled = [0] * size
        for net in circuit.in_signal_order:
            gate, (kind, inputs) = self.number[net], circuit.gates[net]
            reads = self.reads[gate] = tuple(self.number[read] for read in inputs)
            self.weights[gate], self.table[gate] = _truth_table(
                kind, len(reads), circuit.tables.get(net)
            )
            settled[gate] = self.delay[gate] = delay_of[kind]
            if kind != "DFF":
                self.initial[gate] = self.table[gate][self.table_index(gate, self.initial)]
                settled[gate] += max((settled[read] for read in reads), default=0)
        self.period = max(settled) + 1
        self.end = self.period * len(vectors)

    def table_index(self, gate: int, values: list[int]) -> int:
        """The sum of the weights of the gate's inputs that are 1."""
        return sum(map(mul, map(values.__getitem__, self.reads[gate]), self.weights[gate]))

    def __repr__(self) -> str:
        return f"<{len(self.vectors):,} cycles of {self.period:,} ticks>"


class Block(Constant):
    """One processor's share of the circuit."""

    def __init__(self, plan: Plan, processor: str) -> None:
        self.gates = [plan.number[net] for net in plan.blocks[processor]]
        own = set(self.gates)
        self.flip_flops = [g for g in map(plan.number.get, plan.circuit.flip_flops) if g in own]
        self.outputs = [net for net in map(plan.number.get, plan.circuit.outputs) if net in own]
        self.nets_read = {read for gate in own for read in plan.reads[gate]}
        self.inputs = [net for net in range(plan.width) if net in self.nets_read]
        nets = sorted(own | self.nets_read)
        self.readers: dict[int, list[tuple[int, int]]] = {net: [] for net in nets}  # gate, weight
        for gate in sorted(own.difference(self.flip_flops)):
            for read, weight in zip(plan.reads[gate], plan.weights[gate], strict=True):
                self.readers[read].append((gate, weight))


@lru_cache(maxsize=1024)
def _truth_table(kind: str, inputs: int, bits: int | None) -> tuple[tuple[int, ...], bytes]:
    """The weights and the table. A gate that treats its inputs alike need only count them."""
    if bits is None:
        return (1,) * inputs, bytes(FUNCTIONS[kind](ones, inputs) for ones in range(inputs + 1))
    weights = tuple(2**place for place in range(inputs))
    return weights, bytes(map(int, reversed(f"{bits:0{2**inputs}b}")))


def _checked_delays(delays: Mapping[str, int]) -> dict[str, int]:
    if not isinstance(delays, Mapping):
        raise CircuitError(f'delays gives ticks by gate type, as {{"XOR": 2}}, not {delays!r}.')
    by_kind = dict.fromkeys(KINDS, 1)
    for kind, delay in delays.items():
        if not (isinstance(delay, Integral) and 1 <= delay <= MAX_DELAY):
            raise CircuitError(
                f"The delay of {kind} must be a whole number of ticks from 1 to {MAX_DELAY:,}, "
                f"not {delay!r}."
            )
        by_kind[gate_kind(kind)] = int(delay)
    return by_kind
