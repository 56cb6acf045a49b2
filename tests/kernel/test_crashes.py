"""CRASH and RESTART, called by routines and given as faults."""

import gc
import weakref
from random import Random
from types import SimpleNamespace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from csimnb import (
    ALL_OF,
    BROADCAST,
    CALL_ON_ACQUIRE,
    CALL_ON_RECEIVE_ALL_PORTS,
    CALL_THREAD,
    CRASH,
    CSIM_TIME,
    DELAY,
    HEAL,
    JOIN,
    PARTITION,
    RECEIVE,
    RECEIVE_ALL_PORTS,
    RESTART,
    RESUME,
    SEND,
    TIMEOUT,
    TRIGGER_THREAD,
    WAIT,
    WAIT_ANY,
    WAIT_UNTIL,
    Container,
    Device,
    Interrupted,
    Model,
    ModelError,
    Resource,
    Simulation,
    Store,
    Synchron,
    each,
    halt,
    load_run,
)


@pytest.fixture(params=[(True, True), (True, False), (False, True), (False, False)], ids=str)
def simulate(request):
    stackless, record = request.param
    return lambda model, **more: Simulation(model, stackless=stackless, record=record, **more)


def model_of(**devices):
    model = Model()
    for name, kind in devices.items():
        model.add(name, kind)
    return model


def crash(device, at, until=None):
    return {"kind": "crash", "device": device, "at": at} | ({"until": until} if until else {})


class Clock(Device):
    end = 10

    def start_up(self):
        DELAY(self.end)


class Node(Device):
    __durable__: tuple = ("boots", "disk")
    boots = 0
    disk = []
    ticks = 0
    cache = {"keys": []}
    step = 1

    def start_up(self):
        self.boots += 1
        self.disk.append((CSIM_TIME(), self.ticks, self.step, len(self.cache["keys"])))
        assert not hasattr(self, "extra")
        self.extra = True
        for _ in range(4):
            DELAY(1)
            self.ticks += self.step
            self.step += 1
            self.cache["keys"].append(self.random.random())


def test_a_restart_has_first_values_but_for_the_durable_ones(simulate):
    model = Model()
    model.add("node", Node, step=5)
    sim = simulate(model, faults=[crash("node", 2.5, 6)])
    assert sim.run(until=5).reason == "until"
    assert (sim.crashed, sim["node"].ticks, len(sim.threads)) == (["node"], 11, 0)
    drawn = sim["node"].cache["keys"]
    assert (sim.run().reason, sim.now, sim.crashed) == ("finished", 10, [])
    assert (sim["node"].boots, sim["node"].disk) == (2, [(0, 0, 5, 0), (6, 0, 5, 0)])
    assert not set(drawn) & set(sim["node"].cache["keys"])


def test_a_crash_ends_every_kind_of_wait_and_frees_every_unit(simulate):
    class Busy(Device):
        shared: Resource
        other: Resource
        box = Store()
        ran = []

        def start_up(self):
            TRIGGER_THREAD(self.holds)
            CALL_ON_ACQUIRE(self.keeps, None, self.other)
            DELAY(0.5)
            for wait in (
                lambda: RECEIVE("in", timeout=50),
                lambda: WAIT("never"),
                lambda: WAIT_UNTIL(lambda: False, timeout=50),
                lambda: WAIT_ANY(self.box, self.shared, ports="in"),
                lambda: ALL_OF(self.shared, self.other).acquire(),
                lambda: self.shared.acquire(timeout=50),
                lambda: [SEND("out"), SEND("out")],
                lambda: BROADCAST(timeout=50),
            ):
                TRIGGER_THREAD(self.waits, 0, wait)
            CALL_ON_RECEIVE_ALL_PORTS(self.never, timeout=50)
            CALL_THREAD(self.never, 50)
            JOIN(TRIGGER_THREAD(self.never, 50))

        def holds(self):
            with self.shared:
                DELAY(50)

        def keeps(self):
            self.other.acquire()

        def waits(self, wait):
            wait()
            self.never()

        def never(self):
            self.ran.append(CSIM_TIME())

    class Other(Device):
        shared: Resource
        other: Resource

        def start_up(self):
            DELAY(1)
            TRIGGER_THREAD(self.kill, 1)
            with ALL_OF(self.shared, self.other):
                self.got = CSIM_TIME()
            RECEIVE("in")

        def kill(self):
            CRASH("busy")

    model, both = Model(), {"shared": Resource(), "other": Resource()}
    model.add("busy", Busy, **both)
    model.add("other", Other, **both)
    model.connect("busy.out", "other.in", queue=1)
    model.connect("other.out", "busy.in")
    sim = simulate(model)
    assert (sim.run().reason, sim.now, sim["other"].got, sim["busy"].ran) == ("finished", 2, 2, [])
    assert sim.threads.empty and sim.events.empty and sim.devices.stacks.sum() == 0
    assert sim.resources[["in_use", "waiting"]].to_numpy().sum() == 0


def test_a_crashed_device_loses_its_messages_and_is_no_deadlock(simulate):
    class Client(Device):
        def start_up(self):
            for number in range(6):
                SEND("net", number)
            RECEIVE("net")

    class Server(Device):
        def start_up(self):
            SEND("net", "sent before")
            DELAY(100)

    model = model_of(client=Client, server=Server)
    model.connect("client.net", "server.net", "fdplx", queue=2, latency=2)
    sim = simulate(model, faults=[crash("server", 1)])
    assert (sim.run().reason, sim.now) == ("finished", 6)
    assert sim.links[["sent", "lost", "queued"]].to_numpy().tolist() == [[6, 6, 0], [1, 0, 0]]
    sim = simulate(model, faults=[crash("server", 3)])
    assert (sim.run().reason, sim.links.lost[0]) == ("finished", 6)


def test_a_finally_block_of_a_crashed_thread_cannot_act(simulate):
    class Polite(Device):
        def start_up(self):
            try:
                DELAY(5)
            finally:
                SEND("out", "goodbye")

    class Stubborn(Device):
        def start_up(self):
            while True:
                try:
                    DELAY(5)
                except BaseException:
                    continue

    model = model_of(a=Polite, b=Stubborn, clock=Clock)
    model.connect("a.out", "clock.in")
    sim = simulate(model, faults=[crash("a", 1), crash("b", 2)])
    assert (sim.run().reason, sim.now, sim.links.sent[0]) == ("finished", 10, 0)


@pytest.mark.parametrize("start", [TRIGGER_THREAD, CALL_THREAD])
@pytest.mark.parametrize("word", [CRASH, RESTART])
def test_a_routine_that_crashes_its_own_device_ends_there(simulate, start, word):
    class Fragile(Device):
        __durable__ = "log"
        log = []
        depth = 0
        lock = Resource()

        def start_up(self):
            self.log.append((CSIM_TIME(), self.depth, self.lock.in_use))
            if CSIM_TIME() < 2:
                start(self.fail, 1)
                DELAY(5)
                self.log.append("woke")

        def fail(self):
            self.depth += 1
            try:
                with self.lock:
                    word(self.name)
                    self.log.append("went on")
            finally:
                self.depth -= 1

    sim = simulate(model_of(node=Fragile, clock=Clock))
    assert (sim.run().reason, sim.now) == ("finished", 10)
    assert sim["node"].log == [(0, 0, 0), (1, 0, 0), (2, 0, 0)][: 3 if word is RESTART else 1]
    assert sim.threads.empty and sim["node"].lock.in_use == 0


def test_a_halt_and_a_step_still_stop_at_a_device_s_own_crash(simulate):
    class Last(Device):
        def start_up(self):
            DELAY(1)
            halt()
            CRASH(self)

    sim = simulate(model_of(node=Last, clock=Clock))
    assert (sim.run().reason, sim.now, sim.crashed) == ("halt", 1, ["node"])
    sim.reset()
    assert [sim.step().event_count for _ in range(4)] == [1, 2, 3, 4]


def test_a_restart_refills_a_device_s_own_stores_and_leaves_shared_ones(simulate):
    class Shop(Device):
        __durable__ = ("safe",)
        safe = Store()
        shelves = [Store(items=["first"]), Container(10, 4)]
        bell = Synchron()
        depot: Store

        def start_up(self):
            self.safe.put(CSIM_TIME())
            self.shelves[0].put("more")
            self.shelves[1].put(3)
            self.depot.put(self.name)
            RESUME(self.bell)

    model = model_of(clock=Clock)
    model.add_many("shop", Shop, 2, depot=Store())
    sim = simulate(model, faults=[crash("shop[0]", 1, 2), crash("shop", 3, 4)])
    rows = len(sim.resources)
    sim.run()
    shop = sim["shop[0]"]
    assert (shop.safe.items, shop.shelves[0].items) == ((0, 2, 4), ("first", "more"))
    assert (shop.shelves[0].level, shop.shelves[1].level, shop.bell.queued) == (2, 7, 1)
    assert shop.depot is sim["shop[1]"].depot and shop.depot.level == 5
    assert len(sim.resources) == rows


def test_a_restart_copies_given_lists_again_but_keeps_the_objects_in_them(simulate):
    class Member(Device):
        boards: list
        own: object
        note: object

        def start_up(self):
            self.boards[0]["main"].names.append(self.name)
            self.boards.append(None)
            self.own.names.append(CSIM_TIME())
            self.note(CSIM_TIME())

    model, boards = model_of(clock=Clock), [{"main": SimpleNamespace(names=[])}]
    own = each(lambda _: SimpleNamespace(names=[]))
    model.add_many("m", Member, 2, boards=boards, own=own, note=[].append)
    sim = simulate(model, faults=[crash("m[1]", 1, 2)])
    sim.run()
    first, second = sim["m"]
    assert first.boards[0]["main"].names == ["m[0]", "m[1]", "m[1]"]
    assert (len(second.boards), second.own.names, first.note.__self__) == (2, [0, 2], [0, 0, 2])


def test_a_join_on_a_crashed_thread_returns(simulate):
    class Worker(Device):
        def start_up(self):
            SEND("out", TRIGGER_THREAD(self.work))

        def work(self):
            DELAY(5)
            return "done"

    class Boss(Device):
        def start_up(self):
            self.result = JOIN(RECEIVE("in").data), CSIM_TIME()

    model = model_of(worker=Worker, boss=Boss)
    model.connect("worker.out", "boss.in")
    sim = simulate(model, faults=[crash("worker", 2)])
    sim.run()
    assert sim["boss"].result == (None, 2)


def test_a_fault_after_the_last_event_never_happens(simulate):
    faults = [
        crash("node", 7, 9),
        {"kind": "partition", "groups": [["node"], ["b"]], "at": 1, "until": 8},
    ]
    sim = simulate(model_of(node=Node, b=Device), faults=faults)
    assert (sim.run().reason, sim.now, sim.faults) == ("finished", 4, faults[1:])
    assert (sim.run(until=20).reason, sim["node"].boots) == ("finished", 1)
    assert sim.goto(1000).event_count == sim.event_count


def test_a_device_is_down_until_the_last_of_its_crashes_ends(simulate):
    faults = [crash("node", 0, 5), crash("node", 1, 2), crash("node", 4, 6), crash("node", 6, 7)]
    sim = simulate(model_of(node=Node), faults=faults)
    sim.run()
    assert ([boot[0] for boot in sim["node"].disk], sim.faults) == ([7], faults)


def test_a_module_crashes_whole():
    model = Model()
    model.add_many("rack", model_of(a=Clock, b=Clock), 2)
    model.add("rack2", Clock)
    for name, down in (("rack[1]", 2), ("rack", 4)):
        sim = Simulation(model, faults=[crash(name, 1)])
        sim.run()
        assert len(sim.crashed) == down


def test_a_simulation_with_crashes_is_freed_when_dropped(simulate):
    sim = simulate(model_of(node=Node), faults=[crash("node", 1, 2), crash("node", 3, 50)])
    sim.run(until=2.5)
    watched = [weakref.ref(sim), weakref.ref(sim["node"].random)]
    del sim
    gc.collect()
    gc.collect()
    assert [one() for one in watched] == [None, None]


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: CRASH("nod"), "no device 'nod'. Did you mean 'node'"),
        (lambda: RESTART(3), "named by a string"),
        (lambda: PARTITION(["node"]), "two or more groups"),
        (lambda: PARTITION("node", "node"), "in two groups"),
        (lambda: WAIT_UNTIL(HEAL), "cannot call HEAL"),
        (lambda: BROADCAST("x", ["out"]), "no link is connected to out-port 'out'"),
    ],
)
def test_a_bad_call_is_named_with_its_line(call, words):
    class Caller(Device):
        def start_up(self):
            call()

    with pytest.raises(ModelError, match=rf"node.start_up, line \d+: .*{words}"):
        Simulation(model_of(node=Caller)).run()


def test_a_durable_name_must_be_a_variable():
    class Typo(Node):
        __durable__ = ("boot",)

    with pytest.raises(ModelError, match=r"Typo.__durable__ names 'boot'.*Did you mean 'boots'"):
        Simulation(model_of(node=Typo))


# Random models

SIZE, END = 3, 30


class Peer(Device):
    """Does random things with shared facilities and its links, until the time is up."""

    __durable__ = ("received", "taken", "added")
    received = 0
    taken = 0
    added = 0
    desks: list
    box: Store

    def start_up(self):
        for _ in range(3):
            TRIGGER_THREAD(self.act, self.random.choice([0, 0.5]))
        CALL_ON_RECEIVE_ALL_PORTS(self.hear, timeout=2)

    def hear(self):
        self.received += RECEIVE_ALL_PORTS() is not TIMEOUT

    def act(self):
        while CSIM_TIME() < END:
            try:
                self.do(self.random.randrange(13), self.random.choice([0, 0.5, 1, 2]))
                DELAY(self.random.choice([0, 0.5]))
            except Interrupted:
                continue

    def do(self, what, time):
        desk, other = self.random.choice(self.desks), f"peer[{self.random.randrange(SIZE)}]"
        if what == 0:
            with desk.using(priority=self.random.randrange(3), timeout=3):
                DELAY(time)
        elif what == 1:
            with ALL_OF(*self.desks, timeout=3):
                DELAY(time)
        elif what == 2:
            CALL_ON_ACQUIRE(self.take, (desk, time), desk)
        elif what == 3 and self.box.put(1, timeout=time):
            self.added += 1
        elif what == 4 and self.box.get(timeout=time):
            self.taken += 1
        elif what == 5 and (chosen := WAIT_ANY(self.box, ports="previous", timeout=time)):
            self.taken += chosen.source is self.box
            self.received += chosen.source == "previous"
        elif what == 6:
            SEND("next", timeout=time)
        elif what == 7:
            BROADCAST(timeout=time)
        elif what == 8:
            sorted([1], key=lambda _: DELAY(time))  # this keeps a stack
        elif what == 9:
            JOIN(TRIGGER_THREAD(self.pause, time, time), timeout=1)
        elif what == 10 and self.random.random() < 0.3:
            self.random.choice([CRASH, RESTART, RESTART])(other)
        elif what == 11 and other != self.name:
            PARTITION(self, other) if time == 1 else HEAL()
        elif what == 12 and RECEIVE_ALL_PORTS(timeout=time):
            self.received += 1

    def take(self, wanted):
        wanted[0].acquire()
        CALL_THREAD(self.give, wanted[1], wanted[0])

    def give(self, desk):
        desk.release()

    def pause(self, time):
        DELAY(time)


def random_run(seed, **options):
    random, model = Random(seed), Model()
    shared = {"desks": [Resource(2, preemptive=True), Resource(1)], "box": Store(2)}
    model.add_many("peer", Peer, SIZE, **shared)
    choices = {
        "direction": ["fdplx", "hdplx"],
        "queue": [1, 3, float("inf")],
        "latency": [0, 0.5, lambda r: r.choice([0, 1, 2.5])],
        "loss": [0, 0.2],
        "duplicate": [0, 0.2],
        "ordered": [True, False],
    }
    link = {name: random.choice(values) for name, values in choices.items()}
    model.connect_ring("peer", **link, **random.choice([{}, {"rate": 2, "buffer": 1}]))
    times = [random.randrange(2 * END) / 2 for _ in range(5)]
    faults = [crash(f"peer[{random.randrange(SIZE)}]", at, at + 1.5) for at in times]
    return Simulation(model, seed, faults=faults, ties=random.choice(["fifo", "random"]), **options)


def outcome(sim):
    counts = [(peer.received, peer.taken, peer.added) for peer in sim["peer"]]
    return sim.now, sim.event_count, counts, sim.links.sent.tolist(), sim.faults, sim.crashed


@settings(max_examples=30)
@given(st.integers(0, 10**6))
def test_nothing_is_made_or_left_behind_by_crashes(seed):
    sim = random_run(seed)
    for time in range(0, END, 3):
        sim.run(until=time)
        down = set(sim.crashed)
        assert down.isdisjoint([*sim.threads.device, *sim.events.query("routine != ''").device])
        holders = [name for desk in sim["peer[0]"].desks for name in desk.holders]
        assert down.isdisjoint(name.partition(".")[0] for name in holders)
    assert sim.run().reason == "finished"
    peers, links = sim["peer"], sim.links
    assert sim.threads.empty and sim.devices.stacks.sum() == 0
    assert [(desk.in_use, desk.waiting) for desk in peers[0].desks] == [(0, 0), (0, 0)]
    assert sum(peer.added - peer.taken for peer in peers) == peers[0].box.level
    made = links.sent.sum() + sum(fault["kind"] == "duplicate" for fault in sim.faults)
    gone = links.lost.sum() + links.dropped.sum()
    assert made == sum(peer.received for peer in peers) + gone + links.queued.sum()
    assert links.queued.sum() == len(sim.messages)
    assert all(channel.promised == 0 for channel in sim.kernel.network.channels)
    assert (len(sim.trace.messages), sim.trace.messages.lost.count()) == (made, gone)
    assert sim.entities.ended.notna().all()
    assert not sim.visits.outcome.isin(["holding", "waiting"]).any()
    for options in ({"record": False}, {"stackless": False}):
        other = random_run(seed, **options)
        other.run(until=END - 3)
        other.run()
        assert outcome(other) == outcome(sim)


@pytest.mark.parametrize("seed", range(4))
def test_a_run_with_crashes_steps_goes_back_and_saves(seed, tmp_path):
    whole, sim = random_run(seed), random_run(seed)
    whole.run()
    while sim.event_count < whole.event_count:
        sim.step()
    assert outcome(sim) == outcome(whole)
    for events in (whole.event_count * 2 // 3, whole.event_count // 2):
        sim.goto(events)
    sim.save(tmp_path / "run")
    assert load_run(tmp_path / "run").links.equals(sim.links)
    loaded = load_run(tmp_path / "run", sim.model)
    sim.reset()
    for one in (loaded, sim):
        one.run()
        assert outcome(one) == outcome(whole)


def test_a_crashed_device_runs_no_routine_that_another_sets_up():
    class Server(Device):
        directory = None
        served = 0

        def start_up(self):
            self.directory.put(self)

        def serve(self):
            self.served += 1

    class Client(Device):
        directory = None
        desk = Resource()

        def start_up(self):
            server = self.directory.get()
            CRASH("server")
            self.result = JOIN(TRIGGER_THREAD(server.serve, name="late"))
            CALL_THREAD(server.serve)
            CALL_ON_ACQUIRE(server.serve, None, self.desk)

    model, directory = Model(), Store()
    model.add("server", Server, directory=directory)
    model.add("client", Client, directory=directory)
    sim = Simulation(model)
    assert sim.run().reason == "finished"
    assert (sim["server"].served, sim["client"].result, sim["client"].desk.in_use) == (0, None, 0)
