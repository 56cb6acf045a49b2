"""Every path that only a large model or a long run reaches."""

import numpy as np
import pytest

from csimnb import *


class Counter(Device):
    count = 0
    seen = []

    def start_up(self):
        for _ in range(3):
            DELAY(1 + self.random.random())
            self.count += 1
        self.added = self.index


@pytest.mark.parametrize("record", [True, False])
def test_thousands_of_devices_keep_their_variables(record):
    model = Model()
    model.add_many("n", Counter, 6000)
    sim = Simulation(model, record=record)
    sim.run()
    assert vars(sim["n[5999]"]) == {"count": 3, "seen": [], "added": 5999}
    assert sim.variables.groupby("name").size().tolist() == [6000] * 3
    assert (sim.peak_threads, sim.peak_stacks) == (6000, 0)


def test_waiters_stay_listed_while_thousands_of_other_queues_come_and_go(alone):
    def start_up(self):
        for _ in range(1500):
            TRIGGER_THREAD(self.wait_for_ever)
        for _ in range(5000):
            WAIT(Synchron(), timeout=1)

    sim = alone(start_up, wait_for_ever=lambda self: SET_WAITING_CALL(halt, None, Synchron()))
    assert "and 1,497 more" in str(sim.run())
    assert len(sim.threads) == 1500


def test_a_hub_with_many_ports_takes_the_earliest_message():
    class Spoke(Device):
        def start_up(self):
            DELAY(self.random.random())
            SEND("out", CSIM_TIME())

    class Hub(Device):
        def start_up(self):
            DELAY(0.5)
            self.got = [RECEIVE_ALL_PORTS().data for _ in range(40)]

    model = Model()
    model.add("hub", Hub)
    model.add_many("spoke", Spoke, 40)
    for index in range(40):
        model.connect(f"spoke[{index}].out", f"hub.in{index}")
    sim = Simulation(model)
    sim.run()
    assert sim["hub"].got == sorted(sim["hub"].got)


def test_a_link_keeps_exact_means_past_the_points_that_it_keeps(pair):
    def send(self):
        for _ in range(5000):
            SEND("out")
            DELAY(2)

    def receive(self):
        while True:
            DELAY(2 if CSIM_TIME() else 0.5)
            RECEIVE("in")

    sim = pair(send, receive)
    sim.run(until=10_000)
    assert sim.links[["mean_wait", "mean_queue"]].values.tolist() == [pytest.approx([0.5, 0.25])]
    assert sim.samples("a.out.wait").attrs["sampled"]


@pytest.mark.parametrize("room", [1, 127, 128, 129, 1000])
def test_the_record_keeps_exactly_its_last_records(room):
    class Logger(Device):
        def start_up(self):
            for number in range(3000):
                LOG_EVENT("n", number)
            DELAY(np.inf)

    model = Model()
    model.add("a", Logger)
    sim = Simulation(model, record=room)
    sim.run()
    logged = sim.trace.records.query("name == 'n'").value.tolist()
    assert logged == [str(number) for number in range(3001 - room, 3000)]


def test_large_values_push_older_records_out():
    class Logger(Device):
        def start_up(self):
            for number in range(5000):
                LOG_EVENT("row", [f"{number:0200}"] * 8)

    model = Model()
    model.add("a", Logger)
    sim = Simulation(model, record=5000)
    sim.run()
    assert 300 < len(sim.trace.records) < 1000
    assert "earlier records not included" in sim.trace.notes[0]
