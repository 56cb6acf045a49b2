"""The ISCAS `.bench` format."""

import re

from csimnb.kernel import suggest
from csimnb.logic.circuit import Circuit, CircuitError, Gate, gate_kind
from csimnb.trace.text import StrPath, read_text

MAX_NETS = 1_000_000

_NAME = r"[^\s(),=]++"
_PORT = re.compile(rf"(INPUT|OUTPUT)\s*+\(\s*+({_NAME})\s*+\)", re.IGNORECASE)
_GATE = re.compile(rf"({_NAME})\s*+=\s*+({_NAME})\s*+\(\s*+({_NAME}(?:\s*+,\s*+{_NAME})*+)\s*+\)")
_LINE_END = re.compile(r"\r\n?|\n")


def read_bench(path: StrPath, encoding: str | None = None) -> Circuit:
    """Read a circuit from an ISCAS `.bench` file. `parse_bench` describes the format."""
    try:
        text = read_text(path, encoding)
    except UnicodeError as error:
        raise CircuitError(f"{path} is not text, or needs an `encoding`: {error}.") from None
    return parse_bench(text, str(path))


def parse_bench(text: str, source: str = "The netlist") -> Circuit:
    """Make a circuit from `.bench` text. Errors call the text `source`.

        INPUT(enable)
        OUTPUT(q)
        q = DFF(next)            # a comment
        next = XOR(q, enable)

    The gates are AND, NAND, OR, NOR, XOR, XNOR, NOT, BUF (or BUFF) and DFF. Lines may come in any
    order and keywords in any case. Net names are case-sensitive.
    """
    netlist = _Netlist()
    for number, line in enumerate(_LINE_END.split(text.removeprefix("\ufeff")), 1):
        try:
            netlist.add(line.partition("#")[0].strip(), number)
        except CircuitError as error:
            raise CircuitError(f"{source}, line {number}: {error}") from None
    for net, number in netlist.used.items():
        if net not in netlist.driven:
            raise CircuitError(
                f"{source}, line {number}: net {net!r} is undefined: it is neither an INPUT nor "
                f"driven by a gate. {suggest(net, netlist.driven, 'nets')}"
            )
    circuit = Circuit(
        netlist.inputs,
        list(dict.fromkeys(netlist.outputs)),
        netlist.gates,
        lambda net: f"{source}, line {netlist.driven[net]}",
    )
    if not circuit.outputs:
        raise CircuitError(f"{source} has no output. Name one with a line such as OUTPUT(sum).")
    return circuit


class _Netlist:
    """The lines so far. `driven` and `used` give the line where that first happens to a net."""

    def __init__(self) -> None:
        self.inputs: list[str] = []
        self.outputs: list[str] = []
        self.gates: dict[str, Gate] = {}
        self.driven: dict[str, int] = {}
        self.used: dict[str, int] = {}

    def add(self, line: str, number: int) -> None:
        if gate := _GATE.fullmatch(line):
            self._add_gate(gate[1], gate_kind(gate[2]), re.findall(_NAME, gate[3]), number)
        elif (port := _PORT.fullmatch(line)) and port[1].upper() == "INPUT":
            self._drive(port[2], number)
            self.inputs.append(port[2])
        elif port:
            self.used.setdefault(port[2], number)
            self.outputs.append(port[2])
        elif line:
            raise CircuitError(
                f"cannot read {line[:60]!r}. A line is INPUT(a), OUTPUT(y) or y = GATE(a, b), "
                "and a title or comment starts with #."
            )

    def _add_gate(self, net: str, kind: str, inputs: list[str], number: int) -> None:
        if kind in ("NOT", "BUF", "DFF") and len(inputs) != 1:
            raise CircuitError(f"{kind} takes one input, and that of {net!r} has {len(inputs)}.")
        self._drive(net, number)
        self.gates[net] = Gate(kind, tuple(inputs))
        for read in inputs:
            self.used.setdefault(read, number)

    def _drive(self, net: str, number: int) -> None:
        if self.driven.setdefault(net, number) != number:
            raise CircuitError(f"net {net!r} is driven twice: here and on line {self.driven[net]}.")
        if len(self.driven) > MAX_NETS:
            raise CircuitError(f"a circuit can have up to {MAX_NETS:,} nets.")
