"""Routines: the functions that the kernel starts, as threads or as calls."""

from __future__ import annotations

import inspect
from functools import partial
from types import BuiltinFunctionType, CoroutineType, FunctionType, GeneratorType, MethodType
from typing import Any, Final, cast

from mypy_extensions import i32, i64

from csimnb.kernel.core.actors import Actor
from csimnb.kernel.core.context import misuse
from csimnb.kernel.core.errors import KERNEL_FOLDER
from csimnb.kernel.core.statistics import Level
from csimnb.kernel.core.variants import PLAIN, THREAD, Variants


class Numbering:
    """How many threads of one routine each device has started."""

    def __init__(self, before: int) -> None:
        self.before = before  # 1 for start_up, whose first thread has no number
        self.first: i64 = 0
        self.counts: list[int] = []  # by device, from `first` on

    def next(self, device: i64) -> int:
        if not self.counts:
            self.first = device
        elif device < self.first:
            more = min(self.first, max(self.first - device, i64(len(self.counts))))
            self.counts = [self.before] * more + self.counts
            self.first -= more
        place = device - self.first
        while place >= len(self.counts):
            self.counts.append(self.before)
        count = self.counts[place] = self.counts[place] + 1
        return count


class Census:
    """What the devices of one type have cost in threads, stacks, switches and calls."""

    def __init__(self, name: str, plain_variables: frozenset[str]) -> None:
        self.name = name
        self.plain_variables = plain_variables  # nothing of the user's hears of their use
        self.standing = Level(0.0, 100_000)
        self.stacks = Level(0.0, 100_000)
        self.started: i64 = 0
        self.switches: i64 = 0
        self.calls: i64 = 0
        self.numberings: dict[str, Numbering] = {}  # by the routine's name

    def reset(self, now: float) -> None:
        self.standing.reset(now)
        self.stacks.reset(now)
        self.started = self.switches = self.calls = 0


class Routine:
    """A function, and how to start it: on which type of device, and as a thread or a call.

    Pending events share one of these, which is smaller than a bound method each.
    """

    def __init__(self, function: Any, owner: object, census: Census, threaded: bool) -> None:
        self.function = function
        self.body = function  # what runs in its place
        self.yields = False  # whether that makes a generator
        self.owner = owner  # None if the function is not a device's method
        self.census = census
        self.threaded = threaded
        self.name: str = getattr(function, "__name__", type(function).__name__)
        self.code: object = getattr(function, "__code__", None)
        self.takes_var = False
        self.last_scheduled: Routine | None = None
        self.numbering: Numbering | None = None

    def call(self, device: object, var: object) -> object:
        if self.owner is None:
            return self.body(var) if self.takes_var else self.body()
        return self.body(device, var) if self.takes_var else self.body(device)

    def release(self) -> None:
        """Let go of the user's objects: a handle in a variable would close a cycle through them."""
        self.owner = self.function = self.body = None


NO_ROUTINE: Final = Routine(None, None, Census("", frozenset()), False)
_METHOD: Final[object] = MethodType
_GENERATOR: Final[object] = GeneratorType
_COROUTINE: Final[object] = CoroutineType
_MAKES_NO_RUN: Final = inspect.CO_GENERATOR | inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR


class Routines:
    """Those of one simulation."""

    def __init__(self, rewrite: Any) -> None:
        self.variants = Variants(rewrite)
        self.censuses: dict[object, Census] = {}  # by the class of the live devices
        self.methods: dict[object, Routine] = {}
        self.needs_argument: dict[object, bool] = {}  # by `_signature_key`
        self.found_on: i32 = -1  # the device of the method that `find` last returned

    def find(self, target: Any, running: Routine, own: object, threaded: bool) -> Routine:
        """The Routine for what is being scheduled by `running`, on the device `own`."""
        device = target.__self__ if type(target) is _METHOD else None
        if device is not own and not isinstance(device, Actor):
            return self._new(target, None, running.census, threaded)
        self.found_on = cast(Actor, device)._number
        function = target.__func__
        routine = running.last_scheduled  # most often it is the same one again
        if (
            routine is None
            or routine.function is not function
            or routine.owner is not type(device)
            or routine.threaded != threaded
        ):
            routine = self.method(function, type(device), threaded)
            if running.owner is not None:
                running.last_scheduled = routine
        return routine

    def method(self, function: Any, owner: object, threaded: bool) -> Routine:
        key = (function, owner, threaded)
        routine = self.methods.get(key)
        if routine is None:
            if owner not in self.censuses:
                raise misuse(f"{function.__name__} is a routine of another simulation's device.")
            routine = self.methods[key] = self._new(function, owner, self.censuses[owner], threaded)
        return routine

    def start_up(self, function: Any, owner: object) -> Routine:
        """That of a device's first thread."""
        routine = self.methods.get((function, owner))
        if routine is None:
            routine = self._new(function, owner, self.censuses[owner], True)
            self.methods[function, owner] = routine
            routine.census.numberings[routine.name].before = 1
            routine.numbering = None
        return routine

    def _new(self, function: Any, owner: object, census: Census, threaded: bool) -> Routine:
        if not callable(function):
            raise misuse(
                f"expected a routine, but got {function!r}. Pass the method itself, as in "
                "self.state2, with no parentheses and no quotes."
            )
        routine = Routine(function, owner, census, threaded)
        routine.takes_var = _takes_var(
            function, routine.name, owner is not None, self.needs_argument
        )
        if threaded:
            routine.numbering = census.numberings.get(routine.name)
            if routine.numbering is None:
                routine.numbering = census.numberings[routine.name] = Numbering(0)
        variant = self.variants.of_callable(function, THREAD if threaded else PLAIN)
        if variant.function is not None:
            routine.body, routine.yields = variant.function, variant.yields
        return routine

    def close(self) -> None:
        for routine in self.methods.values():
            routine.release()
        self.variants = Variants(None)
        self.needs_argument.clear()


def _takes_var(function: Any, name: str, is_method: bool, known: dict[object, bool]) -> bool:
    """Whether it wants the thread variable. Raise a ModelError if the kernel cannot start it."""
    plain = function
    filled = 1 if is_method else 0
    if isinstance(function, MethodType):
        plain, filled = function.__func__, 1
    code = getattr(plain, "__code__", None)
    if code is None or code.co_filename.startswith(KERNEL_FOLDER):  # as if it were compiled
        key = _signature_key(function)
        if key is None:
            return _needs_argument(function)
        if key not in known:
            known[key] = _needs_argument(function)
        return known[key]
    if code.co_flags & _MAKES_NO_RUN:
        raise misuse(not_a_plain_function(name))
    if hasattr(plain, "__wrapped__"):
        plain = inspect.unwrap(plain)
        code = getattr(plain, "__code__", code)
    declared: int = code.co_argcount - filled
    required = declared - len(getattr(plain, "__defaults__", None) or ())
    if declared < 0 and not code.co_flags & inspect.CO_VARARGS:
        raise misuse(f"{name} has no self parameter. Write def {name}(self).")
    if required > 1:
        raise misuse(
            f"{name} needs {required} arguments, but a routine gets only its thread "
            "variable. Pass several values as one tuple."
        )
    if not filled and required == 1 and code.co_varnames[0] == "self":
        raise misuse(f"{name} is not bound to a device. Pass self.{name}.")
    # A default on a lambda's parameter captures a value; it does not ask for the variable.
    return (declared if filled else required) >= 1


def check_result(dropped: Any) -> None:
    """Refuse to drop a generator or coroutine that has not run: its work would be skipped."""
    if type(dropped) is _GENERATOR:
        is_new = inspect.getgeneratorstate(dropped) == inspect.GEN_CREATED
    else:
        is_new = (
            type(dropped) is _COROUTINE
            and inspect.getcoroutinestate(dropped) == inspect.CORO_CREATED
        )
    if is_new:
        dropped.close()
        raise misuse(not_a_plain_function(dropped.__name__))


def not_a_plain_function(name: str) -> str:
    return (
        f"{name} uses yield or async, so calling it would run none of it. Routines are plain "
        "functions: write DELAY(1), with no yield, async or await."
    )


def _signature_key(function: Any) -> object:
    """A key that only callables of one signature share, or None. Reading a signature is slow."""
    kind = type(function)
    if kind is BuiltinFunctionType:
        return type(function.__self__), function.__module__, function.__qualname__
    if kind is MethodType:
        inner = _signature_key(function.__func__)
        return None if inner is None else (inner,)
    if (kind is not partial and kind is not FunctionType) or function.__dict__:
        return None  # an attribute, such as __wrapped__, can give it another signature
    if kind is partial:
        inner = _signature_key(function.func)
        return None if inner is None else (inner, len(function.args), tuple(function.keywords))
    return function.__code__, len(function.__defaults__ or ()), tuple(function.__kwdefaults__ or ())


def _needs_argument(function: Any) -> bool:
    try:
        inspect.signature(function).bind()
    except TypeError:
        return True
    except ValueError:  # a builtin, such as list.append, that publishes no signature
        return True
    return False
