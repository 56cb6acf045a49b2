import pytest

from csimnb import *


class Bank(Device):
    tellers = Resource(1)
    rate = 0.5

    def start_up(self):
        while True:
            DELAY(self.random.expovariate(self.rate))
            TRIGGER_THREAD(self.customer, 0, self.stream("service").expovariate(1))

    def customer(self, service):
        with self.tellers:
            DELAY(service)
        TALLY("service", service)


@pytest.fixture
def bank():
    """Builds an M/M/c queue with unit service."""

    def build(tellers=1, rate=0.5):
        model = Model()
        model.add("bank", Bank, tellers=Resource(tellers), rate=rate)
        return model

    return build


@pytest.fixture
def lone():
    """Builds a Model of one device, "a", whose type has these routines and variables."""

    def build(start_up, **body):
        model = Model()
        model.add("a", type("Lone", (Device,), {"start_up": start_up, **body}))
        return model

    return build
