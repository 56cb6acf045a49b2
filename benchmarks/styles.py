"""Appendix T's table, for csimnb: blocking against triggers against calls."""

from functools import partial
from time import process_time

from benchmarks.measure import best_times, print_table
from benchmarks.peers import run
from csimnb import *

DEVICES, UNTIL = 100, 3000


class Timer(Device):
    arm = None
    count = 0

    def start_up(self):
        while self.arm is None:
            DELAY(1)
            self.count += 1
        self.arm(self.act, 1)

    def act(self):
        self.count += 1
        self.arm(self.act, 1)


class Relay(Device):
    """One of a ring, each link of which always carries a message."""

    arm = None
    count = 0

    def start_up(self):
        SEND("next")
        while self.arm is None:
            SEND("next", RECEIVE("previous"))
            self.count += 1
        self.arm(self.act, None, "previous")

    def act(self):
        SEND("next", RECEIVE("previous"))
        self.count += 1
        self.arm(self.act, None, "previous")


class Sleeper(Device):
    arm = None
    count = 0

    def start_up(self):
        if self.index == 0:
            CALL_THREAD(self.ring, 1)
        while self.arm is None:
            self.count += WAIT("bell")
        self.arm(self.act, None, "bell")

    def act(self):
        self.count += WAIT("bell")
        self.arm(self.act, None, "bell")

    def ring(self):
        RESUME_ALL("bell")
        CALL_THREAD(self.ring, 1)


def count(kind, arm):
    model = Model()
    model.add_many("n", kind, DEVICES, arm=arm)
    if kind is Relay:
        model.connect_ring("n", latency=1)
    sim = run(model, until=UNTIL)
    return sum(sim[f"n[{index}]"].count for index in range(DEVICES))


def row(name, kind, *arms):
    jobs = {arm: partial(count, kind, arm) for arm in (None, *arms)}
    best = best_times(jobs, clock=process_time)
    assert {result for _, result in best.values()} == {DEVICES * UNTIL}
    blocking, trigger, call = (seconds / DEVICES / UNTIL * 1e9 for seconds, _ in best.values())
    times = (f"{nanoseconds:.0f} ns" for nanoseconds in (blocking, trigger, call))
    return name, *times, f"{blocking / call:.1f}x", f"{trigger / call:.1f}x"


if __name__ == "__main__":
    waits = [
        ("time", Timer, TRIGGER_THREAD, CALL_THREAD),
        ("a port", Relay, TRIGGER_RECEIVE_ANY, CALL_ON_RECEIVE_ANY),
        ("a synchron", Sleeper, SET_WAITING_TRIGGER, SET_WAITING_CALL),
    ]
    header = ["waiting for", "blocking", "trigger", "call", "call / blocking", "call / trigger"]
    print_table(header, (row(*wait) for wait in waits))
