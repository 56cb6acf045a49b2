"""Mistakes in a routine get a ModelError with the device, the line and the likely fix."""

from math import nan

import pytest

from csimnb import *

GLOBAL_RESOURCE, GLOBAL_SYNCHRON = Resource(1), Synchron()


def generator():
    yield 1


@pytest.mark.parametrize(
    ("mistake", "advice"),
    [
        (lambda: DELAY(-1), r"negative \(-1\).*max\(0"),
        (lambda: DELAY(nan), "NaN"),
        (lambda: DELAY("2"), "must be a number, not '2'"),
        (lambda: CALL_THREAD(halt, -0.5), "delay is negative"),
        (lambda: WAIT("go", timeout=-1), "time-out is negative"),
        (lambda: WAIT("go", 5), "QUEUABLE or NONQUEUABLE"),
        (lambda: RESUME(3), "expected a Synchron"),
        (lambda: SEND("uot"), "no link.*'uot'.*Did you mean 'out'"),
        (lambda: SEND("out", length=-1), "length is negative"),
        (lambda: SEND(5, "out"), "named by a string"),
        (lambda: RECEIVE("out"), "not an in-port.*fdplx"),
        (lambda: RECEIVE_ANY([]), "list of ports is empty"),
        (lambda: RECEIVE_ALL_PORTS(), "no in-port"),
        (lambda: CALL_THREAD(None, 1), "no parentheses"),
        (lambda: TRIGGER_THREAD(generator), "uses yield or async"),
        (lambda: TRIGGER_THREAD(lambda a, b: 0), "needs 2 arguments"),
        (lambda: CSIM_PREEMPT_EVENT(None), "not a handle"),
        (lambda: INTERRUPT(THIS_THREAD()), "cannot interrupt itself"),
        (lambda: GLOBAL_RESOURCE.acquire(), "does not belong.*pass it in"),
        (lambda: WAIT(GLOBAL_SYNCHRON), "does not belong.*pass it in"),
        (lambda: Resource(1).release(), "holds no unit"),
        (lambda: Resource(0), "whole number, 1 or more"),
        (lambda: Container(5).get(6), "would never end"),
        (lambda: (TALLY("x", 1), LEVEL("x", 1)), "already a TALLY"),
        (lambda: TALLY("x", None), "must be a number"),
    ],
)
def test_a_mistake_names_its_place_and_fix(pair, mistake, advice):
    def start_up(self):
        mistake()

    with pytest.raises(ModelError, match=advice) as caught:
        pair(start_up, lambda self: None).run()
    assert str(caught.value).startswith(f"a.start_up, line {mistake.__code__.co_firstlineno}: ")


@pytest.mark.parametrize("block", [lambda: DELAY(0), lambda: WAIT("go"), lambda: Store().get()])
def test_a_call_cannot_block(alone, block):
    def act(self):
        block()

    with pytest.raises(ModelError, match=r"a\.act, line \d+: .* would block.*TRIGGER"):
        alone(lambda self: CALL_THREAD(self.act), act=act).run()


@pytest.mark.parametrize("call", [lambda: DELAY(1), CSIM_TIME, GLOBAL_RESOURCE.acquire])
def test_the_vocabulary_needs_a_running_simulation(call):
    with pytest.raises(ModelError, match="outside a simulation"):
        call()
