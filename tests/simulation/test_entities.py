"""The tables of threads, visits and states."""

from dataclasses import dataclass
from math import nan

import pytest

from csimnb import *


@dataclass
class Patient:
    stay: float


class Ward(Device):
    bed = Resource(1)

    def start_up(self):
        STATE("door", "open")
        for name in (None, "Ada", None, None):
            TRIGGER_THREAD(self.patient, var=Patient(4), name=name)
            DELAY(1)
        STATE("door", "shut")
        DELAY(1)
        STATE("door", "open")
        STATE("door", "open")

    def patient(self, patient):
        with self.bed.using(timeout=4.5) as got:
            if got:
                DELAY(patient.stay)


def ward(until, count=None, **options):
    model = Model()
    model.add("ed", Ward) if count is None else model.add_many("ed", Ward, count)
    sim = Simulation(model, **options)
    sim.run(until)
    return sim


def rows(table, *columns):
    return [pytest.approx(row, nan_ok=True) for row in table[list(columns)].values.tolist()]


def test_entities_has_every_thread_ended_or_not():
    sim = ward(7)
    assert rows(sim.entities, "thread", "started", "ended", "waited") == [
        ["ed.start_up", 0, 5, 0],
        ["ed.patient#1", 0, 4, 0],
        ["Ada", 1, nan, 3],
        ["ed.patient#3", 2, 6.5, 4.5],
        ["ed.patient#4", 3, nan, 4],
    ]
    assert sim.entities["var"].tolist() == [None, *["Patient(stay=4)"] * 4]
    assert sim.threads.thread.tolist() == ["Ada", "ed.patient#4"]
    assert (sim["ed"].bed.holders, sim.resources.holders[0]) == (["Ada"], "Ada")


def test_visits_has_every_request_even_after_closing():
    sim = ward(7)
    expected = [
        ["ed.patient#1", 0, 0, 4, "served"],
        ["Ada", 1, 4, nan, "holding"],
        ["ed.patient#3", 2, nan, 6.5, "gave_up"],
        ["ed.patient#4", 3, nan, nan, "waiting"],
    ]
    assert rows(sim.visits, "thread", "asked", "got", "left", "outcome") == expected
    sim.close()
    assert rows(sim.visits, "thread", "asked", "got", "left", "outcome") == expected
    assert len(sim.entities) == 5


def test_each_device_numbers_its_own_threads():
    names = ward(0, count=3).entities.thread
    assert sorted(names[names.str.contains("#")]) == [f"ed[{n}].patient#1" for n in range(3)]


def test_a_start_up_that_starts_again_is_numbered(alone):
    def start_up(self):
        TRIGGER_THREAD(self.start_up, 1)

    sim = alone(start_up)
    sim.run(until=2)
    assert sim.entities.thread.tolist() == ["a.start_up", "a.start_up#2", "a.start_up#3"]


def test_states_count_time_and_entries_since_the_warm_up():
    sim = ward(10)
    columns = "state", "time", "share", "entries"
    assert rows(sim.states, *columns) == [["open", 9, 0.9, 2], ["shut", 1, 0.1, 1]]
    stays = [["open", 0, 4], ["shut", 4, 5], ["open", 5, 10]]
    assert rows(sim.state_history, "state", "start", "end") == stays
    assert sim.stats.empty
    sim = ward(4.5, record=False)
    sim.reset_stats()
    sim.run(until=6.5)
    assert rows(sim.states, *columns) == [["open", 1.5, 0.75, 1], ["shut", 0.5, 0.25, 0]]


def test_a_state_that_a_run_or_a_member_never_enters_has_no_share():
    class Machine(Device):
        fails = False

        def start_up(self):
            STATE("status", "up")
            DELAY(5)
            if self.fails and self.index == 0:
                STATE("status", "broken")

    model = Model()
    model.add_many("m", Machine, 2)
    found = sweep(model, {"m.fails": [False, True]}, until=10, n_jobs=1)
    assert found["m.status.broken"].tolist() == [0, 0.25]


def test_older_rows_go_with_their_records_and_say_so():
    sim = ward(None, count=500, record=300)
    with pytest.warns(UserWarning, match="older rows of entities"):
        entities = sim.entities
    assert len(entities) + entities.attrs["dropped"] == 2500
    assert set(sim.trace.records.task.dropna()) <= set(entities.task) == set(sim.thread_names())
    with pytest.warns(UserWarning, match="older rows of visits"):
        assert len(sim.visits) < 2000
    with pytest.raises(ModelError, match="record=True"):
        _ = ward(1, record=False).visits
