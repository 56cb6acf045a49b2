"""Several units, changing capacity, time-outs in a `with`, hand-over and ALL_OF."""

import pickle
from math import inf
from random import Random

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from csimnb import *


def holding(self, stay, resource="desk", **request):
    """Log when the running thread gets a resource, or fails to."""
    try:
        with getattr(self, resource).using(**request) as got:
            self.log.append((THREAD_VAR(), "gave up" if got is TIMEOUT else "got", CSIM_TIME()))
            if got:
                DELAY(stay)
    except Interrupted:
        self.log.append((THREAD_VAR(), "preempted", CSIM_TIME()))


def customer(stay, **request):
    return lambda self: holding(self, stay, **request)


def starts(sim):
    return {name: time for name, what, time in sim["a"].log if what == "got"}


def test_several_units_come_at_once_and_in_turn(scene):
    sim = scene(
        [
            (0, "x", customer(4, units=2)),
            (1, "big", customer(2, units=3)),
            (2, "behind", customer(1)),
            (3, "urgent", customer(2, priority=-1)),
        ],
        desk=Resource(3),
    )
    assert starts(sim) == {"x": 0, "urgent": 3, "big": 5, "behind": 7}
    assert sim.resources.utilization[0] == pytest.approx((8 + 6 + 1 + 2) / 24)


def test_units_can_go_back_one_at_a_time(scene):
    def spender(self):
        self.desk.acquire(units=3)
        for units in (1, 2):
            DELAY(2)
            self.desk.release(units)

    sim = scene([(0, "x", spender), (1, "y", customer(5))], desk=Resource(3))
    assert sim.visits[["got", "left", "units"]].values.tolist() == [[0, 4, 3], [2, 7, 1]]
    spans = sim.unit_history[["thread", "unit", "got", "left"]].values.tolist()
    assert spans == [["x", 0, 0, 4], ["x", 1, 0, 4], ["x", 2, 0, 2], ["y", 2, 2, 7]]


def test_a_request_can_go_first_and_evict_nobody(scene):
    sim = scene(
        [
            (0, "x", customer(3, priority=5)),
            (1, "y", customer(3, priority=5)),
            (2, "polite", customer(1, priority=1, preempt=False)),
        ],
        desk=Resource(1, preemptive=True),
    )
    assert starts(sim) == {"x": 0, "polite": 3, "y": 4}


def test_several_units_evict_only_once_that_is_enough(scene):
    sim = scene(
        [
            (0, "strong", customer(3, priority=0)),
            (0, "weak", customer(9, priority=5)),
            (1, "both", customer(1, priority=1, units=2)),
        ],
        desk=Resource(2, preemptive=True),
    )
    assert sim["a"].log[2:] == [("both", "got", 3), ("weak", "preempted", 3)]


def test_a_with_that_times_out_releases_nothing_of_an_outer_one(scene):
    def twice(self):
        with self.desk:
            holding(self, 1, timeout=2)
            self.log.append(self.desk.in_use)

    sim = scene([(0, "x", twice)], desk=Resource(1))
    assert sim["a"].log == [("x", "gave up", 2), 1]
    assert sim.visits.outcome.tolist() == ["served", "gave_up"]


def test_a_preempted_with_releases_what_its_body_acquired_again(scene):
    def persistent(self):
        with self.desk.using(5):
            try:
                DELAY(5)
            except Interrupted as loss:
                self.desk.acquire(5)
                DELAY(loss.remaining)

    sim = scene([(0, "x", persistent), (1, "y", customer(2))], desk=Resource(1, preemptive=True))
    assert (sim.now, sim["a"].desk.in_use) == (7, 0)
    assert sim.visits.outcome.tolist() == ["preempted", "served", "served"]


def resize(capacity):
    def act(self):
        self.desk.capacity = capacity

    return act


def test_holders_finish_when_capacity_falls_and_overtime_is_available(scene):
    people = [(0, name, customer(4)) for name in "xyz"]
    sim = scene([*people, (1, "", resize(0)), (6, "", resize(np.int64(2)))], desk=Resource(2))
    assert starts(sim) == {"x": 0, "y": 0, "z": 6}
    assert sim.resources.utilization[0] == pytest.approx(12 / 16)
    assert sim.measures()["a.desk.overtime"] == pytest.approx(6 / 10)


def test_a_preemptive_resource_evicts_its_weakest_at_a_change_of_shift(scene):
    people = [(0, "x", customer(9, priority=2)), (0, "y", customer(9, priority=1))]
    sim = scene(people, desk=Resource(Schedule({0: 2, 5: 1}), preemptive=True))
    assert sim["a"].log[2:] == [("x", "preempted", 5)]
    assert "reschedule" in set(sim.trace.records.name)


def test_a_scheduled_change_comes_first_in_its_instant(scene):
    people = [(8, "late", customer(1, timeout=0)), (9, "patient", customer(1, timeout=1))]
    sim = scene(people, desk=Resource(Schedule({0: 1, 8: 0}, period=10)))
    assert sim["a"].log == [("late", "gave up", 8), ("patient", "got", 10)]


def test_a_schedule_keeps_no_run_alive(scene):
    roster = Schedule({0: 0, 3: 1}, period=10)
    assert scene([(0, "x", customer(1))], desk=Resource(roster)).now == 4
    assert scene([(0, "x", customer(1, timeout=1))], desk=Resource(roster)).now == 1

    def for_ever(self):
        with self.desk:
            WAIT("never")

    stuck = scene([(0, "x", for_ever), (0, "y", customer(1))], desk=Resource(roster))
    assert (stuck.last_stop.reason, stuck.now) == ("finished", 3)


def test_an_idle_schedule_counts_in_the_statistics_and_after_a_warm_up(scene):
    sim = scene([(0, "x", customer(2))], desk=Resource(Schedule({0: 1, 5: 3}, period=10)))
    sim.run(until=25)
    assert (sim["a"].desk.capacity, sim.resources.utilization[0]) == (3, pytest.approx(2 / 45))
    sim.reset_stats()
    sim.run(until=35)
    assert sim.measures()["a.desk.capacity"] == pytest.approx(2)


def test_a_ticket_carries_a_unit_to_another_routine(scene):
    def admit(self):
        with self.desk:
            self.tickets.put(self.desk.hand_over())

    def discharge(self):
        for _ in range(2):
            ticket = self.tickets.get()
            DELAY(3)
            ticket.release()

    people = [(0, "x", admit), (1, "y", admit), (0, "out", discharge)]
    sim = scene(people, desk=Resource(1), tickets=Store())
    assert str(sim.last_stop).startswith("Finished at time 6") and not sim.last_stop.detail
    assert sim.visits[["thread", "got", "left"]].values.tolist() == [["x", 0, 3], ["y", 3, 6]]


def test_a_call_can_hand_over_inside_its_with(alone):
    def act(self):
        with self.desk.using(units=2):
            CALL_THREAD(self.desk.hand_over().release, 2)
        self.held = self.desk.in_use

    sim = alone(lambda self: CALL_THREAD(self.act), act=act, desk=Resource(2))
    sim.run()
    assert (sim["a"].held, sim["a"].desk.in_use) == (1, 0)


def test_releasing_the_unit_of_another_points_to_hand_over(scene):
    with pytest.raises(ModelError, match=r"holds no unit.* x holds one.*hand_over\(\)"):
        scene([(0, "x", customer(5)), (1, "y", lambda self: self.desk.release())], desk=Resource(1))


def both(stay, **options):
    def act(self):
        with ALL_OF(self.desk, self.clerk, **options) as got:
            self.log.append((THREAD_VAR(), "got" if got else "gave up", CSIM_TIME()))
            if got:
                DELAY(stay)

    return act


def test_all_of_holds_nothing_while_it_waits_and_its_wait_counts(scene):
    sim = scene(
        [
            (0, "x", customer(4, resource="clerk")),
            (1, "both", both(2)),
            (2, "passes", customer(1)),
            (2, "hasty", both(2, timeout=1)),
            (3, "later", customer(1, resource="clerk")),
        ],
        desk=Resource(1),
        clerk=Resource(1),
    )
    assert starts(sim) == {"x": 0, "passes": 2, "both": 4, "later": 6}
    table = sim.resources.set_index("name")
    assert table.mean_wait.to_dict() == pytest.approx({"a.desk": 3 / 2, "a.clerk": 6 / 3})
    assert table.gave_up.tolist() == [1, 1]


def test_all_of_frees_all_before_anyone_is_served(scene):
    people = [(0, "x", both(2)), (1, "y", both(2)), (1, "one", customer(1))]
    sim = scene(people, desk=Resource(1), clerk=Resource(1))
    assert starts(sim) == {"x": 0, "y": 2, "one": 4}


def test_all_of_waits_for_a_shift_and_preempts_only_when_it_can_have_all(scene):
    people = [(0, "x", customer(9, priority=5)), (1, "both", both(1))]
    sim = scene(people, desk=Resource(1, preemptive=True), clerk=Resource(Schedule({4: 1})))
    assert sim["a"].log[1:] == [("both", "got", 4), ("x", "preempted", 4)]


def test_a_schedule_is_a_step_function():
    daily = Schedule(pd.Series([5, 2], index=[8, 20]), period=24)
    assert [daily.at(time) for time in (0, 7.9, 8, 20, 32, 24e6 + 8)] == [2, 2, 5, 2, 5, 5]
    assert [Schedule({3: 0.5}).at(time) for time in (0, 3, 1e9)] == [0, 0.5, 0.5]
    assert [Schedule({0: 1, 0.1: 2}, period=0.3).at(n / 10) for n in range(30)] == [1, 2, 2] * 10
    assert pickle.loads(pickle.dumps(daily)) == daily == eval(repr(daily))


@pytest.mark.parametrize("random", [Random(1), np.random.default_rng(1)])
@pytest.mark.parametrize("scale", [1, 0.02])
def test_arrivals_follow_the_rate_table(random, scale):
    rates, days = np.array([1, 0, 6, 2.5]) * scale, int(1000 / scale)
    schedule, time, counts = Schedule(dict(enumerate(rates)), period=4), 0, np.zeros(4)
    while (time := time + schedule.gap(random, time)) < 4 * days:
        counts[int(time % 4)] += 1
    low, high = stats.poisson.interval(0.999, rates * days + 1e-9)
    assert ((low <= counts) & (counts <= high)).all()


def test_no_arrival_comes_once_the_rate_stays_zero():
    assert Schedule({0: 5, 1: 0}).gap(Random(1), 1) == Schedule({0: 0}, 3).gap(Random(1), 0) == inf


def twice_released():
    desk = Resource(1)
    desk.acquire()
    ticket = desk.hand_over()
    ticket.release()
    ticket.release()


@pytest.mark.parametrize(
    ("mistake", "advice"),
    [
        (lambda: Resource(2).acquire(units=3), "at most 2 units.*never end"),
        (lambda: Resource(Schedule({0: 1, 5: 2})).using(units=3), "at most 2 units"),
        (lambda: ALL_OF(*[Resource(1)] * 2), "at most 1 unit,"),
        (lambda: Resource(2).acquire(units=0), "whole number, 1 or more"),
        (lambda: Resource(2).release(1.5), "whole number, 1 or more"),
        (lambda: Resource(2).hand_over(), "hands over.*holds no unit"),
        (lambda: setattr(Resource(2), "capacity", -1), "whole number, 0 or more"),
        (lambda: Resource(Schedule({0: 1.5})), "whole number at all times"),
        (lambda: Schedule({}), "is empty"),
        (lambda: Schedule({0: -1}), "value at 0 is negative"),
        (lambda: Schedule({-1: 1}), "0 or more"),
        (lambda: Schedule({0: 1, 24: 2}, period=24), "less than the period"),
        (lambda: Schedule({0: 1}, period=0), "more than 0"),
        (lambda: Schedule([1, 2]), "dict or a Series"),
        (lambda: Schedule(pd.Series([1, 2], index=[0, 0])), "two values at 0"),
        (lambda: Schedule({0: 1}).gap(3), "random generator"),
        (lambda: ALL_OF(Resource(1), 3), "3 is none.*by name"),
        (lambda: ALL_OF(), "at least one"),
        (twice_released, "released already"),
        (lambda: Store().get(lambda item: True), r"where the time-out goes.*where="),
        (lambda: Store().get(where="red"), "takes a function"),
        (lambda: Store(items="x").get(where=lambda item: DELAY(1)), "a filter.*only look"),
        (lambda: JOIN(THIS_THREAD()), "cannot join itself"),
        (lambda: JOIN(CALL_THREAD(halt)), "no thread to wait for"),
        (lambda: JOIN(halt), "no handle"),
        (lambda: WAIT_UNTIL(False), "must be a function.*lambda"),
        (lambda: WAIT_ANY(), "nothing to wait for"),
        (lambda: WAIT_ANY(Container()), "is none"),
        (lambda: DELAY_UNTIL("noon"), "must be a number"),
        (lambda: TRIGGER_THREAD(halt, name=3), "named by a string"),
        (lambda: STATE("status", []), "is a label"),
    ],
)
def test_a_mistake_names_its_place_and_fix(alone, mistake, advice):
    with pytest.raises(ModelError, match=rf"^a\.<lambda>, line \d+: .*{advice}"):
        alone(lambda self: mistake()).run()


def test_a_wait_that_more_capacity_will_end_is_no_deadlock(scene):
    def twice(self):
        with self.desk:
            holding(self, 1)

    sim = scene([(0, "", resize(1)), (1, "x", twice), (5, "", resize(2))], desk=Resource(1))
    assert starts(sim) == {"x": 5}
