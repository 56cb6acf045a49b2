"""Devices and routines, as the kernel sees them."""

from __future__ import annotations

import inspect
from types import MethodType
from typing import Any, Final

from mypy_extensions import i32, i64, mypyc_attr

from csimnb.kernel.core.context import misuse
from csimnb.kernel.core.statistics import Level

NOT_VARIABLES: Final = ("_number", "_random", "_streams")


@mypyc_attr(allow_interpreted_subclasses=True)
class Actor:
    """The base of `Device`. Compiled, it holds its number unboxed, which saves 32 bytes."""

    _number: i32
    _random: Any = None

    @property
    def random(self) -> Any:
        stream = self._random
        if stream is None:  # made on first use: it takes 2.5 KB
            device: Any = self
            stream = self._random = device._first_stream()
        return stream

    @random.setter
    def random(self, stream: Any) -> None:
        self._random = stream


def variables_of(device: Any) -> dict[str, object]:
    """A device's shared variables: the declared ones, then any that its routines have added."""
    values = {name: getattr(device, name) for name in device.__slotted__ if hasattr(device, name)}
    values.update(device.__dict__)
    for name in NOT_VARIABLES:
        values.pop(name, None)
    return values


class Census:
    """What the devices of one type have cost in threads, switches and calls."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.standing = Level(0.0, 100_000)
        self.started: i64 = 0
        self.switches: i64 = 0
        self.calls: i64 = 0


class Routine:
    """A function, and how to start it: on which type of device, and as a thread or a call.

    Pending events share one of these, which is smaller than a bound method each.
    """

    def __init__(self, function: Any, owner: object, census: Census, threaded: bool) -> None:
        self.function = function
        self.owner = owner  # None if the function is not a device's method
        self.census = census
        self.threaded = threaded
        self.name: str = getattr(function, "__name__", type(function).__name__)
        self.code: object = getattr(function, "__code__", None)
        self.takes_var = False
        self.last_scheduled: Routine | None = None


NO_ROUTINE: Final = Routine(None, None, Census(""), False)
_MAKES_NO_RUN: Final = inspect.CO_GENERATOR | inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR


def checked_routine(function: Any, owner: object, census: Census, threaded: bool) -> Routine:
    """A Routine for `function`, once it is known to be something that the kernel can start."""
    if not callable(function):
        raise misuse(
            f"expected a routine, but got {function!r}. Pass the method itself, as in "
            "self.state2, with no parentheses and no quotes."
        )
    routine = Routine(function, owner, census, threaded)
    plain = function
    filled = 0 if owner is None else 1
    if isinstance(function, MethodType):
        plain, filled = function.__func__, 1
    code = getattr(plain, "__code__", None)
    if code is None:
        routine.takes_var = _needs_argument(function)
        return routine
    if code.co_flags & _MAKES_NO_RUN:
        raise misuse(not_a_plain_function(routine.name))
    if hasattr(plain, "__wrapped__"):
        plain = inspect.unwrap(plain)
        code = getattr(plain, "__code__", code)
    declared = code.co_argcount - filled
    required = declared - len(getattr(plain, "__defaults__", None) or ())
    if declared < 0 and not code.co_flags & inspect.CO_VARARGS:
        raise misuse(f"{routine.name} has no self parameter. Write def {routine.name}(self).")
    if required > 1:
        raise misuse(
            f"{routine.name} needs {required} arguments, but a routine gets only its thread "
            "variable. Pass several values as one tuple."
        )
    if not filled and required == 1 and code.co_varnames[0] == "self":
        raise misuse(f"{routine.name} is not bound to a device. Pass self.{routine.name}.")
    # A default on a lambda's parameter captures a value; it does not ask for the variable.
    routine.takes_var = (declared if filled else required) >= 1
    return routine


def not_a_plain_function(name: str) -> str:
    return (
        f"{name} uses yield or async, so calling it would run none of it. Routines are plain "
        "functions: write DELAY(1), with no yield, async or await."
    )


def _needs_argument(function: Any) -> bool:
    try:
        inspect.signature(function).bind()
    except TypeError:
        return True
    except ValueError:  # a builtin, such as list.append, that publishes no signature
        return True
    return False
