"""JOIN, WAIT_ANY, WAIT_UNTIL, DELAY_UNTIL, and stores that choose."""

import gc

import pytest

from csimnb import *


def work(self, time):
    DELAY(time)
    return f"took {time}"


def note(self, what):
    self.log.append((what, CSIM_TIME()))


def test_join_returns_results_in_the_order_given_however_late(scene):
    def boss(self):
        slow, quick = TRIGGER_THREAD(self.work, 0, 5), TRIGGER_THREAD(self.work, 1, 1)
        note(self, JOIN(slow, quick, timeout=4))
        note(self, JOIN(slow, quick, timeout=1))
        for _ in range(100):
            JOIN(TRIGGER_THREAD(lambda: [0]))
        note(self, [JOIN(quick), JOIN([quick]), JOIN([])])

    sim = scene([(0, "boss", boss)], work=work)
    assert sim["a"].log == [
        (TIMEOUT, 4),
        (["took 5", "took 1"], 5),
        (["took 1", ["took 1"], []], 5),
    ]


def test_a_cancelled_trigger_ends_its_join(scene):
    def boss(self):
        late = TRIGGER_THREAD(self.work, 9, 1)
        CALL_THREAD(CSIM_PREEMPT_EVENT, 2, late)
        note(self, JOIN(late))

    assert scene([(0, "boss", boss)], work=work)["a"].log == [(None, 2)]


class Result:
    pass


def test_results_that_nobody_can_ask_for_are_freed(alone):
    def alive():
        gc.collect()
        return sum(type(one) is Result for one in gc.get_objects())

    def make(self):
        return Result()

    def start_up(self):
        self.first = TRIGGER_THREAD(self.make)
        for delay in range(1000):
            TRIGGER_THREAD(self.make, delay)

    sim = alone(start_up, make=make)
    sim.run()
    assert 0 < alive() < 50
    sim.close()
    assert not alive()


def test_an_interrupt_finds_a_thread_by_its_handle(scene):
    def sleeper(self):
        try:
            DELAY(5)
        except Interrupted as poke:
            return poke.cause, poke.remaining

    def boss(self):
        early, running = TRIGGER_THREAD(self.sleeper), TRIGGER_THREAD(self.sleeper)
        INTERRUPT(early, "early")
        DELAY(2)
        INTERRUPT(running, "running")
        note(self, [*JOIN(early, running), INTERRUPT(running)])

    sim = scene([(0, "boss", boss)], sleeper=sleeper)
    assert sim["a"].log == [([("early", 5), ("running", 3), False], 2)]


def test_delay_until_never_goes_back(scene):
    def act(self):
        for time in (0.1 + 0.2, 0.3, -1, 7):
            note(self, DELAY_UNTIL(time))

    sim = scene([(0, "x", act)])
    assert (sim["a"].log, sim.event_count) == ([(0, 0.3)] * 3 + [(0, 7)], 4)


def test_a_condition_is_true_when_its_waiter_continues(scene):
    def taker(self):
        if WAIT_UNTIL(lambda: self.stock, timeout=4):
            self.stock.pop()
        note(self, THREAD_VAR())

    def maker(self):
        CALL_THREAD(lambda: self.stock.clear())
        self.stock += [1, 2]

    people = [(0, "x", taker), (0, "y", taker), (0, "z", taker), (3, "maker", maker)]
    assert scene(people, stock=[])["a"].log == [("x", 3), ("y", 3), ("z", 4)]


def test_those_who_share_a_condition_share_its_asking(scene):
    asked = []

    def is_open(self):
        asked.append(1)
        return self.open

    def opener(self):
        self.open = True

    people = [(time, f"p{time}", lambda self: WAIT_UNTIL(self.is_open)) for time in range(200)]
    sim = scene([*people, (500, "opener", opener)], is_open=is_open, open=False)
    assert not sim.last_stop.waiting and len(asked) < 4 * 200


def test_a_condition_sees_a_message_a_shift_and_an_edit(pair, scene):
    def watcher(self):
        WAIT_UNTIL(lambda: CHECK("in"))
        self.seen = CSIM_TIME()

    linked = pair(lambda self: SEND("out"), watcher, latency=3)
    linked.run()
    assert linked["b"].seen == 3

    def act(self):
        note(self, WAIT_UNTIL(lambda: self.desk.capacity == 3))
        note(self, WAIT_UNTIL(lambda: self.go))

    sim = scene([(0, "x", act)], desk=Resource(Schedule({0: 1, 2: 2, 4: 3}, 9)), go=False)
    sim.run(until=6)
    sim["a"].go = True
    sim.run()
    assert sim["a"].log == [(True, 4), (True, 6)]


def test_a_condition_that_fails_later_fails_the_run_and_names_its_waiter(scene):
    def spoil(self):
        self.n = 0

    people = [(0, "x", lambda self: WAIT_UNTIL(lambda: 1 / self.n > 2)), (1, "y", spoil)]
    with pytest.raises(ZeroDivisionError) as caught:
        scene(people, n=1)
    assert "In the function that x waits on." in caught.value.__notes__


def test_wait_any_takes_one_thing_only_at_a_tie(scene):
    def chooser(self):
        chosen = WAIT_ANY(self.desk, self.bell, self.shelf)
        note(self, (chosen.source is self.shelf, chosen.value))

    def giver(self):
        with self.desk:
            DELAY(2)
            self.shelf.put("item")
            RESUME(self.bell)

    people = [(0, "giver", giver), (1, "chooser", chooser)]
    device = scene(people, desk=Resource(1), bell=Synchron(), shelf=Store())["a"]
    assert device.log == [((True, "item"), 2)]
    assert (device.desk.in_use, device.desk.waiting, device.bell.queued) == (0, 0, 1)


def test_an_interrupted_wait_any_gives_back_what_it_was_served(scene):
    def chooser(self):
        self.chooser = THIS_THREAD()
        try:
            WAIT_ANY(self.shelf, "bell")
        except Interrupted:
            note(self, self.shelf.items)

    def giver(self):
        self.shelf.put("item")
        INTERRUPT(self.chooser)

    sim = scene([(0, "x", chooser), (1, "y", giver)], shelf=Store())
    assert sim["a"].log == [(("item",), 1)]


def test_wait_any_names_a_port_a_handle_or_a_time_out(pair):
    def chooser(self):
        handle = TRIGGER_THREAD(lambda: "done", 5)
        source, message = WAIT_ANY(handle, ports=["in"])
        self.got = [source, message.data, WAIT_ANY(handle, ports="in", timeout=1)]
        source, value = WAIT_ANY(handle, ports=["in"])
        self.got += [source is handle, value, CSIM_TIME()]

    sim = pair(lambda self: SEND("out", "hello"), chooser, latency=3)
    sim.run(until=1)
    assert "WAIT_ANY JOIN b.<lambda> or RECEIVE in" in set(sim.threads.waiting_for)
    sim.run()
    assert sim["b"].got == ["in", "hello", TIMEOUT, True, "done", 5]


def test_a_filter_lets_others_pass_and_a_key_orders(scene):
    def wanting(where):
        return lambda self: note(self, self.shelf.get(where=where))

    def putter(self):
        for word in ("bb", "dddd", "c", "ee", "a"):
            self.shelf.put(word)

    people = [(0, "x", wanting(lambda word: len(word) > 3)), (0, "y", wanting(None))]
    people += [(1, "putter", putter), (2, "z", wanting(lambda word: word != "c"))]
    device = scene(people, shelf=Store(key=len))["a"]
    assert device.log == [("bb", 1), ("dddd", 1), ("a", 2)]
    assert device.shelf.items == ("c", "ee")


@pytest.mark.parametrize("kind", ["TRIGGER_", "CALL_ON_"])
def test_each_wait_has_a_trigger_and_a_call(alone, kind):
    def arm(word, *arguments, **options):
        globals()[kind + word](*arguments, **options)

    def start_up(self):
        self.desk.acquire(units=2)
        self.child = TRIGGER_THREAD(self.work, 0, 1)
        arm("JOIN", lambda: note(self, JOIN(self.child)), None, self.child)
        arm("WAIT_UNTIL", lambda: note(self, WAIT_UNTIL(self.is_rung)), None, self.is_rung)
        arm("WAIT_UNTIL", lambda: note(self, WAIT_UNTIL(bool)), None, bool, timeout=2.5)
        arm("WAIT_ANY", lambda: note(self, WAIT_ANY(self.shelf).value), None, [self.shelf])
        arm("GET", lambda: note(self, self.shelf.get()), None, self.shelf, where=str.isupper)
        arm("ALL_OF", self.use_both, None, [self.desk, self.clerk])
        arm("ACQUIRE", self.use_two, None, self.desk, units=2)
        for act in (lambda: RESUME(self.bell), *[lambda c=c: self.shelf.put(c) for c in "abC"]):
            DELAY(2)
            act()
        self.desk.release(2)

    def use_both(self):
        note(self, ALL_OF(self.desk, self.clerk).acquire())
        CALL_THREAD(ALL_OF(self.desk, self.clerk).release, 1)

    def use_two(self):
        with self.desk.using(units=2):
            note(self, self.desk.in_use)

    routines = {"work": work, "use_both": use_both, "use_two": use_two}
    things = {"desk": Resource(2), "clerk": Resource(1), "shelf": Store(), "bell": Synchron()}
    sim = alone(start_up, is_rung=lambda self: self.bell.queued, log=[], **routines, **things)
    assert not sim.run().detail
    assert sim["a"].log == [
        *[("took 1", 1), (True, 2), (TIMEOUT, 2.5)],
        *[("a", 4), ("C", 8), (True, 8), (2, 9)],
    ]


def test_a_deadlock_in_one_device_says_who_holds_what(scene):
    def taking(first, second):
        def act(self):
            with getattr(self, first):
                DELAY(1)
                with ALL_OF(getattr(self, second), self.spare):
                    pass

        return act

    people = [(0, "x", taking("bed", "nurse")), (0, "y", taking("nurse", "bed"))]
    stop = scene(people, bed=Resource(1), nurse=Resource(1), spare=Resource(1)).last_stop
    assert [(one.thread, one.holds) for one in stop.cycle] == [
        ("y", ("a.nurse",)),
        ("x", ("a.bed",)),
    ]
    assert "for x while it holds a.nurse and x" in str(stop)


def test_a_join_can_close_a_deadlock(scene):
    def child(self):
        with self.desk:
            pass

    def parent(self):
        with self.desk:
            JOIN(TRIGGER_THREAD(self.child, 2, "job 7"))

    stop = scene([(0, "parent", parent)], child=child, desk=Resource(1)).last_stop
    assert (stop.reason, stop.time) == ("deadlock", 2)
    assert "a.child#1 (job 7) waits in acquire a.desk" in str(stop)
    assert "waits in JOIN a.child#1" in str(stop)


def test_a_holder_that_only_sleeps_is_no_deadlock(scene):
    def holder(self):
        with self.desk:
            WAIT_UNTIL(bool)

    stop = scene([(0, "x", holder), (1, "y", holder)], desk=Resource(1)).last_stop
    assert (stop.reason, [one.thread for one in stop.waiting]) == ("finished", ["x", "y"])


def test_advice_names_the_form_for_each_wait(scene):
    def joiner(self):
        JOIN(TRIGGER_THREAD(halt, 9))

    def checker(self):
        WAIT_UNTIL(bool, timeout=5)
        DELAY_UNTIL(9)

    def chooser(self):
        WAIT_ANY("bell")

    def taker(self):
        with ALL_OF(self.desk):
            pass

    people = [(0, act.__name__, act) for act in (joiner, checker, chooser, taker)]
    sim = scene(people, until=3, desk=Resource(Schedule({5: 1})))
    forms = {"CALL_ON_JOIN", "TRIGGER_WAIT_UNTIL", "CALL_ON_WAIT_ANY", "CALL_ON_ALL_OF"}
    assert set(thread_advice(sim).replacement) == forms


def use_either(self, name):
    chosen = WAIT_ANY(self.near, self.far, timeout=4.5, priority=-name.startswith("urgent"))
    note(self, (name, chosen is not TIMEOUT))
    if chosen is not TIMEOUT:
        DELAY(5)
        chosen.source.release()


def test_one_who_is_served_by_another_resource_has_not_given_up(scene):
    cast = [(time, name, use_either) for time, name in [(0, "a"), (2, "b"), (3, "c"), (1.5, "d")]]
    sim = scene(cast, near=Resource(), far=Resource())
    assert sorted(sim["a"].log)[1:3] == [(("b", True), 5), (("c", True), 6.5)]
    assert list(sim.resources.gave_up) == [0, 0]
    assert sim.visits.outcome.value_counts().to_dict() == {"served": 4, "withdrawn": 2}


def test_wait_any_queues_at_resources_by_its_priority(scene):
    cast = [(0, "a"), (1, "b"), (1.2, "c"), (2, "urgent")]
    sim = scene([(*one, use_either) for one in cast], near=Resource(), far=Resource())
    assert sim["a"].log[2:] == [(("urgent", True), 5), (("c", False), 5.7)]
    assert list(sim.resources.gave_up) == [1, 1]
