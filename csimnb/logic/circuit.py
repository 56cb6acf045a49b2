"""Circuits: gates, the nets that join them, and the rules that make one well formed."""

from collections.abc import Callable, Mapping, Sequence
from graphlib import CycleError, TopologicalSorter
from types import MappingProxyType
from typing import Any, NamedTuple, Self

from csimnb.trace.trace import count_of
from csimnb.wording import suggest

# These gates' outputs depend only on how many of their inputs are 1, and how many they have.
FUNCTIONS: dict[str, Callable[[int, int], bool]] = {
    "AND": lambda ones, inputs: ones == inputs,
    "NAND": lambda ones, inputs: ones != inputs,
    "OR": lambda ones, inputs: ones > 0,
    "NOR": lambda ones, inputs: ones == 0,
    "XOR": lambda ones, inputs: ones % 2 == 1,
    "XNOR": lambda ones, inputs: ones % 2 == 0,
    "NOT": lambda ones, inputs: ones == 0,
    "BUF": lambda ones, inputs: ones == 1,
    "DFF": lambda ones, inputs: ones == 1,
    "VDD": lambda ones, inputs: True,
    "GND": lambda ones, inputs: False,
}
KINDS = (*FUNCTIONS, "MUX", "LUT")  # the last two tell their inputs apart, by a truth table
MUX_TABLE = 0b1110_0100  # MUX(s, a, b) is b if s else a
_LOOP_NETS_SHOWN = 10


class CircuitError(ValueError):
    """A netlist, its input vectors or the settings of its run are wrong."""


class Constant:
    """A value that never changes, so simulations share it and do not watch it for changes."""

    __tracked__ = False

    def __deepcopy__(self, memo: Any) -> Self:
        return self


class Gate(NamedTuple):
    """A gate or flip-flop. It is known by the name of the net that it drives."""

    kind: str
    inputs: tuple[str, ...]


def gate_kind(written: str) -> str:
    """The name in `KINDS` of a gate type, written in any case."""
    kind = str(written).upper()
    kind = "BUF" if kind == "BUFF" else kind
    if kind not in KINDS:
        raise CircuitError(f"{written!r} is not a gate type. The types are {', '.join(KINDS)}.")
    return kind


class Circuit(Constant):
    """A netlist with one clock. Get one from `read_bench` or `parse_bench`.

    `inputs`, `outputs`, `flip_flops` and `nets` are lists of net names. `gates` maps each net
    that is not an input to the `Gate` that drives it. `tables` has the truth table of each LUT and
    MUX: bit `n` is the output when the inputs spell `n`, with the first as the lowest bit.
    """

    def __init__(
        self,
        inputs: Sequence[str],
        outputs: Sequence[str],
        gates: Mapping[str, Gate],
        place: Callable[[str], str],
        tables: Mapping[str, int] | None = None,
    ) -> None:
        self.tables = dict(tables or {})
        self._inputs, self._outputs, self._gates = tuple(inputs), tuple(outputs), dict(gates)
        self.in_signal_order = _in_signal_order(self._gates, place)

    @property
    def inputs(self) -> list[str]:
        """The primary inputs, in the order they were declared."""
        return list(self._inputs)

    @property
    def outputs(self) -> list[str]:
        """The primary outputs, in the order they were declared."""
        return list(self._outputs)

    @property
    def gates(self) -> Mapping[str, Gate]:
        """The gate or flip-flop that drives each net."""
        return MappingProxyType(self._gates)

    @property
    def flip_flops(self) -> list[str]:
        """The nets that flip-flops drive."""
        return [net for net, gate in self._gates.items() if gate.kind == "DFF"]

    @property
    def nets(self) -> list[str]:
        """The inputs, then the gates' nets. A net's number is its place in this list."""
        return [*self._inputs, *self._gates]

    def require_nets(self, nets: Sequence[str]) -> None:
        """Raise `CircuitError` unless the circuit has all of these nets."""
        known = set(self.nets)
        for net in nets:
            if net not in known:
                hint = suggest(net, self.nets, "nets")
                raise CircuitError(f"The circuit has no net {net!r}. {hint}")

    def __repr__(self) -> str:
        flip_flops = len(self.flip_flops)
        counts = {
            "input": len(self._inputs),
            "output": len(self._outputs),
            "gate": len(self._gates) - flip_flops,
            "flip-flop": flip_flops,
        }
        return f"<Circuit: {', '.join(count_of(count, noun) for noun, count in counts.items())}>"


def _in_signal_order(gates: dict[str, Gate], place: Callable[[str], str]) -> tuple[str, ...]:
    """The gates, each after those that it reads. A flip-flop reads nothing until the clock edge."""
    reads = {net: () if gate.kind == "DFF" else gate.inputs for net, gate in gates.items()}
    try:
        return tuple(net for net in TopologicalSorter(reads).static_order() if net in gates)
    except CycleError as error:
        loop = error.args[1]
    shown = loop if len(loop) <= _LOOP_NETS_SHOWN else [*loop[:_LOOP_NETS_SHOWN], "…", loop[0]]
    raise CircuitError(
        f"{place(loop[0])}: net {loop[0]!r} is in a combinational loop, {' → '.join(shown)}. "
        "Feedback must pass through a DFF."
    )
