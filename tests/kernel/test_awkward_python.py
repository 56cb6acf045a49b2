"""Awkward Python means the same in a routine, however the simulation runs it.

Each case states its own result and the time at which it ends. It is run under every entry of
OPTIONS, and all of those runs must have the same events at the same times.

PYTEST_DONT_REWRITE: pytest would change the code of the cases, which must match their source.
"""

import contextlib
import functools
import sys
import threading
import traceback
import weakref
from collections import OrderedDict, defaultdict
from dataclasses import dataclass
from types import SimpleNamespace

import pytest

import csimnb
from csimnb import *

OPTIONS = [
    {"record": record, "stackless": stackless}
    for stackless in (False, True)
    for record in (False, True)
]

CASES = []
CALLS = []  # what `noted` and the spies have seen in the present run


def case(result, at, calls=(), **variables):
    """Register a routine, or a device type with a `routine`."""

    def register(subject):
        kind = subject
        if not isinstance(subject, type):
            kind = type("Case", (Device,), {"routine": subject, **variables})
        CASES.append(pytest.param(kind, result, at, list(calls), id=subject.__name__))
        return subject

    return register


def slow(value, delay=1):
    DELAY(delay)
    return value


def noted(value):
    CALLS.append(value)
    DELAY(1)
    return value


def fail(error):
    DELAY(1)
    raise error


def interrupt_at(time, cause=None):
    CALL_THREAD(functools.partial(INTERRUPT, THIS_THREAD(), cause), time)


# Expressions


@case([(0, 2), (2, 5)], at=5)
def list_comprehension(self):
    return [(slow(n), CSIM_TIME()) for n in range(3) if slow(n != 1)]


@case([[0], [0, 1]], at=6)
def nested_comprehension(self):
    return [[slow(m) for m in range(slow(n))] for n in slow((1, 2))]


@case(({"a": 1, "b": 2}, {3}), at=5, calls=["a", 1, "b", 2, 3])
def dict_and_set_comprehensions(self):
    return {noted(k): noted(v) for k, v in [("a", 1), ("b", 2)]}, {noted(n) for n in [3]}


@case(("outer", [0, 1]), at=2)
def comprehension_keeps_its_variable(self):
    n = "outer"
    values = [slow(n) for n in range(2)]
    return n, values


@case((1, 0, 2, 3, 4), at=4)
def generator_expression_is_lazy(self):
    values = (slow(n) for n in slow(range(3)))
    return CSIM_TIME(), next(values), CSIM_TIME(), sum(values), CSIM_TIME()


@case(True, at=2)
def generator_expression_stops_early(self):
    return any(slow(n) for n in range(5))


@case((6, [3, 2, 1], [1, 2]), at=6)
def lambdas_and_callbacks(self):
    double = lambda n: 2 * slow(n)  # noqa: E731
    return double(3), sorted([1, 3, 2], key=lambda n: slow(-n)), list(map(slow, [1, 2]))


@case("'a' at 1.0:   7|n=2", at=4)
def f_string(self):
    n = 2
    return f"{slow('a')!r} at {CSIM_TIME():.1f}:{slow(7):>{slow(4)}}{slow('|')}{n=}"


@case(([2, 1], [2, 4], 4), at=5)
def walrus(self):
    pending, seen = [0, 1, 2], []
    while item := slow(pending.pop()):
        seen.append(item)
    doubled = [last := slow(2 * n) for n in (1, 2)]
    return seen, doubled, last


@case((1, 5, 5), at=1)
def walrus_after_a_read_of_its_name(self):
    n = 1
    return n, (n := slow(5)), n


@case((True, False), at=5, calls=[1, 2, 3, 5, 4])
def chained_comparison(self):
    return noted(1) < noted(2) < noted(3), noted(5) < noted(4) < noted(9)


@case((0, "b", True), at=4, calls=[0, "", "b", None])
def boolean_operators(self):
    return noted(0) and noted("a"), noted("") or noted("b") or noted("c"), not noted(None)


@case("no", at=2, calls=[False, "no"])
def conditional_expression(self):
    return noted("yes") if noted(False) else noted("no")


@case(-7, at=3, calls=[1, 2, 3])
def operands_go_left_to_right(self):
    return noted(1) - noted(2) ** noted(3)


@case([0, "x", 1, 1, 2], at=2)
def display_reads_the_clock_between_waits(self):
    return [CSIM_TIME(), slow("x"), CSIM_TIME(), *slow([1]), CSIM_TIME()]


@case([1, 3], at=4, calls=[[0, 1, 2, 3], 1, 4, 2])
def subscript_and_slice(self):
    return noted([0, 1, 2, 3])[noted(1) : noted(4) : noted(2)]


@case((0, 2), at=2)
def result_of_a_delay(self):
    whole = DELAY(1)
    CALL_THREAD(functools.partial(CSIM_PREEMPT_EVENT, THIS_THREAD()), 1)
    return whole, DELAY(3)


@case(5, at=5)
def wait_inside_the_argument_of_a_wait(self):
    DELAY(slow(2) + DELAY(2))
    return CSIM_TIME()


# Calls and arguments


def arguments(*positional, **keywords):
    DELAY(1)
    return positional, keywords


@case(((1, 2, 3), {"a": 4, "b": 5}), at=5, calls=[1, [2, 3], 4, {"b": 5}])
def star_arguments(self):
    return arguments(noted(1), *noted([2, 3]), a=noted(4), **noted({"b": 5}))


@case(((), {"self": 1, "function": 2, "args": 3}), at=1)
def keywords_with_common_names(self):
    return arguments(self=1, function=2, args=3)


@case((1, 2, 3, {"a": 4}), at=3, calls=[3, 2])
def keyword_only_and_positional_only(self):
    def helper(a, /, b, *, c, **rest):
        return slow((a, b, c, rest))

    return helper(1, c=noted(3), b=noted(2), a=4)


@case((False, TIMEOUT), at=6, desk=Resource(1), shelf=Store())
def vocabulary_with_stars_and_keywords(self):
    DELAY(*[1])
    self.desk.acquire(priority=1)
    options = {"timeout": 2}
    again = self.desk.acquire(**options)
    self.desk.release()
    return again, self.shelf.get(timeout=slow(2))


@case((1, [1, 1]), at=3)
def default_argument_is_evaluated_once(self):
    def helper(value=slow(1), seen=[]):  # noqa: B006, B008
        seen.append(slow(value))
        return seen

    defined = CSIM_TIME()
    helper()
    return defined, helper()


@case([1, 2], at=2)
def default_argument_changed_later(self):
    def helper(value=1):
        return slow(value)

    first = helper()
    helper.__defaults__ = (2,)
    return [first, helper()]


@case("old", at=2)
def function_is_looked_up_before_its_arguments(self):
    box = SimpleNamespace(function=lambda _: slow("old"))
    CALL_THREAD(lambda: setattr(box, "function", lambda _: "new"), 0.5)
    return box.function(slow(None))


@case("slow() missing 1 required positional argument: 'value'", at=0)
def wrong_arguments(self):
    try:
        return slow()
    except TypeError as error:
        return str(error)


@case(8, at=8)
def recursion(self):
    def fibonacci(n):
        return slow(1) if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)

    return fibonacci(5)


def is_even(n):
    return slow(True) if n == 0 else is_odd(n - 1)


def is_odd(n):
    return slow(False) if n == 0 else is_even(n - 1)


@case(False, at=1)
def deep_mutual_recursion(self):
    return is_even(201)


# Scopes


@case((3, 3), at=2)
def closure_with_nonlocal(self):
    total = 0

    def add(n):
        nonlocal total
        total += slow(n)
        return total

    add(1)
    return add(2), total


@case("changed", at=2)
def closure_shared_with_another_thread(self):
    state = "first"

    def change():
        nonlocal state
        state = slow("changed")

    TRIGGER_THREAD(change)
    DELAY(2)
    return state


@case([10, 20, 11], at=3)
def closures_of_one_function(self):
    def counter(count):
        def advance():
            nonlocal count
            count += 1
            return slow(count - 1)

        return advance

    first, second = counter(10), counter(20)
    return [first(), second(), first()]


latest = None


@case((5, 5), at=1)
def global_statement(self):
    global latest
    latest = 2
    latest += slow(3)
    return latest, globals()["latest"]


@case((1, [0, 1], "m", ["a", "b", "method"]), at=5)
def class_body(self):
    class Local(slow(object)):
        a = slow(1)
        b = [slow(n) for n in range(2)]

        def method(self):
            return slow("m")

    names = [name for name in vars(Local) if not name.startswith("__")]
    return Local.a, Local.b, Local().method(), names


@case("unbound", at=1)
def unbound_local(self):
    if slow(False):
        value = 1
    try:
        return value
    except UnboundLocalError:
        return "unbound"


@case(2, at=2)
def import_inside_a_routine(self):
    from csimnb import DELAY as pause

    pause(2)
    return CSIM_TIME()


# Statements


@case(["pair 1 2", "big", "point 3", "other"], at=8)
def match_statement(self):
    def describe(subject):
        match slow(subject):
            case [a, b]:
                return slow(f"pair {a} {b}")
            case int(n) if slow(n > 5):
                return "big"
            case SimpleNamespace(x=x):
                return slow(f"point {x}")
            case _:
                return "other"

    return [describe(subject) for subject in ([1, 2], 9, SimpleNamespace(x=3), 2)]


@case(["else", 1], at=6)
def for_else(self):
    seen = []
    for n in slow(range(2)):
        if slow(n) > 5:
            break
    else:
        seen.append(slow("else"))
    for n in range(5):
        if not slow(n):
            continue
        seen.append(n)
        break
    else:
        seen.append("never")
    return seen


@case("else", at=4)
def while_else(self):
    n = 2
    while slow(n):
        n -= 1
        if n < 0:
            break
    else:
        return slow("else")
    return "broke"


@case("why", at=3, calls=[True, False, "why"])
def assert_statement(self):
    try:
        assert noted(True), noted("unused")
        assert noted(False), noted("why")
    except AssertionError as error:
        return str(error)


@case(1, at=1, total=0)
def augmented_assignment_reads_before_it_waits(self):
    CALL_THREAD(lambda: setattr(self, "total", 100), 0.5)
    self.total += slow(1)
    return self.total


@case({"k": 3}, at=3, calls=["k", 2], table={"k": 1})
def augmented_assignment_evaluates_its_target_once(self):
    slow(self.table)[noted("k")] += noted(2)
    return self.table


@case(([1, 2], True), at=1, items=[1])
def augmented_assignment_in_place(self):
    before = self.items
    self.items += slow([2])
    return self.items, self.items is before


@case(([1, 2],), at=1, pair=([1],))
def augmented_assignment_to_a_tuple_changes_and_fails(self):
    with contextlib.suppress(TypeError):
        self.pair[0] += slow([2])
    return self.pair


@case({"a": 1, "b": 1}, at=3, calls=[1, "a", "b"], table={})
def value_is_evaluated_before_targets(self):
    self.table[noted("a")] = self.table[noted("b")] = noted(1)
    return self.table


@case((1, [0, 9], [7, 8]), at=1, place=0, items=[0, 0])
def unpacking_assigns_left_to_right(self):
    self.place, self.items[self.place], *self.rest = slow((1, 9, 7, 8))
    return self.place, self.items, self.rest


@case((2, [1]), at=1, a=1, items=[2])
def swap(self):
    self.a, self.items[0] = self.items[0], slow(self.a)
    return self.a, self.items


@case([0, 1, 2, 9, 3], at=3, calls=[1, 3, [9]], items=[0, 1, 2, 3])
def augmented_slice(self):
    self.items[noted(1) : noted(3)] += noted([9])
    return self.items


@case(({"b": 2}, [2], False), at=2, calls=["a", 2], table={"a": 1, "b": 2}, items=[0, 1, 2])
def del_statement(self):
    self.extra = 1
    del self.table[noted("a")], self.items[: noted(2)], self.extra
    return self.table, self.items, hasattr(self, "extra")


@case((2, {"k": "v"}, 3), at=4, table={})
def other_kinds_of_target(self):
    for self.turn in range(3):
        DELAY(1)
    with contextlib.nullcontext("v") as self.table["k"]:
        self.size: int = slow(3)
    return self.turn, self.table, self.size


# Classes and decorators


class Base(Device):
    def work(self, n):
        return ["base", slow(n)]


class Left(Base):
    def work(self, n):
        return ["left", *super().work(slow(n))]


class Right(Base):
    def work(self, n):
        return ["right", *super(Right, self).work(n + 1)]  # noqa: UP008


@case((["left", "right", "base", 2], ["base", 5]), at=3)
class SuperInADiamond(Left, Right):
    def routine(self):
        return super().work(1), Base.work(self, 5)


@case(("ClassCell", [["base", 0], ["base", 1]]), at=3)
class ClassCell(Base):
    def routine(self):
        DELAY(1)
        return __class__.__name__, [super(ClassCell, self).work(n) for n in range(2)]


@case((3, 3, 4), at=2)
class _NameMangling(Device):
    def __helper(self, __n):
        self.__secret += slow(__n)
        return self.__secret

    def routine(self):
        def inner():
            return slow(self.__secret + 1)

        self.__secret = 1
        return self.__helper(2), self._NameMangling__secret, inner()


@case(12, at=4)
class Properties(Device):
    stored = 1

    @property
    def doubled(self):
        return slow(2 * self.stored)

    @doubled.setter
    def doubled(self, value):
        self.stored = slow(value)

    def routine(self):
        self.doubled += slow(4)
        return self.doubled


@case((1, 2, True, True), at=4)
class StaticAndClassMethods(Device):
    @staticmethod
    def static(n):
        return slow(n)

    @classmethod
    def made_of(cls, kind):
        return slow(issubclass(cls, kind))

    def routine(self):
        kind = StaticAndClassMethods
        return self.static(1), kind.static(2), self.made_of(kind), kind.made_of(Device)


@dataclass
class Tool:
    duration: float
    uses: int = 0

    def use(self):
        DELAY(self.duration)
        self.uses += 1
        return self.uses

    def __call__(self, times):
        return [self.use() for _ in range(times)]


class BluntTool(Tool):
    def use(self):
        DELAY(10)
        return -super().use()


@case((1, [2, 3], 4, 5), at=10, tool=Tool(2))
def helpers_on_a_plain_object(self):
    bound = self.tool.use
    return self.tool.use(), self.tool(2), bound(), Tool.use(self.tool)


@case([1, -1, "own", 0], at=13)
def one_call_site_with_many_callees(self):
    tools = [Tool(1), BluntTool(1), Tool(1), SimpleNamespace(use=int)]
    tools[2].use = lambda: slow("own")
    results = []
    for tool in tools:
        results.append(tool.use())
    return results


@case(["old", "new"], at=3)
def method_replaced_in_mid_run(self):
    class Local:
        def work(self):
            return slow("old")

    def replacement(self):
        return slow("new", 2)

    thing, results = Local(), []
    for _ in range(2):
        results.append(thing.work())
        Local.work = replacement
    return results


@case((3, True, "missing", [0, 1]), at=7)
def special_methods_that_block(self):
    class Slow:
        def __init__(self):
            self.value = slow(1)

        def __add__(self, other):
            return slow(self.value + other)

        def __bool__(self):
            return slow(True)

        def __getattr__(self, name):
            return slow(name)

        def __getitem__(self, index):
            return range(2)[slow(index)]

    thing = Slow()
    return thing + 2, bool(thing), thing.missing, list(thing)


@case(("a", 0, 2), at=6)
def partials(self):
    class Local(Tool):
        twice = functools.partialmethod(Tool.__call__, 2)

    return functools.partial(slow, delay=2)("a"), functools.partial(DELAY, 2)(), Local(1).twice()[1]


def timed(function):
    @functools.wraps(function)
    def wrapper(*positional, **keywords):
        started = CSIM_TIME()
        DELAY(1)
        return function(*positional, **keywords), CSIM_TIME() - started

    return wrapper


@case(((("x", 2), 3), "work"), at=3)
class WrappedMethod(Device):
    @timed
    @timed
    def work(self, value):
        return slow(value)

    def routine(self):
        return self.work("x"), self.work.__name__


@case((("x", 2), 1), at=3)
def decorator_is_applied_once(self):
    applied = []

    def counted(function):
        applied.append(function)
        return function

    @slow(timed)
    @counted
    def helper():
        return slow("x")

    return helper(), len(applied)


@case(([4, 4, 9], 1), at=2)
def cached_function(self):
    @functools.cache
    def square(n):
        return slow(n * n)

    return [square(2), square(2), square(3)], square.cache_info().hits


@case(["int", "other"], at=3)
def single_dispatch(self):
    @functools.singledispatch
    def kind(value):
        return slow("other")

    @kind.register
    def _(value: int):
        return slow("int", 2)

    return [kind(1), kind("a")]


# Context managers


class Door:
    def __init__(self, name, swallows=False):
        self.name, self.swallows = name, swallows

    def __enter__(self):
        return noted(f"open {self.name}")

    def __exit__(self, kind, error, trace):
        noted(f"close {self.name}" + (f" on {kind.__name__}" if kind else ""))
        return self.swallows


@contextlib.contextmanager
def holding(resource):
    resource.acquire()
    try:
        yield noted("held")
    finally:
        noted("letting go")
        resource.release()


@case("open a", at=3, calls=["open a", "close a"])
def return_from_a_users_context_manager(self):
    with Door("a") as opened:
        return slow(opened)


@case("after", at=6, calls=["open a", "b", "open b", "close b on KeyError", "close a"])
def several_items_and_a_swallowed_error(self):
    with Door("a"), Door(noted("b"), swallows=True):
        fail(KeyError())
    return "after"


@case((1, 0), at=3, calls=["held", "letting go"], desk=Resource(1))
def generator_as_context_manager(self):
    with contextlib.suppress(KeyError), holding(self.desk):
        inside = self.desk.in_use
        fail(KeyError())
    return inside, self.desk.in_use


def occupy(resource, duration):
    """Have another thread hold a unit from now."""

    def hold():
        with resource:
            DELAY(duration)

    TRIGGER_THREAD(hold)
    DELAY(0)


@case((3, 0), at=5, calls=["open a", "callback", "close a"], desk=Resource(1))
def exit_stack(self):
    occupy(self.desk, 3)
    with contextlib.ExitStack() as stack:
        stack.enter_context(Door("a"))
        stack.enter_context(self.desk)
        stack.callback(noted, "callback")
        got = CSIM_TIME()
    return got, self.desk.in_use


@case(((4, 1, 1), 0, 0), at=5, a=Resource(1), b=Resource(1))
def several_resources_in_one_with(self):
    occupy(self.a, 2)
    occupy(self.b, 4)
    with self.a, self.b.using(priority=slow(1)):
        inside = CSIM_TIME(), self.a.in_use, self.b.in_use
        DELAY(1)
    return inside, self.a.in_use, self.b.in_use


@case([1, 3, 0], at=3, desk=Resource(1))
def using_kept_in_a_variable(self):
    turn, times = self.desk.using(priority=2), []
    for duration in (1, 2):
        occupy(self.desk, duration)
        with turn:
            times.append(CSIM_TIME())
    return [*times, self.desk.in_use]


@case(0, at=3, desk=Resource(1))
def every_way_out_of_a_with_releases(self):
    for way in ("continue", "raise", "break"):
        with contextlib.suppress(KeyError), self.desk:
            if slow(way) == "continue":
                continue
            if way == "break":
                break
            raise KeyError
    return self.desk.in_use


@case((0, 0), at=1, a=Resource(1), b=Resource(1))
def with_releases_what_it_entered(self):
    current = self.a
    with current:
        current = slow(self.b)
    return self.a.in_use, current.in_use


@case((0, 1, 0), at=5, a=Resource(1), b=Resource(1))
def interrupt_while_queueing_for_the_second_item(self):
    occupy(self.b, 5)
    interrupt_at(1)
    try:
        with self.a, self.b:
            return "entered"
    except Interrupted:
        return self.a.in_use, self.b.in_use, self.b.waiting


@case("TypeError", at=1)
def with_on_something_else(self):
    try:
        with slow(3):
            return "entered"
    except TypeError as error:
        return type(error).__name__


# Exceptions


@case(("stop", 8), at=5, calls=["inner", "outer", "caught"])
def finally_under_an_interrupt(self):
    def helper():
        try:
            DELAY(10)
        finally:
            noted("inner")

    interrupt_at(2, "stop")
    try:
        try:
            helper()
        finally:
            noted("outer")
    except Interrupted as interrupt:
        noted("caught")
        return interrupt.cause, interrupt.remaining


@case(("second", "first"), at=2)
def interrupt_inside_finally(self):
    interrupt_at(1, "first")
    interrupt_at(2, "second")
    try:
        try:
            DELAY(10)
        finally:
            DELAY(10)
    except Interrupted as interrupt:
        return interrupt.cause, interrupt.__context__.cause


@case(8.5, at=1.5)
def interrupt_inside_a_library_callback(self):
    interrupt_at(1.5)
    try:
        return sorted([10, 20], key=lambda n: slow(n, n))
    except Interrupted as interrupt:
        return interrupt.remaining


@case("finally", at=2)
def return_in_finally(self):
    try:
        fail(KeyError())
    finally:
        return slow("finally")  # noqa: B012


@case("try", at=3, calls=["try", "else", "finally"])
def try_else_finally(self):
    try:
        value = noted("try")
    except KeyError:
        noted("except")
    else:
        noted("else")
        return value
    finally:
        noted("finally")


@case("caught", at=2)
def except_clause_that_blocks(self):
    try:
        fail(KeyError())
    except slow(KeyError):
        return "caught"


@case([("other", None), ("other", ValueError), ("own", KeyError), ("own", None)], at=3)
def exc_info_belongs_to_its_thread(self):
    seen = []

    def other():
        seen.append(("other", sys.exc_info()[0]))
        try:
            raise ValueError
        except ValueError:
            DELAY(1)
            seen.append(("other", sys.exc_info()[0]))
            DELAY(2)

    try:
        raise KeyError
    except KeyError:
        TRIGGER_THREAD(other)
        DELAY(2)
        seen.append(("own", sys.exc_info()[0]))
    seen.append(("own", sys.exc_info()[0]))
    return seen


@case((KeyError, "again"), at=2)
def helper_sees_its_callers_exception(self):
    def current():
        DELAY(1)
        return sys.exc_info()[0]

    def raise_again():
        DELAY(1)
        raise

    try:
        raise KeyError("again")
    except KeyError:
        kind = current()
        try:
            raise_again()
        except KeyError as error:
            return kind, error.args[0]


@case((KeyError, None), at=2)
def implicit_chaining(self):
    try:
        try:
            fail(KeyError())
        except KeyError:
            fail(ValueError())
    except ValueError as error:
        return type(error.__context__), error.__context__.__context__


@case((KeyError, None), at=2)
def explicit_chaining(self):
    try:
        raise slow(ValueError()) from slow(KeyError())
    except ValueError as error:
        return type(error.__cause__), error.__context__


@case(KeyError, at=1)
def interrupt_inside_a_handler(self):
    interrupt_at(1)
    try:
        try:
            raise KeyError
        except KeyError:
            DELAY(5)
    except Interrupted as interrupt:
        return type(interrupt.__context__)


@case([1, 2], at=3)
def exception_group(self):
    sizes = []
    try:
        fail(ExceptionGroup("all", [KeyError(), ValueError(), ValueError()]))
    except* KeyError as group:
        sizes.append(slow(len(group.exceptions)))
    except* ValueError as group:
        sizes.append(slow(len(group.exceptions)))
    return sizes


@case([1, 2, "end"], at=3)
def stop_iteration_from_a_helper(self):
    def take(items):
        DELAY(1)
        return next(items)

    items, taken = iter([1, 2]), []
    try:
        while True:
            taken.append(take(items))
    except StopIteration:
        return [*taken, "end"]


@case((True, None), at=3, calls=["open a", "close a on StopIteration"])
def stop_iteration_through_two_helpers(self):
    def middle(error):
        with Door("a"):
            fail(error)

    raised = StopIteration("value")
    try:
        middle(raised)
    except RuntimeError:
        return "converted"
    except StopIteration as error:
        return error is raised, error.__context__


@case(StopIteration, at=1)
def stop_iteration_in_a_users_generator_is_still_converted(self):
    def values():
        yield fail(StopIteration())

    try:
        return list(values())
    except RuntimeError as error:
        return type(error.__cause__)


@case("caught", at=2)
def generator_exit_from_a_helper(self):
    try:
        fail(GeneratorExit())
    except GeneratorExit:
        return slow("caught")


@case("ModelError", at=1)
def misuse_is_raised_at_the_call(self):
    try:
        DELAY(slow(-1))
    except ModelError:
        return "ModelError"


# Users' own generators


def ticks(count):
    for n in range(count):
        DELAY(1)
        yield n
    return slow("done")


@case([(0, 1), (1, 3)], at=5)
def loop_over_a_generator_that_blocks(self):
    seen = []
    for n in ticks(2):
        seen.append((n, CSIM_TIME()))
        DELAY(1)
    return seen


@case([0, 1, "done"], at=3)
def yield_from(self):
    def outer():
        yield (yield from ticks(2))

    return list(outer())


@case([0, 5, "thrown"], at=3, calls=["closed"])
def send_throw_and_close(self):
    def echo():
        try:
            value = yield 0
            yield slow(value)
        except KeyError:
            yield slow("thrown")
        finally:
            noted("closed")

    generator = echo()
    seen = [next(generator), generator.send(5), generator.throw(KeyError())]
    generator.close()
    return seen


@case([0, 1], at=1)
def helper_that_returns_a_generator(self):
    def numbers():
        DELAY(1)
        return (n for n in range(2))

    return list(numbers())


@case((1, [0]), at=3)
def generator_shared_by_two_threads(self):
    shared, taken = ticks(5), []
    TRIGGER_THREAD(lambda: taken.append(next(shared)))
    DELAY(2)
    return next(shared), taken


@case("x", at=1)
def coroutine_driven_by_hand(self):
    async def work():
        return slow("x")

    try:
        work().send(None)
    except StopIteration as stop:
        return stop.value


# Names mean what they refer to

wait = DELAY
rebound = None


@case([1, 3, 6, 10, 15], at=15)
def aliases(self):
    local, table, times = DELAY, {"wait": DELAY}, []
    wait(1)
    times.append(CSIM_TIME())
    local(2)
    times.append(CSIM_TIME())
    csimnb.DELAY(3)
    times.append(CSIM_TIME())
    table["wait"](4)
    times.append(CSIM_TIME())
    self.pause = DELAY
    self.pause(5)
    return [*times, CSIM_TIME()]


@case([(0, 2), (2, 2), (2, 3), (0, 5)], at=5)
def global_rebound_in_mid_run(self):
    global rebound
    seen = []
    for rebound in (DELAY, abs, slow, DELAY):
        seen.append((rebound(2), CSIM_TIME()))
    return seen


@case([(0, 2), (2, 2), (0, 4)], at=4)
def vocabulary_rebound_in_mid_run(self):
    seen = []
    try:
        for meaning in (csimnb.DELAY, abs, csimnb.DELAY):
            globals()["DELAY"] = meaning
            seen.append((DELAY(2), CSIM_TIME()))
    finally:
        globals()["DELAY"] = csimnb.DELAY
    return seen


@case(("mine 5", 3), at=1)
def own_function_named_delay(self):
    def DELAY(duration):
        csimnb.DELAY(1)
        return f"mine {duration}"

    def helper(WAIT):
        return WAIT(-3)

    return DELAY(5), helper(abs)


@case([1, "item", 1], at=2, shelf=Store())
def get_of_a_dict_and_of_a_store(self):
    CALL_THREAD(lambda: self.shelf.put("item"), 2)
    seen = []
    for source, keys in (({"k": 1}, ["k"]), (self.shelf, []), ({}, ["k", 1])):
        seen.append(source.get(*keys))
    return seen


@case((True, False, True), at=1)
def acquire_of_a_lock(self):
    lock = threading.Lock()
    first, second = lock.acquire(), lock.acquire(timeout=0)
    lock.release()
    with lock:
        return first, second, slow(lock.locked())


@case((True, 0), at=2, desk=Resource(1))
def bound_method_of_a_resource(self):
    occupy(self.desk, 2)
    take, give_back = self.desk.acquire, self.desk.release
    got = take()
    give_back()
    return got, self.desk.in_use


@case((3, 6), at=6)
def code_made_with_exec(self):
    names = {"DELAY": DELAY, "slow": slow}
    exec("def made(n):\n    DELAY(n)\n    return slow(n + 1)\nDELAY(1)", names)
    return names["made"](2), eval("slow(CSIM_TIME() + 2, 2)")


@case(7, at=1)
def eval_sees_the_locals(self):
    n = slow(3)  # noqa: F841
    return eval("n + 4")


# Looking at oneself


@case(["a", "b", "self"], at=3, desk=Resource(1), total=0)
def locals_has_only_the_users_names(self):
    a = slow(1) + slow(2)
    with self.desk:
        self.total += a
        b = DELAY(1)
    return sorted(locals())


@case({"count": 2, "made": 3, "written": 4}, at=1)
def vars_of_a_plain_object_and_of_the_device(self):
    thing = SimpleNamespace(count=1)
    thing.count += slow(1)
    self.made = 3
    vars(self)["written"] = 4
    return {**vars(thing), "made": vars(self)["made"], "written": self.written}


@case(("frame_names", "helper", "frame_names"), at=1)
def frame_names(self):
    def helper():
        DELAY(1)
        caller = sys._getframe(1)
        while not COMPILED and caller.f_globals is not globals():  # the kernel has frames then
            caller = caller.f_back
        return sys._getframe().f_code.co_name, caller.f_code.co_name

    return sys._getframe().f_code.co_name, *helper()


@case([("traceback_lines", "fail(KeyError())"), ("fail", "raise error")], at=1)
def traceback_lines(self):
    try:
        fail(KeyError())
    except KeyError as error:
        return [(frame.name, frame.line) for frame in traceback.extract_tb(error.__traceback__)]


@case(("Its text.", "function_attributes.<locals>.helper", 1), at=1)
def function_attributes(self):
    def helper():
        """Its text."""
        helper.calls += slow(1)

    helper.calls = 0
    helper()
    return helper.__doc__, helper.__qualname__, helper.calls


@case(None, at=2)
def deleted_local_is_freed(self):
    thing = slow(Tool(1))
    reference = weakref.ref(thing)
    del thing
    DELAY(1)
    return reference()


# Recording runs none of the user's code


class Spy:
    """Notes each write and each subscript."""

    def __setattr__(self, name, value):
        CALLS.append(f"set {name}")
        super().__setattr__(name, value)

    def __delattr__(self, name):
        CALLS.append(f"del {name}")
        super().__delattr__(name)

    def __getitem__(self, key):
        CALLS.append(f"get [{key}]")
        return [1]

    def __setitem__(self, key, value):
        CALLS.append(f"set [{key}]")

    def __delitem__(self, key):
        CALLS.append(f"del [{key}]")


@case(2, at=2, calls=["set b", "set [0]", "set b", "set c", "del c"])
def writes_are_made_once(self):
    self.spy = spy = Spy()
    self.spy.b, spy[0] = slow((1, 2))
    self.spy.b += slow(1)
    spy.c = 0
    del self.spy.c
    return spy.b


@case(None, at=2, calls=["get [slice(1, 2, None)]", "set [slice(1, 2, None)]", "del [k]"])
def subscripts_are_not_read_back(self):
    self.spy = Spy()
    self.spy[1:2] += slow([2])
    del self.spy[slow("k")]


@case(None, at=2, calls=["get [k]", "get [k]"])
def path_to_a_write_is_followed_once(self):
    self.spy = Spy()
    self.spy["k"].append(slow(1))
    self.spy["k"][0] = slow(2)


@case([1, 2], at=2, calls=["read", "write", "read", "read"])
def property_is_not_read_back(self):
    class Guarded:
        stored = [0]

        @property
        def value(self):
            CALLS.append("read")
            return self.stored

        @value.setter
        def value(self, value):
            CALLS.append("write")
            self.stored = value

    self.guarded = Guarded()
    self.guarded.value = slow([len(self.guarded.value)])
    self.guarded.value.append(slow(2))
    return self.guarded.value


@case(1, at=2, calls=["n"])
class DeviceWithItsOwnSetattr(Device):
    def __setattr__(self, name, value):
        if name == "n":
            CALLS.append(name)
        super().__setattr__(name, value)

    def routine(self):
        self.n = slow(1)
        return slow(self.n)


def store_in_every_way(device, kind):
    device.value = slow(kind())
    device.value = slow(kind())
    device.items.append(slow(kind()))
    device.table["k"] = slow(kind())
    DELAY(1)


def spy_on(name, result):
    """A class whose special method of this name notes its calls."""

    def method(self, *_):
        CALLS.append(name)
        return result

    return type("Watched", (), {name: method})


@case(None, at=5, items=[], table={})
def repr_is_not_called(self):
    store_in_every_way(self, spy_on("__repr__", "watched"))


@case(None, at=5, items=[], table={})
def eq_is_not_called(self):
    store_in_every_way(self, spy_on("__eq__", False))


@case(None, at=5, items=[], table={})
def hash_is_not_called(self):
    store_in_every_way(self, spy_on("__hash__", 1))


@case(None, at=5, items=[], table={})
def len_is_not_called(self):
    store_in_every_way(self, spy_on("__len__", 1))


@case(None, at=5, items=[], table={})
def getattr_is_not_called(self):
    store_in_every_way(self, spy_on("__getattr__", None))


@case(["b", "a"], at=3)
def cache_that_reorders_when_read(self):
    class Cache(OrderedDict):
        def __getitem__(self, key):
            CALLS.append(key)
            self.move_to_end(key)
            return super().__getitem__(key)

    self.cache = Cache()
    self.cache["b"] = slow(1)
    self.cache["a"] = slow(2)
    return slow(list(self.cache))


@case({"b": [2]}, at=3, table=defaultdict(list))
def default_dict_gains_no_keys(self):
    self.table["a"].append(slow(1))
    self.table["b"].append(slow(2))
    del self.table["a"]
    return slow(dict(self.table))


@case([0, 1, 2], at=2)
def stored_iterator_is_not_consumed(self):
    self.items = slow(iter(range(3)))
    DELAY(1)
    return list(self.items)


# The comparison


def simulation(kind, options, as_helper):
    """The routine runs as a helper of `start_up`, which keeps its result, or as `start_up`."""
    results = []

    def start_up(self):
        results.append(self.routine())

    CALLS.clear()
    model = Model()
    model.add("a", type("Run", (kind,), {"start_up": start_up if as_helper else kind.routine}))
    return Simulation(model, **options), results


@pytest.mark.parametrize(("kind", "result", "at", "calls"), CASES)
def test_a_routine_means_the_same_under_all_options(kind, result, at, calls):
    histories = []
    for options in OPTIONS:
        sim, results = simulation(kind, options, as_helper=True)
        assert sim.run().reason == "finished", (options, sim.last_stop)
        assert (results, sim.now, CALLS) == ([result], at, calls), (
            options,
            results,
            sim.now,
            CALLS,
        )
        events = sim.event_count

        sim, _ = simulation(kind, options, as_helper=False)
        histories.append([sim.step().time for _ in range(events)])
        assert sim.run().reason == "finished", (options, sim.last_stop)
        assert (sim.event_count, sim.now, CALLS) == (events, at, calls), (options, sim, CALLS)
    assert histories == [histories[0]] * len(OPTIONS), histories
