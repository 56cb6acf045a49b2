"""Threads wait without a stack wherever their code can be rewritten, and with one elsewhere."""

import contextlib
import functools
import importlib
import sys
import traceback
from types import SimpleNamespace

import pytest

import csimnb
from csimnb import *

pause = DELAY


def rest(length=1):
    DELAY(length)


def logged(function):
    @functools.wraps(function)
    def wrapper(*arguments, **keywords):
        return function(*arguments, **keywords)

    return wrapper


class Tool:
    def use(self):
        rest()

    def __call__(self):
        rest()


class Base(Device):
    def inherited(self):
        rest()


def resting():
    yield DELAY(1)


class Waits(Base):
    """Each routine ends at time 1."""

    desk = Resource()
    shelf = Store(1, ["full"])
    empty = Store()
    tank = Container(1)
    tool = Tool()
    routine = ""

    def start_up(self):
        TRIGGER_THREAD(getattr(self, self.routine))

    def occupy(self):
        with self.desk:
            DELAY(1)

    def alias(self):
        pause(1)

    def local_alias(self):
        wait = DELAY
        wait(1)

    def through_the_module(self):
        csimnb.DELAY(1)

    def in_a_table(self):
        {"rest": rest}["rest"](length=1)

    def deep(self, depth=None):
        rest() if depth == 50 else self.deep((depth or 0) + 1)

    def inherited(self):
        super().inherited()

    @logged
    def decorated(self):
        rest()

    def on_an_object(self):
        self.tool.use()

    def on_a_callable(self):
        self.tool()

    def in_a_namespace(self):
        SimpleNamespace(act=rest).act()

    def partial(self):
        functools.partial(DELAY, 1)()

    def closure(self):
        def inner():
            rest()

        inner()

    def in_a_lambda(self):
        (lambda: DELAY(1))()

    def in_a_comprehension(self):
        return {n: [rest(0.25) for _ in range(2)] for n in range(2)}

    def receives(self):
        RECEIVE("in", timeout=0.5), RECEIVE_ANY(["in"], 0.25), RECEIVE_ALL_PORTS(timeout=0.25)

    def sends(self):
        SEND("out"), SEND("out", "more", length=2, timeout=1)

    def waits(self):
        WAIT("never", NONQUEUABLE, timeout=1)

    def stores(self):
        self.shelf.put("more", 0.5), self.empty.get(timeout=0.25), self.tank.get(1, timeout=0.25)

    def acquires(self):
        TRIGGER_THREAD(self.occupy)
        DELAY(0)
        self.desk.acquire(timeout=0.5)
        with self.desk.using(1):
            pass

    def in_a_callback(self):
        sorted([1], key=rest)

    def in_a_generator(self):
        list(rest() for _ in range(1))  # noqa: C400

    def in_a_generator_function(self):
        for _ in resting():
            pass

    def in_an_exit_stack(self):
        TRIGGER_THREAD(self.occupy)
        DELAY(0)
        with contextlib.ExitStack() as stack:
            stack.enter_context(self.desk)

    def with_no_source(self):
        eval("lambda: DELAY(1)")()


WITH_A_STACK = {
    "in_a_callback": "called by Python or a library",
    "in_a_generator": "is a generator of your own",
    "in_a_generator_function": "resting is a generator of your own",
    "in_an_exit_stack": "enter_context, of a library",
    "with_no_source": "is missing, or has changed",
}
ROUTINES = [name for name, member in vars(Waits).items() if callable(member) and name != "tool"]


def run(routine, **options):
    model = Model()
    model.add("a", Waits, routine=routine)
    model.connect("a.out", "a.elsewhere", queue=1)
    model.connect("a.nowhere", "a.in")
    sim = Simulation(model, **options)
    assert sim.run().time == 1
    return sim


@pytest.mark.parametrize("record", [True, False])
@pytest.mark.parametrize("routine", sorted({*ROUTINES} - {"start_up", *WITH_A_STACK}))
def test_a_thread_waits_without_a_stack(routine, record):
    assert run(routine, record=record).peak_stacks == 0
    assert run(routine, record=record, stackless=False).peak_stacks >= 1


@pytest.mark.parametrize("routine", WITH_A_STACK)
def test_other_code_keeps_a_stack_and_the_advice_says_why(routine):
    sim = run(routine)
    (note,) = filter(None, thread_advice(sim).stack_note)
    assert (sim.peak_stacks, WITH_A_STACK[routine] in note) == (1, True)


@pytest.mark.parametrize("routine", sorted({*ROUTINES} - {"start_up"}))
def test_the_trace_is_the_same_either_way(routine):
    assert run(routine).trace.records.equals(run(routine, stackless=False).trace.records)


def test_the_users_own_functions_are_left_as_they_are():
    before = dict(vars(Waits)), rest.__code__, Waits.deep.__code__, dict(globals())
    run("deep")
    assert (dict(vars(Waits)), rest.__code__, Waits.deep.__code__, dict(globals())) == before


def test_a_traceback_has_the_users_frames_alone(alone):
    def fail(table):
        rest()
        table["key"] += 1

    with pytest.raises(KeyError) as caught:
        alone(lambda self: fail({})).run()
    frames = traceback.extract_tb(caught.tb)[-2:]
    assert [(frame.name, frame.line.split("(")[0]) for frame in frames] == [
        ("<lambda>", "alone"),
        ("fail", 'table["key"] += 1'),
    ]


def test_a_file_that_has_changed_since_it_was_imported_runs_as_imported(tmp_path, monkeypatch):
    source = (
        "from csimnb import *\nclass Sleeper(Device):\n    def start_up(self):\n        DELAY({})\n"
    )
    (tmp_path / "changing.py").write_text(source.format(1))
    monkeypatch.syspath_prepend(tmp_path)
    kind = importlib.import_module("changing").Sleeper
    del sys.modules["changing"]
    (tmp_path / "changing.py").write_text(source.format(22))
    model = Model()
    model.add("a", kind)
    assert Simulation(model).run().time == 1


def test_the_workers_of_a_sweep_get_the_source():
    model = Model()
    model.add("a", Waits, routine="deep")
    runs = sweep(model, replications=2, n_jobs=2, measure=lambda sim: {"stacks": sim.peak_stacks})
    assert runs.stacks.tolist() == [0, 0]


def process(length=5):
    yield DELAY(length)


def through_a_helper():
    process()


@pytest.mark.parametrize("record", [True, False])
@pytest.mark.parametrize(
    "start_up",
    [
        lambda self: process(),
        lambda self: (DELAY(1), process())[1],
        lambda self: through_a_helper(),
        lambda self: CALL_THREAD(through_a_helper),
        lambda self: TRIGGER_THREAD(process, 0, 5),
    ],
)
def test_a_generator_that_is_dropped_is_an_error(start_up, record):
    model = Model()
    model.add("a", type("Stray", (Device,), {"start_up": start_up}))
    with pytest.raises(ModelError, match="process uses yield"):
        Simulation(model, record=record).run()


@pytest.mark.parametrize("record", [True, False])
@pytest.mark.parametrize(("limit", "depth"), [(1000, 900), (100_000, 60_000)])
def test_recursion_goes_as_deep_as_in_the_code_as_written(record, limit, depth):
    def visit(seen, node):
        seen[node] = True
        return visit(seen, node - 1) if node else CSIM_TIME()

    class Walker(Device):
        def start_up(self):
            self.reached = self.walk({}, depth), visit({}, depth)

        def walk(self, seen, node):
            seen[node] = True
            return self.walk(seen, node - 1) if node else len(seen)

    model, before = Model(), sys.getrecursionlimit()
    model.add("a", Walker)
    sim = Simulation(model, record=record)
    sys.setrecursionlimit(limit + len(traceback.extract_stack()))
    try:
        sim.run()
    finally:
        sys.setrecursionlimit(before)
    assert sim["a"].reached == (depth + 1, 0)


def test_a_keyword_may_have_any_name(alone):
    def start_up(self):
        for function in (lambda **keywords: DELAY(1) or keywords, dict):
            self.got = function(f=1, self=2, a=3, arguments=4)

    sim = alone(start_up)
    assert (sim.run().time, sim["a"].got) == (1, {"f": 1, "self": 2, "a": 3, "arguments": 4})
