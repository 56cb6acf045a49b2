"""The debugger shows the same whether or not routines are rewritten."""

import itertools
import random
import runpy
import sys
import traceback

import networkx as nx
import pytest

from csimnb import *

AS_WRITTEN, *REWRITTEN = [
    {"stackless": stackless, "record": record}
    for stackless, record in itertools.product([False, True], repeat=2)
]
HEADER = """
import contextlib
from types import SimpleNamespace
from csimnb import *

def pause(time):
    DELAY(time)
    return time

def note(table, key):
    table[key] = 1
    return key

def countdown(n):
    while n:
        n -= 1
        yield n

class Worker(Device):
    desk = Resource()
    spare = Resource(2)
    table = {0: 0, 1: 0}
    rows = []
    box = SimpleNamespace(n=0)
    n = 0

    def helper(self, n):
        DELAY(n)
        self.rows.append(n)
        return n

    def has_turn(self):
        DELAY(1)
        self.n += 1
        return self.n % 3

    def start_up(self):
        a = b = 0
"""
FOOTER = """
model = Model()
model.add_many("worker", Worker, 2)
"""
STATEMENTS = [
    "DELAY(1)",
    "pass",
    "a += pause(1)",
    "self.helper(1)",
    "self.n += self.helper(1)",
    "self.table[a % 2] += 1",
    "self.box.n += pause(1)",
    "self.table[0], b = pause(1), 2",
    "(self.table[0], *self.table[2]), self.box.n = (1, 2, 3), a",
    "a = self.table[1] = self.box.n = 3",
    "self.box.n: int = 4",
    "self.table[5] = 1\ndel self.table[5]",
    "self.rows.append(note(self.table, 1))",
    "b = sum([pause(n) for n in range(2)])",
    "b = len({n: self.helper(n) for n in range(3) if n})",
    "b = sum(pause(n) for n in range(2))",
    "b = (lambda: pause(1))()",
    "DELAY(\n    1\n)",
    "b = (\n    pause(1)\n    + pause(2)\n)",
    "self.table[\n    pause(1)\n] = (\n    pause(2)\n)",
    "self.box.n += (\n    pause(1)\n)",
    "self.table[0], self.box.n = (\n    pause(1),\n    2,\n)",
    "self.helper(\n    n=pause(1),\n)",
    "(\n    self.rows\n    .append(1)\n)",
    "b = sum([\n    pause(n)\n    for n in range(2)\n])",
    "b = pause(1) if a else 0",
    "if a: DELAY(1)",
    "DELAY(1); self.box.n = 2",
    "assert pause(1)",
]
BLOCKS = [
    "while self.has_turn():\n{}",
    "while (\n    self.has_turn()\n):\n{}",
    "for i in range(pause(2)):\n{}",
    "for i in countdown(2):\n{}\nelse:\n    DELAY(1)",
    "for self.box.n in [pause(1), 2]:\n{}",
    "while True:\n{}\n    if self.has_turn():\n        break",
    "with self.spare:\n{}",
    "with self.spare as held, contextlib.nullcontext(pause(1)):\n{}",
    "with (\n    contextlib.nullcontext(),\n    self.spare,\n):\n{}",
    "if pause(1) > a:\n{}\nelif pause(1):\n    b = 1",
    "try:\n{}\n    1 / 0\nexcept Exception:\n    DELAY(1)\nfinally:\n    self.box.n = pause(1)",
    "match pause(1):\n    case 0:\n        pass\n    case _:\n        b = 2\nif b:\n{}",
]
FAILURES = [
    "self.helper(-1)",
    "self.table['x'] += pause(1)",
    "self.table[0], b = (\n    pause(1),\n)",
    "self.rows[\n    999\n] = (\n    pause(1)\n)",
    "self.box.n += (\n    str(pause(1))\n)",
    "b = [1 / pause(n) for n in (1, 0)]",
    "del self.table['x']",
    "with self.desk:\n    next(iter([]))",
]


def indented(text, levels=1):
    return "\n".join("    " * levels + line for line in text.splitlines())


def random_body(chance):
    def statements(count):
        return [chance.choice(STATEMENTS) for _ in range(count)]

    blocks = [chance.choice(BLOCKS).format(indented("\n".join(statements(2)))) for _ in range(2)]
    parts = [*blocks, *statements(2)]
    chance.shuffle(parts)
    return "\n".join(parts)


BODIES = [
    *STATEMENTS,
    *(block.format("    b += 1") for block in BLOCKS),
    *(random_body(random.Random(seed)) for seed in range(8)),
]


def model_of(body, folder):
    file = folder / "model.py"
    file.write_text(HEADER + indented(body, 2) + "\n        a = None\n" + FOOTER)
    return runpy.run_path(str(file))["model"]


def sight(sim):
    """The stack and its locals. Only the record can tell on which line a routine has ended."""
    frames = []
    for place, row in enumerate(sim.stack().itertuples()):
        values = sim.locals(frame=place).values.tolist()
        numbers = [(name, one if type(one) is int else None) for name, one in values]
        frames.append((unnamed(row.function), row.line, numbers))
    return sim.event_count, frames and sim.position, inlined(frames, sim.error)


def unnamed(function):
    """A comprehension that waits becomes a function with a name of its own."""
    return "<comprehension>" if function.endswith("comp>") else function


def inlined(frames, error=None):
    """From Python 3.12, only a comprehension that waits has a frame. It continues its caller's."""
    joined = []
    for function, line, *names in frames:
        if function == "<comprehension>" and sys.version_info >= (3, 12):
            function, _, *outer = joined.pop()
            # An error that leaves a comprehension unbinds its variables.
            names = outer if error or not names else [outer[0] | dict(names[0])]
        joined.append((function, line, *map(dict, names)))
    return joined


def stops(sim, move, look):
    seen = []
    while move(sim).reason != "finished":
        seen.append(look(sim))
    return seen


def assert_same_as_written(model, observe):
    expected = observe(Simulation(model, **AS_WRITTEN))
    assert expected
    for options in REWRITTEN:
        assert observe(Simulation(model, **options)) == expected, options


def named(body):
    return "-".join(body.split())[:40]


@pytest.mark.parametrize("body", BODIES, ids=named)
def test_step_line_and_line_breakpoints_stop_at_the_same_places(body, tmp_path):
    model = model_of(body, tmp_path)

    def where(sim):
        return sim.event_count, sim.position

    def at_every_line(sim):
        stepped = stops(Simulation(model, **AS_WRITTEN), Simulation.step_line, where)
        for line in {position.line for _, position in stepped}:
            sim.break_at(line=line)
        found = stops(sim, Simulation.run, where)
        assert found == stepped
        return found

    assert_same_as_written(model, lambda sim: stops(sim, Simulation.step_line, where))
    assert_same_as_written(model, at_every_line)


@pytest.mark.parametrize("body", BODIES, ids=named)
def test_stacks_and_locals_are_the_same_at_each_call_and_wait(body, tmp_path):
    def observe(sim):
        for routine in ("helper", "has_turn"):
            sim.break_at(device="worker[0]", routine=routine)
        sim.break_at(device="worker[1]")
        sim.break_at(device="worker[0]", line=HEADER.count("\n") + 2 + body.count("\n"))
        return stops(sim, Simulation.run, sight)

    assert_same_as_written(model_of(body, tmp_path), observe)


@pytest.mark.parametrize("body", FAILURES, ids=named)
def test_a_failure_has_the_same_traceback(body, tmp_path):
    def observe(sim):
        with pytest.raises(Exception) as caught:
            sim.run()
        frames = traceback.extract_tb(caught.value.__traceback__)
        own = [
            (unnamed(one.name), one.lineno) for one in frames if one.filename.endswith("model.py")
        ]
        return repr(caught.value), inlined(own), sight(sim)

    assert_same_as_written(model_of(body, tmp_path), observe)


def test_step_line_does_not_enter_code_that_a_library_generates(solo):
    def start_up(self):
        graph = nx.path_graph(3)
        self.hops = nx.shortest_path_length(graph, 0, 2)
        self.is_whole = nx.is_connected(graph)

    sim = solo(start_up)
    sources = stops(sim, Simulation.step_line, lambda sim: sim.position.source.split()[0])
    assert sources == ["graph", "self.hops", "self.is_whole"]
