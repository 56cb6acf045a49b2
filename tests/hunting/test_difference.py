import pytest

from csimnb import *


class Counter(Device):
    count = 0
    gaps = (1, 1, 1)

    def start_up(self):
        for gap in self.gaps:
            DELAY(gap)
            self.count += 1


class CallCounter(Counter):
    def start_up(self):
        for time in (1, 2, 3):
            CALL_THREAD(self.add, time)

    def add(self):
        self.count += 1


def run(kind=Counter, until=None, ties="fifo", record=True, **values):
    model = Model()
    model.add("a", kind, **values)
    model.add("b", Counter)
    sim = Simulation(model, record=record, ties=ties)
    sim.run(until)
    return sim


def test_runs_that_are_the_same_have_none(tmp_path):
    run().save(tmp_path / "same.run")
    assert first_difference(run(), load_run(tmp_path / "same.run")) is None


def test_the_first_record_that_differs_is_found():
    found = first_difference(
        run(), run(count=0, ties=[{"time": 2, "event": "a.start_up", "after": "b.start_up"}])
    )
    assert (found.time, found.a.processor, found.b.processor) == (2, "a", "b")
    assert found.a.realtime == found.b.realtime == 5
    assert repr(found).startswith("At time 2: in the first (event 5), a.start_up")


def test_a_run_that_stopped_sooner_lacks_a_record():
    found = first_difference(run(until=2), run())
    assert (found.time, found.a, found.b.realtime) == (3, None, 7)


def test_style_and_order_need_not_count():
    assert first_difference(run(), run(CallCounter)).time == 0
    assert first_difference(run(), run(CallCounter, ties="random"), exact=False) is None

    class Late(Counter):
        def start_up(self):
            for gap in (1, 1.5):
                DELAY(gap)
                self.count += 1

    found = first_difference(run(), run(Late), exact=False)
    assert repr(found) == "At time 2: only in the first (event 5), a has count = 2."
    assert (found.a.source, found.b) == ("self.count += 1", None)


@pytest.mark.parametrize(
    ("other", "message"),
    [
        (lambda: run(record=False), "keeps no history"),
        (lambda: run(record=5), "second run has lost its earliest records"),
        (Model, "takes two simulations"),
    ],
)
def test_what_cannot_be_compared_is_refused(other, message):
    with pytest.raises(ModelError, match=message):
        first_difference(run(), other())
