import inspect

import pytest

from csimnb import *


class Source(Device):
    def start_up(self):
        for job in range(5):
            DELAY(2)
            SEND("out", job)


class Server(Device):
    done = 0
    seen = []

    def start_up(self):
        while True:
            job = RECEIVE("in").data
            self.serve(job)
            self.done += 1

    def serve(self, job):
        effort = 1
        self.seen.append(job)
        DELAY(effort)


@pytest.fixture
def model():
    """Jobs leave the source at 2, 4, … 10, and each is done one unit of time later."""
    model = Model()
    model.add("source", Source)
    model.add("server", Server)
    model.connect("source.out", "server.in")
    return model


@pytest.fixture(params=[True, False], ids=["recorded", "unrecorded"])
def record(request):
    return request.param


@pytest.fixture
def sim(model, record):
    with Simulation(model, record=record) as sim:
        yield sim


@pytest.fixture
def solo(record):
    """Make a Simulation of one device, "a", whose type has these routines and variables."""

    def simulation(start_up, **body):
        model = Model()
        model.add("a", type("Solo", (Device,), {"start_up": start_up, **body}))
        return Simulation(model, record=record)

    return simulation


@pytest.fixture
def line_of():
    """The number of the first line with this text, in a function or in this file's devices."""

    def find(text, where=Server):
        lines, first = inspect.getsourcelines(where)
        return first + next(place for place, line in enumerate(lines) if text in line)

    return find
