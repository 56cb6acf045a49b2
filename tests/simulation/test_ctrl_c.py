"""Ctrl-C at any line of csimnb's own code leaves the simulation and the process fit for use."""

import logging
import os
import signal
import sys
import threading

import pytest

import csimnb
from csimnb import *
from csimnb.running.lifetime import TURN

PACKAGE = os.path.dirname(csimnb.__file__)
MOVES = {
    "run": lambda sim: sim.run(until=4),
    "step": lambda sim: sim.step(),
    "back": lambda sim: sim.back(),
    "goto": lambda sim: sim.goto(5),
    "reset": lambda sim: sim.reset(),
    "why": lambda sim: sim.why("a.count"),
    "close": lambda sim: sim.close(),
}


def started():
    log = []

    class Counter(Device):
        count = 0

        def start_up(self):
            for _ in range(5):
                DELAY(1)
                self.count += 1
                log.append(self.count)

    model = Model()
    model.add("a", Counter)
    sim = Simulation(model, record=False)
    sim.step(3)
    return sim, log


def lines_run(move, sim, press_at=None):
    """The lines that a move runs, in order. Ctrl-C comes just before that one of them."""
    lines = []

    def trace(frame, event, argument):
        if not frame.f_code.co_filename.startswith(PACKAGE):
            return None
        if event == "line":
            lines.append((frame.f_code, frame.f_lineno))
            if lines[-1] == press_at[0] and lines.count(lines[-1]) == press_at[1]:
                signal.raise_signal(signal.SIGINT)
        return trace

    press_at, tracer = press_at or (None, 0), sys.gettrace()
    sys.settrace(trace)
    try:
        move(sim)
    finally:
        sys.settrace(tracer)
    return lines


def process_state():
    return sys.stdout, sys.stderr, logging.root.manager.disable, signal.getsignal(signal.SIGINT)


@pytest.mark.parametrize("name", MOVES)
def test_ctrl_c_at_each_line_in_turn(name):
    move, before = MOVES[name], process_state()
    for _ in range(2):  # the first time fills caches
        with started()[0] as sim:
            lines = lines_run(move, sim)
    last_visits = [(line, lines.count(line)) for line in dict.fromkeys(lines)]
    for place in dict.fromkeys([*((line, 1) for line in lines), *last_visits]):
        sim, log = started()
        calls = []
        with sim:
            try:
                visits = lines_run(move, sim, place).count(place[0])
            except KeyboardInterrupt:
                pass
            else:
                assert visits < place[1], f"Ctrl-C was lost at {place}"
            assert process_state() == before, place
            assert log == list(range(1, sim["a"].count + 1)), place
            if sim.kernel.closed:
                sim.reset()
            sim.observe(lambda calls=calls: calls.append(1))
            assert (sim.run().time, log, calls) == (5, [1, 2, 3, 4, 5], [1]), place

    other = threading.Thread(target=lambda: TURN.acquire(timeout=5) and TURN.release())
    other.start()
    other.join(2)
    assert not other.is_alive()
