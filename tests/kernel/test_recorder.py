import functools
import heapq
import inspect
import weakref
from dataclasses import dataclass
from types import MethodType, SimpleNamespace

import numpy as np
import pytest
from PIL import Image
from scipy import sparse

import csimnb
from csimnb import *
from csimnb.kernel.recording.values import text


def changes(sim, name):
    records = sim.trace.records
    return records[records.name == name][["value", "source"]].values.tolist()[1:]


def writes(sim):
    records = sim.trace.records
    made = records[(records.kind == "variable") & records.line.notna()]
    return made[["name", "value", "source"]].values.tolist()


def test_each_change_has_its_value_then_and_its_own_line(alone):
    def start_up(self):
        self.jobs.append([1])
        self.jobs[0].append(2)
        self.size = len(self.jobs)
        self.size = 1
        DELAY(1)
        self.jobs = {}
        self.jobs["x"] = -1
        self.jobs["x"] = -2

    sim = alone(start_up, jobs=[], size=0)
    sim.run()
    assert changes(sim, "size") == [["1", "self.size = len(self.jobs)"]]
    assert [row for row in writes(sim) if row[0] != "size"] == [
        ["jobs", "[[1]]", "self.jobs.append([1])"],
        ["jobs[0]", "[1, 2]", "self.jobs[0].append(2)"],
        ["jobs", "{}", "self.jobs = {}"],
        ["jobs['x']", "-1", 'self.jobs["x"] = -1'],
        ["jobs['x']", "-2", 'self.jobs["x"] = -2'],
    ]


@dataclass
class Job:
    size: int


def test_changes_through_an_alias_an_object_and_an_array_are_seen(alone):
    def start_up(self):
        job, table = self.job, self.table
        DELAY(1)
        job.size = 2
        table[1] = 5
        DELAY(1)

    sim = alone(start_up, job=Job(1), table=np.zeros(2, int))
    sim.run()
    assert writes(sim) == [["job.size", "2", "job.size = 2"], ["table[1]", "5", "table[1] = 5"]]


def test_every_append_to_a_long_list_is_recorded_and_a_change_in_its_middle_is_found(alone):
    def start_up(self):
        for number in range(2000):
            self.seen.append(number)
            DELAY(1)
        for number in range(60):
            self.seen[1000] = number // 30
            DELAY(1)

    sim = alone(start_up, seen=[])
    sim.run()
    seen = changes(sim, "seen")
    assert seen[1999][0] == "[…, 1999] (2000 items)"
    assert [row[:2] for row in writes(sim)[2000:]] == [
        ["seen[1000]", n] for n in "01" for _ in range(30)
    ]


def test_a_message_is_recorded_as_it_was_sent_and_causes_its_wake(pair):
    def send(self):
        DELAY(1)
        data = [1]
        SEND("out", data, type="job")
        data.append(2)

    sim = pair(send, lambda self: LOG_EVENT("got", RECEIVE("in").data))
    sim.run()
    records = sim.trace.records
    sent = records[records.command == "S"].index[0]
    after = records[(records.processor == "b") & (records.time == 1) & (records.name != "LVT")]
    assert after.name.tolist() == ["wake", "job", "got", "end"]
    assert after.value.tolist()[1:3] == ["[1]", "[1, 2]"]
    assert after.cause.tolist()[:2] == [sent, sent]


def test_the_record_is_bounded_and_says_so():
    class Ticker(Device):
        def start_up(self):
            for tick in range(100):
                LOG_EVENT("tick", tick)

    model = Model()
    model.add("ticker", Ticker)
    sim = Simulation(model, record=10)
    sim.run()
    assert "92" in " ".join(sim.trace.notes)
    assert sim.trace.records.query("name == 'tick'").value.tolist() == list(
        map(str, range(91, 100))
    )


class Broken:
    def __repr__(self):
        raise RuntimeError


class Plain:
    def __init__(self):
        self.me = self


@pytest.mark.parametrize(
    ("value", "shown"),
    [
        (Broken(), "<Broken>"),
        (Plain(), "Plain(me=Plain(me=Plain(me=Plain(…))))"),
        (0.1 + 0.2, "0.3"),
        ((1,), "(1,)"),
        ("x" * 500, "x" * 199 + "…"),
        (iter([]), "list_iterator()"),
    ],
)
def test_values_become_short_text_with_no_address(value, shown):
    assert text(value) == shown


@pytest.mark.parametrize("name", csimnb.__all__)
def test_every_public_name_helps_at_shift_tab_even_when_compiled(name):
    thing = getattr(csimnb, name)
    if callable(thing):
        assert len(inspect.getdoc(thing)) > 20
        assert inspect.signature(thing) is not None


def test_a_change_deep_in_a_large_value_is_recorded_at_once(alone):
    def start_up(self):
        DELAY(1)
        self.table[1000] = 1
        DELAY(1)

    sim = alone(start_up, table=np.zeros(2000))
    sim.run()
    assert sim.why("a.table").iloc[-1][["time", "what"]].tolist() == [1, "table[1000] = 1"]


def test_editing_a_traces_table_leaves_the_next_one_alone(alone):
    sim = alone(lambda self: DELAY(1))
    sim.step()
    table = sim.trace.records
    table["name"] = "edited"
    assert "edited" not in set(sim.trace.records.name)
    sim.step()
    assert len(sim.trace.records) > len(table)


class Packet:
    def __init__(self, route):
        self.route = route

    def __repr__(self):
        return f"packet for {self.route[-1]}"


def test_each_kind_of_write_is_named_as_it_is_written(alone):
    def start_up(self):
        packet, row, counts = {"hops": 0}, 1, self.counts
        SEND("out", packet) if self.index else LOG_EVENT("made", packet)
        packet["hops"] += 1
        self.grid[row][row - 1], self.board.owner = 7, Packet(["b"])
        counts["x", 2] = None
        del counts["x", 2]
        heapq.heappush(self.heap, 3)
        self.seen.add(1), self.seen.add(1)
        self.heap += [4]
        self.heap[row:] = []
        scratch = []
        scratch.append(len(scratch))
        self.board.owner.route.append("c")

    values = {"counts": {}, "grid": [[0], [0]], "heap": [], "seen": set()}
    sim = alone(start_up, board=SimpleNamespace(), **values)
    sim.run()
    assert [row[:2] for row in writes(sim)] == [
        ["packet['hops']", "1"],
        ["grid[1][0]", "7"],
        ["board.owner", "packet for b"],
        ["counts[('x', 2)]", "None"],
        ["counts", "{}"],
        ["heap", "[3]"],
        ["seen", "{1}"],
        ["heap", "[3, 4]"],
        ["heap[1:]", "[]"],
        ["board.owner.route", "['b', 'c']"],
    ]


def test_an_assignment_is_recorded_from_code_that_cannot_be_rewritten(alone):
    def start_up(self):
        exec("self.size = 1")
        self.doubled = 2

    doubled = property(None, lambda self, value: setattr(self, "size", 2 * value))
    sim = alone(start_up, size=0, doubled=doubled)
    sim.run()
    assert [value for value, _ in changes(sim, "size")] == ["1", "4"]


class Odd:
    __dict__ = property(lambda self: 1 / 0)
    __module__ = None


@pytest.mark.parametrize(
    "make",
    [
        Odd,
        lambda: Image.new("L", (2, 2)),
        lambda: np.ma.masked_array([1, 2], [True, False]),
        lambda: np.zeros(1, [("x", int)])[0],
        lambda: sparse.eye(3),
        lambda: MethodType(functools.partial(print), 1),
        lambda: 10**5000,
        lambda: {Odd(): {1, "a"}, (1, (2,)): bytearray(20)},
        lambda: weakref.proxy(Odd),
        lambda: ValueError("text"),
    ],
)
def test_no_value_fails_a_run_because_it_is_recorded(alone, make):
    def start_up(self):
        self.value = make()
        self.held = [self.value]
        LOG_EVENT("value", self.value)

    sim = alone(start_up)
    sim.run()
    assert all(0 < len(value) <= 200 for value in sim.trace.records.value)
