"""What is a deadlock, and what has merely finished. Sweeps leave out the first kind."""

import itertools
import re

import pytest

from csimnb import *


def linked(first, second, **link):
    model = Model()
    model.add("a", type("A", (Device,), {"start_up": first}))
    model.add("b", type("B", (Device,), {"start_up": second}))
    model.connect("a.net", "b.net", "fdplx", **link)
    return model


def stops(model, until=None):
    """The reason and the routines of the cycle, which no option may change."""
    found = set()
    for record, stackless in itertools.product((True, False), repeat=2):
        stop = Simulation(model, record=record, stackless=stackless).run(until)
        found.add((stop.reason, *sorted(waiter.routine for waiter in stop.cycle)))
    (only,) = found
    return only


def serve(self):
    while True:
        request = RECEIVE("net")
        DELAY(1)
        SEND("net", request)


def next_request():
    return RECEIVE("net")


def serve_through_a_helper(self):
    for _ in itertools.count():
        SEND("net", next_request())


def serve_in_the_header(self):
    while request := RECEIVE("net"):
        SEND("net", request)


def serve_by_calls(self):
    def answer():
        SEND("net", RECEIVE("net"))
        CALL_ON_RECEIVE_ANY(answer, None, "net")

    CALL_ON_RECEIVE_ANY(answer, None, "net")


def ignore(self):
    while True:
        RECEIVE("net")


def ask_and_listen(self):
    for _ in range(3):
        SEND("net")
    while True:
        RECEIVE("net")


def ask_in_turn(self):
    while True:
        SEND("net")
        RECEIVE("net")


def ask_until_answered(self):
    SEND("net")
    while True:
        if RECEIVE("net").data == "done":
            break


def ask_by_call(self):
    SEND("net")
    CALL_ON_RECEIVE_ANY(halt, None, "net")


@pytest.mark.parametrize(
    "server", [serve, serve_through_a_helper, serve_in_the_header, serve_by_calls, ignore]
)
def test_devices_that_idle_after_their_work_have_finished(server):
    assert stops(linked(ask_and_listen, server)) == ("finished",)
    assert "a.ask_and_listen waits in RECEIVE" in str(
        Simulation(linked(ask_and_listen, server)).run()
    )


@pytest.mark.parametrize("client", [ask_in_turn, ask_until_answered, ask_by_call])
def test_awaiting_a_reply_that_never_comes_is_a_deadlock(client):
    assert stops(linked(client, ignore))[0] == "deadlock"


def test_devices_that_each_wait_for_the_other_to_begin_are_deadlocked():
    def start_up(self):
        serve(self)

    assert stops(linked(start_up, start_up)) == ("deadlock", "start_up", "start_up")


def test_a_ring_whose_token_has_done_its_laps_has_finished():
    class Node(Device):
        def start_up(self):
            if self.index == 0:
                SEND("next", 0)
            while True:
                if (hops := RECEIVE("previous").data) < 10:
                    SEND("next", hops + 1)

    model = Model()
    model.add_many("node", Node, 3)
    model.connect_ring("node")
    assert stops(model) == ("finished",)


class Router(Device):
    """Sends before it receives, on a link with one place. `beside` runs as well."""

    beside = ""

    def start_up(self):
        if self.beside:
            TRIGGER_THREAD(getattr(self, self.beside))
        DELAY(2.5)
        for _ in range(3):
            SEND("net")
        for _ in range(3):
            RECEIVE("net")

    def sample(self):
        while True:
            DELAY(1)
            LEVEL("waiting", CHECK("net"))

    def drain_later(self):
        DELAY(500)
        while RECEIVE("net", timeout=1):
            pass

    def drain_through_a_call(self):
        DELAY(500)
        CALL_THREAD(self.take)

    def take(self):
        RECEIVE("net", timeout=0)


def routers(beside):
    model = Model()
    model.add_many("r", Router, 2, beside=beside)
    model.connect("r[0].net", "r[1].net", "fdplx", queue=1)
    return model


@pytest.mark.parametrize("beside", ["", "sample"])
def test_full_links_are_a_deadlock_from_the_time_it_formed(beside):
    assert stops(routers(beside), 100) == ("deadlock", "start_up", "start_up")
    sim = Simulation(routers(beside))
    first, later = sim.run(100), sim.run(200)
    assert (first.time, later.time, sim.now, later.cycle) == (2.5, 2.5, 200, first.cycle)
    assert str(first).startswith("Deadlock at time 2.5") and "went on to time 100" in str(first)


@pytest.mark.parametrize("beside", ["drain_later", "drain_through_a_call"])
def test_a_jam_that_another_thread_will_clear_is_no_deadlock(beside):
    assert stops(routers(beside), 100) == ("until",)


class Machine(Device):
    buffers = ()

    def start_up(self):
        while True:
            job = self.buffers[0].get()
            DELAY(1)
            self.buffers[1].put(job)


class Source(Device):
    buffer = None

    def start_up(self):
        while True:
            DELAY(0.25)
            TRIGGER_THREAD(self.arrive)

    def arrive(self):
        self.buffer.put("job")


def shop(is_loop):
    first, second, last = Store(2), Store(2), Store(2)
    model = Model()
    model.add("source", Source, buffer=first)
    model.add("lathe", Machine, buffers=(first, second))
    model.add("mill", Machine, buffers=(second, first if is_loop else last))
    return model


def test_machines_that_block_each_other_are_deadlocked_while_jobs_still_arrive():
    assert stops(shop(is_loop=True), 50) == ("deadlock", "start_up", "start_up")


def test_a_line_that_backs_up_from_its_end_is_no_deadlock():
    assert stops(shop(is_loop=False), 50) == ("until",)


def test_a_cycle_through_a_resource_and_a_full_store(alone):
    def start_up(self):
        TRIGGER_THREAD(self.fetch, 1)
        with self.crane:
            self.yard.put("box")

    def fetch(self):
        with self.crane:
            self.yard.get()

    stop = alone(start_up, fetch=fetch, crane=Resource(), yard=Store(1, ["box"])).run()
    assert sorted(one.waiting_for for one in stop.cycle) == ["acquire a.crane", "put a.yard"]


def test_a_cycle_through_one_devices_stores_names_the_threads(alone):
    def start_up(self):
        TRIGGER_THREAD(self.to_left, name="Left")
        TRIGGER_THREAD(self.to_right, name="Right")

    def to_left(self):
        self.left.put("box")
        self.right.get()

    def to_right(self):
        self.right.put("box")
        self.left.get()

    stores = {"left": Store(1, ["box"]), "right": Store(1, ["box"])}
    stop = alone(start_up, to_left=to_left, to_right=to_right, **stores).run()
    assert re.findall(r"(\w+) waits in put .*? for (\w+)", stop.detail) == [
        ("Left", "Right"),
        ("Right", "Left"),
    ]


def test_running_on_reports_a_cycle_of_resources_until_it_is_broken():
    class Diner(Device):
        forks = ()

        def start_up(self):
            CALL_THREAD(INTERRUPT, 50 + self.index, THIS_THREAD())
            try:
                with self.forks[0]:
                    DELAY(1)
                    with self.forks[1]:
                        DELAY(1)
            except Interrupted:
                pass

    forks, model = [Resource() for _ in range(3)], Model()
    model.add_many("d", Diner, 3, forks=each(lambda i: [forks[i], forks[i - 1]]))
    sim = Simulation(model)
    first, again = sim.run(), sim.run(40)
    assert (again.reason, again.time, again.cycle) == ("deadlock", 1, first.cycle)
    assert sim.run().reason == "finished"
