import math
import os
import random
from itertools import pairwise

import joblib
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.hunting import alternating_bit, commit, raft
from csimnb import *
from csimnb import COMPILED
from csimnb.experiments import workers
from csimnb.experiments.hunting import shrinking


class Chair(Device):
    decision = None

    def start_up(self):
        BROADCAST("vote")
        for _ in range(2):
            self.decision = RECEIVE_ALL_PORTS().data


class Voter(Device):
    vote = "yes"

    def start_up(self):
        RECEIVE("chair")
        DELAY(1)
        SEND("chair", self.vote)


@pytest.fixture
def ballot():
    """The last vote wins, and in the plain run that is the veto."""
    model = Model()
    model.add("chair", Chair)
    model.add("a", Voter)
    model.add("b", Voter, vote="no")
    for name in "ab":
        model.connect(f"chair.{name}", f"{name}.chair", "fdplx", latency=1)
    model.at_end("a veto stands", lambda sim: sim["chair"].decision == "no")
    return model


def lone(start_up, **body):
    model = Model()
    model.add("a", type("Lone", (Device,), {"start_up": start_up, **body}))
    return model


def test_one_call_leads_from_a_model_to_why(ballot, tmp_path):
    found = hunt(ballot, 200)
    (row,) = found.failures.itertuples()
    assert (row.reason, row.what, row.faults, row.reorderings) == (
        "violation",
        "a veto stands",
        0,
        1,
    )
    assert 70 < row.runs < 130
    assert f"{row.runs} of 200 runs failed." in repr(found)
    assert " comes after " in repr(found)
    sim = found.simulation()
    assert (sim.last_stop.check, sim["chair"].decision) == ("a veto stands", "yes")
    assert set(sim.why("chair.decision").device) == {"chair", "a"}
    sim.save(tmp_path / "veto.run")
    assert load_run(tmp_path / "veto.run", ballot)["chair"].decision == "yes"


def test_a_hunt_that_finds_nothing_says_what_it_tried():
    found = hunt(
        commit.build(False),
        20,
        50,
        Faults(crash="site", loss=0.1, among=["coordinator", "site"], by=9),
    )
    assert repr(found) == (
        "No failure in 20 runs. They ran until time 50, with random seeds, random ties, crashes of "
        "site and 10% loss. 'all decide alike' and 'all decide' held."
    )
    assert list(found.failures.columns) == list(hunt(lone(lambda self: 1 / 0), 1).failures.columns)
    assert "has no checks" in repr(hunt(lone(lambda self: None), 2))
    with pytest.raises(ModelError, match="found no failure"):
        found.simulation()
    with pytest.raises(TypeError, match=r"failures\.empty"):
        bool(found)


@pytest.mark.parametrize("backend", ["loky", "threading"])
def test_one_seed_gives_one_result_on_any_workers(backend):
    model, faults = alternating_bit.build(True), alternating_bit.HUNT["faults"]
    here = hunt(model, 150, faults=faults, seed=4, n_jobs=1)
    with joblib.parallel_config(backend=backend):
        there = hunt(model, 150, faults=faults, seed=4, n_jobs=2)
    assert not here.failures.empty
    assert there.failures.equals(here.failures)
    assert there.recipe() == here.recipe()
    assert not hunt(model, 150, faults=faults, seed=5, n_jobs=1).failures.equals(here.failures)


def test_each_kind_of_failure_has_a_row():
    def start_up(self):
        draw = self.random.randrange(8)
        if draw == 1:
            raise ValueError(f"<b>{self.random.random()}")
        while draw == 2:
            DELAY(0)
        while draw == 3:
            DELAY(1)
        if draw == 4:
            with self.lock:
                JOIN(TRIGGER_THREAD(self.lock.acquire))
        self.draw = draw

    model = lone(start_up, lock=Resource(), draw=0)
    model.at_end("not five", lambda sim: sim["a"].draw != 5 or 1 / 0)
    model.at_end("not six", lambda sim: sim["a"].draw != 6)
    seed = next(
        one
        for one in range(99)
        if Simulation(lone(lambda self: None), one)["a"].random.randrange(8) == 0
    )
    found = hunt(model, 24, seed=seed, n_jobs=1)
    rows = {reason: row for row, reason in enumerate(found.failures.reason)}
    assert sorted(found.failures.reason) == sorted(
        ["error", "livelock", "endless", "deadlock", "check error", "violation"]
    )
    assert found.failures.minimal.all()
    assert isinstance(found.simulation(rows["error"]).error, ValueError)
    assert found.simulation(rows["check error"]).error is None
    assert found.simulation(rows["livelock"]).last_stop.reason == "livelock"
    assert "in 6 ways" in repr(found)


def test_a_failure_of_the_plain_run_needs_nothing():
    found = hunt(lone(lambda self: int("<b>")), 10)
    assert found.failures[["runs", "first_run", "seed", "faults"]].values.tolist() == [
        [10, 0, 0, 0]
    ]
    assert "needs no fault or reordering" in repr(found)
    assert "<b>" not in found._repr_html_()


def test_a_links_own_losses_are_shrunk_too():
    model = alternating_bit.build(True).with_values(
        {"sender.line.loss": 0.3, "sender.line.duplicate": 0.3}
    )
    kinds = [fault["kind"] for fault in hunt(model, 20).recipe()["faults"]]
    assert sorted(kinds) == ["duplicate", "exact", "loss"]


def test_a_chain_of_reorderings_becomes_one():
    class Racer(Device):
        board = None

        def start_up(self):
            for _ in range(3):
                DELAY(0)
            self.board.put(self.name)

    model = Model()
    model.add_many("racer", Racer, 6, board=Store())
    model.at_end("not last", lambda sim: sim["racer[0]"].board.items[-1] != "racer[0]")
    assert hunt(model, 40).failures.reorderings.tolist() == [1]


SEEN = set()
RNG = random.Random(1)


def test_no_run_sees_what_another_left_in_the_notebook():
    def start_up(self):
        DELAY(1)
        self.draws = random.random(), RNG.random()

    def is_first_visit(sim):
        is_new = sim.event_count not in SEEN
        SEEN.add(sim.event_count)
        return is_new

    model = lone(start_up, draws=(0, 0))
    model.always("remembers", is_first_visit)
    model.always("is lucky", lambda sim: min(sim["a"].draws) < 0.7)
    states = random.getstate(), RNG.getstate()
    found = hunt(model, 60, n_jobs=1)
    assert found.failures.what.tolist() == ["is lucky"]
    assert not SEEN
    sim = found.simulation()
    assert (random.getstate(), RNG.getstate()) == states
    sim.back()
    assert sim.run().check == "is lucky"
    sim.reset()
    assert not SEEN


def test_a_model_that_is_mended_is_told_of(ballot):
    found = hunt(ballot, 20)
    ballot.at_end("a veto stands", lambda sim: True)
    with pytest.warns(UserWarning, match="does not fail as it did"):
        assert found.simulation().last_stop.reason == "finished"


def test_a_function_can_build_the_model_and_nothing_is_printed(capsys):
    found = hunt(lambda: lone(lambda self: print(1 / self.x), x=random.randrange(3)), 30)
    assert isinstance(found.simulation().error, ZeroDivisionError)
    assert 0 < found.failures.runs[0] < 30
    assert capsys.readouterr().out == ""


def test_restarts_that_make_work_do_not_keep_a_run_going():
    class Greeter(Device):
        def start_up(self):
            BROADCAST("hello")
            while True:
                message = RECEIVE_ALL_PORTS()
                if message.data == "hello":
                    SEND(message.port, "welcome")

    model = Model()
    model.add_many("greeter", Greeter, 9)
    model.connect_mesh("greeter", 3, wrap=True, latency=1)
    assert hunt(model, 40, faults=Faults(crash="greeter"), n_jobs=1).failures.empty


def test_a_busy_instant_is_no_livelock():
    def start_up(self):
        for item in range(50_000):
            self.store.put(item)

    assert hunt(lone(start_up, store=Store()), 2).failures.empty


def test_a_model_that_never_ends_needs_until():
    def start_up(self):
        while CSIM_TIME() < self.end:
            DELAY(1)

    assert hunt(lone(start_up, end=5), 3, math.inf).failures.empty
    assert hunt(lone(start_up, end=math.inf), 3, 5).failures.empty
    if COMPILED:  # a million events take seconds otherwise
        with pytest.raises(ModelError, match="Give the hunt an `until`"):
            hunt(lone(start_up, end=math.inf))


def test_ctrl_c_keeps_and_shrinks_what_was_found(ballot, monkeypatch):
    note = workers.Dispatcher._note

    def press_at_the_tenth(self, *ended):
        note(self, *ended)
        if len(self.outcomes) == 10:
            raise KeyboardInterrupt

    def press(self, causes):
        raise KeyboardInterrupt

    monkeypatch.setattr(workers.Dispatcher, "_note", press_at_the_tenth)
    with pytest.warns(UserWarning, match="interrupted after 10 of 1,000 runs"):
        found = hunt(ballot)
    assert (found.runs, found.failures.minimal[0]) == (10, True)
    monkeypatch.setattr(shrinking.Shrinker, "_try", press)
    with pytest.warns(UserWarning, match="shrinking was interrupted"):
        found = hunt(ballot, 9)
    assert "It is not shrunk" in repr(found)
    assert found.simulation().last_stop.reason == "violation"


def test_shrinking_gives_up_in_the_end(monkeypatch):
    monkeypatch.setattr(shrinking, "_WORK", 0.001)
    found = hunt(alternating_bit.build(True), 20, faults=Faults(loss=0.3, duplicate=0.3))
    assert not found.failures.minimal[0]
    assert "is partly shrunk" in repr(found)
    assert found.simulation().last_stop.reason == "violation"


def test_a_run_that_kills_its_worker_is_left_out():
    home = os.getpid()
    draws = {
        seed: Simulation(lone(lambda self: None), seed)["a"].random.random()
        for seed in sweep(lone(lambda self: None), replications=3, n_jobs=1).seed
    }
    seed, fatal = list(draws.items())[2]
    model = lone(lambda self: os.getpid() != home and self.random.random() == fatal and os._exit(1))
    with pytest.warns(UserWarning, match=f"1 run could not be done. The first had seed {seed}"):
        assert hunt(model, 3, n_jobs=2).runs == 2


@pytest.mark.parametrize(
    ("until", "by", "end"), [(2000, None, 1500), (2000, 300, 300), (2000, 0, 0)]
)
def test_every_outage_is_over_in_time(until, by, end):
    model = raft.cluster()
    model.at_end("in time", lambda sim: all(one["until"] <= end for one in sim.faults))
    for kind in ("crash", "partition"):
        model.at_end(kind, lambda sim, kind=kind: {one["kind"] for one in sim.faults} != {kind})
    found = hunt(model, 30, until, Faults("node", "node", by=by), n_jobs=1)
    assert set(found.failures.what) == ({"crash", "partition"} if end else set())


@settings(max_examples=25)
@given(st.integers(0, 1000), st.sampled_from([0.1, 1, 7]), st.booleans())
def test_crashes_by_chance_can_be_given_back(seed, down, is_stepped):
    chance = {"kind": "crash", "among": ["coordinator", "site"], "chance": 0.3, "down": down}
    sim = Simulation(commit.build(False), seed, faults=[chance], ties="random")
    while is_stepped and sim.event_count < 20 and sim.step().reason == "step":
        pass
    sim.run(200)
    faults = [chance, {"kind": "exact"}, *sim.faults]
    again = Simulation(commit.build(False), seed, faults=faults, ties=sim.reorderings)
    again.run(200)
    assert first_difference(sim, again) is None
    assert all(one["until"] - one["at"] == pytest.approx(down) for one in sim.faults)


def test_crashes_come_with_their_chance():
    def start_up(self):
        DELAY(0.5)
        while True:
            CALL_THREAD(list)
            DELAY(1)

    chance = {"kind": "crash", "among": ["a"], "chance": 0.25, "down": 0.25}
    sim = Simulation(lone(start_up), record=False, faults=[chance])
    sim.run(4000)
    assert len(sim.faults) == pytest.approx(1000, rel=0.1)
    assert all(one["until"] < later["at"] for one, later in pairwise(sim.faults))


def test_a_sweep_counts_no_loss_as_zero():
    runs = sweep(alternating_bit.build(False), {"sender.line.loss": [0, 0.3]}, n_jobs=1)
    assert runs["sender.line.lost"][0] == 0 < runs["sender.line.lost"][1]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (lambda: {"runs": 0}, "runs"),
        (lambda: {"until": -1}, "until must be a time"),
        (lambda: {"faults": [{"kind": "exact"}]}, "must be like Faults"),
        (lambda: {"faults": Faults(crash="chiar")}, "no device 'chiar'.*chair"),
        (lambda: {"faults": Faults(crash=True)}, "crash takes a name"),
        (lambda: {"faults": Faults(loss=5)}, "loss must be"),
        (lambda: {"faults": Faults(partition="a")}, "two or more devices"),
        (lambda: {"faults": Faults(crash="a", loss=0.1)}, r"among=\["),
        (lambda: {"ties": "random"}, "chooses the order of ties"),
        (lambda: {"recrod": True}, "hunt has no option 'recrod'"),
    ],
)
def test_bad_arguments_are_refused(ballot, arguments, message):
    with pytest.raises(ModelError, match=message):
        hunt(ballot, **arguments())
