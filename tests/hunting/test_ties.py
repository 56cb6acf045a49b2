import json
from collections import Counter
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import chisquare

from csimnb import *


class Runner(Device):
    """Follows a script, and notes each step on the board."""

    script = ()
    lock = None
    board = None

    def start_up(self):
        for step, (word, amount) in enumerate(self.script):
            result = self.do(word, amount)
            self.board.rows.append((CSIM_TIME(), self.name, step, result))

    def do(self, word, amount):
        if word == "delay":
            DELAY(amount)
        elif word == "send":
            SEND("next", len(self.board.rows))
        elif word == "receive":
            message = RECEIVE("previous", timeout=amount)
            return message and message.data
        elif word == "use":
            with self.lock:
                DELAY(amount)
        elif word == "call":
            CALL_THREAD(self.called, amount)
        elif word == "cancel":
            handle = CALL_THREAD(self.called, 0)
            DELAY(0)
            return CSIM_PREEMPT_EVENT(handle)
        elif word == "interrupt":
            handle = TRIGGER_THREAD(self.sleeper, 0)
            DELAY(amount)
            INTERRUPT(handle)
        else:
            size = len(self.board.rows)
            return WAIT_UNTIL(lambda: len(self.board.rows) > size, timeout=amount)
        return None

    def called(self):
        self.board.rows.append((CSIM_TIME(), self.name, "called", None))

    def sleeper(self):
        try:
            DELAY(1)
        except Interrupted:
            self.board.rows.append((CSIM_TIME(), self.name, "interrupted", None))


def ring(scripts, latency=1):
    model = Model()
    own = each(scripts.__getitem__)
    model.add_many(
        "r", Runner, len(scripts), script=own, lock=Resource(), board=SimpleNamespace(rows=[])
    )
    model.connect_ring("r", latency=latency)
    return model


def board_of(sim, events=10_000):
    sim.step(events)
    return list(sim["r[0]"].board.rows)


WORDS = ["delay", "send", "receive", "use", "call", "cancel", "interrupt", "until"]
STEP = st.tuples(st.sampled_from(WORDS), st.integers(0, 1))
MODELS = st.builds(
    ring, st.lists(st.lists(STEP, max_size=6), min_size=2, max_size=4), st.integers(0, 1)
)
SEEDS = st.integers(0, 1000)


@given(MODELS, SEEDS, st.integers(1, 80))
def test_reorderings_repeat_a_run_wherever_it_was_stopped(model, seed, events):
    sim = Simulation(model, seed, False, ties="random")
    board = board_of(sim, events)
    again = Simulation(model, seed, False, ties=json.loads(json.dumps(sim.reorderings)))
    assert board_of(again, events) == board


@given(MODELS, SEEDS, st.randoms())
def test_any_reorderings_can_be_left_out(model, seed, source):
    sim = Simulation(model, seed, False, ties="random")
    sim.run()
    some = Simulation(
        model, record=False, ties=[r for r in sim.reorderings if source.random() < 0.5]
    )
    board = board_of(some)
    assert some.last_stop.reason in ("finished", "deadlock")
    assert board_of(Simulation(model, record=False, ties=some.reorderings)) == board


@given(MODELS, SEEDS)
def test_looking_and_stepping_do_not_change_the_order(model, seed):
    stepped = Simulation(model, seed, ties="random")
    while stepped.step().reason == "step":
        assert isinstance(stepped.reorderings, list)
    assert board_of(stepped) == board_of(
        Simulation(model, seed, False, stackless=False, ties="random")
    )


def test_every_order_is_as_likely():
    model = ring([[("delay", 1)]] * 3)
    boards = (board_of(Simulation(model, seed, False, ties="random")) for seed in range(600))
    counts = Counter(map(tuple, boards))
    assert len(counts) == 6
    assert chisquare(list(counts.values())).pvalue > 0.001


def test_the_usual_order_has_no_reorderings():
    sim = Simulation(ring([[("delay", 1)]] * 3))
    sim.run()
    assert sim.reorderings == []


def test_a_reordering_can_be_written_by_hand():
    ties = [{"time": 1, "event": "r[0].start_up", "after": "r[1].start_up"}]
    sim = Simulation(ring([[("delay", 1)]] * 3), ties=ties)
    assert [row[1] for row in board_of(sim)] == ["r[1]", "r[0]", "r[2]"]
    assert sim.reorderings == ties


def test_the_events_table_names_what_runs_next():
    for seed in range(5):
        sim = Simulation(ring([[("delay", 1)]] * 4), seed, ties="random")
        sim.run(until=0.5)
        assert list(sim.events.device) == [row[1] for row in board_of(sim)]


@pytest.mark.parametrize("seed", range(20))
def test_a_link_keeps_its_order_and_a_time_out_comes_last(seed):
    model = ring([[("send", 0)] * 4, [("receive", 1)] * 4])
    board = board_of(Simulation(model, seed, False, ties="random"))
    assert [row[3] for row in board if row[1] == "r[1]"] == [0, 1, 2, 3]


def test_holding_a_message_back_holds_those_behind_it():
    model = ring([[("send", 0)] * 2, [("receive", 1)] * 2, [("delay", 1)]])
    ties = [{"time": 1, "event": "message from r[0] to r[1]", "after": "r[2].start_up"}]
    board = board_of(Simulation(model, ties=ties))
    assert [row[1:] for row in board[2:]] == [("r[2]", 0, None), ("r[1]", 0, 0), ("r[1]", 1, 1)]


def test_time_outs_are_shuffled_among_themselves():
    model = ring([[("receive", 1)]] * 2)
    ties = [{"time": 1, "event": "time-out of r[0].start_up", "after": "time-out of r[1].start_up"}]
    assert [row[1] for row in board_of(Simulation(model, ties=ties))] == ["r[1]", "r[0]"]


@pytest.mark.parametrize("seed", range(10))
def test_a_scheduled_change_of_capacity_comes_first(seed):
    class Ward(Device):
        beds = Resource(Schedule({0: 0, 5: 1}))
        seen = None

        def start_up(self):
            TRIGGER_THREAD(self.look, 5)
            with self.beds:
                DELAY(1)

        def look(self):
            self.seen = self.beds.in_use

    model = Model()
    model.add("ward", Ward)
    sim = Simulation(model, seed, ties="random")
    sim.run()
    assert sim["ward"].seen == 1


def test_a_thread_that_polls_does_not_keep_another_out():
    class Poller(Device):
        is_ready = False

        def start_up(self):
            for _ in range(2000):
                self.is_ready = False
                CALL_THREAD(self.make_ready, 0)
                while not self.is_ready:
                    DELAY(0)
                DELAY(1)

        def make_ready(self):
            self.is_ready = True

    model = Model()
    model.add("a", Poller)
    assert Simulation(model, livelock_limit=200, ties="random").run().reason == "finished"


@pytest.mark.parametrize("is_random", [True, False])
def test_ties_go_back_reset_save_and_load(is_random, tmp_path):
    model = ring([[("use", 1), ("send", 0), ("receive", 1), ("call", 0)]] * 3)
    sim = Simulation(model, 3, ties="random")
    board = board_of(sim)
    assert board != board_of(Simulation(model, 3))
    if not is_random:
        sim = Simulation(model, 3, ties=sim.reorderings)
        sim.run()
    reorderings = sim.reorderings
    sim.back(9)
    sim.save(tmp_path / "tied.run")
    assert board_of(load_run(tmp_path / "tied.run", model)) == board_of(sim) == board
    sim.reset()
    assert board_of(sim) == board
    sim.close()
    assert sim.reorderings == reorderings


def test_an_edit_can_make_an_event_before_those_that_are_ranked():
    model = ring([[("until", 5)], [("delay", 3)], [("delay", 3)]])
    sim = Simulation(model, ties="random")
    sim.run(until=1)
    sim["r[0]"].board.rows.append("edit")
    assert [row[0] for row in board_of(sim)[1:]] == [1, 3, 3]


def test_a_sweep_shows_whether_the_order_matters():
    def first(sim):
        return {"first": sim["r[0]"].board.rows[0][1]}

    model = ring([[("delay", 1)]] * 2)
    assert set(sweep(model, replications=20, measure=first, n_jobs=1)["first"]) == {"r[0]"}
    runs = sweep(model, replications=20, measure=first, n_jobs=1, ties="random")
    assert set(runs["first"]) == {"r[0]", "r[1]"}


@pytest.mark.parametrize(
    ("ties", "message"),
    [
        ("shuffled", 'ties is "fifo", "random"'),
        (True, 'ties is "fifo", "random"'),
        ([{"time": 1, "event": "a"}], r"ties\[0\] must be like"),
        ([{"time": "soon", "event": "a", "after": "b"}], r"time of ties\[0\] must be a number"),
    ],
)
def test_bad_ties_are_refused(ties, message):
    with pytest.raises(ModelError, match=message):
        Simulation(Model(), ties=ties)


def test_messages_on_an_unordered_link_are_shuffled():
    model = ring([[("send", 0)] * 2, [("receive", 1)] * 2]).with_values(
        {"r[0].next.ordered": False}
    )
    boards = (board_of(Simulation(model, seed, False, ties="random")) for seed in range(20))
    assert {board[-1][3] for board in boards} == {0, 1}
