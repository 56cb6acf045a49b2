"""Runs in other processes."""

import importlib
import os
import random
import subprocess
import sys
import threading
import time
from random import expovariate

import joblib
import numpy as np
import pytest
from pandas.testing import assert_frame_equal

from csimnb import *
from csimnb.experiments import workers
from csimnb.experiments.seeding import keep_dask_off_the_global_generator

rng = np.random.default_rng(1)
dice = random.Random(1)


def toss():
    return dice.random()


class Careless(Device):
    """It draws from every generator but its own."""

    fails = False

    def start_up(self):
        for name, draw in enumerate([random.random, np.random.rand, rng.random, toss]):
            TALLY(f"x{name}", draw())
        TALLY("imported", expovariate(1))
        TALLY("own", self.random.random() / (not self.fails))


@pytest.fixture
def careless():
    model = Model()
    model.add("a", Careless)

    def run(n_jobs):
        with pytest.warns(UserWarning, match="6 error"):
            return sweep(model, {"a.fails": [False, True]}, 6, n_jobs=n_jobs)

    return run


def process(sim):
    return {"pid": os.getpid()}


@pytest.mark.parametrize("backend", ["loky", "threading"])
def test_results_are_identical_for_any_workers(careless, backend):
    alone = careless(1)
    assert (alone[:6].filter(regex=r"a\.(x\d|imported|own)$").nunique() == 6).all()
    with joblib.parallel_config(backend=backend):
        assert_frame_equal(careless(2), alone, check_exact=True)


def test_dask(careless, bank):
    distributed = pytest.importorskip("distributed")
    with (
        distributed.LocalCluster(
            n_workers=2, threads_per_worker=2, host="127.0.0.1", dashboard_address=None
        ) as cluster,
        distributed.Client(cluster) as client,
    ):
        with joblib.parallel_config(backend="dask"):
            assert_frame_equal(careless(-1), careless(1), check_exact=True)
            pids = sweep(bank, {}, 4, until=5, measure=process).pid
        assert set(pids) <= set(client.run(os.getpid).values())


def test_dask_measuring_a_result_takes_no_draw_from_a_run():
    sizeof = pytest.importorskip("dask.sizeof").sizeof
    keep_dask_off_the_global_generator()
    before = random.getstate()
    assert sizeof(list(range(100))) > 0
    assert random.getstate() == before


def test_a_small_sweep_starts_no_workers(bank):
    assert set(sweep(bank, {}, 5, until=1, measure=process).pid) == {os.getpid()}


@pytest.mark.skipif(joblib.cpu_count() < 2, reason="needs two cores")
@pytest.mark.parametrize(("events", "replications"), [(50, 2), (2, 200)])
def test_long_runs_and_many_runs_move_to_workers(lone, events, replications):
    home = os.getpid()

    def slow_at_home(self):
        for _ in range(events):
            time.sleep(0.01 * (os.getpid() == home))
            DELAY(1)

    runs = sweep(lone(slow_at_home), {}, replications, measure=process)
    assert (runs.pid == home).mean() < 0.5 and set(runs.reason) == {"finished"}


def test_a_worker_that_dies_costs_only_its_run(lone):
    model = lone(lambda self: self.x == 2 and os._exit(1), x=0)
    with pytest.warns(UserWarning, match="a.x=2, seed=0: The worker process died"):
        runs = sweep(model, {"a.x": [1, 2]}, n_jobs=2)
    assert runs.reason.tolist() == ["finished", "error"]


def test_ctrl_c_keeps_what_workers_finished(lone, monkeypatch):
    note = workers.Dispatcher._note

    def press_at_the_second(self, *ended):
        note(self, *ended)
        if len(self.outcomes) == 2:
            raise KeyboardInterrupt

    monkeypatch.setattr(workers.Dispatcher, "_note", press_at_the_second)
    model = lone(lambda self: time.sleep(self.x), x=0)
    with pytest.warns(UserWarning) as caught:
        runs = sweep(model, {"a.x": [0, 0.01, 60, 61]}, n_jobs=2)
    assert runs["a.x"].tolist() == [0, 0.01]
    assert [str(one.message)[:25] for one in caught] == ["The sweep was interrupted"]


def test_workers_run_a_module_as_it_is_loaded_here(tmp_path, monkeypatch):
    source = "from csimnb import *\nX = 1\nclass A(Device):\n def start_up(self): TALLY('x', X)\n"
    (tmp_path / "edited_model.py").write_text(source)
    monkeypatch.syspath_prepend(tmp_path)
    module = importlib.import_module("edited_model")
    model = Model()
    model.add("a", module.A)
    for module.X in (2, 3):
        assert sweep(model, {}, 2, n_jobs=2)["a.x"].tolist() == [module.X] * 2


@pytest.mark.skipif(joblib.cpu_count() < 2, reason="needs two cores")
def test_a_module_that_cannot_be_sent_as_it_is_runs_here(tmp_path, monkeypatch):
    (tmp_path / "locked_model.py").write_text(
        "import threading\nfrom csimnb import *\nX, lock = 1, threading.Lock()\n"
        "class A(Device):\n def start_up(self): TALLY('x', X + lock.locked())\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(workers.Dispatcher, "_while_quicker_here", lambda *arguments: None)
    module = importlib.import_module("locked_model")
    module.X = 2
    model = Model()
    model.add("a", module.A)
    with pytest.warns(UserWarning, match="one core only.*lock"):
        assert sweep(model, {}, 2)["a.x"].tolist() == [2, 2]


def test_a_model_that_cannot_travel(lone):
    lock = threading.Lock()
    with pytest.raises(ModelError, match=r"cannot be sent to another process.*lock"):
        sweep(lone(lambda self: lock.locked()), {}, 2, n_jobs=2)


MAGICS = """
import multiprocessing, joblib
from IPython import InteractiveShell

def run(cell):
    shell.run_cell(cell).raise_error()

if __name__ == "__main__":
    shell = InteractiveShell.instance()
    run("%load_ext csimnb")
    run("%%device Meter\\nscale = 1")
    run("%%thread Meter.start_up\\nTALLY('x', -1)")
    run("%%topology model\\nmeter = Meter")
    for _ in range(150):
        run("%%thread Meter.start_up\\nTALLY('x', self.scale * factor)")
    run("import sys; factor = 10")
    run("grid = {'meter.scale': [1, 2]}")
    multiprocessing.set_start_method("spawn", force=True)
    for backend in ("loky", "multiprocessing"):
        with joblib.parallel_config(backend=backend):
            run("print('got', sweep(model, grid, n_jobs=2)['meter.x'].tolist())")
    run("heavy = lambda sim: {'heavy': bool({'pandas', 'matplotlib', 'IPython'} & {*sys.modules})}")
    run("print('got', sweep(model, grid, n_jobs=2, measure=heavy).heavy.tolist())")
"""


def test_devices_from_magics_run_in_light_workers(tmp_path):
    environment = os.environ | {"IPYTHONDIR": str(tmp_path)}
    command = [sys.executable, "-c", MAGICS]
    done = subprocess.run(command, capture_output=True, text=True, env=environment, cwd=tmp_path)
    got = [line for line in done.stdout.splitlines() if line.startswith("got")]
    assert got == ["got [10.0, 20.0]"] * 2 + ["got [False, False]"], done.stdout + done.stderr


def test_measures_may_hold_the_users_own_objects(lone):
    class Verdict:
        def word(self):
            return "fine"

    word = Verdict.word
    runs = sweep(lone(lambda self: None), {}, 2, n_jobs=2, measure=lambda sim: {"is": Verdict()})
    assert [type(one) for one in runs["is"]] == [Verdict] * 2 and Verdict.word is word
    with pytest.warns(UserWarning, match="cannot pickle"):
        sweep(lone(lambda self: None), {}, n_jobs=2, measure=lambda sim: {"is": threading.Lock()})
