import pytest

from csimnb import *


def customers(alone, resource, visit, *arrivals):
    """Run a thread of `visit` for each (time, name, *rest), and return the simulation."""

    def start_up(self):
        for time, *details in arrivals:
            TRIGGER_THREAD(self.arrive, time, details)

    sim = alone(start_up, arrive=lambda self, details: visit(self, *details), desk=resource, log=[])
    sim.last = sim.run()
    return sim


def test_lower_priority_values_go_first_and_those_who_give_up_take_nothing(alone):
    def visit(self, name, priority, patience):
        if self.desk.acquire(priority, patience):
            self.log.append((name, CSIM_TIME()))
            DELAY(4)
            self.desk.release()

    arrivals = (0, "a", 5, None), (1, "b", 5, None), (1, "c", 0, 2), (2, "d", 1, 2)
    sim = customers(alone, Resource(1), visit, *arrivals)
    assert sim["a"].log == [("a", 0), ("d", 4), ("b", 8)]
    row = sim.resources.iloc[0]
    assert (row["name"], row.in_use, row.served, row.gave_up) == ("a.desk", 0, 3, 1)
    assert [row.utilization, row.mean_wait, row.mean_queue] == pytest.approx([1, 3, 11 / 12])


def test_a_victim_of_preemption_has_lost_its_unit_and_releases_nothing_more(alone):
    def visit(self, name, priority):
        try:
            with self.desk.using(priority):
                DELAY(5)
        except Interrupted as loss:
            self.log.append((name, loss.remaining, loss.cause is self.desk, self.desk.in_use))

    arrivals = (0, "old", 2), (1, "new", 2), (3, "urgent", 1), (4, "equal", 2)
    sim = customers(alone, Resource(2, preemptive=True), visit, *arrivals)
    assert sim["a"].log == [("new", 3, True, 2)]
    assert (sim.now, sim.resources.preempted[0], sim.resources.in_use[0]) == (10, 1, 0)


def test_a_unit_can_be_preempted_before_its_thread_wakes(alone):
    def visit(self, name):
        try:
            with self.desk.using(5):
                DELAY(1)
        except Interrupted:
            self.log.append(name)
        if name == "first":
            with self.desk:
                DELAY(1)

    sim = customers(alone, Resource(1, preemptive=True), visit, (0, "first"), (0, "second"))
    assert (sim["a"].log, sim.now, sim["a"].desk.in_use) == (["second"], 2, 0)


@pytest.mark.parametrize("arm", [TRIGGER_ACQUIRE, CALL_ON_ACQUIRE])
def test_a_unit_is_handed_from_routine_to_routine(alone, arm):
    def start_up(self):
        for patience in (None, 1, None):
            arm(self.begin, None, self.desk, timeout=patience)

    def begin(self):
        served = self.desk.acquire()
        self.log.append((CSIM_TIME(), served))
        if served:
            CALL_THREAD(self.desk.release, 2)

    sim = alone(start_up, begin=begin, desk=Resource(1), log=[])
    assert str(sim.run()) == "Finished at time 4, after 6 events."
    assert sim["a"].log == [(0, True), (1, False), (2, True)]


def test_a_thread_that_ends_while_holding_is_reported(alone):
    sim = alone(lambda self: self.desk.acquire(), desk=Resource(1))
    with pytest.warns(UserWarning, match="a.<lambda> ended while still holding a.desk"):
        assert "still holding a.desk" in str(sim.run())
    assert sim.resources.holders[0] == "a.<lambda> (ended)"


@pytest.mark.parametrize(("spare", "reason"), [(0, "deadlock"), (1, "until")])
def test_a_cycle_of_resources_stops_the_run_as_it_forms(spare, reason):
    class Philosopher(Device):
        left = right = None

        def start_up(self):
            while True:
                with self.left:
                    DELAY(1)
                    with self.right:
                        DELAY(1)

    class Clock(Device):
        def start_up(self):
            while True:
                DELAY(1)

    forks = [Resource(1 + spare * (index == 0), name=f"fork{index}") for index in range(3)]
    model = Model()
    model.add_many(
        "p", Philosopher, 3, left=each(lambda i: forks[i]), right=each(lambda i: forks[i - 1])
    )
    model.add("clock", Clock)
    stop = Simulation(model).run(until=50)
    assert stop.reason == reason
    if not spare:
        assert stop.time == 1
        assert [(one.device, one.waiting_for) for one in stop.cycle] == [
            ("p[2]", "acquire fork1"),
            ("p[1]", "acquire fork0"),
            ("p[0]", "acquire fork2"),
        ]


def test_a_store_blocks_both_ways_and_keeps_order(alone):
    def start_up(self):
        TRIGGER_THREAD(self.consume, 3)
        self.puts = [(self.shelf.put(item, timeout=2), CSIM_TIME()) for item in "bcd"]

    def consume(self):
        self.got = [self.shelf.get(timeout=1) for _ in range(4)]

    sim = alone(start_up, consume=consume, shelf=Store(2, items=["a"]))
    sim.run()
    assert sim["a"].puts == [(True, 0), (TIMEOUT, 2), (True, 3)]
    assert sim["a"].got == ["a", "b", "d", TIMEOUT]


def test_a_container_counts_in_decimal_and_serves_in_turn(alone):
    def start_up(self):
        CALL_ON_GET(self.take, 5, self.tank, 5, timeout=20)
        CALL_ON_GET(self.take, 1, self.tank, 1)
        for _ in range(10):
            DELAY(1)
            self.tank.put(0.1)

    def take(self, amount):
        self.log.append((CSIM_TIME(), self.tank.get(amount), self.tank.level))

    sim = alone(start_up, take=take, tank=Container(10), log=[])
    sim.run()
    assert sim["a"].log == [(20, TIMEOUT, 1), (20, True, 0)]


def test_a_large_container_keeps_small_amounts(alone):
    def start_up(self):
        self.tank.put(1e-7)
        self.tank.put(1 / 3)
        self.moved = [self.tank.get(1 / 3, timeout=1), self.tank.get(1e-7, timeout=1)]

    sim = alone(start_up, tank=Container(1e12))
    sim.run()
    assert sim["a"].moved == [True, True]
    assert sim["a"].tank.level == pytest.approx(0, abs=1e-14)


def test_a_cancelled_or_untaken_reservation_goes_back(alone):
    def start_up(self):
        CSIM_PREEMPT_EVENT(TRIGGER_GET(halt, None, self.shelf))
        TRIGGER_PUT(lambda: None, None, self.shelf)
        TRIGGER_ACQUIRE(lambda: None, None, self.desk)
        DELAY(1)
        self.state = [self.shelf.put("y", timeout=0), self.shelf.items, self.desk.in_use]

    sim = alone(start_up, shelf=Store(2, items="x"), desk=Resource(1))
    sim.run()
    assert sim["a"].state == [True, ("x", "y"), 0]


def test_two_interrupts_in_one_instant_are_both_raised(alone):
    def start_up(self):
        CALL_THREAD(self.poke, 1, THIS_THREAD())
        for _ in range(3):
            try:
                DELAY(5)
            except Interrupted as poke:
                self.log.append((CSIM_TIME(), poke.cause, poke.remaining))

    def poke(self, thread):
        INTERRUPT(thread, "x")
        INTERRUPT(thread, "y")
        CALL_THREAD(lambda: self.log.append(INTERRUPT(thread)), 10)

    sim = alone(start_up, poke=poke, log=[])
    sim.run()
    assert sim["a"].log == [(1, "x", 4), (1, "y", 5), False]
