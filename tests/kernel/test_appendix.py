"""The five models of CSIM's Appendix T."""

import pytest

from csimnb import *


class Spinner1(Device):
    acted = []

    def start_up(self):
        for counter in range(10):
            DELAY(10 + counter)
            self.acted.append(CSIM_TIME())


class Spinner2(Device):
    acted = []
    counter = 0

    def start_up(self):
        CALL_THREAD(self.state2, 10 + self.counter)

    def state2(self):
        self.acted.append(CSIM_TIME())
        self.counter += 1
        if self.counter < 10:
            CALL_THREAD(self.state2, 10 + self.counter)


class Relay1(Device):
    def start_up(self):
        while True:
            message = RECEIVE(list_in_ports())
            DELAY(2.5)
            SEND("out", message)


class Relay2(Device):
    def start_up(self):
        TRIGGER_RECEIVE_ANY(self.state2, None, list_in_ports())

    def state2(self):
        message = RECEIVE(list_in_ports())
        DELAY(2.5)
        SEND("out", message)
        TRIGGER_RECEIVE_ANY(self.state2, None, list_in_ports())


class Relay3(Device):
    def start_up(self):
        CALL_ON_RECEIVE_ANY(self.state2, None, list_in_ports())

    def state2(self):
        CALL_THREAD(self.state3, 2.5, RECEIVE(list_in_ports()))

    def state3(self):
        SEND("out", THREAD_VAR())
        CALL_ON_RECEIVE_ANY(self.state2, None, list_in_ports())


class Source(Device):
    times = []

    def start_up(self):
        for time in self.times:
            CALL_THREAD(self.emit, time, time)

    def emit(self, time):
        SEND("out", f"{self.name}@{time}", length=3)


class Sink(Device):
    got = []

    def start_up(self):
        CALL_ON_RECEIVE_ALL_PORTS(self.take)

    def take(self):
        message = RECEIVE_ALL_PORTS()
        self.got.append((CSIM_TIME(), message.data, message.length))
        CALL_ON_RECEIVE_ALL_PORTS(self.take)


@pytest.mark.parametrize(("spinner", "standing"), [(Spinner1, 1), (Spinner2, 0)])
def test_both_spinners_act_at_the_same_times(spinner, standing):
    model = Model()
    model.add("spinner", spinner)
    sim = Simulation(model)
    sim.run(until=50)
    assert sim.devices.threads.tolist() == [standing]
    assert sim.run().reason == "finished"
    assert sim["spinner"].acted == [10, 21, 33, 46, 60, 75, 91, 108, 126, 145]


@pytest.mark.parametrize(("relay", "standing"), [(Relay1, 1), (Relay2, 0), (Relay3, 0)])
def test_the_relays_forward_at_the_same_times(relay, standing):
    model = Model()
    model.add("left", Source, times=[1, 2, 20])
    model.add("right", Source, times=[1.5, 10])
    model.add("relay", relay)
    model.add("sink", Sink)
    model.connect("left.out", "relay.a")
    model.connect("right.out", "relay.b")
    model.connect("relay.out", "sink.in")
    sim = Simulation(model)
    assert sim.run().reason == "finished"
    assert sim["sink"].got == [
        (3.5, "left@1", 3),
        (6, "right@1.5", 3),
        (8.5, "left@2", 3),
        (12.5, "right@10", 3),
        (22.5, "left@20", 3),
    ]
    assert sim.devices.set_index("name").threads["relay"] == standing
    assert sim.trace.records.command.value_counts()[["S", "R"]].tolist() == [10, 10]
