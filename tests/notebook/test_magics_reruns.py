"""Cells that are run again, in any order."""

import subprocess
import sys

import cloudpickle
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

BASE = "%%device Base\nlog = []\ndef start_up(self):\n    self.log.append({!r})"
MODEL = "%%topology model;\na = Sub"
RUN = "sim = Simulation(model); sim.run(); sim['a'].log"
DECORATORS = """
import functools

def logged(routine):
    @functools.wraps(routine)
    def wrapper(self):
        routine(self)
    return wrapper

class Logged:
    def __init__(self, routine): self.routine = routine
    def __get__(self, device, kind):
        return self if device is None else self.routine.__get__(device)
"""


def test_the_latest_run_of_a_routine_wins(notebook):
    thread = "%%thread Base.start_up\nself.log.append('thread')"
    notebook(BASE.format("device"), thread)
    assert notebook.outcome("Base") == ["thread"]
    notebook("%%device Base\nlog = ['new']")
    assert notebook.outcome("Base") == ["new", "thread"]
    notebook(BASE.format("device"))
    assert notebook.outcome("Base") == ["device"]
    notebook("%%device Base\nlog = []")
    assert notebook.outcome("Base") == []


def test_deleting_a_type_forgets_its_thread_cells(notebook):
    notebook("%%device Sub\nlog = 1", "%%thread Sub.start_up\nself.log = 2", MODEL)
    assert notebook("del Sub", "%%device Sub\nlog = 3", RUN) == 3


@pytest.mark.parametrize(
    "call", ["super().start_up()", "Base.start_up(self)", "super(Sub, self).start_up()"]
)
@pytest.mark.parametrize(
    "cells",
    [
        ["%%device Sub(Base)\ndef start_up(self): {}"],
        ["%%device Sub(Base)\n@logged\ndef start_up(self): {}"],
        ["%%device Sub(Base)\n@Logged\ndef p(self): {}\ndef start_up(self): self.p()"],
        ["%%device Sub(Base)\n@property\ndef p(self): {}\ndef start_up(self): self.p"],
        ["%%device Sub(Base)\n@functools.cache\ndef p(self): {}\ndef start_up(self): self.p()"],
        ["%%device Sub(Base)", "%%thread Sub.start_up\n{}", "%%device Sub(Base)\nx = 1"],
        ["class Sub(Base):\n    def start_up(self): {}"],
        ["class Sub(Base): pass", "%%thread Sub.start_up\n{}", "class Sub(Base): x = 1"],
    ],
)
def test_old_and_new_simulations_each_call_their_own_base(notebook, cells, call):
    base = "%%device Base(Root)\ndef start_up(self):\n    super().start_up()\n    self.log += [{}]"
    notebook(DECORATORS, "%%device Root\nlog = []\ndef start_up(self): pass", base.format(1))
    notebook(*(cell.format(call) for cell in cells), MODEL, "first = Simulation(model)")
    notebook("%%thread Sub.other\npass", "second = Simulation(model)", base.format(2))
    assert notebook(RUN) == [2]
    assert notebook("first.run(); second.run(); first['a'].log, second['a'].log") == ([1], [1])
    assert notebook("issubclass(Sub, Base) and isinstance(sim['a'], Sub)")


def test_a_diamond_follows_its_root(notebook):
    step = "\ndef start_up(self):\n    super().start_up()\n    self.log.append({!r})"
    notebook(BASE.format("old"), "%%device Left(Base)" + step.format("left"))
    notebook("%%device Right(Base)" + step.format("right"), "%%device Sub(Left, Right)", MODEL)
    assert notebook(BASE.format("new"), RUN) == ["new", "right", "left"]


def test_no_class_is_changed(notebook):
    notebook(BASE.format(1), "%%device Sub(Base)")
    old = notebook.names["Sub"]
    notebook("%%thread Sub.go\npass", "%%thread Base.stop\npass")
    assert not hasattr(old, "go") and not hasattr(old, "stop")
    assert notebook("hasattr(Sub, 'go'), hasattr(Sub, 'stop')") == (True, True)


def test_a_plain_class_is_used_by_a_simulation_in_its_own_cell(notebook):
    notebook("class Sub(Device): log = 1", MODEL)
    assert notebook(f"class Sub(Device): log = 2\n{RUN}") == 2


def test_plain_classes_from_before_loading_are_replaced_too(new_notebook):
    notebook = new_notebook()
    notebook("from csimnb import *\nclass Sub(Device): log = 1", "%load_ext csimnb", MODEL)
    assert notebook("%%device Sub\nlog = 2", RUN) == 2


def test_classes_from_a_loop_or_a_function_stay_apart(notebook):
    notebook(
        "model = Model()\nfor n in range(2):\n    class Sub(Device): log = n\n"
        "    model.add('ab'[n], Sub)"
    )
    assert notebook("sim = Simulation(model); sim['a'].log, sim['b'].log") == (0, 1)


def test_a_subclass_of_the_same_name_is_a_new_type(notebook):
    notebook("class Sub(Device): log = 1", MODEL, "class Sub(Sub): log = Sub.log + 1")
    assert (notebook(RUN), notebook.outcome("Sub")) == (1, 2)


def test_a_failed_subclass_does_not_block_its_base(notebook):
    notebook(BASE.format(1))
    notebook.fail("%%device Sub(Base)\nname = 1")
    notebook(BASE.format(2))
    assert notebook.outcome("Base") == [2]


def test_a_base_that_breaks_a_subclass_is_refused(notebook):
    notebook(BASE.format(1), "%%device Other", "%%device Sub(Other, Base)", MODEL)
    assert "subclass Sub" in notebook.fail("%%device Base(Other)\nlog = 2")
    assert notebook(RUN) == notebook.outcome("Base") == [1]


@pytest.fixture
def library(notebook, tmp_path, monkeypatch):
    source = "from csimnb import *\nclass Sub(Device):\n    log = 'library'\n"
    (tmp_path / "stock_types.py").write_text(source)
    monkeypatch.syspath_prepend(tmp_path)
    notebook("from stock_types import Sub", MODEL)
    yield tmp_path
    del sys.modules["stock_types"]


def test_an_imported_type_is_not_replaced_by_a_namesake(notebook, library):
    assert notebook("%%device Sub\nlog = 'mine'", RUN) == "library"


def log_in_a_fresh_process(model, folder):
    code = (
        "import pickle, sys, csimnb; sys.path.append(sys.argv[1]);"
        "sim = csimnb.Simulation(pickle.load(sys.stdin.buffer)); sim.run(); print(sim['a'].log)"
    )
    command = [sys.executable, "-c", code, str(folder)]
    return subprocess.check_output(command, input=cloudpickle.dumps(model)).decode().strip()


def test_a_model_reaches_another_process_with_its_latest_types(notebook, tmp_path):
    notebook(BASE.format("old"), "%%device Sub(Base)", MODEL, "gap = 2")
    thread = "%%thread Sub.start_up\nsuper().start_up()\nBase.start_up(self)\nDELAY(gap)\n"
    notebook(*[thread + "self.log.append(CSIM_TIME())"] * 300, BASE.format("new"))
    assert log_in_a_fresh_process(notebook.names["model"], tmp_path) == "['new', 'new', 2.0]"


def test_a_routine_added_to_an_imported_type_reaches_another_process(notebook, library):
    notebook("%%thread Sub.start_up\nself.log += ' and cell'")
    assert log_in_a_fresh_process(notebook.names["model"], library) == "library and cell"


@settings(max_examples=25)
@given(st.lists(st.sampled_from(["Base", "Sub", "class", "Base.step", "Sub.start_up"]), max_size=8))
def test_any_order_gives_the_latest_of_each_cell_and_spares_old_runs(new_notebook, reruns):
    cells = {
        "Base": "%%device Base\nbase = {}",
        "Sub": "%%device Sub(Base)\nsub = {}",
        "class": "class Sub(Base): sub = {}",
        "Base.step": "%%thread Base.step\nreturn {}",
        "Sub.start_up": "%%thread Sub.start_up\nself.log = self.base, self.sub, super().step(), {}",
    }
    notebook = new_notebook()
    notebook("%load_ext csimnb", *(cell.format(0) for cell in cells.values()), MODEL)
    versions = dict.fromkeys(["Base", "Sub", "Base.step", "Sub.start_up"], 0)
    runs = []
    for version, name in enumerate(reruns, 1):
        versions[name.replace("class", "Sub")] = version
        runs.append((notebook(cells[name].format(version), "Simulation(model)"), versions.copy()))
    for simulation, expected in runs:
        simulation.run()
        assert simulation["a"].log == tuple(expected.values())
