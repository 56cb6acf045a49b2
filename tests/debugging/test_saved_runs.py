import copy
import datetime as dt
import inspect
import json
import os
import pickle
import random
import subprocess
import sys
import zipfile
from collections import deque
from decimal import Decimal
from fractions import Fraction
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from csimnb import *
from csimnb.replay.saved import archive
from csimnb.replay.saved.plain import decode, encode
from csimnb.simulation.table_property import tables_of

FACTOR = 1
SERVED = []
AWKWARD = ["=1+1", "007", "nan", "None", "", " a\r\nb\0", "$x$ <b>", "Пётр", "\ud800"]


class Shop(Device):
    till = Resource()
    pace = 1.0
    seen = set()
    prices = {"tea": [1, 2]}
    sold = 0

    def start_up(self):
        for number in range(12):
            DELAY(self.random.expovariate(1.0))
            TRIGGER_THREAD(self.customer, var=f"customer {number}")

    def customer(self, name):
        with self.till:
            DELAY(self.pace * FACTOR)
            self.seen.add(name)
            self.sold += self.prices["tea"][-1]
        TALLY("sold", self.sold)
        SERVED.append(name)
        print(name)
        SEND("out", {name, "tea"})


class Office(Device):
    last = None

    def start_up(self):
        while True:
            self.last = RECEIVE("in").data
            assert "customer 99" not in self.last


def shop(**values):
    model = Model()
    model.add("shop", Shop, **values)
    model.add("office", Office)
    model.connect("shop.out", "office.in", latency=0.5)
    return model


@pytest.fixture
def path(tmp_path):
    return tmp_path / "shop.run"


@pytest.fixture
def saved(path):
    sim = Simulation(shop(), seed=3)
    sim.run(6)
    sim.save(path)
    return sim


def assert_alike(one, other):
    assert (one.now, one.event_count, one.output) == (other.now, other.event_count, other.output)
    assert one.measures() == pytest.approx(other.measures(), nan_ok=True)
    for name in ("devices", "threads", "events", "links", "messages", "resources", "stats"):
        pd.testing.assert_frame_equal(one.table(name), other.table(name))


def assert_continues_alike(sim, path, model):
    sim.save(path)
    loaded = load_run(path, model)
    assert_alike(loaded, sim)
    assert loaded.position == sim.position
    assert str(loaded.run()) == str(sim.run())
    assert_alike(loaded, sim)
    return loaded


def repack(path, change):
    with zipfile.ZipFile(path) as file:
        members = {name: file.read(name) for name in file.namelist()}
    change(members)
    with zipfile.ZipFile(path, "w") as file:
        for name, data in members.items():
            file.writestr(name, data)


# Looking


def test_a_saved_run_has_the_tables_and_the_trace(saved, path):
    run = load_run(path)
    assert_alike(run, saved)
    for name in tables_of(Simulation).keys() - {"variables"}:
        pd.testing.assert_frame_equal(getattr(run, name), getattr(saved, name))
    pd.testing.assert_frame_equal(run.trace.records, saved.trace.records)
    values = dict(zip(run.variables.name, run.variables.value, strict=True))
    assert (values["seen"], values["prices"]) == (saved["shop"].seen, {"tea": [1, 2]})
    assert (run.seed, run.options["record"], run.last_stop) == (3, True, str(saved.last_stop))
    assert "SERVED.append(name)" in set(run.trace.records.source)


def test_a_saved_run_can_be_drawn_and_explored(saved, path):
    def labels(figure):
        figure.canvas.draw()
        return [one.get_text() for one in figure.axes[0].get_yticklabels()]

    assert labels(diagram(load_run(path))) == labels(diagram(saved))
    explore(load_run(path)).close()


def test_a_saved_run_says_what_needs_the_model_or_the_record(path):
    Simulation(shop(), record=False).save(path)
    with pytest.raises(AttributeError, match=r"load_run\(path, model\)"):
        load_run(path).step()
    with pytest.raises(ModelError, match="record=False"):
        diagram(load_run(path))


def test_a_table_that_lacks_its_older_rows_says_so_when_it_is_looked_at(path, recwarn):
    sim = Simulation(shop(), record=20)
    sim.run()
    sim.save(path)
    assert not recwarn
    with pytest.warns(UserWarning, match="older rows of visits"):
        load_run(path).table("visits")


def test_text_stays_text(path):
    class Speaker(Device):
        word = None

        def start_up(self):
            for self.word in AWKWARD:
                LOG_EVENT("said", self.word)
                DELAY(1)

    model = Model()
    model.add_many("speaker", Speaker, len(AWKWARD), word=each(AWKWARD.__getitem__))
    sim = Simulation(model)
    sim.save(path)
    assert load_run(path).variables.value.tolist() == AWKWARD
    sim.run()
    sim.save(path)
    trace = load_run(path).trace
    assert trace.value.distinct(trace.name.among(["said"])) == AWKWARD


ATOMS = st.one_of(
    *(st.none(), st.booleans(), st.integers(), st.floats(allow_nan=False), st.text()),
    *(st.binary(), st.decimals(allow_nan=False), st.fractions(), st.dates()),
    st.datetimes().map(lambda one: one.replace(fold=0)),
    st.timedeltas(),
    st.sampled_from([np.int64(7), np.float32(0.1), np.float64("inf"), np.True_]),
)
VALUES = st.recursive(
    ATOMS,
    lambda inner: st.one_of(
        *(st.lists(inner), st.lists(inner).map(tuple), st.lists(inner).map(deque)),
        *(st.dictionaries(ATOMS, inner, max_size=1), st.sets(st.integers(), max_size=1)),
    ),
    max_leaves=8,
)


@settings(max_examples=200, derandomize=True, deadline=None)
@given(VALUES)
def test_a_plain_value_comes_back_with_its_type(value):
    assert repr(decode(json.loads(json.dumps(encode(value), allow_nan=False)))) == repr(value)


def test_other_values_are_kept_as_their_text(path):
    loop = []
    loop.append(loop)
    model = Model()
    values = [np.arange(3), loop, list(range(5000)), Fraction(1, 3), Decimal("1.50")]
    values.append(dt.date(2025, 1, 2))
    model.add_many("office", Office, 6, last=each(values.__getitem__))
    Simulation(model).save(path)
    array, cyclic, long, *plain = load_run(path).variables.value
    assert array == "[0 1 2]"
    assert long.endswith("4999] (5000 items)")
    assert cyclic.startswith("[[[")
    assert plain == [Fraction(1, 3), Decimal("1.50"), dt.date(2025, 1, 2)]


def test_a_file_of_version_1_opens():
    run = load_run(Path(__file__).with_name("version1.run"))
    assert (run.now, run.event_count, run.seed) == (6, 10, 0)
    assert run.variables.values.tolist() == [["server", "done", 2], ["server", "seen", [0, 1, 2]]]
    assert run.trace.messages.sent.tolist() == [2, 4, 6]
    assert run.threads.source.tolist() == ["DELAY(2)", "DELAY(effort)"]


# Continuing


def test_a_file_of_version_1_continues_with_its_model(model):
    loaded, straight = load_run(Path(__file__).with_name("version1.run"), model), Simulation(model)
    straight.step(3)
    straight.reset_stats()
    straight.run(6)
    assert_alike(loaded, straight)
    assert loaded.run().reason == "breakpoint"
    assert (loaded.now, loaded.position.source) == (7, "self.done += 1")
    loaded.clear_breakpoints()
    assert str(loaded.run()) == str(straight.run())
    assert_alike(loaded, straight)


@pytest.mark.parametrize("options", [{}, {"record": False}, {"record": 20, "stackless": False}])
def test_a_loaded_run_continues_as_the_saved_one_does(path, options):
    sim = Simulation(shop(), "a seed", **options)
    sim.run(6)
    loaded = assert_continues_alike(sim, path, shop())
    assert (loaded.seed, loaded.blueprint.records) == ("a seed", sim.blueprint.records)
    assert loaded.blueprint.stackless == sim.blueprint.stackless


def test_every_option_is_saved_as_it_was_given(path):
    faults = [{"kind": "crash", "device": "office", "at": np.float64(2), "until": 3}]
    sim = Simulation(shop(), ties="random", faults=iter(faults))
    faults[0]["at"] = 1
    sim.run(6)
    assert_continues_alike(sim, path, shop())
    assert {"model", *load_run(path).options} == set(inspect.signature(Simulation).parameters)


@pytest.mark.parametrize("seed", range(12))
def test_any_moves_and_plain_edits_are_repeated(path, record, seed):
    chance = random.Random(seed)
    sim = Simulation(shop(), seed, record)
    moves = [
        lambda: sim.step(chance.randrange(5)),
        lambda: sim.run(sim.now + chance.random()),
        sim.step_line,
        sim.step_line,
        sim.back,
        sim.reset_stats,
        lambda: setattr(sim["shop"], "pace", np.float64(chance.random())),
        lambda: setattr(sim["shop"], "prices", {"tea": [chance.randrange(9)]}),
        lambda: setattr(sim["shop"], "seen", {"someone"}),
        lambda: sim["shop"].prices["tea"].append(chance.randrange(9)),
        lambda: sim["shop"].seen.add("another"),
    ]
    for _ in range(14):
        chance.choice(moves)()
    loaded = assert_continues_alike(sim, path, shop())
    assert loaded["shop"].seen == sim["shop"].seen


def test_a_loaded_run_goes_back_and_answers_why(saved, path):
    loaded = load_run(path, shop())
    pd.testing.assert_frame_equal(loaded.why("shop.sold"), saved.why("shop.sold"))
    assert loaded.back(5).time == Simulation(shop(), 3).step(saved.event_count - 5).time


def test_an_edit_of_a_notebook_variable_is_repeated(path, monkeypatch):
    sim = Simulation(shop())
    sim.run(3)
    monkeypatch.setitem(globals(), "FACTOR", 2)
    sim.run(8)
    sim.save(path)
    for present in (2, 1):
        globals()["FACTOR"] = present
        assert_alike(load_run(path, shop()), sim)
        assert FACTOR == 2
    for present, values in [(5, {}), (1, {"pace": 0.1})]:
        globals()["FACTOR"] = present
        with pytest.raises(ModelError, match="does not repeat"):
            load_run(path, shop(**values))
        assert present == FACTOR


def test_capacities_that_were_set_between_runs_are_repeated(path, record):
    sim = Simulation(shop(pace=3), record=record)
    for until, capacity in [
        (4, np.int64(0)),
        (6, 3),
        (6, 1),
        (8, Schedule({0: 2, 1: 0}, period=2)),
    ]:
        sim.run(until)
        sim["shop"].till.capacity = capacity
    sim.run(11)
    sim["shop"].till.capacity = float("inf")
    loaded = assert_continues_alike(sim, path, shop(pace=3))
    assert loaded["shop"].till.capacity == sim["shop"].till.capacity


def test_a_time_stays_a_number(path, solo):
    sim = solo(lambda self: setattr(self, "born", CSIM_TIME() + 0.1) or DELAY(1))
    sim.step()
    sim["a"].due = sim["a"].born + 0.2
    assert assert_continues_alike(sim, path, sim.model)["a"].due + 0.6 == 0.9
    assert load_run(path).variables.value.tolist() == [0.1, 0.3]


def notebook():
    """A model whose values matter only after time 5, and those values."""

    class Job:
        weight = 1

    limit, counts, table, rng = 1, {"n": 0}, pd.DataFrame({"x": [1]}), np.random.default_rng(1)

    class Late(Device):
        total = 0

        def start_up(self):
            while True:
                DELAY(1)
                counts["n"] += 1
                if CSIM_TIME() > 5:
                    self.total += limit * Job.weight * table.x[0] * rng.random() * counts["n"]

    def rebind():
        nonlocal limit
        limit = 2

    model = Model()
    model.add("a", Late)
    return model, {
        "limit": rebind,
        "counts": lambda: counts.update(n=7),
        "table": lambda: table.__setitem__("x", 2),
        "rng": rng.random,
        "Job.weight": lambda: setattr(Job, "weight", 2),
    }


@pytest.mark.parametrize("is_closed", [False, True])
@pytest.mark.parametrize("until", [3, 8])
@pytest.mark.parametrize("name", notebook()[1])
def test_a_run_continues_only_from_the_same_notebook_values(path, name, until, is_closed):
    sim, straight = Simulation(notebook()[0]), Simulation(notebook()[0])
    sim.run(until)
    if is_closed:
        sim.discard()
    sim.save(path)
    loaded = load_run(path, notebook()[0])
    loaded.run(12), straight.run(12)
    assert loaded["a"].total == straight["a"].total
    model, changes = notebook()
    changes[name]()
    with pytest.raises(ModelError, match=f"began with another {name}\\."):
        load_run(path, model)


def test_an_edit_that_the_file_lacks_is_refused_before_it_matters(path):
    model, changes = notebook()
    sim = Simulation(model)
    sim.run(2)
    changes["table"]()
    with pytest.warns(UserWarning, match="lacks the edit of table"):
        sim.save(path)
    with pytest.raises(ModelError, match="would go on with another table"):
        load_run(path, notebook()[0])


@pytest.mark.parametrize("draw", [lambda: random.gauss(), lambda: float(np.random.normal())])
def test_draws_from_a_global_generator_are_repeated(path, solo, draw):
    def start_up(self):
        for _ in range(9):
            self.drawn.append(draw())
            DELAY(self.pace)

    draw()
    sim = solo(start_up, drawn=[], pace=1)
    sim.run(2)
    draw()  # another cell's
    sim.run(4)
    sim.save(path)
    sim.run()
    loaded = load_run(path, sim.model)
    loaded.run()
    assert loaded["a"].drawn == sim["a"].drawn
    before = random.getstate(), np.random.get_state()[1].tolist()
    with pytest.raises(ModelError, match="does not repeat"):
        load_run(path, sim.model.with_values({"a.pace": 2}))
    assert before == (random.getstate(), np.random.get_state()[1].tolist())


def test_a_global_generator_that_only_others_drew_from_is_left_alone(path, solo):
    sim = solo(lambda self: DELAY(random.Random(1).random()) or DELAY(1))
    sim.step(2)
    random.random()
    sim.step()
    sim.save(path)
    random.random()
    before = random.getstate()
    load_run(path, sim.model)
    assert random.getstate() == before


def test_breakpoints_are_kept_but_for_conditions(path, line_of):
    sim = Simulation(shop())
    sim.break_at(line=line_of("TALLY", Shop), device="shop", time=2)
    sim.watch("office.last")
    sim.break_at(when=lambda: False)
    sim.run()
    with pytest.warns(UserWarning, match="a condition is code"):
        sim.save(path)
    sim.remove_breakpoint(3)
    loaded = load_run(path, shop())
    assert loaded.breakpoints.description.tolist() == sim.breakpoints.description.tolist()
    assert [str(loaded.run()) for _ in range(4)] == [str(sim.run()) for _ in range(4)]


def test_a_failed_run_is_loaded_at_its_failure(path, record):
    sim = Simulation(shop(), record=record)
    sim.run(3)
    sim["shop"].prices["tea"].clear()
    with pytest.raises(IndexError):
        sim.run()
    sim.save(path)
    assert "IndexError" in load_run(path).error
    loaded = load_run(path, shop())
    assert isinstance(loaded.error, IndexError)
    assert loaded.position == sim.position
    assert loaded.back().event_count == sim.event_count - 1


def test_a_closed_run_can_be_continued(path, record):
    with Simulation(shop(), record=record) as sim:
        sim.run(6)
    sim.save(path)
    assert str(load_run(path, shop()).run()) == str(Simulation(shop()).run())


def test_another_process_continues_it(saved, path):
    code = (
        "import sys, test_saved_runs as it\n"
        "print(it.load_run(sys.argv[1], it.shop()).run(), file=sys.stderr)"
    )
    expected = f"{saved.run()}\n"
    places = os.pathsep.join([str(Path(__file__).parent), *sys.path])
    for hash_seed in "12":
        environment = os.environ | {"PYTHONHASHSEED": hash_seed, "PYTHONPATH": places}
        done = subprocess.run(
            [sys.executable, "-P", "-c", code, path],
            env=environment,
            capture_output=True,
            text=True,
        )
        assert done.stderr == expected


def test_another_history_is_refused_where_it_first_differs(saved, path, line_of):
    first = saved.trace.records.query("name == 'sold' and value == '2'").iloc[0]
    before = list(SERVED)
    with pytest.raises(ModelError) as refusal:
        load_run(path, shop(prices={"tea": [5]}))
    where, was, now = str(refusal.value).splitlines()
    assert where.endswith(f"They first differ in event {first.realtime}.")
    assert f"shop.customer, line {line_of('self.sold +=', Shop)}" in was
    assert (was[-8:], now[-8:]) == ("sold = 2", "sold = 5")
    assert before == SERVED


@pytest.mark.parametrize(
    ("record", "values", "words"),
    [
        (False, {"pace": 2}, "times or the order of events. The run was saved with no record"),
        (False, {"sold": 1}, "the variables of shop"),
        (True, {"prices": {"tea": [0, 2]}}, "the variables of shop"),
        (50, {"sold": 1}, "Of the records kept, they first differ"),
        (True, {"prices": {}}, "failed with KeyError"),
    ],
)
def test_a_refusal_says_what_is_known(path, record, values, words):
    sim = Simulation(shop(), record=record)
    sim.run(9)
    sim.save(path)
    with pytest.raises(ModelError, match=words):
        load_run(path, shop(**values))


def test_an_edit_that_is_not_plain_is_named(path):
    sim = Simulation(shop())
    sim.run(2)
    sim["shop"].prices = {"tea": np.array([9])}
    sim.run(8)
    with pytest.warns(UserWarning, match="lacks the edit of shop after event"):
        sim.save(path)
    with pytest.raises(ModelError, match="lacks the edit of shop after event"):
        load_run(path, shop())


def test_loading_does_not_write_the_models_files_again(path, solo):
    report = path.with_name("report.txt")
    sim = solo(lambda self: report.write_text("first") and None)
    sim.run()
    sim.save(path)
    report.write_text("edited")
    with pytest.raises(ModelError, match="writes a file"):
        load_run(path, sim.model)
    assert report.read_text() == "edited"


# The file


def test_a_save_that_fails_leaves_the_old_file(saved, path, monkeypatch):
    def full(*arguments):
        raise OSError("No space left on device")

    before = path.read_bytes()
    saved.run()
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match="No space"):
        saved.save(path)
    assert (path.read_bytes(), os.listdir(path.parent)) == (before, [path.name])


def test_any_damage_is_refused_or_harmless(saved, path):
    whole, chance, refused = path.read_bytes(), random.Random(1), 0
    for _ in range(150):
        data, place = bytearray(whole), chance.randrange(len(whole))
        data[place] ^= 1 << chance.randrange(8)
        path.write_bytes(data if chance.random() < 0.9 else data[:place])
        try:
            run = load_run(path)
            records = run.trace.records
            tables = {name: run.table(name) for name in tables_of(Simulation)}
        except ModelError as error:
            assert str(path) in str(error)
            refused += 1
        else:
            assert records.equals(saved.trace.records)
            assert tables["threads"].equals(saved.threads)
    assert refused > 50


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (
            lambda it: it.update({"format.json": '{"format": "csimnb run", "version": 3}'}),
            "Upgrade",
        ),
        (lambda it: it.pop("format.json"), "is not a saved run"),
        (lambda it: it.pop("run.json"), "is damaged"),
        (lambda it: it.update({"run.json": "[" * 100_000}), "is damaged"),
        (lambda it: it.update({"run.json": "{}"}), "is damaged"),
    ],
)
def test_a_file_with_other_contents_is_refused(saved, path, change, words):
    repack(path, change)
    with pytest.raises(ModelError, match=words):
        load_run(path)


@pytest.mark.parametrize("data", [b"", b"0 S P Processor A\n", pickle.dumps([1])])
def test_another_kind_of_file_is_refused(path, data):
    path.write_bytes(data)
    with pytest.raises(ModelError, match="is not a saved run"):
        load_run(path)


def test_too_large_a_run_is_neither_unpacked_nor_saved(saved, path, monkeypatch):
    monkeypatch.setattr(archive, "MOST_BYTES", 1000)
    monkeypatch.setattr(zipfile.ZipFile, "open", None)
    for use in (load_run, saved.save):
        with pytest.raises(ModelError, match="GB unpacked"):
            use(path)


@pytest.mark.parametrize("duplicate", [pickle.dumps, copy.copy, copy.deepcopy])
def test_pickling_or_copying_points_to_save(sim, duplicate):
    with pytest.raises(TypeError, match=r"sim\.save\(path\)"):
        duplicate(sim)
