"""Every coordinator commits the waveforms of an evaluator that has no events at all."""

from functools import reduce
from math import inf
from operator import xor

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from csimnb import Simulation, logic

TRUTH = {
    "AND": all,
    "NAND": lambda bits: not all(bits),
    "OR": any,
    "NOR": lambda bits: not any(bits),
    "XOR": lambda bits: reduce(xor, bits),
    "XNOR": lambda bits: not reduce(xor, bits),
    "NOT": lambda bits: not bits[0],
    "BUF": lambda bits: bits[0],
    "MUX": lambda bits: bits[2] if bits[0] else bits[1],
    "VDD": lambda bits: 1,
    "GND": lambda bits: 0,
    "LUT 0x02": lambda bits: bits[0] and not bits[1] and not bits[2],
    "LUT 0x7888": lambda bits: (bits[0] & bits[1]) ^ (bits[2] & bits[3]),
}
FAN_INS = {"NOT": 1, "BUF": 1, "MUX": 3, "VDD": 0, "GND": 0, "LUT 0x02": 3, "LUT 0x7888": 4}
KINDS = [*dict.fromkeys(kind.split()[0] for kind in TRUTH), "DFF"]


def settle(gates, known):
    """Every net's value, given those of the inputs and flip-flops."""
    values = dict(known)

    def value(net):
        if net not in values:
            kind, reads = gates[net]
            values[net] = int(TRUTH[kind]([value(read) for read in reads]))
        return values[net]

    return {net: value(net) for net in [*known, *gates]}


def cycle_by_cycle(gates, vectors):
    """The settled nets in each cycle, with no notion of delay."""
    state = {net: 0 for net, (kind, _) in gates.items() if kind == "DFF"}
    for vector in vectors.to_dict("index").values():
        values = settle(gates, vector | state)
        state = {net: values[gates[net][1][0]] for net in state}
        yield values


def tick_by_tick(gates, vectors, delays, period):
    """The changes, by working out every net at every tick from the ticks before it."""
    flip_flops = [net for net, (kind, _) in gates.items() if kind == "DFF"]
    rest = settle(gates, dict.fromkeys([*vectors.columns, *flip_flops], 0))
    past, rows, changes = {}, list(vectors.to_dict("index").values()), set()
    for time in range(len(rows) * period):
        now = past[time] = dict(rows[time // period])
        for net, (kind, reads) in gates.items():
            then = time - delays.get(kind.split()[0], 1)
            if kind == "DFF":
                now[net] = past[then // period * period - 1][reads[0]] if then >= period else 0
            else:
                now[net] = int(TRUTH[kind]([past.get(then, rest)[read] for read in reads]))
        changes |= {(time, n, v) for n, v in now.items() if not time or v != past[time - 1][n]}
    return changes


@st.composite
def cases(draw):
    """A circuit with feedback, and everything that may vary between its runs."""
    random = draw(st.randoms(use_true_random=True))
    inputs = [f"i{n}" for n in range(draw(st.integers(0, 4)))]
    flip_flops = [f"q{n}" for n in range(draw(st.integers(0 if inputs else 1, 4)))]
    nets, gates = inputs + flip_flops, {}
    for n in range(draw(st.integers(1, 24))):
        kind = random.choice([*TRUTH, "XOR", "XNOR"])
        fan_in = FAN_INS.get(kind, random.randint(1, 3))
        gates[f"g{n}"] = kind, random.choices(nets, k=fan_in)
        nets.append(f"g{n}")
    gates |= {net: ("DFF", [random.choice(nets)]) for net in flip_flops}
    lines = [f"INPUT({net})" for net in inputs]
    lines += [f"OUTPUT({net})" for net in random.sample(nets, min(4, len(nets)))]
    lines += [f"{net} = {kind}({', '.join(reads)})" for net, (kind, reads) in gates.items()]
    lines = [line.removesuffix("()") for line in lines]
    random.shuffle(lines)
    circuit = logic.parse_bench("\n".join(lines))
    blocks = [[] for _ in range(draw(st.integers(2, 5)))]
    for net in gates:
        random.choice(blocks).append(net)
    options = {
        "processors": len(blocks),
        "partition": random.choice([blocks, blocks, None]),
        "delays": draw(st.dictionaries(st.sampled_from(KINDS), st.integers(1, 4))),
        "latency": random.choice([0, 0.1, 2, 50]),
        "jitter": random.choice([0, 1, 30]),
        "gate_cost": random.choice([0.25, 1, 7]),
        "window": random.choice([0.01, 0.5, 2, inf]),
        "gvt_interval": random.choice([1, 5, 1000]),
        "seed": draw(st.integers(0, 1000)),
    }
    vectors = logic.random_vectors(circuit, draw(st.integers(1, 8)), options["seed"])
    return gates, circuit, vectors, options


@settings(max_examples=80)
@given(cases())
def test_random_circuits_with_feedback(coordinator, case):
    gates, circuit, vectors, options = case
    result = logic.simulate(circuit, vectors, **coordinator, **options)

    expected = tick_by_tick(gates, vectors, options["delays"], result.period)
    assert sorted(result.waveforms.itertuples(index=False, name=None)) == sorted(expected)
    settled = pd.DataFrame(cycle_by_cycle(gates, vectors))[circuit.outputs]
    assert result.outputs.to_numpy().tolist() == settled.to_numpy().tolist()
    alone = logic.simulate(circuit, vectors, delays=options["delays"])
    assert result.waveforms.equals(alone.waveforms)
    assert result.stats.evaluations_committed == alone.stats.elapsed


@settings(max_examples=30)
@given(cases())
def test_a_run_ends_with_no_thread_waiting_and_no_message_unread(coordinator, case):
    _, circuit, vectors, options = case
    options = dict(options)
    seed = options.pop("seed")
    model = logic.build_model(circuit, vectors, **coordinator, **options)
    with Simulation(model, seed, record=False) as sim:
        stop = sim.run()
        assert (stop.reason, stop.waiting, len(sim.messages)) == ("finished", (), 0)


def test_the_adder_adds(coordinator):
    vectors = logic.all_vectors(logic.full_adder())
    outputs = logic.simulate(logic.full_adder(), vectors, **coordinator).outputs
    assert list(outputs["sum"] + 2 * outputs["cout"]) == list(vectors.sum(axis=1))


def test_the_counter_counts_from_zero(coordinator):
    enable = [1, 1, 0, 1, 1, 1, 1, 1, 1, 0, 1]
    outputs = logic.simulate(logic.counter(3), {"enable": enable}, **coordinator).outputs
    assert list(outputs @ [1, 2, 4]) == [0, 1, 2, 2, 3, 4, 5, 6, 7, 0, 0]


def test_no_vectors_give_no_rows(coordinator):
    result = logic.simulate(logic.counter(2), {"enable": []}, **coordinator)
    assert (list(result.outputs), len(result.outputs)) == (["q0", "q1"], 0)


def test_a_deep_circuit_hits_no_recursion_limit(coordinator):
    gates = [f"n{n + 1} = NOT(n{n})" for n in reversed(range(2001))]
    chain = logic.parse_bench("\n".join([*gates, "INPUT(n0)", "OUTPUT(n2001)"]))
    outputs = logic.simulate(chain, {"n0": [0, 1]}, **coordinator).outputs
    assert list(outputs["n2001"]) == [1, 0]


def test_c17_has_its_truth_table(coordinator, iscas):
    c17 = iscas("c17")
    outputs = logic.simulate(c17, logic.all_vectors(c17), processors=3, **coordinator).outputs
    assert "".join(map(str, outputs["G22gat"])) == "00000000111111000000111111111111"
    assert "".join(map(str, outputs["G23gat"])) == "01010100111111000101010011111100"


def test_c6288_multiplies(coordinator, iscas):
    c6288 = iscas("c6288")
    pairs = [(65535, 65535), (12345, 54321), (40000, 3)]
    bits = [[(a | b << 16) >> place & 1 for place in range(32)] for a, b in pairs]
    vectors = pd.DataFrame(bits, columns=c6288.inputs)
    outputs = logic.simulate(c6288, vectors, processors=4, **coordinator).outputs
    weights = [1 << place for place in [*range(30), 31, 30]]
    assert list(outputs @ weights) == [a * b for a, b in pairs]


@pytest.mark.parametrize("name", ["c432", "c880", "s27", "s820"])
def test_public_circuits(coordinator, iscas, name):
    circuit = iscas(name)
    vectors = logic.random_vectors(circuit, 12)
    result = logic.simulate(circuit, vectors, processors=3, **coordinator)
    expected = tick_by_tick(circuit.gates, vectors, {}, result.period)
    assert set(result.waveforms.itertuples(index=False, name=None)) == expected
    settled = pd.DataFrame(cycle_by_cycle(circuit.gates, vectors))[circuit.outputs]
    assert result.outputs.to_numpy().tolist() == settled.to_numpy().tolist()
