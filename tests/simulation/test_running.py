"""Each way that a run can stop."""

import gc
import signal
import subprocess
import sys
import threading
import time
import traceback
from random import Random

import greenlet
import numpy as np
import pandas as pd
import pytest

from csimnb import *
from csimnb.running import progress


def tick(self):
    while True:
        DELAY(1)
        self.count += 1


def test_until_includes_its_time_and_leaves_the_clock_there(alone):
    sim = alone(tick, count=0)
    assert (sim.run(until=3).reason, sim["a"].count) == ("until", 3)
    assert (sim.run(until=3.5).time, sim.now) == (3.5, 3.5)
    assert str(sim.step(2)) == "Stepped to time 5, after 6 events."
    with pytest.raises(ModelError, match="not a duration"):
        sim.run(until=1)


def test_when_events_run_out_the_stop_tells_who_waits_and_where(pair):
    def serve(self):
        RECEIVE("in")

    stop = pair(lambda self: None, serve).run(until=9)
    line = serve.__code__.co_firstlineno + 1
    assert (stop.reason, stop.time) == ("finished", 9)
    assert str(stop).endswith(f"b.serve waits in RECEIVE in (line {line}).")


@pytest.mark.parametrize("wait", [RECEIVE_ALL_PORTS, lambda: CALL_ON_RECEIVE_ALL_PORTS(halt)])
def test_devices_that_wait_for_each_other_are_deadlocked(pair, wait):
    stop = pair(lambda self: wait(), lambda self: wait(), direction="fdplx").run()
    assert (stop.reason, [waiter.device for waiter in stop.cycle]) == ("deadlock", ["a", "b"])


def test_idle_workers_behind_a_finished_source_are_not_deadlocked():
    class Listener(Device):
        def start_up(self):
            RECEIVE_ALL_PORTS()

    model = Model()
    model.add("source", Device)
    model.add_many("n", Listener, 2)
    model.connect("source.out", "n[0].in")
    model.connect("n[0].x", "n[1].x", "fdplx")
    assert Simulation(model).run().reason == "finished"


@pytest.mark.parametrize("lap", [lambda: DELAY(0), lambda: RESUME("go")])
def test_a_zero_time_loop_is_a_livelock_and_is_named(lap):
    class Spinner(Device):
        def start_up(self):
            while True:
                lap()

    model = Model()
    model.add("spinner", Spinner)
    sim = Simulation(model, livelock_limit=3000)
    for _ in range(2):
        stop = sim.run()
        assert stop.reason == "livelock"
        assert "spinner.start_up" in str(stop)


def test_an_exception_arrives_as_itself_with_the_users_lines(alone):
    def start_up(self):
        DELAY(2)
        self.table["missing"]

    sim = alone(start_up, table={})
    with pytest.raises(KeyError) as caught:
        sim.run()
    frames = traceback.extract_tb(caught.tb)
    assert frames[-1].line == 'self.table["missing"]'
    assert not any("kernel" in frame.filename for frame in frames[1:])
    assert caught.value.__notes__ == ["In a.start_up at time 2, event 2."]
    assert sim.variables.name.tolist() == ["table"]
    with pytest.raises(ModelError, match="failed at time 2"):
        sim.run()


def test_ctrl_c_stops_between_events_and_the_run_continues(alone):
    def start_up(self):
        for _ in range(5):
            DELAY(1)
            if self.count == 2:
                signal.raise_signal(signal.SIGINT)
            self.count += 1

    sim, handler = alone(start_up, count=0), signal.getsignal(signal.SIGINT)
    with pytest.raises(KeyboardInterrupt):
        sim.run()
    assert (sim.now, sim["a"].count, signal.getsignal(signal.SIGINT)) == (3, 3, handler)
    assert (sim.run().time, sim["a"].count) == (5, 5)


def test_ctrl_c_pauses_a_routine_that_never_returns(alone):
    def start_up(self):
        signal.raise_signal(signal.SIGINT)
        while self.stuck:
            pass
        DELAY(1)

    sim, tracer = alone(start_up, stuck=True), sys.gettrace()
    with pytest.raises(KeyboardInterrupt):
        sim.run()
    assert sys.gettrace() is tracer
    sim["a"].stuck = False
    assert sim.run().time == 1


def test_a_long_run_shows_progress(alone, monkeypatch, capsys):
    monkeypatch.setattr(progress, "DELAY", 0)
    alone(lambda self: [(DELAY(1), time.sleep(0.001)) for _ in range(600)]).run(600, progress=True)
    assert "events" in capsys.readouterr().err


def live_greenlets():
    gc.collect()
    return sum(isinstance(one, greenlet.greenlet) and bool(one) for one in gc.get_objects())


def test_abandoned_simulations_free_their_threads_and_devices(alone):
    class Ballast:
        alive = 0

        def __init__(self):
            Ballast.alive += 1

        def __del__(self):
            Ballast.alive -= 1

    def start_up(self):
        self.ballast = Ballast()
        self.handles = [CALL_THREAD(self.start_up, 99, self), CALL_THREAD(lambda: self, 99)]
        tick(self)

    before = live_greenlets()
    for _ in range(200):
        alone(start_up, count=0).run(until=3)
    assert live_greenlets() == before
    gc.collect()
    assert Ballast.alive == 0


def test_a_closing_threads_finally_cannot_act_on_the_simulation_that_runs(alone):
    def doomed(self):
        try:
            DELAY(9)
        finally:
            RESUME("go")

    def stubborn(self):
        while True:
            try:  # noqa: SIM105
                DELAY(9)
            except BaseException:
                pass

    others = [alone(doomed), alone(stubborn)]
    for other in others:
        other.step()

    def start_up(self):
        for other in others:
            other.close()
        self.got = WAIT("go", timeout=1)

    sim = alone(start_up)
    sim.run()
    assert sim["a"].got is TIMEOUT
    with pytest.raises(ModelError, match="closed"):
        others[0].run()


def test_simulations_interleave_nest_and_run_on_several_os_threads(alone):
    def count_to(limit):
        with alone(tick, count=0) as sim:
            sim.run(until=limit)
            results[limit] = sim["a"].count

    results = {}
    threads = [threading.Thread(target=count_to, args=[20_000 + n]) for n in range(2)]
    for thread in threads:
        thread.start()
    alone(lambda self: (count_to(3), DELAY(1), count_to(4))).run()
    for thread in threads:
        thread.join()
    assert results == {3: 3, 4: 4, 20_000: 20_000, 20_001: 20_001}


def test_thousands_of_threads_can_start_each_other(alone):
    def start_up(self, depth):
        if (depth or 0) < 2999:
            TRIGGER_THREAD(self.start_up, 0, (depth or 0) + 1)
        DELAY(1)

    sim = alone(start_up)
    sim.run()
    assert sim.peak_threads == 3000


def test_running_a_model_loads_no_heavy_library(tmp_path):
    program = """
import sys
from csimnb import *
class Ticker(Device):
    def start_up(self):
        DELAY(self.random.random())
model = Model()
model.add("ticker", Ticker)
Simulation(model).run()
print(sorted({"pandas", "numpy", "matplotlib", "IPython"} & set(sys.modules)))
"""
    assert subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path).strip() == b"[]"


def test_a_network_of_idle_routers_has_finished():
    class Router(Device):
        def start_up(self):
            RECEIVE_ANY(list_in_ports()) if self.index else RECEIVE_ALL_PORTS()

    model = Model()
    model.add_many("router", Router, 9)
    model.connect_mesh("router", 3)
    stop = Simulation(model).run()
    assert (stop.reason, len(stop.waiting)) == ("finished", 9)


def test_a_model_that_nothing_starts_says_so_and_a_group_is_a_list():
    model = Model()
    model.add_many("n", Device, 2)
    sim = Simulation(model)
    assert "no device has a start_up" in str(sim.run())
    assert [device.name for device in sim["n"]] == list(sim) == ["n[0]", "n[1]"]


def test_a_generators_method_does_not_carry_state_from_run_to_run(alone):
    draw = Random(1).random
    assert alone(tick, draw=draw)["a"].draw() == alone(tick, draw=draw)["a"].draw()


class Attributes(dict):
    __getattr__ = dict.__getitem__


@pytest.mark.parametrize(
    "make",
    [
        lambda: pd.Series(["x" * 9, np.nan]),
        lambda: np.array([[], 1], object),
        lambda: Attributes(a=1),
    ],
)
def test_odd_values_can_be_recorded_shown_and_replayed(alone, make):
    def start_up(self):
        self.value = make()
        for _ in range(3):
            DELAY(np.float64(1))
            repr(self.value)

    sim = alone(start_up)
    sim.run()
    assert (type(sim.now), len(sim.variables)) == (float, 1)
    assert (sim.trace.records.name == "value").sum() == 1
    assert sim.back().time == 2
