"""The ISCAS `.bench` format."""

import re

from csimnb.logic.circuit import MUX_TABLE, Circuit, CircuitError, Gate, gate_kind
from csimnb.trace.text import StrPath, read_text
from csimnb.wording import count_of, suggest

MAX_NETS = 1_000_000
MAX_LUT_INPUTS = 16

_NAME = r"[^\s(),=]++"
_PORT = re.compile(rf"(INPUT|OUTPUT)\s*+\(\s*+({_NAME})\s*+\)", re.IGNORECASE)
_NAMES = rf"{_NAME}(?:\s*+,\s*+{_NAME})*+"
_GATE = re.compile(rf"({_NAME})\s*+=\s*+({_NAME})\s*+\(\s*+({_NAMES})\s*+\)")
_LUT = re.compile(
    rf"({_NAME})\s*+=\s*+LUT\s*+0x([0-9a-f]++)\s*+\(\s*+({_NAMES})?\s*+\)", re.IGNORECASE
)
_CONSTANT = re.compile(rf"({_NAME})\s*+=\s*+(VDD|GND)(?:\s*+\(\s*+\))?", re.IGNORECASE)
_BROKEN_STATEMENT = re.compile(rf"{_NAME}\s*+=|(?:INPUT|OUTPUT)\b\s*+(?:\(|\S*+$)", re.IGNORECASE)
_LIKE_A_PORT = re.compile(rf"{_NAME}\s*+\(\s*+({_NAME})\s*+\)")
_INPUT_COUNTS = {"NOT": 1, "BUF": 1, "DFF": 1, "MUX": 3, "VDD": 0, "GND": 0}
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

    The gates are AND, NAND, OR, NOR, XOR, XNOR, NOT, BUF (or BUFF), DFF, MUX(select, if_0, if_1),
    LUT 0x8 (a, b), and the constants vdd and gnd. Lines may come in any order, under a title, and
    keywords in any case. Net names are case-sensitive.
    """
    netlist = _Netlist()
    for number, line in enumerate(_LINE_END.split(text.removeprefix("\ufeff")), 1):
        try:
            netlist.add(line.partition("#")[0].strip(), number)
        except CircuitError as error:
            raise CircuitError(f"{source}, line {number}: {error}") from None
    for number, line in netlist.title.items():
        if (port := _LIKE_A_PORT.fullmatch(line)) and (
            port[1] in netlist.driven or port[1] in netlist.used
        ):
            raise CircuitError(f"{source}, line {number}: {_unreadable(line)}")
    for net, number in netlist.used.items():
        if net not in netlist.driven and net.upper() in ("VDD", "GND"):
            netlist.add(f"{net} = {net}", number)
        elif net not in netlist.driven:
            raise CircuitError(
                f"{source}, line {number}: net {net!r} is undefined: it is neither an INPUT nor "
                f"driven by a gate. {suggest(net, netlist.driven, 'nets')}"
            )
    circuit = Circuit(
        netlist.inputs,
        list(dict.fromkeys(netlist.outputs)),
        netlist.gates,
        lambda net: f"{source}, line {netlist.driven[net]}",
        netlist.tables,
    )
    if not circuit.outputs:
        raise CircuitError(f"{source} has no output. Name one with a line such as OUTPUT(sum).")
    return circuit


def _unreadable(line: str) -> str:
    return (
        f"cannot read {line[:60]!r}. A line is INPUT(a), OUTPUT(y) or y = GATE(a, b), "
        "and a comment starts with #."
    )


class _Netlist:
    """The lines so far. `driven` and `used` give the line where that first happens to a net."""

    def __init__(self) -> None:
        self.inputs: list[str] = []
        self.outputs: list[str] = []
        self.gates: dict[str, Gate] = {}
        self.tables: dict[str, int] = {}
        self.title: dict[int, str] = {}  # the lines above the first statement, by number
        self.driven: dict[str, int] = {}
        self.used: dict[str, int] = {}

    def add(self, line: str, number: int) -> None:
        if lut := _LUT.fullmatch(line):
            self._add_lut(lut[1], int(lut[2], 16), re.findall(_NAME, lut[3] or ""), number)
        elif constant := _CONSTANT.fullmatch(line):
            self._add_gate(constant[1], constant[2].upper(), [], number)
        elif gate := _GATE.fullmatch(line):
            self._add_gate(gate[1], gate_kind(gate[2]), re.findall(_NAME, gate[3]), number)
        elif (port := _PORT.fullmatch(line)) and port[1].upper() == "INPUT":
            self._drive(port[2], number)
            self.inputs.append(port[2])
        elif port:
            self.used.setdefault(port[2], number)
            self.outputs.append(port[2])
        elif line and (self.driven or self.used or _BROKEN_STATEMENT.match(line)):
            raise CircuitError(_unreadable(line))
        elif line:
            self.title[number] = line

    def _add_lut(self, net: str, table: int, inputs: list[str], number: int) -> None:
        if len(inputs) > MAX_LUT_INPUTS:
            raise CircuitError(
                f"a LUT can have up to {MAX_LUT_INPUTS} inputs, and that of {net!r} has "
                f"{len(inputs)}."
            )
        if table.bit_length() > 2 ** len(inputs):
            raise CircuitError(
                f"the table of {net!r} has {table.bit_length()} bits, and a LUT with "
                f"{count_of(len(inputs), 'input')} has {2 ** len(inputs)}."
            )
        self.tables[net] = table
        self._add_gate(net, "LUT", inputs, number)

    def _add_gate(self, net: str, kind: str, inputs: list[str], number: int) -> None:
        if len(inputs) != (count := _INPUT_COUNTS.get(kind, len(inputs))):
            raise CircuitError(
                f"{kind} takes {count_of(count, 'input')}, and that of {net!r} has {len(inputs)}."
            )
        if kind == "LUT" and net not in self.tables:
            raise CircuitError(f"the LUT of {net!r} needs its table, as in y = LUT 0x8 (a, b).")
        if kind == "MUX":
            self.tables[net] = MUX_TABLE
        self._drive(net, number)
        self.gates[net] = Gate(kind, tuple(inputs))
        for read in inputs:
            self.used.setdefault(read, number)

    def _drive(self, net: str, number: int) -> None:
        if self.driven.setdefault(net, number) != number:
            raise CircuitError(f"net {net!r} is driven twice: here and on line {self.driven[net]}.")
        if len(self.driven) > MAX_NETS:
            raise CircuitError(f"a circuit can have up to {MAX_NETS:,} nets.")
