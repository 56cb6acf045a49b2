import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from csimnb import logic
from csimnb.logic import CircuitError, Gate

TOGGLE = "INPUT(enable)\nOUTPUT(q)\nq = DFF(next)\nflip = XOR(q, enable)\nnext = BUF(flip)\n"
GATES = {
    "q": Gate("DFF", ("next",)),
    "flip": Gate("XOR", ("q", "enable")),
    "next": Gate("BUF", ("flip",)),
}


@pytest.mark.parametrize(
    "data",
    [
        TOGGLE.encode(),
        TOGGLE.encode("utf-8-sig"),
        TOGGLE.encode("utf-16"),
        TOGGLE.lower().encode(),
        TOGGLE.replace("BUF", "Buff").encode(),
        TOGGLE.replace("\n", "\r\n").strip().encode(),
        TOGGLE.replace("\n", "\r").encode(),
        TOGGLE.replace(" ", "").encode(),
        TOGGLE.replace(" ", "\t").replace("(", " ( ").replace("\n", " # (x\n\n").encode(),
        "\n".join(reversed(TOGGLE.splitlines())).encode(),
        f"Toggle (rev. B)\n=====\nInput stage of a counter\n\n{TOGGLE}".encode(),
        f"# Счётный триггер\n{TOGGLE}OUTPUT(q)".encode("cp1251"),
    ],
)
def test_a_file_reads_the_same_however_it_was_saved(tmp_path, data):
    (tmp_path / "toggle.bench").write_bytes(data)
    circuit = logic.read_bench(tmp_path / "toggle.bench")
    assert (circuit.inputs, circuit.outputs, circuit.gates) == (["enable"], ["q"], GATES)
    assert repr(circuit) == "<Circuit: 1 input, 1 output, 2 gates, 1 flip-flop>"


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("y = AND(q, enabel)", "line 6: net 'enabel' is undefined"),
        ("OUTPUT(Q)", "line 6: net 'Q' is undefined"),
        ("next = NOT(q)", "line 6: net 'next' is driven twice: here and on line 5"),
        ("enable = NOT(q)", "line 6: net 'enable' is driven twice: here and on line 1"),
        ("INPUT(q)", "line 6: net 'q' is driven twice: here and on line 3"),
        ("y = MAJ(q, q, q)", "line 6: 'MAJ' is not a gate type"),
        ("y = MUX(q, q)", "line 6: MUX takes 3 inputs, and that of 'y' has 2"),
        ("y = LUT(q, q)", "line 6: the LUT of 'y' needs its table"),
        ("y = LUT 0x1f (q, q)", "line 6: the table of 'y' has 5 bits"),
        (f"y = LUT 0x1 ({'q, ' * 16}q)", "line 6: a LUT can have up to 16 inputs"),
        ("y = NOT(q, enable)", "line 6: NOT takes 1 input, and that of 'y' has 2"),
        ("y = AND()", "line 6: cannot read 'y = AND()'"),
        ("y = AND(q, ena", "line 6: cannot read"),
        ("My circuit", "a comment starts with #"),
        ("y = OR(y, q)", "line 6: net 'y' is in a combinational loop, y → y."),
        ("x = NOT(z)\ny = NOT(x)\nz = OR(q, y)", "loop, z → x → y → z."),
    ],
)
def test_a_mistake_is_named_with_its_line(line, message):
    with pytest.raises(CircuitError, match=re.escape(message)):
        logic.parse_bench(TOGGLE + line)


@pytest.mark.parametrize("line", ["OUTPT(flip)", "OUTPUT flip", "OUTPUT(flip", "y = AND(q"])
def test_a_mistyped_first_line_is_no_title(line):
    with pytest.raises(CircuitError, match="line 1: cannot read"):
        logic.parse_bench(f"{line}\n{TOGGLE}")


def test_vdd_and_gnd_need_no_line_of_their_own(coordinator):
    circuit = logic.parse_bench("INPUT(a)\nOUTPUT(y)\nOUTPUT(vdd)\ny = mux(a, vdd, gnd)")
    outputs = logic.simulate(circuit, {"a": [0, 1]}, **coordinator).outputs
    assert outputs.to_dict("list") == {"y": [1, 0], "vdd": [1, 1]}


def test_an_error_names_the_file(tmp_path):
    (tmp_path / "empty.bench").write_text("")
    with pytest.raises(CircuitError, match=r"empty\.bench has no output"):
        logic.read_bench(tmp_path / "empty.bench")


def test_the_limit_of_size(monkeypatch):
    monkeypatch.setattr(logic.bench, "MAX_NETS", 3)
    with pytest.raises(CircuitError, match="line 5: a circuit can have up to 3 nets"):
        logic.parse_bench(TOGGLE)


def test_a_long_loop_gets_a_short_message():
    ring = "\n".join(f"n{n} = NOT(n{(n - 1) % 5000})" for n in range(5000))
    with pytest.raises(CircuitError, match="combinational loop") as error:
        logic.parse_bench(ring)
    assert len(str(error.value)) < 300


@given(st.integers(0, len(TOGGLE)), st.integers(0, 5), st.text("()=,# \nqN", max_size=3))
def test_damaged_text_is_refused_or_can_be_simulated(start, length, insert):
    try:
        circuit = logic.parse_bench(TOGGLE[:start] + insert + TOGGLE[start + length :])
    except CircuitError as error:
        assert str(error).startswith("The netlist")
    else:
        assert len(logic.simulate(circuit, logic.random_vectors(circuit, 3)).outputs) == 3


def test_changing_a_list_of_names_leaves_the_circuit_alone():
    circuit = logic.full_adder()
    circuit.inputs.reverse()
    assert circuit.inputs == ["a", "b", "cin"]
