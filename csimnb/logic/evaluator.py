"""The gate evaluator, which all three coordinators share. It knows nothing of any protocol."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from itertools import islice

from csimnb.logic.events import SHOWN, Event
from csimnb.logic.plan import Block, Plan


@dataclass(slots=True)
class Step:
    """What one processor did at one virtual time."""

    time: int
    consumed: Collection[Event]
    produced: list[Event]
    evaluations: int
    outputs: bytes  # at a clock edge, the values that its primary outputs had settled to


class Evaluator:
    """The values of the nets that one processor drives or reads.

    Delays are transport delays: a gate's output is its function of the inputs one delay earlier,
    so every glitch gets through.
    """

    def __init__(self, plan: Plan, block: Block) -> None:
        self.plan = plan
        self.block = block
        self.values = list(plan.initial)
        self.indices = [0] * len(self.values)  # each gate's place in its truth table
        for gate in block.gates:
            self.indices[gate] = plan.table_index(gate, self.values)

    def stimuli(self, time: int) -> list[Event]:
        """The changes of the primary inputs at the clock edge at that time."""
        plan, values = self.plan, self.values
        if time == plan.end:
            return []
        row = time // plan.period * plan.width
        bits = list(plan.bits[row : row + plan.width])
        return [(time, net, bits[net]) for net in self.block.inputs if bits[net] != values[net]]

    def evaluate(self, time: int, events: Collection[Event]) -> Step:
        """Apply all the events of one time, and evaluate each gate that they reach, once."""
        plan, block, values = self.plan, self.block, self.values
        tables, delay, indices = plan.table, plan.delay, self.indices
        produced: list[Event] = []
        outputs, clocked = b"", 0
        if time and time % plan.period == 0:
            outputs = bytes([values[net] for net in block.outputs])
            if time < plan.end:
                clocked = len(block.flip_flops)
                for gate in block.flip_flops:
                    if (value := values[plan.reads[gate][0]]) != values[gate]:
                        produced.append((time + delay[gate], gate, value))
        reached = self.apply(events)
        for gate, before in reached.items():
            table = tables[gate]
            if (value := table[indices[gate]]) != table[before]:
                produced.append((time + delay[gate], gate, value))
        return Step(time, events, produced, clocked + len(reached), outputs)

    def apply(self, events: Iterable[Event]) -> dict[int, int]:
        """Set the nets. Return the gates that read a changed one, with their former index."""
        values, indices, readers = self.values, self.indices, self.block.readers
        reached: dict[int, int] = {}
        for _, net, value in events:
            if change := value - values[net]:
                values[net] = value
                for gate, weight in readers[net]:
                    if gate not in reached:
                        reached[gate] = indices[gate]
                    indices[gate] += change * weight
        return reached

    def save(self, events: Iterable[Event]) -> list[Event]:
        """The values that these events are about to overwrite. Applying them undoes the events."""
        values = self.values
        return [(time, net, values[net]) for time, net, _ in events]

    def __repr__(self) -> str:
        nets = self.block.readers
        shown = (f"{self.plan.labels[net]}={self.values[net]}" for net in islice(nets, SHOWN))
        return " ".join(shown) + " …" * (len(nets) > SHOWN)
