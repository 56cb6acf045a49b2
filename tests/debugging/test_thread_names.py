import pytest

from csimnb import *


class Ward(Device):
    last = None
    seen = []

    def start_up(self):
        for number in range(4):
            TRIGGER_THREAD(self.patient, var=10 * number, name="Ada" if number == 3 else None)
            DELAY(1)
        CALL_THREAD(self.tidy, 10)

    def patient(self, ticket):
        DELAY(2.5)
        self.last = ticket
        self.seen.append(ticket)
        DELAY(0.25)

    def tidy(self):
        self.last = None


@pytest.fixture
def model():
    model = Model()
    model.add_many("ed", Ward, 2)
    return model


def stops(sim):
    found = []
    while (stop := sim.run()).reason == "breakpoint":
        found.append(stop)
    return found


@pytest.mark.parametrize("variable", ["last", "seen"])
def test_why_names_each_rows_thread_and_its_variable(sim, variable):
    for until, expected in [(3.5, ["ed[1].patient#2", "10"]), (9, ["Ada", "30"])]:
        sim.run(until)
        chain = sim.why(f"ed[1].{variable}")
        assert chain[["thread", "var"]].values.tolist()[-1] == expected
        assert chain.thread.iloc[0] == "ed[1].start_up"


def test_a_call_has_no_thread(sim):
    sim.run()
    assert sim.why("ed[0].last").iloc[-1][["routine", "thread"]].tolist() == ["tidy", ""]


@pytest.mark.parametrize(
    ("criteria", "times"),
    [
        ({"thread": "ed[1].patient#1"}, [0, 2.5, 2.75]),
        ({"thread": "ed[1].patient#3"}, [2, 4.5, 4.75]),
        ({"thread": "Ada", "device": "ed[0]"}, [3, 5.5, 5.75]),
        ({"thread": "ed[0].start_up", "time": 3}, [3, 4]),
    ],
)
def test_a_breakpoint_stops_before_each_event_of_one_thread(sim, criteria, times):
    sim.break_at(**criteria)
    details = [stop.detail.rpartition("), ")[2] for stop in stops(sim)]
    assert details == [f"{criteria['thread']} runs next, at time {time}" for time in times]


def test_a_breakpoint_stops_one_thread_at_a_line(sim, line_of):
    sim.break_at(thread="ed[1].patient#3", line=line_of("self.last = ticket", Ward))
    assert (sim.run().time, sim.position.device) == (4.5, "ed[1]")
    assert sim.locals().values.tolist() == [["ticket", 20]]
    assert not stops(sim)


@pytest.mark.parametrize(
    ("thread", "words"),
    [("er.patient#1", "no device 'er'"), ("ed[0].patent#1", "no routine"), (17, "by its name")],
)
def test_a_thread_that_cannot_exist_is_refused(sim, thread, words):
    with pytest.raises(ModelError, match=words):
        sim.break_at(thread=thread)
