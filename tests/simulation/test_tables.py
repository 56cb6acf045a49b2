import pytest

from csimnb import *

TABLES = "devices variables threads events links messages synchrons resources stats thread_counts"


class Busy(Device):
    jobs = []
    desk = Resource(1)
    bell = Synchron()

    def start_up(self):
        SEND("next", "hello")
        TALLY("wait", 1)
        CALL_THREAD(self.later, 7)
        SET_WAITING_TRIGGER_WITH_TIMEOUT(self.later, None, self.bell, QUEUABLE, 5)
        with self.desk:
            DELAY(3)
        self.jobs.append(1)

    def later(self):
        pass


@pytest.fixture
def sim():
    model = Model()
    model.add_many("n", Busy, 1)
    model.connect_ring("n", latency=4)
    sim = Simulation(model)
    sim.run(until=1)
    return sim


@pytest.mark.parametrize("name", TABLES.split())
def test_an_empty_table_has_the_same_columns_and_dtypes(sim, name):
    full, empty = getattr(sim, name), getattr(Simulation(Model()), name)
    assert len(full) and not len(empty)
    assert full.dtypes.to_dict() == empty.dtypes.to_dict()


def test_threads_tells_who_waits_for_what(sim):
    assert sim.threads[["routine", "kind", "waiting_for", "since", "source"]].values.tolist() == [
        ["start_up", "thread", "DELAY until 3", 0, "DELAY(3)"],
        ["later", "trigger", "WAIT n[0].bell until 5", 0, "def later(self):"],
        ["later", "call", "time 7", 0, "def later(self):"],
    ]


def test_events_are_in_running_order(sim):
    assert sim.events[["time", "kind"]].values.tolist() == [
        [3, "wake"],
        [4, "arrival"],
        [5, "timeout"],
        [7, "call"],
    ]


def test_a_table_does_not_change_when_the_run_goes_on(sim):
    before = sim.variables
    sim.run()
    assert (before.value[0], sim.variables.value[0]) == ([], [1])
    assert sim.thread_counts.values.tolist() == [[0, "Busy", 1, 0], [3, "Busy", 0, 0]]
