"""With its default settings, a hunt finds each planted bug, and nothing in the sound protocol."""

import json

import pytest

from benchmarks.hunting import PROTOCOLS, raft_on_simpy
from csimnb import *

each_protocol = pytest.mark.parametrize("protocol", PROTOCOLS.values(), ids=PROTOCOLS)


def ending(protocol, has_bug=True, **recipe):
    stop = Simulation(protocol.build(has_bug), record=False, **recipe).run(
        protocol.HUNT.get("until")
    )
    return stop.check or stop.reason


def with_one_less(recipe):
    for option in ("faults", "ties"):
        for place, one in enumerate(recipe[option]):
            if one != {"kind": "exact"}:
                yield recipe | {option: recipe[option][:place] + recipe[option][place + 1 :]}


@each_protocol
def test_a_bug_that_the_plain_run_hides_is_found_and_shrunk(protocol):
    assert ending(protocol) in ("finished", "until")
    found = hunt(protocol.build(True), n_jobs=1, **protocol.HUNT)
    endings = []
    for row in found.failures.itertuples():
        recipe = json.loads(json.dumps(found.recipe(row.Index)))
        endings.append(ending(protocol, **recipe))
        assert row.minimal and 1 <= row.faults + row.reorderings <= 2
        assert {ending(protocol, **less) for less in with_one_less(recipe)} <= {"finished", "until"}
        assert ending(protocol, False, **recipe) in ("finished", "until")
        sim = found.simulation(row.Index)
        assert str(sim.last_stop) == row.detail
        sim.back()
        assert str(sim.run(protocol.HUNT.get("until"))) == row.detail
    assert protocol.FAILURE in endings


@each_protocol
def test_a_sound_protocol_raises_no_alarm(protocol):
    found = hunt(protocol.build(False), n_jobs=1, **protocol.HUNT)
    assert found.failures.empty, found
    assert found.runs == 1000


def test_raft_agrees_with_its_twin():
    ours, theirs = raft_on_simpy.on_csimnb(30_000), raft_on_simpy.on_simpy(30_000)
    # Every 50 ms, four heartbeats go out, and those that arrive are answered.
    assert ours == pytest.approx(30_000 / 50 * 4 * (0.95 + 0.95**2), rel=0.02)
    assert theirs == pytest.approx(ours, rel=0.02)
