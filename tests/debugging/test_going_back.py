import itertools
import logging
import random
import signal
import time
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest

from csimnb import *

RATE = 1
TOTAL = 0


def ticking(act):
    """A start_up that acts at times 1, 2, 3 and so on, in events 2, 3, 4 and so on."""

    def start_up(self):
        while True:
            DELAY(1)
            self.x = act(self)

    return start_up


def test_back_goto_and_furthest(sim):
    sim.run()
    end = sim.event_count
    assert (sim.back().event_count, sim["server"].done) == (end - 1, 4)
    assert (sim.goto(5).time, sim["server"].done, sim.furthest) == (3, 1, end)
    assert (sim.back(99).event_count, sim.goto(999).event_count) == (0, end)


def test_goto_passes_breakpoints_and_halts(solo):
    sim = solo(ticking(lambda self: halt()))
    sim.break_at(device="a")
    assert (sim.goto(6).event_count, sim.goto(4).event_count) == (6, 4)


def test_run_back_finds_the_stops_of_a_forward_run(sim, line_of):
    sim.break_at(line=line_of("effort = 1"))
    sim.break_at(device="source", time=7)
    sim.break_at(time=4.5)
    sim.break_at(when=lambda sim: sim["server"].done > 3)
    sim.watch("server.seen")
    forwards, backwards = [], []
    while sim.run().reason == "breakpoint":
        forwards.append((sim.event_count, sim.now, sim.position))
    while sim.run_back().reason == "breakpoint":
        backwards.append((sim.event_count, sim.now, sim.position))
    assert backwards[::-1] == list(dict.fromkeys(forwards))
    assert sim.event_count == 0


def generators():
    rng, legacy, own = np.random.default_rng(), np.random.RandomState(), random.Random()
    draw = random.random
    ids = itertools.count(5)
    items = iter([3, 1, 4, 1, 5, 9, 2, 6])

    def imported(self):
        import random

        return random.random()

    return {
        "global random": lambda self: random.random(),
        "from random import": lambda self: draw(),
        "import in the routine": imported,
        "a Random": lambda self: own.random(),
        "numpy's global": lambda self: np.random.rand(),
        "default_rng": lambda self: rng.normal(),
        "RandomState": lambda self: legacy.rand(),
        "count": lambda self: next(ids),
        "a list's iterator": lambda self: next(items),
    }


@pytest.mark.parametrize("name", generators())
def test_outside_generators_are_rewound(solo, name):
    act = generators()[name]
    sim = solo(ticking(act))
    sim.step(2)
    act(None)  # another cell draws
    values = [sim.step() and sim["a"].x for _ in range(3)]
    sim.back(2)
    assert [sim["a"].x] + [sim.step() and sim["a"].x for _ in range(2)] == values


@pytest.mark.parametrize("earlier", [0, 5000])
def test_a_notebook_list_is_as_it_was_at_that_event(solo, earlier):
    log = list(range(earlier))

    def start_up(self):
        try:
            while True:
                DELAY(1)
                log.append({"time": CSIM_TIME(), "who": self})
        finally:
            log.append("closed")

    sim = solo(start_up)
    sim.step(2)
    log.append("mine")
    sim.step(3)
    sim.back(2)
    assert log[earlier:] == [{"time": 1, "who": sim["a"]}, "mine", {"time": 2, "who": sim["a"]}]
    with pytest.raises(ModelError, match=r"the run changed log \(list\), and you"):
        sim.goto(1)
    assert "could not safely rewind log (list)" in str(sim.reset())
    assert (len(log), log[-2]) == (earlier + 3, "mine")


def test_other_notebook_values_are_as_they_were(solo):
    @dataclass
    class Job:
        visits: int = 0
        made = 0

    jobs, counts = [Job() for _ in range(3000)], np.zeros(3)
    by_time, table = {}, pd.DataFrame({"time": [0.0]})

    def act(self):
        global TOTAL
        TOTAL += 1
        Job.made += 1
        jobs[-1].visits += 1
        counts[1] += 1
        by_time.setdefault("times", []).append(CSIM_TIME())
        table.loc[len(table)] = CSIM_TIME()

    before = TOTAL
    sim = solo(ticking(act))
    sim.run(until=5)
    sim.back(3)
    assert (TOTAL - before, Job.made, jobs[-1].visits, counts[1]) == (2, 2, 2, 2)
    assert (by_time, list(table.time)) == ({"times": [1, 2]}, [0, 1, 2])


def test_a_changed_global_is_replayed_as_it_was_and_left_as_the_user_set_it(solo, monkeypatch):
    settings, factors = {"offset": 0}, [1]
    sim = solo(ticking(lambda self: self.x + RATE * factors[0] + settings["offset"]), x=0)
    sim.step(3)
    monkeypatch.setitem(globals(), "RATE", 10)
    sim.step(2)
    settings["offset"], factors[0] = 1000, 2
    sim.back()
    assert sim["a"].x == 12
    sim.back(2)
    assert (sim["a"].x, RATE, settings, factors) == (1, 10, {"offset": 1000}, [2])
    sim.step()
    assert sim["a"].x == 1021


def test_a_redefined_function_and_a_rebound_list(solo):
    log = first = []

    def size():
        return 1

    sim = solo(ticking(lambda self: log.append(size())))
    sim.step(3)
    log = []

    def size():  # noqa: F811
        return 2

    sim.step(2)
    sim.back()
    assert (first, log) == ([1, 1], [2])
    sim.goto(2)
    assert (first, log, size()) == ([1], [], 2)


def test_the_models_own_values_may_have_changed_since(record):
    class Walker(Device):
        gaps = []

        def start_up(self):
            for gap in self.gaps:
                DELAY(gap)

    gaps = [1, 2, 3]
    model = Model()
    model.add("a", Walker, gaps=gaps)
    sim = Simulation(model, record=record)
    gaps[0] = 50
    sim.run()
    assert (sim.back().time, gaps) == (3, [50, 2, 3])


def test_edits_to_devices_are_replayed_and_later_ones_undone(solo):
    def start_up(self):
        queue = self.queue
        while True:
            DELAY(self.gap)
            queue.append(self.random.random())

    sim = solo(start_up, queue=[], gap=1)
    device = sim["a"]
    device.gap = 2
    sim.step(2)
    device.queue.append([device])
    device.random.seed(7)
    sim.step(2)
    sim["a"].gap = 5
    sim.step(2)
    sim.goto(3)
    assert "edit was undone" in str(sim.last_stop)
    assert (sim.now, sim["a"].gap) == (4, 2)
    assert sim["a"].queue[1:] == [[sim["a"]], random.Random(7).random()]


def test_an_edit_inside_an_event_is_replayed_there(solo, line_of):
    def start_up(self):
        for _ in range(3):
            self.total += self.step
        DELAY(1)
        DELAY(1)

    sim = solo(start_up, total=0, step=1)
    point = sim.break_at(line=line_of("self.total +=", start_up))
    sim.run(), sim.run()
    sim["a"].step = 10
    point.remove()
    sim.run()
    sim.back()
    assert sim["a"].total == 21


def test_the_end_of_a_warm_up_is_part_of_the_history(solo):
    sim = solo(ticking(lambda self: LEVEL("time", CSIM_TIME())))
    sim.run(until=2.5)
    sim.reset_stats()
    sim.run(until=4)
    expected = sim.stats
    sim.run(until=9)
    sim.goto(5)
    pd.testing.assert_frame_equal(sim.stats, expected)


def test_a_capacity_set_between_runs_is_part_of_the_history(solo):
    def start_up(self):
        for _ in range(4):
            TRIGGER_THREAD(self.visit)

    def visit(self):
        with self.desk:
            DELAY(10)

    sim = solo(start_up, visit=visit, desk=Resource())
    sim.run(until=2)
    sim["a"].desk.capacity = 3
    sim["a"].desk.capacity = 2  # but two have been let in
    sim.run(until=11)
    end = sim.event_count
    sim["a"].desk.capacity = 4
    assert "1 later edit was undone" in str(sim.back())
    assert (sim.now, sim["a"].desk.capacity, sim["a"].desk.in_use) == (2, 2, 3)
    sim.goto(3)
    assert sim["a"].desk.capacity == 1
    sim.goto(end)
    assert (sim["a"].desk.capacity, sim["a"].desk.waiting) == (4, 0)


def test_a_routine_that_reads_the_simulation_reads_the_replay(solo):
    sim = solo(ticking(lambda self: sim.now + sim["a"].x), x=0)
    sim.run(until=4)
    sim.back()
    assert sim["a"].x == 6


def in_a_variable(self):
    DELAY(1)
    self.x = time.perf_counter_ns()
    DELAY(1)
    DELAY(1)


def in_a_local(self):
    DELAY(1)
    secret = random.Random().random()
    DELAY(1)
    DELAY(1)
    WAIT("never")
    return secret


def in_a_pending_call(self):
    DELAY(1)
    CALL_THREAD(print, 99, [time.perf_counter_ns()])
    DELAY(1)
    DELAY(1)


def in_a_statistic(self):
    DELAY(1)
    TALLY("noise", np.random.default_rng().random())
    DELAY(1)
    DELAY(1)


def in_a_delay(self):
    DELAY(random.Random().random())
    DELAY(1)
    DELAY(1)


@pytest.mark.parametrize(
    ("start_up", "words"),
    [
        (in_a_variable, "variables of a"),
        (in_a_local, r"local variables of a\.in_a_local"),
        (in_a_pending_call, "pending events"),
        (in_a_statistic, "statistics of a"),
        (in_a_delay, "times or the order"),
    ],
)
def test_a_divergence_is_refused_with_its_cause(solo, start_up, words):
    sim = solo(start_up)
    sim.run(until=3)
    kernel, count = sim.kernel, sim.event_count
    with pytest.raises(ModelError, match=words):
        sim.back()
    assert (sim.kernel, sim.event_count, kernel.closed) == (kernel, count, False)


def test_a_divergence_in_message_data_names_the_line(pair):
    def sender(self):
        SEND("out", time.perf_counter_ns())
        DELAY(1)
        DELAY(1)

    sim = pair(sender, lambda self: RECEIVE("in"))
    sim.run()
    with pytest.raises(ModelError, match=r"event 1, at a\.sender, line \d+ \(SEND"):
        sim.back()


def test_a_refusal_leaves_the_notebook_untouched(solo, caplog):
    log = []

    def act(self):
        logging.warning("tick")
        log.append([random.random(), time.perf_counter_ns()])

    sim = solo(ticking(act))
    sim.step(4)
    before, state = list(log), random.getstate()
    with pytest.raises(ModelError, match="the value of log"):
        sim.back()
    assert all(one is other for one, other in zip(log, before, strict=True))
    assert (random.getstate(), len(caplog.records)) == (state, 3)
    sim.step()
    assert len(log) == 4


def test_what_cannot_be_rewound_is_refused_before_it_is_touched(solo, tmp_path):
    numbers = (number for number in range(99))
    sim = solo(ticking(lambda self: next(numbers)))
    sim.step(3)
    with pytest.raises(ModelError, match=r"numbers \(generator\)"):
        sim.back()
    assert next(numbers) == 2

    def write(self):
        with open(tmp_path / "log", "a") as file:
            file.write("x")

    sim = solo(ticking(write))
    sim.step(3)
    with pytest.raises(ModelError, match="writes a file"):
        sim.back()
    assert (tmp_path / "log").read_text() == "xx"


def test_an_edit_that_went_unnoticed_is_refused(solo):
    sim = solo(ticking(lambda self: 0), table=[0] * 5000)
    sim.step(2)
    sim["a"].table[100] = 1
    sim.step(2)
    with pytest.raises(ModelError, match="variables of a"):
        sim.back()


def test_reset_keeps_a_new_seed(solo):
    sim = solo(ticking(lambda self: random.random()))
    sim.step(3)
    random.seed(11)
    sim.reset()
    sim.step(2)
    assert sim["a"].x == random.Random(11).random()


def test_values_given_to_devices_can_lead_outside(record):
    class Gaps:
        def draw(self):
            return random.random()

    class Walker(Device):
        gaps = note = numpy = None

        def start_up(self):
            while True:
                DELAY(self.gaps.draw() + self.numpy.rand())
                self.note(CSIM_TIME())

    log = []
    model = Model()
    model.add("a", Walker, gaps=Gaps(), note=lambda x: log.append(x), numpy=np.random)
    sim = Simulation(model, record=record)
    sim.step(6)
    times = list(log)
    assert (sim.back(2).time, log) == (times[2], times[:3])


def test_values_with_cycles_and_long_chains(solo):
    def start_up(self):
        self.last = {"before": None}
        for _ in range(3000):
            node = {"before": self.last, "again": self.last}
            self.last["after"] = self.last = node
        DELAY(1)
        DELAY(1)

    sim = solo(start_up)
    sim.step(), sim.step(2)
    assert sim.back().time == 1


@pytest.mark.parametrize(
    "source",
    [
        lambda self: self.clock(),
        lambda self: self.random.seed() or self.random.random(),
        lambda self: __import__("time").perf_counter_ns(),
    ],
)
def test_a_local_that_leaves_no_record_cannot_differ_unseen(solo, source):
    def start_up(self):
        secret = source(self)
        DELAY(1)
        DELAY(1)
        WAIT("never")
        return secret

    sim = solo(start_up, clock=time.perf_counter_ns)
    sim.run()
    with pytest.raises(ModelError, match="local variables"):
        sim.back()


def test_going_back_after_ctrl_c_in_a_routine_that_never_returns(solo):
    def start_up(self):
        DELAY(1)
        signal.raise_signal(signal.SIGINT)
        while self.stuck:
            self.stuck = True

    sim = solo(start_up, stuck=True)
    with pytest.raises(KeyboardInterrupt):
        sim.run()
    assert (sim.last_stop.reason, sim.position.state) == ("paused", "paused")
    assert sim.step_line().reason == "step"
    assert sim.back().event_count == 1


def test_an_edit_deep_in_a_large_notebook_value_is_never_lost(solo):
    gaps, counts = [1] * 5000, [0] * 5000

    def act(self):
        counts[7] += gaps[7]

    sim = solo(ticking(act))
    sim.step(4)
    gaps[7] = 2
    sim.back()
    assert (gaps[7], counts[7]) == (2, 2)
    sim.step(2)
    gaps[7] = 3
    sim.step(2)
    with pytest.raises(ModelError, match=r"gaps \(list\) was edited"):
        sim.back()
    assert (gaps[7], counts[7]) == (3, 12)


def test_reset_tells_the_runs_changes_to_large_values_from_the_users(solo):
    gaps, counts = np.ones(50_000), np.zeros(50_000)
    sim = solo(ticking(lambda self: np.add.at(counts, 7, gaps[7])))
    sim.step(4)
    gaps[7] = 2
    sim.reset()
    assert (gaps[7], counts[7]) == (2, 0)


def test_a_small_table_of_parameters_can_be_edited(solo):
    table = pd.DataFrame({"rate": [1]})
    sim = solo(ticking(lambda self: self.x + table.rate[0]), x=0)
    sim.step(2)
    table.loc[0, "rate"] = 10
    sim.step(2)
    sim.back()
    assert sim["a"].x == 11
    sim.reset()
    assert table.rate[0] == 10


def test_goto_makes_undone_edits_again_and_step_does_not(solo):
    sim = solo(ticking(lambda self: TALLY("x", self.x) or self.x + 1), x=0)
    sim.step(3)
    sim["a"].x = 100
    sim.run(until=4.5)
    sim.reset_stats()
    sim.step(2)
    for there in (1, 4, 0):
        sim.goto(there)
        sim.goto(7)
        assert (sim["a"].x, sim.stats["count"][0]) == (104, 2)
    sim.goto(2)
    sim.step(2)
    sim.goto(7)
    assert (sim["a"].x, sim.stats["count"][0]) == (6, 6)


def test_a_function_redefined_later_does_not_carry_the_future_back(solo):
    total = 0

    def add():
        nonlocal total
        total += 1

    sim = solo(ticking(lambda self: add()))
    sim.step(4)

    def add():  # noqa: F811
        nonlocal total
        total += 10

    sim.step(2)
    sim.goto(2)
    assert total == 1


def test_settings_are_noticed_beside_large_values(solo):
    tables, settings, rate = [[0] * 330 for _ in range(9)], [[{"offset": 0}]], 1

    def helper():
        return rate + settings[0][0]["offset"]

    sim = solo(ticking(lambda self: self.x + tables[0][0] + helper()), x=0)
    sim.step(2)
    rate, settings[0][0]["offset"] = 10, 100
    sim.step(2)
    sim.back()
    assert sim["a"].x == 111


class Clerk(Device):
    desk = Resource(2)
    served = []
    pace = 1.0

    def start_up(self):
        while True:
            DELAY(self.random.expovariate(1.5))
            TRIGGER_THREAD(self.serve, var={"came": CSIM_TIME()})

    def serve(self, job):
        with self.desk:
            STATE("busy", self.desk.in_use)
            DELAY(self.random.random() * self.pace)
        self.served.append(job)
        SEND("out", job)
        job["sent"] = np.int64(len(self.served))


class Filer(Device):
    def start_up(self):
        while True:
            self.last = RECEIVE("in").data


@pytest.mark.filterwarnings("ignore:.*older")
@pytest.mark.parametrize("paces", [[], [0.9], [3.0, 0.9]])
@pytest.mark.parametrize("records", [True, 20, 700])
def test_the_history_after_going_back_is_that_of_a_straight_run(records, paces):
    def run_to(events, paces):
        model = Model()
        model.add("clerk", Clerk)
        model.add("filer", Filer)
        model.connect("clerk.out", "filer.in", latency=3)
        sim = Simulation(model, record=records)
        sim.step(40)
        for pace in paces:
            sim["clerk"].pace = pace
        sim.step(events - 40)
        return sim

    sim = run_to(1500, paces)
    for events in (1499, 1498, 1497, 900, 899, 1200):
        sim.goto(events)
        straight = run_to(events, paces[-1:])
        pd.testing.assert_frame_equal(sim.trace.records, straight.trace.records)
        for name in ("entities", "visits", "states", "thread_summary"):
            pd.testing.assert_frame_equal(sim.table(name), straight.table(name))


def test_a_value_that_differed_only_long_ago_is_refused(tmp_path):
    path = tmp_path / "rate"
    path.write_text("1")
    model = Model()
    read = ticking(lambda self: path.read_text() if CSIM_TIME() == 5 else "")
    model.add("a", type("Reader", (Device,), {"start_up": read}))
    sim = Simulation(model)
    sim.step(1000)
    before = sim.trace.records
    path.write_text("2")
    with pytest.raises(ModelError, match=r"event 6, at a\.start_up.*1 became 2"):
        sim.back()
    pd.testing.assert_frame_equal(sim.recent_trace(None).records, before)
