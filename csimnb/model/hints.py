"""The likely fix for Python's own errors, when they come from a slip that modellers often make."""

from __future__ import annotations

import inspect
import re
from difflib import get_close_matches
from traceback import walk_tb

from csimnb import kernel
from csimnb.kernel import (
    TIMEOUT,
    Container,
    Interrupted,
    Resource,
    Store,
    Synchron,
    suggest,
    variables_of,
)
from csimnb.model.device import Device
from csimnb.model.model import Model

_NO_ENV = "There is no env: write DELAY(t), CSIM_TIME() and TRIGGER_THREAD(self.routine)."
_INSTEAD: dict[type, dict[str, str]] = {  # of attributes that they lack, mostly SimPy's
    Device: {
        "env": _NO_ENV,
        "now": "The time is CSIM_TIME().",
        "interrupt": "Pass INTERRUPT what TRIGGER_THREAD returned, or the thread's THIS_THREAD().",
    },
    Resource: {
        "request": "Write `with resource:`, or acquire() and then release().",
        "count": "The number of units held is .in_use.",
        "users": "Those who hold a unit are .holders.",
        "queue": "The length of the queue is .waiting.",
    },
    Store: {"append": "Add an item with put(item).", "pop": "Take an item with get()."},
    Container: {"level": "Change the level with put(amount) and get(amount)."},
    Synchron: {
        "succeed": "Write RESUME(synchron, value), or RESUME_ALL to wake every waiter.",
        "wait": "Write WAIT(synchron).",
    },
    Model: dict.fromkeys(
        ("run", "step"), "A Model is only a definition: sim = Simulation(model), then sim.run()."
    ),
}


def add_hint(error: BaseException) -> None:
    """Add a note with the likely fix, if there is one and the error does not have it yet."""
    hint = _hint(error)
    if hint and hint not in getattr(error, "__notes__", ()):
        error.add_note(hint)


def _hint(error: BaseException) -> str:
    if isinstance(error, Interrupted):
        return "Nothing caught it. Put the wait in `try:`, with `except Interrupted as interrupt:`."
    if isinstance(error, AttributeError):
        return _for_attribute(error.obj, error.name or "")
    frames = [frame for frame, _ in walk_tb(error.__traceback__)]
    if not frames or not isinstance(error, NameError | TypeError):
        return ""
    device = frames[-1].f_locals.get("self")
    if not isinstance(device, Device):
        return ""
    if isinstance(error, NameError):
        quoted = re.search(r"'(\w+)'", str(error))  # an UnboundLocalError has no .name
        return _for_name(device, quoted[1]) if quoted else ""
    if "'bool' object does not support the context manager" in str(error):
        return "acquire() returns True or False. Write `with resource:`, without acquire()."
    if called := re.search(r"(\w+|<lambda>)\(\) takes 0 positional arguments but 1", str(error)):
        return _for_no_self(device, called[1])
    return ""


def _for_attribute(owner: object, name: str) -> str:
    if owner is TIMEOUT:
        return "The wait timed out, so there is nothing to read. Test `is TIMEOUT` first."
    for kind, instead in _INSTEAD.items():
        if isinstance(owner, kind) and name in instead:
            return instead[name]
    if not isinstance(owner, Device) or not name:
        return ""
    if _is_vocabulary(name):
        return f"{name} is a function, and no part of the device: write {name}(…), without self."
    routines = [key for key, _ in inspect.getmembers(type(owner), inspect.isfunction)]
    if close := get_close_matches(name, [one for one in routines if one[0] != "_"], 1, 0.8):
        return f"Did you mean the routine {close[0]!r}?"
    known = suggest(name, variables_of(owner), "variables")
    call = f" For CSIM's call, write {name.upper()}(…)." * _is_vocabulary(name.upper())
    return f"{known} A variable needs a first value, such as `{name} = 0` in the type.{call}"


def _is_vocabulary(name: str) -> bool:
    is_call = name.isupper() and callable(getattr(kernel, name, None))
    return is_call or name in ("halt", "list_in_ports", "list_out_ports")


def _for_name(device: Device, name: str) -> str:
    if inspect.ismodule(variables_of(device).get(name)):
        return f"A routine cannot see an import in its type. Import {name} in a cell of its own."
    if name in variables_of(device) or hasattr(type(device), name):
        return f"{name} belongs to the device: write self.{name}."
    return _NO_ENV if name == "env" else ""


def _for_no_self(device: Device, function: str) -> str:
    members = (member for base in type(device).__mro__ for member in vars(base).values())
    if any(getattr(member, "__name__", None) == function for member in members):
        return "A function in a device type is a routine, so its first parameter is self."
    return ""
