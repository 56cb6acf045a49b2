"""Every entry point takes the numbers and names that users hold, as it takes plain ones."""

from decimal import Decimal
from enum import Enum, IntEnum, StrEnum
from fractions import Fraction

import numpy as np
import pytest

from csimnb import *


class Size(IntEnum):
    SMALL = 2
    LARGE = 3


class Word(StrEnum):
    LINE = "line"


class Colour(Enum):
    RED = "red"
    GREEN = "green"


INTEGERS = [np.int64(2), np.uint8(2), Size.SMALL, True]
WHOLE = [*INTEGERS, np.float64(2), np.float32(2), Decimal(2), Fraction(2)]
REALS = [*INTEGERS, np.True_, np.float64(2.5), np.float32(2.5), Decimal("2.5"), Fraction(5, 2)]
NAMES = [Word.LINE, np.str_("line")]
OBJECTS = [*REALS, *NAMES, Colour.RED, np.datetime64("2020-01-01"), np.complex128(1j)]


def kind_of(value):
    return f"{'np.' * isinstance(value, np.generic)}{type(value).__name__}"


def over(argument, values):
    return pytest.mark.parametrize(argument, values, ids=kind_of)


@pytest.fixture(params=[True, False], ids=["recorded", "unrecorded"])
def record(request):
    return request.param


def one_device(start_up, **body):
    model = Model()
    model.add("a", type("A", (Device,), {"start_up": start_up, **body}))
    return model


def two_devices(first, second, ports=("a.out", "b.in"), **link):
    model = one_device(first)
    model.add("b", type("B", (Device,), {"start_up": second}))
    model.connect(*ports, **link)
    return model


@pytest.fixture
def run(record):
    """Run a model to its end. Its tables and trace must then be readable."""

    def to_the_end(model, **options):
        sim = Simulation(model, record=record, **options)
        assert sim.run().reason == "finished"
        assert isinstance(sim.now, float)
        for table in ("variables", "stats", "links", "resources", "synchrons"):
            repr(getattr(sim, table))
        if record:
            repr(sim.trace)
        return sim

    return to_the_end


def idle(self):
    pass


def tick(self):
    for _ in range(5):
        DELAY(1)


def receive(self):
    self.message = RECEIVE("in")


# Time


@over("x", REALS)
def test_delay(run, x):
    def start_up(self):
        DELAY(0.1)
        DELAY(x)
        DELAY(x)

    assert run(one_device(start_up)).now == 0.1 + 2 * float(x)


@over("x", REALS)
@pytest.mark.parametrize("arm", [TRIGGER_THREAD, CALL_THREAD], ids=["trigger", "call"])
def test_delay_of_a_trigger_or_call(run, arm, x):
    def start_up(self):
        DELAY(0.1)
        arm(self.idle, x)

    assert run(one_device(start_up, idle=idle)).now == 0.1 + float(x)


@over("x", REALS)
def test_what_remains_of_an_interrupted_delay(run, x):
    def start_up(self):
        thread = THIS_THREAD()
        CALL_THREAD(lambda: INTERRUPT(thread, x), 0.25)
        try:
            DELAY(x)
        except Interrupted as interrupt:
            self.remaining, self.cause = interrupt.remaining, interrupt.cause

    device = run(one_device(start_up))["a"]
    assert device.remaining == float(x) - 0.25
    assert device.cause is x


def with_nothing_free(body):
    class Stuck(Device):
        desk, empty, full, tank = Resource(1), Store(), Store(1, ["item"]), Container(2, level=1)
        fired = []

        def start_up(self):
            SEND("line")
            self.desk.acquire()
            body(self)
            DELAY(100)
            self.desk.release()

        def note(self):
            self.fired.append(CSIM_TIME())

    model = Model()
    model.add("a", Stuck)
    model.add("b", type("Deaf", (Device,), {}))
    model.connect("a.line", "b.line", "fdplx", queue=1)
    return model


@over("x", REALS)
def test_time_outs_of_threads(run, x):
    def body(self):
        self.results = [
            WAIT("never", timeout=x),
            RECEIVE("line", timeout=x),
            RECEIVE_ANY(["line"], timeout=x),
            RECEIVE_ALL_PORTS(timeout=x),
            SEND("line", timeout=x),
            self.desk.acquire(timeout=x),
            self.empty.get(timeout=x),
            self.full.put("item", timeout=x),
            self.tank.get(2, timeout=x),
            self.tank.put(2, timeout=x),
        ]
        self.note()

    device = run(with_nothing_free(body))["a"]
    assert not any(device.results)
    assert device.fired == [10 * float(x)]


@over("x", REALS)
def test_time_outs_of_triggers_and_calls(run, x):
    def body(self):
        for arm in (SET_WAITING_TRIGGER_WITH_TIMEOUT, SET_WAITING_CALL_WITH_TIMEOUT):
            arm(self.note, None, "never", QUEUABLE, x)
        for arms, awaited in [
            ((TRIGGER_RECEIVE_ANY, CALL_ON_RECEIVE_ANY), [["line"]]),
            ((TRIGGER_RECEIVE_ALL_PORTS, CALL_ON_RECEIVE_ALL_PORTS), []),
            ((TRIGGER_SEND, CALL_ON_SEND), ["line"]),
            ((TRIGGER_ACQUIRE, CALL_ON_ACQUIRE), [self.desk]),
            ((TRIGGER_GET, CALL_ON_GET), [self.empty]),
            ((TRIGGER_PUT, CALL_ON_PUT), [self.full]),
        ]:
            for arm in arms:
                arm(self.note, None, *awaited, timeout=x)

    assert run(with_nothing_free(body))["a"].fired == [float(x)] * 14


# Resources, stores and containers


@over("x", REALS)
@pytest.mark.parametrize("form", ["acquire", "using", "trigger", "call"])
def test_priority(run, form, x):
    def start_up(self):
        with self.desk:
            for priority in (float(x) + 0.25, x, float(x) - 0.25):
                if form in ("trigger", "call"):
                    arm = TRIGGER_ACQUIRE if form == "trigger" else CALL_ON_ACQUIRE
                    arm(self.customer, priority, self.desk, priority)
                else:
                    TRIGGER_THREAD(self.customer, 0, priority)
            DELAY(1)

    def customer(self, priority):
        if form == "using":
            with self.desk.using(priority):
                self.served.append(float(priority))
        else:
            self.desk.acquire(priority)
            self.served.append(float(priority))
            self.desk.release()

    sim = run(one_device(start_up, customer=customer, desk=Resource(1), served=[]))
    assert sim["a"].served == [float(x) - 0.25, float(x), float(x) + 0.25]


@over("x", REALS)
def test_preemption(run, x):
    def start_up(self):
        TRIGGER_THREAD(self.urgent, 1)
        try:
            with self.desk.using(Size.LARGE):
                DELAY(5)
        except Interrupted:
            self.evicted = CSIM_TIME()

    def urgent(self):
        with self.desk.using(x):
            DELAY(1)

    sim = run(one_device(start_up, urgent=urgent, desk=Resource(1, preemptive=np.True_)))
    assert sim["a"].evicted == 1


@over("n", WHOLE)
@pytest.mark.parametrize("changed", [False, True], ids=["given", "with_values"])
def test_capacity_of_a_resource_and_a_store(run, changed, n):
    def start_up(self):
        self.units = sum(self.desk.acquire(timeout=1) for _ in range(4))
        for _ in range(self.units):
            self.desk.release()
        for item in range(4):
            self.shelf.put(item, timeout=1)

    size = 4 if changed else n
    model = one_device(start_up, desk=Resource(size), shelf=Store(size))
    if changed:
        model = model.with_values({"a.desk.capacity": n, "a.shelf.capacity": n})
    device = run(model)["a"]
    assert device.units == device.desk.capacity == device.shelf.level == int(n)


@over("x", REALS)
def test_capacity_level_and_amounts_of_a_container(run, x):
    def start_up(self):
        self.levels.append(self.tank.level)
        self.tank.get(x)
        self.levels.append(self.tank.level)
        self.tank.put(x)
        self.tank.put(x, timeout=1)
        self.levels.append(self.tank.level)

    sim = run(one_device(start_up, tank=Container(x, level=x), levels=[]))
    assert (sim["a"].levels, sim.now) == ([float(x), 0, float(x)], 1)


@over("x", REALS)
@pytest.mark.parametrize(
    "arms", [(TRIGGER_PUT, TRIGGER_GET), (CALL_ON_PUT, CALL_ON_GET)], ids=["trigger", "call"]
)
def test_amounts_of_triggers_and_calls(run, arms, x):
    def start_up(self):
        arms[1](lambda: self.source.get(x), None, self.source, x)
        arms[0](lambda: self.sink.put(x), None, self.sink, x)

    device = run(one_device(start_up, source=Container(level=10), sink=Container(10)))["a"]
    assert (device.source.level, device.sink.level) == (10 - float(x), float(x))


@over("tenth", [np.float64(0.1), Decimal("0.1"), Fraction(1, 10)])
def test_tenths_add_up(run, tenth):
    def start_up(self):
        for _ in range(10):
            DELAY(tenth)
            self.tank.put(tenth)
        self.tank.get(1)

    sim = run(one_device(start_up, tank=Container()))
    assert (sim.now, sim["a"].tank.level) == (1, 0)


# Links


@over("x", REALS)
def test_length_of_a_message(run, x):
    def start_up(self):
        SEND("out", "data", x)

    sim = run(two_devices(start_up, receive, rate=2))
    assert (sim.now, sim["b"].message.length) == (float(x) / 2, float(x))


@over("x", REALS)
@pytest.mark.parametrize("setting", ["rate", "overhead", "latency"])
@pytest.mark.parametrize("changed", [False, True], ids=["given", "with_values"])
def test_settings_of_a_link(run, changed, setting, x):
    given = {} if changed else {setting: x}
    model = two_devices(lambda self: SEND("out", "data", 5), receive, **given)
    if changed:
        model = model.with_values({f"a.out.{setting}": x})
    assert run(model).now == (5 / float(x) if setting == "rate" else float(x))


@over("n", WHOLE)
def test_queue_of_a_link(run, n):
    def start_up(self):
        self.sent = sum(bool(SEND("out", timeout=1)) for _ in range(4))

    assert run(two_devices(start_up, idle, queue=n))["a"].sent == int(n)


# Statistics


@over("x", REALS)
def test_tally(run, x):
    def start_up(self):
        for value in (x, x, 10):
            TALLY("size", value)

    row = run(one_device(start_up)).stats.iloc[0]
    assert (row["count"], row["min"], row["max"]) == (3, float(x), 10)
    assert row["mean"] == pytest.approx((2 * float(x) + 10) / 3, rel=1e-12)


@over("x", REALS)
def test_level(run, x):
    def start_up(self):
        DELAY(3)
        LEVEL("height", x)
        DELAY(1)

    row = run(one_device(start_up)).stats.iloc[0]
    assert (row["mean"], row["max"]) == (float(x) / 4, float(x))


@over("x", [x for x in REALS if not isinstance(x, bool | np.bool_)])
def test_percentile(run, x):
    def start_up(self):
        TALLY("size", 0)
        TALLY("size", 100)

    assert list(run(one_device(start_up)).percentiles("a.size", [x])) == [pytest.approx(float(x))]


# Data and variables


@over("value", OBJECTS)
def test_data_arrives_as_it_is(run, value):
    def start_up(self):
        shelf = Store()
        shelf.put(value)
        RESUME("bell", shelf.get())
        LOG_EVENT("seen", value)
        TRIGGER_THREAD(lambda: SEND("out", THREAD_VAR()), 1, WAIT("bell"))

    assert run(two_devices(start_up, receive, latency=1))["b"].message.data is value


@over("value", OBJECTS)
def test_a_variable_is_given_and_assigned(run, value):
    class Keeper(Device):
        declared = value
        given = None
        held = 0
        items = []
        table = {}

        def start_up(self):
            for self.held in (1.5, value, value, None, value):
                DELAY(1)
            self.made = value
            self.items.append(value)
            self.table[value] = value

    model = Model()
    model.add("a", Keeper, given=value)
    device = run(model)["a"]
    kept = [device.declared, device.given, device.held, device.made, *device.items]
    assert [(type(one), one) for one in kept] == [(type(value), value)] * 5
    assert device.table == {value: value}


@over("x", REALS)
@pytest.mark.parametrize("start", ["int", "same"])
def test_a_variable_is_added_to(run, start, x):
    first = 0 if start == "int" else x

    def start_up(self):
        for _ in range(3):
            self.total += x
            self.totals["k"] += x
            DELAY(1)

    device = run(one_device(start_up, total=first, totals={"k": first}))["a"]
    expected = first + x + x + x
    for total in (device.total, device.totals["k"]):
        assert (type(total), total) == (type(expected), expected)


@over("x", REALS)
def test_a_watch_and_why_see_a_change(x):
    def start_up(self):
        DELAY(1)
        self.total += x
        DELAY(1)
        self.total += x

    sim = Simulation(one_device(start_up, total=0))
    sim.watch("a.total")
    assert [sim.run().time for _ in range(2)] == [1, 2]
    assert sim.why("a.total").time.iloc[-1] == 2


# Names


@over("name", NAMES)
def test_name_of_a_port(run, name):
    def sender(self):
        self.room = CAN_SEND(name)
        SEND(name, 1, type=name)
        SEND("line", 2)
        CALL_ON_SEND(lambda: SEND(name, 3), None, name)

    def receiver(self):
        DELAY(1)
        self.waiting = CHECK(name)
        self.messages = [RECEIVE(name), RECEIVE_ANY([name])]
        CALL_ON_RECEIVE_ANY(lambda: self.messages.append(RECEIVE("line")), None, name)

    sim = run(two_devices(sender, receiver, ("a.line", "b.line")))
    assert (sim["a"].room, sim["b"].waiting) == (True, 3)
    assert [(m.data, m.port, m.type) for m in sim["b"].messages] == [
        (n, "line", "line") for n in (1, 2, 3)
    ]


@over("name", NAMES)
def test_name_of_a_statistic(run, name):
    def tallies(self):
        TALLY(name, 1)
        TALLY("line", 3)

    def levels(self):
        LEVEL(name, 1)
        DELAY(1)
        LEVEL("line", 3)
        DELAY(1)

    stats = run(two_devices(tallies, levels)).stats
    assert list(zip(stats["name"], stats["mean"], strict=True)) == [("line", 2)] * 2


@over("name", NAMES)
def test_name_of_a_synchron(run, name):
    def start_up(self):
        RESUME(name, 1)
        RESUME("line", 2)
        self.values = [WAIT("line"), WAIT(name)]
        SET_WAITING_CALL(lambda: self.values.append(WAIT(name)), None, name)
        RESUME_ALL(name, 3)

    sim = run(one_device(start_up))
    assert (sim["a"].values, list(sim.synchrons.name)) == ([1, 2, 3], ["line"])


@over("name", NAMES)
def test_names_in_a_model(run, name):
    class Named(Device):
        desk = Resource(1, name=name)

        def start_up(self):
            LOG_EVENT(name, 1)
            self.same_stream = self.stream(name) is self.stream("line")

    model = Model()
    model.add(name, Named)
    sim = run(model)
    assert sim[name] is sim["line"]
    assert sim[name].same_stream
    assert (list(sim.devices.name), list(sim.resources.name)) == (["line"], ["line"])


@over("name", NAMES)
def test_seed_that_is_text(run, name):
    assert first_draw(run, name) == first_draw(run, "line")


# Models and simulations


def first_draw(run, seed):
    def start_up(self):
        self.draw = self.random.random()

    return run(one_device(start_up), seed=seed)["a"].draw


@over("n", WHOLE)
def test_seed(run, n):
    assert first_draw(run, n) == first_draw(run, int(n)) != first_draw(run, 0)


@over("x", REALS)
def test_until(record, x):
    for advance in (Simulation.run, lambda sim, until: sim.run_for(Decimal(60), until)):
        sim = Simulation(one_device(tick), record=record)
        assert advance(sim, x).reason == "until"
        assert (sim.now, sim.event_count) == (float(x), 1 + int(x))
        assert isinstance(sim.now, float)


@over("x", REALS)
def test_time_of_a_breakpoint(record, x):
    sim = Simulation(one_device(tick), record=record)
    sim.break_at(time=x)
    assert (sim.run().reason, sim.now) == ("breakpoint", float(x))


@over("n", INTEGERS)
def test_counts_of_steps(record, n):
    sim = Simulation(one_device(tick), record=record)
    counts = []
    for move in (sim.step, sim.step, sim.back, sim.step, sim.goto):
        move(n)
        counts.append(sim.event_count)
    assert counts == [int(n), 2 * int(n), int(n), 2 * int(n), int(n)]


@over("n", INTEGERS)
def test_sizes_of_groups(run, n):
    model = Model()
    model.add_many("n", type("Node", (Device,), {}), n)
    model.add_many("grid", type("Node", (Device,), {}), 4)
    model.connect_mesh("grid", n, wrap=np.False_)
    sim = run(model)
    assert (len(sim["n"]), len(sim.links)) == (int(n), {1: 6, 2: 8}[int(n)])


@over("limit", [np.int64(100), np.uint8(100)])
def test_livelock_limit(record, limit):
    def start_up(self):
        while True:
            DELAY(0)

    sims = [Simulation(one_device(start_up), record=record, livelock_limit=n) for n in (limit, 100)]
    assert [sim.run().reason for sim in sims] == ["livelock"] * 2
    assert sims[0].event_count == sims[1].event_count


@pytest.mark.parametrize(
    ("given", "plain"),
    [(np.True_, True), (np.int64(3), 3), (Size.LARGE, 3)],
    ids=kind_of,
)
def test_how_much_is_recorded(given, plain):
    sims = [Simulation(one_device(tick), record=record) for record in (given, plain)]
    for sim in sims:
        sim.run()
    assert len(sims[0].trace) == len(sims[1].trace) > 0


def test_recording_is_turned_off_by_numpys_false():
    sim = Simulation(one_device(tick), record=np.False_)
    sim.run()
    with pytest.raises(ModelError, match="record"):
        _ = sim.trace
