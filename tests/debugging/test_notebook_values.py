"""Going back is exact or refused for any kind of notebook value, and loses nobody's changes."""

import array
import collections
import dataclasses
import datetime
import decimal
import enum
import functools
import gc
import io
import itertools
import logging
import os
import queue
import sqlite3
import subprocess
import sys
import types
import weakref
from typing import NamedTuple

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse, stats
from sortedcontainers import SortedDict, SortedList

from csimnb import *
from csimnb.state.hashing import content_hash


class Sort(NamedTuple):
    """A sort of value: how to make one, change it by a number, and see all that is in it."""

    make: object
    change: object
    look: object = repr
    is_restorable: bool = True


class Waits(list):
    total = 0

    def add(self, number):
        self.append(number)
        self.total += number


class Slotted:
    __slots__ = ("__hidden",)

    def __init__(self):
        self.__hidden = 0

    def add(self, number):
        self.__hidden += number
        return self.__hidden


class Heir(Slotted):
    __slots__ = ()


def add_at(key):
    def change(value, number):
        value[key] += number

    return change


def add_to(name, convert=int):
    return lambda value, number: setattr(value, name, getattr(value, name) + convert(number))


def append(value, number):
    value.append(number)


def add_row(table, number):
    table.loc[len(table)] = number


def add_to_cell(table, number):
    table.iloc[1, 0] += number


def table_with_attrs():
    table = pd.DataFrame({"x": [0]})
    table.attrs["unit"] = "s"
    return table


def closure():
    total = 0

    def add(number):
        nonlocal total
        total += number
        return total

    return add


def only_appended():
    log = [{"n": 0} for _ in range(30)]
    return types.SimpleNamespace(add=lambda number: log.append({"n": number}), id=id(log))


def cached(decorator):
    table = decorator(lambda key: [])
    table(0)
    return table


def array_of_lists():
    cells = np.empty(1, object)
    cells[0] = []
    return cells


def module():
    made = types.ModuleType("settings")
    made.count = 0
    return made


def database():
    connection = sqlite3.connect(":memory:")
    connection.execute("create table t (x)")
    return connection


def namespace(**values):
    return lambda: types.SimpleNamespace(**values)


SORTS = {
    "list": Sort(list, append),
    "large list": Sort(lambda: [0] * 3000, add_at(1500)),
    "large list that grows": Sort(lambda: [0] * 3000, append),
    "log": Sort(
        only_appended,
        lambda one, n: one.add(n),
        lambda one: repr(one.add.__closure__[0].cell_contents),
    ),
    "dict": Sort(dict, lambda one, n: one.update({n: one.get(n, 0) + 1})),
    "large dict": Sort(lambda: dict.fromkeys(range(3000), 0), add_at(7)),
    "many objects": Sort(
        lambda: [types.SimpleNamespace(n=0) for _ in range(400)],
        lambda one, n: add_to("n")(one[-1], n),
    ),
    "set": Sort(set, lambda one, n: one.add(n + len(one)), sorted),
    "deque": Sort(lambda: collections.deque(maxlen=3), append),
    "Counter": Sort(collections.Counter, add_at("a")),
    "defaultdict": Sort(lambda: collections.defaultdict(list), lambda one, n: one[0].append(n)),
    "OrderedDict": Sort(
        lambda: collections.OrderedDict.fromkeys("abc"),
        lambda one, n: one.move_to_end(next(iter(one))),
    ),
    "bytearray": Sort(bytearray, append),
    "array.array": Sort(lambda: array.array("d"), append),
    "list subclass": Sort(Waits, Waits.add, lambda one: (list(one), one.total)),
    "inherited slots": Sort(Heir, Heir.add, lambda one: one.add(0)),
    "class": Sort(lambda: type("Job", (), {"n": 0}), add_to("n"), lambda one: one.n),
    "enum member": Sort(
        lambda: enum.Enum("State", "A", module=__name__).A,
        lambda one, n: setattr(one, "n", getattr(one, "n", 0) + n),
        lambda one: getattr(one, "n", 0),
    ),
    "closure": Sort(closure, lambda add, n: add(n), lambda add: add(0)),
    "function attribute": Sort(
        lambda: lambda: None,
        lambda one, n: setattr(one, "n", getattr(one, "n", 0) + n),
        lambda one: getattr(one, "n", 0),
    ),
    "module": Sort(module, add_to("count"), lambda one: one.count),
    "Decimal": Sort(namespace(x=decimal.Decimal(0)), add_to("x")),
    "date": Sort(namespace(x=datetime.date(2000, 1, 1)), add_to("x", datetime.timedelta)),
    "Queue": Sort(queue.Queue, queue.Queue.put, lambda one: list(one.queue)),
    "cache": Sort(lambda: cached(functools.cache), lambda f, n: f(0).append(n), lambda f: f(0)[:]),
    "bounded cache": Sort(
        lambda: cached(functools.lru_cache), lambda f, n: f(0).append(n), lambda f: f(0)[:]
    ),
    "array": Sort(lambda: np.zeros((2, 2)).T, add_at((0, 1))),
    "large array": Sort(lambda: np.zeros(50_000), add_at(25_000), np.sum),
    "masked array": Sort(
        lambda: np.ma.array([0, 1], mask=[0, 1]), add_at(0), lambda one: int(one[0])
    ),
    "array of lists": Sort(array_of_lists, lambda one, n: one[0].append(n)),
    "DataFrame": Sort(table_with_attrs, add_row, lambda one: (one.to_csv(), dict(one.attrs))),
    "large DataFrame": Sort(
        lambda: pd.DataFrame({"x": np.zeros(2000), "s": "a"}), add_to_cell, lambda one: one.x.sum()
    ),
    "Series": Sort(lambda: pd.Series({"a": 0}, name="n"), add_at("a")),
    "sparse matrix": Sort(lambda: sparse.lil_matrix((2, 2)), add_at((0, 0)), lambda m: m[0, 0]),
    "SortedList": Sort(SortedList, SortedList.add),
    "SortedDict": Sort(SortedDict, lambda one, n: one.update({-n - len(one): n})),
    "graph": Sort(nx.MultiGraph, lambda one, n: one.add_edge(0, n), lambda one: [*one.edges]),
    "StringIO": Sort(io.StringIO, lambda one, n: one.write(str(n)), io.StringIO.getvalue, False),
    "database": Sort(
        database,
        lambda one, n: one.execute("insert into t values (?)", [n]),
        lambda one: one.execute("select * from t").fetchall(),
        False,
    ),
}


def simulation(changes, reads=(), record=True):
    """From its second event on, it changes some values and reads others, as (sort, value) pairs."""

    class Worker(Device):
        seen = []

        def start_up(self):
            for number in range(1, 100):
                DELAY(self.random.choice([0, 1]))
                self.work(number)

        def work(self, number):
            for change, value in changes:
                change(value, number)
            self.seen.append([look(value) for look, value in reads])

    model = Model()
    model.add("a", Worker)
    return Simulation(model, record=record)


@pytest.mark.parametrize("name", SORTS)
def test_each_sort_of_value_goes_back_or_is_refused(name):
    make, change, look, is_restorable = SORTS[name]
    value = make()
    first = look(value)
    sim = simulation([(change, value)], record=False)
    sim.step(3)
    then = look(value)
    sim.step(4)
    end = look(value)
    assert end != then
    if is_restorable:
        sim.why("a.seen")
        assert look(value) == end
        sim.goto(3)
        assert look(value) == then
        assert "rewind" not in str(sim.reset())
        assert look(value) == first
    else:
        for move in (sim.back, lambda: sim.why("a.seen")):
            with pytest.raises(ModelError, match="cannot be rewound"):
                move()
        assert "could not safely rewind" in str(sim.reset())
        assert look(value) == end


class World:
    """Values, a simulation that changes some and reads the rest, and a second that changes one."""

    def __init__(self, names, written, record):
        self.sorts = [SORTS[name] for name in names]
        self.values = [sort.make() for sort in self.sorts]
        pairs = list(zip(self.sorts, self.values, strict=True))
        changes = [(sort.change, value) for sort, value in pairs]
        reads = [(sort.look, value) for sort, value in pairs[written:]]
        self.sim = simulation(changes[:written], reads, record)
        self.second = simulation(changes[-1:])

    def edit(self, which):
        if which is None:
            self.second.step(2)
        else:
            self.sorts[which].change(self.values[which], 101)

    def notebook(self):
        return [sort.look(value) for sort, value in zip(self.sorts, self.values, strict=True)]

    def state(self):
        return self.sim.event_count, self.sim.now, repr(self.sim["a"].seen), self.notebook()


READABLE = [name for name in SORTS if name != "log"]  # its `look` reaches behind the closure
MOVES = st.one_of(
    st.tuples(st.just("step"), st.integers(1, 5)),
    st.tuples(st.just("back"), st.integers(1, 5)),
    st.tuples(st.just("edit"), st.sampled_from([0, 1, 2, None])),
)


@settings(max_examples=150)
@given(
    st.tuples(st.sampled_from(list(SORTS)), st.sampled_from(READABLE), st.sampled_from(READABLE)),
    st.integers(1, 3),
    st.booleans(),
    st.lists(MOVES, min_size=3, max_size=9),
)
def test_any_move_is_exact_or_changes_nothing(names, written, record, moves):
    def straight_run(edits, events):
        straight = World(names, written, record)
        for count, which in edits:
            straight.sim.step(count - straight.sim.event_count)
            straight.edit(which)
        straight.sim.step(events - straight.sim.event_count)
        return straight

    world, edits = World(names, written, record), []
    sim = world.sim
    sim.step(2)
    for move, argument in moves:
        if move == "step":
            sim.step(argument)
        elif move == "edit":
            world.edit(argument)
            edits.append((sim.event_count, argument))
        else:
            before, target = world.state(), max(0, sim.event_count - argument)
            try:
                sim.goto(target)
            except ModelError:
                assert world.state() == before
                assert edits or not all(sort.is_restorable for sort in world.sorts)
            else:
                edits = [(min(count, target), which) for count, which in edits]
                assert world.state() == straight_run(edits, target).state()

    before, stop = world.notebook(), str(sim.reset())
    only_others = straight_run([(0, which) for _, which in edits], 0).notebook()
    for place, now in enumerate(world.notebook()):
        is_left = now == before[place] and "could not safely rewind" in stop
        assert now == only_others[place] or (is_left and place < written)


def acting(solo, act, events=4):
    def start_up(self):
        while True:
            DELAY(1)
            self.x = act()

    sim = solo(start_up)
    sim.step(events)
    return sim


def test_rows_of_a_second_simulation_are_kept_and_nothing_is_replayed(solo, capfd):
    rows = []

    def act():
        os.write(1, b"x")
        rows.append(CSIM_TIME())

    first, _ = acting(solo, act), acting(solo, act)
    with pytest.raises(ModelError, match=r"changed rows \(list\), and you or another simulation"):
        first.back()
    assert (rows, capfd.readouterr().out) == ([1, 2, 3] * 2, "x" * 6)
    del rows[3:]
    first.back()
    assert rows == [1, 2]


def test_a_note_in_a_row_that_the_run_made_is_kept(solo):
    for events in (4, 60):
        rows = []
        sim = acting(solo, lambda rows=rows: rows.append({"time": CSIM_TIME()}), events)
        rows[1]["note"] = "mine"
        with pytest.raises(ModelError):
            sim.back()
        assert "could not safely rewind" in str(sim.reset())
        assert (len(rows), rows[1]["note"]) == (events - 1, "mine")


def test_reset_leaves_the_whole_of_a_value_that_both_changed(solo):
    ranked, count = SortedList(), [0]
    sim = acting(solo, lambda: (ranked.add(CSIM_TIME()), count.append(1)))
    ranked.add(0)
    assert "rewind ranked" in str(sim.reset())
    assert (list(ranked), len(ranked), count) == ([0, 1, 2, 3], 4, [0])


def test_an_undone_edit_is_not_made_again_over_the_users_newer_data(solo):
    sim, mine = acting(solo, lambda: 0), [1]
    sim["a"].given = mine
    sim.step(2)
    sim.goto(2)
    mine.append(2)
    sim.goto(6)
    assert mine == [1, 2]


def test_a_redefined_function_may_change_the_old_rows_of_a_log(solo):
    log = [{"seen": 0} for _ in range(50)]

    def act():
        log.append({"seen": 0})

    sim = acting(solo, lambda: act())

    def act():  # noqa: F811
        log[0]["seen"] += 1

    sim.step(3)
    sim.back()
    assert (len(log), log[0]) == (53, {"seen": 2})


def test_a_model_may_name_compiled_functions_of_a_library(solo):
    make, exp = np.random.default_rng, np.exp
    assert acting(solo, lambda: float(exp(make(1).random()))).back().event_count == 3


def test_an_edit_does_not_keep_an_old_kernel_alive(solo):
    sim = acting(solo, Waits)
    sim["a"].edited = 5
    sim.step(2)
    made = weakref.ref(sim["a"].x)
    sim.back()
    gc.collect()
    assert made() is None


def test_looking_at_a_graph_is_no_edit(solo):
    graph = nx.Graph()
    edges = graph.edges
    sim = acting(solo, lambda: graph.add_edge(0, len(edges) + 1))
    assert graph.degree[0] == len(graph.nodes) - 1 == 3
    sim.back()
    assert graph.degree[0] == len(edges) == 2


def append_text(path):
    with open(path, chr(ord("a"))) as file:
        file.write("x")


def write_quietly(path):
    try:
        append_text(path)
    except Exception:
        return


def insert_row(path):
    with sqlite3.connect(path) as connection:
        connection.execute("create table if not exists t (x)")
        connection.execute("insert into t values (1)")


@pytest.mark.parametrize(
    "write",
    [
        append_text,
        write_quietly,
        insert_row,
        lambda path: path.write_text(str(CSIM_TIME())),
        lambda path: pd.Series([1]).to_csv(path, mode="a"),
        lambda path: subprocess.run(
            [sys.executable, "-S", "-c", f"open({str(path)!r}, 'a').write('x')"]
        ),
    ],
)
def test_a_replay_changes_no_file(solo, tmp_path, write):
    path = tmp_path / "out"
    sim = acting(solo, lambda: write(path) and None)
    content = path.read_bytes()
    with pytest.raises(ModelError, match="would do so again"):
        sim.back()
    assert path.read_bytes() == content
    sim.step()
    assert path.read_bytes() != content


def test_a_model_may_read_a_file_and_log(solo, tmp_path):
    path, logger = tmp_path / "in", logging.getLogger("model")
    path.write_text("a w")

    def act():
        logger.info("reading")
        with open(path) as file:
            return file.read().split().count("w")

    assert acting(solo, act).back().event_count == 3


def test_a_replay_does_not_run_another_simulation(solo):
    other = acting(solo, lambda: 0)
    sim = acting(solo, lambda: other.step().event_count)
    with pytest.raises(ModelError, match="runs another simulation"):
        sim.back()
    assert other.event_count == 7


def test_a_counter_that_cannot_be_replaced_is_refused(solo):
    ids = itertools.count()

    @dataclasses.dataclass
    class Job:
        id: int = dataclasses.field(default_factory=ids.__next__)

    sim = acting(solo, lambda: Job().id)
    with pytest.raises(ModelError, match=r"\(count\), which cannot be rewound"):
        sim.back()
    assert next(ids) == 3


@pytest.mark.parametrize("decorator", [functools.cache, functools.lru_cache])
def test_a_cache_of_numbers_goes_back(solo, decorator):
    square = decorator(lambda number: number**2)
    sim = acting(solo, lambda: square(CSIM_TIME()))
    sim.back()
    assert sim["a"].x == 4


def test_a_bounded_cache_that_the_run_fills_with_lists_is_refused(solo):
    table = functools.lru_cache(lambda key: [])
    sim = acting(solo, lambda: table(0).append(1))
    with pytest.raises(ModelError, match="cannot be rewound"):
        sim.back()
    assert table(0) == [1, 1, 1]


def test_computed_names_are_refused(solo):
    sim = acting(solo, lambda: globals()["SORTS"] and 0)
    with pytest.raises(ModelError, match="globals"):
        sim.back()


@pytest.mark.parametrize(
    "draw",
    [
        stats.expon(scale=2).rvs,
        lambda: stats.norm.rvs(),
        lambda: nx.gnp_random_graph(9, 0.5).number_of_edges(),
        lambda: int(pd.Series(range(999)).sample().iloc[0]),
    ],
)
def test_a_librarys_draws_from_a_global_generator_are_rewound(solo, draw):
    sim = acting(solo, lambda: float(draw()), 1)
    values = [sim.step() and sim["a"].x for _ in range(3)]
    sim.goto(1)
    assert [sim.step() and sim["a"].x for _ in range(3)] == values


def test_goto_the_start_once_the_record_has_overflowed(model):
    sim = Simulation(model, record=5)
    sim.run()
    assert sim.goto(0).event_count == 0


def test_hashes_see_any_change():
    for name, (make, change, _, _) in SORTS.items():
        is_code = name in ("log", "class", "closure", "function attribute", "module")
        if not is_code and name != "database":  # code counts by its name
            one, other = make(), make()
            assert content_hash(one) == content_hash(other), name
            change(one, 1)
            assert content_hash(one) != content_hash(other), name


def test_a_float_of_a_subclass_hashes_as_its_value():
    assert content_hash([type("Span", (float,), {})(1.5), np.float64(2)]) == content_hash(
        [1.5, 2.0]
    )


def test_a_hash_is_the_same_in_another_process():
    value = "[{'a', 'b', ('c', 1)}, {'k': 1.5}, Fraction(1, 3), Random(1), object()]"
    program = (
        "from fractions import Fraction; from random import Random;"
        f"from csimnb.state.hashing import content_hash; print(content_hash({value}))"
    )
    hashes = {
        subprocess.check_output(
            [sys.executable, "-c", program], env=os.environ | {"PYTHONHASHSEED": seed}
        )
        for seed in "12"
    }
    assert len(hashes) == 1


def test_a_stores_key_may_change_the_notebook(solo):
    asked = []

    def start_up(self):
        for item in range(9):
            self.shelf.put(item)
            DELAY(1)

    sim = solo(start_up, shelf=Store(key=lambda item: asked.append(item) or item))
    sim.step(2)
    then = list(asked)
    sim.step(3)
    sim.goto(2)
    assert asked == then != []


def test_a_package_that_an_edit_brings_may_draw_from_numpy(solo):
    sim = solo(
        lambda self: [(DELAY(1), self.drawn.append(self.draw())) for _ in range(9)],
        drawn=[],
        draw=int,
    )
    sim.step(2)
    table = pd.Series(range(999))
    sim["a"].draw = lambda: int(table.sample().iloc[0])
    sim.step(4)
    drawn = sim["a"].drawn
    sim.back(2)
    sim.step(2)
    assert sim["a"].drawn == drawn


@pytest.mark.parametrize(
    "edit",
    [
        lambda table: table.__setitem__("x", [1.0, 2.5]),
        lambda table: table.__setitem__("x", [1, 2]),
        lambda table: table.__setitem__("any", np.array([1.0, "b"], object)),
        lambda table: setattr(table, "columns", ["y", "any"]),
        lambda table: setattr(table, "index", [0.0, 1.0]),
        lambda table: setattr(table.index, "name", "row"),
        lambda table: table.attrs.update(unit="s"),
    ],
)
@pytest.mark.parametrize("cells", [["a", "b"], [1, "b"]])
def test_any_edit_of_a_small_table_is_noticed(solo, edit, cells):
    table = pd.DataFrame({"x": [1.0, 2.0], "any": np.array(cells, object)})
    sim = acting(solo, lambda: table.to_csv() + repr(table.attrs))
    before = sim["a"].x
    edit(table)
    sim.step(2)
    after = sim["a"].x
    sim.back()
    assert sim["a"].x == after != before


@pytest.mark.parametrize("way", ["value", "variable", "default", "attribute"])
def test_a_second_simulation_starts_from_the_notebook_as_it_is_then(way):
    rows, mine = [0], [5]

    def act(extra=[0]):  # noqa: B006
        for one in (rows, extra, getattr(act, "more", [0])):
            one[0] += 1

    sim = simulation([(lambda value, number: act(), None)])
    sim.step(3)
    sim.discard()
    if way == "value":
        mine, rows[0] = rows, 5
    elif way == "variable":
        rows = mine
    else:
        setattr(act, *(("__defaults__", (mine,)) if way == "default" else ("more", mine)))
    second = Simulation(sim.model)
    second.step(5)
    second.goto(2)
    assert mine == [6]


def test_a_dropped_simulation_that_its_model_names_is_freed(solo):
    holder = []
    sim = acting(solo, lambda: len(holder), 0)
    holder.append(sim)
    sim.step(2)
    dropped = weakref.ref(sim)
    holder.clear()
    del sim
    gc.collect()
    assert dropped() is None
