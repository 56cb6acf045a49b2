import random
import signal

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from csimnb import *
from csimnb.experiments.seeding import seeds


def test_a_row_for_each_run_with_the_same_seeds_at_every_point(bank):
    runs = sweep(bank, {"tellers": [1, 2], "rate": [0.4, 0.8]}, 3, until=20, seed=5)
    assert list(runs)[:4] == ["tellers", "rate", "replication", "seed"]
    assert runs[["tellers", "rate", "replication"]].to_numpy().tolist() == [
        [tellers, rate, n] for tellers in (1, 2) for rate in (0.4, 0.8) for n in range(3)
    ]
    assert runs.seed.tolist() == runs.seed.tolist()[:3] * 4 and runs.seed.nunique() == 3
    assert set(runs.reason) == {"until"} and set(runs.detail) == {""}


def test_the_seed_reproduces_a_run_alone(bank):
    runs = sweep(bank, {"tellers": [1, 2]}, 3, until=60, warmup=10)
    row = runs.iloc[4]
    sim = Simulation(bank(row.tellers), seed=row.seed)
    sim.run(10)
    sim.reset_stats()
    sim.run(60)
    resource = sim.resources.iloc[0]
    assert row["bank.service"] == sim.stats["mean"][0]
    assert row["bank.service.count"] == sim.stats["count"][0]
    assert row[
        ["bank.tellers.wait", "bank.tellers.queue", "bank.tellers.utilization"]
    ].tolist() == (pytest.approx([resource.mean_wait, resource.mean_queue, resource.utilization]))


@given(st.integers(), st.integers(1, 40))
def test_more_replications_keep_the_earlier_seeds(first, count):
    found = seeds(first, count)
    assert found[0] == first and len(set(found)) == count
    assert seeds(first, count + 5)[:count] == found
    assert not set(seeds(first + 1, count)[1:]) & set(found[1:])


def test_a_model_takes_its_grid_as_with_values_does(bank):
    by_model = sweep(bank(), {"bank.rate": np.array([0.2, 0.7])}, 2, until=30)
    by_function = sweep(bank, [{"rate": 0.2}, {"rate": 0.7}], 2, until=30)
    assert by_model.rename(columns={"bank.rate": "rate"}).equals(by_function)


def test_a_measure_never_overwrites_the_point(bank):
    runs = sweep(bank, {"rate": 0.5}, until=7, measure=lambda sim: {"rate": sim.now, "seed": -1})
    assert runs.iloc[0][["rate", "seed", "rate (measured)"]].tolist() == [0.5, 0, 7]


def test_global_generators_follow_the_seed_and_are_put_back(lone):
    model = lone(lambda self: TALLY("x", random.random() + np.random.random()))
    random.seed(1)
    state = random.getstate()
    runs = sweep(model, {}, 3)
    assert random.getstate() == state and runs["a.x"].nunique() == 3
    assert sweep(model, {}, seed=runs.seed[2])["a.x"][0] == runs["a.x"][2]


def troubled(self):
    TALLY("x", 1 if self.trouble == "none" else 100)
    if self.trouble == "error":
        DELAY(1 / 0)
    if self.trouble == "deadlock":
        self.lock.acquire()
        self.lock.acquire()
    while self.trouble == "livelock":
        DELAY(0)


@pytest.mark.parametrize("warmup", [0, 1])
@pytest.mark.parametrize(
    ("trouble", "words"),
    [
        ("error", "ZeroDivisionError.*a.troubled at time 0.*line"),
        ("deadlock", "Deadlock at time 0"),
    ],
)
def test_a_bad_run_is_reported_and_never_averaged(lone, trouble, words, warmup):
    model = lone(troubled, trouble="none", lock=Resource())
    with pytest.warns(UserWarning, match=f"a.trouble={trouble}, seed=3: {words}"):
        runs = sweep(model, {"a.trouble": ["none", trouble]}, 2, until=5, warmup=warmup, seed=3)
    assert runs.reason.tolist() == ["finished"] * 2 + [trouble] * 2
    with pytest.warns(UserWarning, match="leave out 2 of 4 runs"):
        summary = summarize(runs, "end_time")
    assert summary[["runs", "left_out"]].to_numpy().tolist() == [[2, 0], [0, 2]]
    assert summary["mean"].isna().tolist() == [False, True]


def test_a_livelock_is_a_bad_run(lone):
    with pytest.warns(UserWarning, match="1 livelock"):
        runs = sweep(lone(troubled, trouble="livelock"), {}, until=5, livelock_limit=2000)
    with pytest.warns(UserWarning, match="Livelock at time 0"):
        assert summarize(runs, "a.x").runs.tolist() == [0]


def test_a_halt_in_the_warm_up_is_no_result(lone):
    model = lone(lambda self: (DELAY(self.end), halt()), end=0)
    with pytest.warns(UserWarning, match="halted before the warm-up was over"):
        runs = sweep(model, {"a.end": [1, 3]}, warmup=2)
    assert runs.reason.tolist() == ["error", "halt"]


def test_ctrl_c_keeps_the_finished_runs(lone, tmp_path):
    def start_up(self):
        started = len(list(tmp_path.iterdir()))
        (tmp_path / str(started)).touch()
        if started == 3:
            signal.raise_signal(signal.SIGINT)
        while True:
            DELAY(1)

    with pytest.warns(UserWarning, match="the 3 of 10 runs that ended"):
        runs = sweep(lone(start_up, x=0), {"a.x": [1, 2]}, 5, until=10, n_jobs=1)
    assert runs[["a.x", "replication"]].to_numpy().tolist() == [[1, 0], [1, 1], [2, 0]]


def test_progress(bank, capsys):
    sweep(bank, {}, 3, until=1)
    assert not capsys.readouterr().err
    sweep(bank, {}, 3, until=1, progress=True)
    assert "/3" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"grid": {"teller": [1]}}, "unexpected keyword argument 'teller'"),
        ({"grid": {"rate": []}}, "no value for 'rate'"),
        ({"grid": [1, 2]}, "dict of lists"),
        ({"grid": {"seed": [1, 2]}}, "replications="),
        ({"grid": {"rate": range(10**4), "tellers": range(10**4)}}, "100,000,000 runs"),
        ({"replications": 0}, "replications must be a whole number"),
        ({"warmup": 10}, "nothing to measure"),
        ({"until": "10"}, "until must be a time"),
        ({"measure": "wait"}, "measure is a function"),
        ({"n_jobs": 0}, "cannot be 0"),
        ({"livelock_limt": 5}, "no option 'livelock_limt'. Did you mean 'livelock_limit'"),
        ({"livelock_limit": 0}, "livelock_limit must be"),
        ({"seed": 1.5}, "seed must be a whole number"),
        ({"build": 3}, "takes a Model"),
    ],
)
def test_bad_arguments_are_refused_before_any_run(bank, arguments, words):
    with pytest.raises(ModelError, match=words):
        sweep(**{"build": bank, "grid": {}, "until": 10, **arguments})


def test_a_mistyped_variable_is_refused(bank):
    with pytest.raises(ModelError, match="Did you mean 'rate'"):
        sweep(bank(), {"bank.rat": [1]}, until=1)


def test_options_reach_each_simulation(lone):
    model = lone(lambda self: [DELAY(0) for _ in range(5000)])
    assert sweep(model).reason[0] == "finished"
    with pytest.warns(UserWarning, match="livelock"):
        assert sweep(model, livelock_limit=100, n_jobs=2).reason[0] == "livelock"
    with pytest.warns(UserWarning, match="'strict': livelock"):
        table = compare(
            {"lax": (model, {"livelock_limit": 10**5}), "strict": model}, livelock_limit=100
        )
    assert table.reason.tolist() == ["finished", "livelock"]


def test_a_seed_from_a_row_of_floats_is_taken(bank):
    runs = sweep(bank, {}, 2, until=20)
    row = runs[["seed", "bank.service"]].iloc[1]
    assert sweep(bank, until=20, seed=row.seed)["bank.service"][0] == row["bank.service"]


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_each_run_has_its_own_copy_of_a_grid_value(lone, n_jobs):
    def build(orders):
        return lone(lambda self: [DELAY(orders["open"].pop()) for _ in list(orders["open"])])

    mine = {"open": [1, 2, 4]}
    assert sweep(build, {"orders": [mine]}, 3, n_jobs=n_jobs).end_time.tolist() == [7] * 3
    assert mine == {"open": [1, 2, 4]}
