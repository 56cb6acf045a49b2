"""Diagrams in which threads have lanes of their own."""

import pytest

from csimnb import *


class Ward(Device):
    bed = Resource(1)

    def start_up(self):
        for _ in range(6):
            TRIGGER_THREAD(self.patient)
            DELAY(2)

    def patient(self):
        with self.bed:
            DELAY(3)
        SEND("out", "discharged")


class Office(Device):
    def start_up(self):
        while True:
            RECEIVE("in")


@pytest.fixture
def sim():
    model = Model()
    model.add("ward", Ward)
    model.add("office", Office)
    model.connect("ward.out", "office.in")
    sim = Simulation(model)
    sim.run()
    return sim


def selection_of(*arguments, **options):
    return diagram(*arguments, **options).axes[0].get_axes_locator().selection


def patients(*numbers):
    return [f"ward.patient#{number}" for number in numbers]


def test_a_thread_takes_its_records_to_a_lane_under_its_devices(sim):
    shown = selection_of(sim, lanes=patients(2))
    assert shown.names == ["ward", *patients(2), "office"]
    before, after = sim.trace.records, shown.trace.records
    task = sim.entities.set_index("thread")["task"]["ward.patient#2"]
    assert (after["processor"] == "ward.patient#2").equals(
        before["task"].fillna(-1).astype(int) == task
    )
    assert after["position"].equals(before["position"])
    assert shown.trace.messages["sender"].tolist()[:3] == ["ward", *patients(2), "ward"]


def test_a_routine_stands_for_those_of_its_threads_that_are_in_the_window(sim):
    # Patient n comes at 2n - 2, and leaves at 3n.
    shown = selection_of(sim, axis="time", window=(6.5, 8.5), lanes="ward.patient", processors=[])
    assert shown.names == patients(3, 4, 5)


def test_a_saved_run_and_the_explorer_take_lanes_too(sim, tmp_path):
    sim.save(tmp_path / "run")
    assert patients(1)[0] in selection_of(load_run(tmp_path / "run"), lanes="*#1").names
    explorer = explore(sim, lanes="*#1")
    assert patients(1)[0] in explorer.trace.processors
    explorer.close()


def test_a_wrong_name_is_noted_and_a_bare_trace_is_refused(sim):
    assert "no thread is named nobody" in selection_of(sim, lanes="nobody").notes
    with pytest.raises(TypeError, match="only a simulation names its threads"):
        diagram(sim.trace, lanes="ward.patient")
