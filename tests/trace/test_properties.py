"""Random programs, checked against vector clocks and against a graph library."""

import json
import re
from collections import Counter, defaultdict

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from csimnb.trace import Trace, TraceError, parse_sr, read_sr

COLUMNS = ["processor", "realtime", "thread", "command", "peer", "name", "value"]
FORMAT = re.compile(r"\d+ [SP] ([PE] \S+ \S+|[SR] \S+ \S+ \S+)")

awkward = st.sampled_from(["", " ", "Processor", "LVT", "a b", "\n", "\\{20}", "\\{#0}", "#", "NA"])
any_text = awkward | st.text(st.characters(), max_size=4)
plain = st.sampled_from("ab")


@st.composite
def runs(draw, words=plain, in_order=True):
    """A run that could have happened, with each row's partner and its vector clock."""
    names = (
        draw(st.lists(words, min_size=1, max_size=4, unique=True)) if words is any_text else "ABCD"
    )
    words = st.sampled_from(draw(st.lists(words, min_size=1, max_size=3)))
    one_time = draw(st.booleans())
    rows, match, vectors, under_way = [], [], [], []
    clocks = {name: Counter() for name in names}
    for _ in range(draw(st.integers(0, 30))):
        here, action = draw(st.sampled_from(names)), draw(st.sampled_from("PETSSRRR"))
        row, partner = [action, None, draw(words), draw(words)], -1
        if action == "T":
            row = ["P", None, "LVT", str(len(rows) if one_time else draw(st.integers(0, 5)))]
        elif action == "R" and under_way:
            partner = draw(st.sampled_from(under_way))
            if in_order:
                same = [rows[partner][0], *rows[partner][3:]]
                partner = next(s for s in under_way if [rows[s][0], *rows[s][3:]] == same)
            under_way.remove(partner)
            sender, _, _, _, here, name, value = rows[partner]
            row, match[partner] = ["R", sender, name, value], len(rows)
            clocks[here] |= vectors[partner]
        elif action in "SR":
            row[:2] = "S", draw(st.sampled_from(names))
            under_way.append(len(rows))
        clocks[here][here] += 1
        skewed = draw(st.integers(0, 10**12))
        rows.append([here, skewed, draw(st.sampled_from("SP")), *row])
        match.append(partner)
        vectors.append(clocks[here].copy())
    return pd.DataFrame(rows, columns=COLUMNS, dtype=object), np.array(match, dtype=int), vectors


@given(runs())
def test_a_receive_is_right_of_its_send_under_any_clock_skew(run):
    table, match, _ = run
    records = Trace(table).records
    assert records.match.fillna(-1).tolist() == match.tolist()
    for row in records.index[records.command == "R"]:
        assert records.position[row] > records.position[match[row]]
    assert (records.groupby("processor").position.diff().dropna() > 0).all()


@given(runs())
@settings(max_examples=50)
def test_causes_and_effects_agree_with_vector_clocks(run):
    table, _, vectors = run
    trace = Trace(table)
    for row, vector in enumerate(vectors):
        assert list(trace.causes(row).index) == [i for i, v in enumerate(vectors) if v < vector]
        assert list(trace.effects(row).index) == [i for i, v in enumerate(vectors) if v > vector]


@given(runs(any_text, in_order=False), st.booleans(), st.integers(0, 5))
def test_round_trip(tmp_path_factory, run, split, dropped):
    table, match, _ = run
    trace = Trace(table[dropped:], match=(match[dropped:] - dropped).clip(-1))
    paths = trace.to_sr(tmp_path_factory.mktemp("sr") / "run.sr", split=split)
    for path in paths:
        assert all(map(FORMAT.fullmatch, path.read_text("utf-8").splitlines()))
    if paths:
        back, order = read_sr(*paths), trace.by_lane
        expected = trace.records.iloc[order].reset_index(drop=True)
        new_row = dict(zip(order, range(len(order)), strict=True))
        expected["match"] = pd.array([new_row.get(m) for m in trace.match[order]], dtype="Int64")
        assert back.processors == trace.processors
        pd.testing.assert_frame_equal(back.records, expected)


@given(st.lists(st.tuples(*map(st.sampled_from, ["ABC", "SR", "ABC"])), max_size=25))
@settings(max_examples=300)
def test_a_program_is_refused_exactly_when_it_has_a_cycle(commands):
    graph, seen = nx.DiGraph(), defaultdict(list)
    for row, (here, command, peer) in enumerate(commands):
        graph.add_node(row)
        seen[here].append(row)
        seen[(command, here, peer) if command == "S" else (command, peer, here)].append(row)
    for a in "ABC":
        nx.add_path(graph, seen[a])
        for b in "ABC":
            graph.add_edges_from(zip(seen["S", a, b], seen["R", a, b], strict=False))
    rows = [(here, 0, "P", command, peer, "m", "1") for here, command, peer in commands]
    table = pd.DataFrame(rows, columns=COLUMNS)
    if nx.is_directed_acyclic_graph(graph):
        layers = enumerate(nx.topological_generations(graph))
        assert dict(Trace(table).records.position) == {r: n for n, layer in layers for r in layer}
    else:
        with pytest.raises(TraceError, match="impossible") as error:
            Trace(table)
        cycle = [int(row) for row in re.findall(r"row (\d+)", str(error.value))]
        assert len(cycle) >= 2
        for before, after in zip(cycle, cycle[1:] + cycle[:1], strict=True):
            assert nx.has_path(graph, before, after)


@given(runs(), st.sampled_from(["causal", "realtime"]))
@settings(max_examples=40)
def test_each_perfetto_flow_joins_the_slices_of_a_message(tmp_path_factory, run, axis):
    table, match, _ = run
    table["realtime"] %= 3
    path = tmp_path_factory.mktemp("perfetto") / "run.json"
    Trace(table).to_perfetto(path, axis=axis)
    events = json.loads(path.read_text())["traceEvents"]
    slices = [event for event in events if event["ph"] == "X"]
    assert len(slices) == len(table)
    flows = defaultdict(dict)
    for end in (event for event in events if event["ph"] in "sf"):
        (enclosing,) = (
            s for s in slices if s["tid"] == end["tid"] and 0 <= end["ts"] - s["ts"] < s["dur"]
        )
        flows[end["id"]][end["ph"]] = enclosing["args"]["row"]
    receives = np.flatnonzero(table.command == "R")
    assert list(flows.values()) == [{"s": match[row], "f": row} for row in receives]


@pytest.mark.parametrize("unit", [1e-9, 1, 1e4])
def test_perfetto_slices_are_wide_though_some_records_nearly_coincide(tmp_path, unit):
    lines = []
    for name, offset in (("A", 0), ("B", 1e-7)):
        lines.append(f"0 S P Processor {name}")
        for n in range(20):
            lines += [f"{n} P P LVT {(n + offset) * unit!r}", f"{n} P E work"]
    parse_sr("\n".join(lines)).to_perfetto(tmp_path / "run.json", axis="time")
    events = json.loads((tmp_path / "run.json").read_text())["traceEvents"]
    slices = [event for event in events if event["ph"] == "X"]
    span = max(event["ts"] for event in slices)
    assert min(event["dur"] for event in slices) > max(span / 100, 0.1)


@given(st.lists(st.tuples(st.integers(0, 40), st.text("aя", min_size=1, max_size=9))))
def test_values_of_any_length_are_told_apart(parts):
    values = ["a" * length + ending for length, ending in parts]
    trace = parse_sr("0 S P Processor A\n" + "".join(f"1 P E x {value}\n" for value in values))
    assert trace.records.value.tolist() == values
    assert len(trace.value.words) == len(set(values))


def test_a_long_chain_of_messages_needs_no_recursion():
    count = 20_000
    turn = [("A", "S", "B"), ("B", "R", "A"), ("B", "S", "A"), ("A", "R", "B")]
    rows = [(here, 0, "P", command, peer, "m", "") for here, command, peer in turn] * (count // 4)
    trace = Trace(pd.DataFrame(rows, columns=COLUMNS))
    assert trace.records.position.tolist() == list(range(count))
    with pytest.raises(IndexError, match="no row 20000"):
        trace.causes(count)
