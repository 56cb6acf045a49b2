"""Vectors, partitions and settings."""

import re

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from csimnb import logic
from csimnb.logic import CircuitError

ADDER = logic.full_adder()
VECTORS = logic.all_vectors(ADDER)


@pytest.mark.parametrize("kind", [bool, float, str, "Int64", "boolean", "category", object])
def test_vectors_may_have_any_type_order_and_extra_columns(kind):
    vectors = VECTORS.astype(kind)[["cin", "b", "a"]].assign(comment="text")
    assert logic.simulate(ADDER, vectors).outputs.equals(logic.simulate(ADDER, VECTORS).outputs)


def test_outputs_keep_the_index_and_numbers_name_numbered_nets():
    circuit = logic.parse_bench("INPUT(1)\nOUTPUT(2)\n2 = NOT(1)")
    outputs = logic.simulate(circuit, pd.DataFrame({1: [0, 1]}, index=["low", "high"])).outputs
    assert outputs.to_dict() == {"2": {"low": 1, "high": 0}}


@pytest.mark.parametrize(
    ("vectors", "message"),
    [
        (VECTORS[["a", "b"]], "no column for input 'cin'. Its columns are 'a', 'b'"),
        (VECTORS[["a", "a", "b", "cin"]], "more than one column for input 'a'"),
        (VECTORS.assign(b=2), "row 0: input 'b' is 2, and must be 0 or 1"),
        (VECTORS.assign(b=256), "row 0: input 'b' is 256"),
        (VECTORS.assign(b="x"), "row 0: input 'b' is x"),
        (VECTORS.where(VECTORS == 0), "row 1: input 'cin' is nan"),
        (VECTORS.astype("Int64").where(VECTORS == 0), "row 1: input 'cin' is <NA>"),
        (8, "vectors must be a DataFrame"),
    ],
)
def test_wrong_vectors(vectors, message):
    with pytest.raises(CircuitError, match=re.escape(message)):
        logic.simulate(ADDER, vectors)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"protocol": "warp"}, "protocol must be one of 'sequential'"),
        ({"deadlock": "nulls"}, "deadlock must be one of 'null', 'marker'"),
        ({"processors": 0}, "from 1 to 64, not 0"),
        ({"processors": 10**9}, "from 1 to 64"),
        ({"latency": -1}, "latency must be a number, 0 or more"),
        ({"jitter": float("nan")}, "jitter must be"),
        ({"gate_cost": 0}, "gate_cost must be a number, more than 0"),
        ({"window": 0}, "window must be"),
        ({"delays": {"AND": 0}}, "delay of AND must be a whole number"),
        ({"delays": {"AND": 1.5}}, "delay of AND must be a whole number"),
        ({"delays": {"MAJ": 1}}, "'MAJ' is not a gate type"),
        ({"delays": 2}, "delays gives ticks by gate type"),
        ({"record": ["lvt"]}, "Cannot record 'lvt'"),
        ({"partition": [["p", "g"], ["sum", "t"]]}, "gives gate 'cout' to no processor"),
        ({"partition": [["p", "g", "t"], ["sum", "t", "cout"]]}, "has gate 't' twice"),
        ({"partition": [["p", "g"], ["summ"]]}, "no net 'summ'"),
        ({"partition": ["p", "g"]}, "A partition is a list of gates for each processor"),
        ({"partition": [ADDER.nets], "processors": 2}, "the partition is for 1"),
    ],
)
def test_wrong_settings(options, message):
    with pytest.raises(CircuitError, match=re.escape(message)):
        logic.simulate(ADDER, VECTORS, **{"protocol": "optimistic"} | options)


def test_a_path_is_not_a_circuit():
    with pytest.raises(CircuitError, match="read_bench"):
        logic.simulate("adder.bench", VECTORS)


def test_delays_set_the_times_and_the_period():
    result = logic.simulate(ADDER, {"a": [1], "b": [0], "cin": [1]}, delays={"xor": 3, "Or": 2})
    changes = result.waveforms.query("time > 0").to_numpy().tolist()
    assert changes == [[3, "p", 1], [3, "sum", 1], [4, "t", 1], [6, "sum", 0], [6, "cout", 1]]
    assert result.period == 7


def test_a_partition_may_give_each_gate_its_processor():
    places = {"a": 2, "p": 2, "g": 2, "sum": 10, "t": 10, "cout": 1}
    result = logic.simulate(ADDER, VECTORS, "optimistic", partition=places)
    assert result.partition == [["cout"], ["p", "g"], ["sum", "t"]]
    assert logic.cut_nets(ADDER, places) == ["p", "g", "t"]


@given(st.integers(1, 12), st.integers(1, 12))
def test_an_automatic_partition_is_complete_and_even(bits, processors):
    circuit = logic.counter(bits)
    blocks = logic.partition(circuit, processors)
    sizes = [len(block) for block in blocks]
    assert sorted(net for block in blocks for net in block) == sorted(circuit.gates)
    assert len(sizes) == processors and max(sizes) - min(sizes) <= 1


def test_separate_circuits_are_not_cut():
    gates = [f"{c}{n + 1} = NOT({c}{n})" for n in range(20) for c in "wxyz"]
    ports = [f"INPUT({c}0)\nOUTPUT({c}20)" for c in "wxyz"]
    circuit = logic.parse_bench("\n".join(gates + ports))
    assert logic.cut_nets(circuit, logic.partition(circuit, 4)) == []


@pytest.mark.parametrize("name", ["c880", "c6288"])
def test_the_cut_is_far_smaller_than_dealing_the_gates_out(iscas, name):
    circuit = iscas(name)
    dealt = [list(circuit.gates)[start::4] for start in range(4)]
    cut = logic.cut_nets(circuit, logic.partition(circuit, 4))
    assert len(cut) < len(logic.cut_nets(circuit, dealt)) / 5
