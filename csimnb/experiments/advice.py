"""`thread_advice`: the lines where threads stand, and what would free them and their stacks."""

from __future__ import annotations

import ast
import linecache
from collections.abc import Iterator
from inspect import CO_GENERATOR
from math import inf
from types import CodeType
from typing import Any

import pandas as pd

from csimnb.dataframes import frame
from csimnb.experiments.notices import warn
from csimnb.simulation.simulation import Simulation
from csimnb.simulation.standing import StandingPlace
from csimnb.source.files import is_library_file, is_machinery
from csimnb.source.outline import UNKNOWN, outline_of
from csimnb.source.reach import (
    ALWAYS_WAITS,
    ANYTHING,
    Action,
    Reach,
    Scope,
    scope_of,
)
from csimnb.source.syntax import syntax_of
from csimnb.source.transform import original_of
from csimnb.wording import ModelError

_FORMS = {  # a wait's trigger form and call form
    "DELAY": ("TRIGGER_THREAD", "CALL_THREAD"),
    "RECEIVE": ("TRIGGER_RECEIVE_ANY", "CALL_ON_RECEIVE_ANY"),
    "RECEIVE any port": ("TRIGGER_RECEIVE_ALL_PORTS", "CALL_ON_RECEIVE_ALL_PORTS"),
    "WAIT": ("SET_WAITING_TRIGGER", "SET_WAITING_CALL"),
    "SEND": ("TRIGGER_SEND", "CALL_ON_SEND"),
    "acquire": ("TRIGGER_ACQUIRE", "CALL_ON_ACQUIRE"),
    "get": ("TRIGGER_GET", "CALL_ON_GET"),
    "put": ("TRIGGER_PUT", "CALL_ON_PUT"),
    "ALL_OF": ("TRIGGER_ALL_OF", "CALL_ON_ALL_OF"),
    "JOIN": ("TRIGGER_JOIN", "CALL_ON_JOIN"),
    "WAIT_ANY": ("TRIGGER_WAIT_ANY", "CALL_ON_WAIT_ANY"),
    "WAIT_UNTIL": ("TRIGGER_WAIT_UNTIL", "CALL_ON_WAIT_UNTIL"),
}
_ALWAYS_BLOCKING = (*ALWAYS_WAITS, ANYTHING)


def thread_advice(sim: Simulation) -> pd.DataFrame:
    """Rank the source lines where threads stand, and say what would free them.

    For each line: the `threads` and `stacks` there now, and the threads' `peak`; what replacing it
    `frees` of the mean number of standing threads, and `frees_at_peak` of their peak; the
    `replacement`; and whether the rest of the routine `can_be_call`, or would block again, with a
    `note` on where. If threads keep a stack there, `stack_note` says why, and what would free it.

    It covers the whole run since any warm-up. With `record=False` it can only go by the threads
    that stand at this moment.
    """
    if not isinstance(sim, Simulation):
        raise ModelError(f"thread_advice takes a Simulation that has run, not {sim!r}.")
    places, since = sim.standing_places()
    if not places and not sim.is_recorded and sim.thread_totals()["switches"]:
        warn("No thread stands now, and no history was kept. Use Simulation(model, record=True).")
    table = frame(
        _rows(sim, places),
        type=str,
        routine=str,
        line=int,
        source=str,
        threads=int,
        stacks=int,
        peak=int,
        frees=float,
        frees_at_peak=int,
        replacement=str,
        can_be_call=bool,
        note=str,
        stack_note=str,
    )
    table = table.sort_values(["frees", "peak"], ascending=False, ignore_index=True)
    table.attrs["since"] = since
    return table


def _rows(sim: Simulation, places: list[StandingPlace]) -> Iterator[tuple[Any, ...]]:
    kinds, limited = set(sim.table("resources", 1000)["kind"]), sim.types_with_limited_links()
    for place in places:
        code, line = original_of(place.code), place.span[0]
        routine = scope_of(getattr(place.device, place.routine, None))
        scope = Scope(code, routine.module if routine else {}, _names(code, place.device))
        later = [
            action
            for action in _actions_after(place, scope, routine)
            if _may_block(action, kinds, type(place.device).__name__ in limited)
        ]
        trigger, call = _forms(place, scope)
        yield (
            type(place.device).__name__,
            place.routine,
            line,
            linecache.getline(code.co_filename, line).strip(),
            place.threads,
            place.threads if place.stack else 0,
            place.peak,
            place.mean,
            place.share_of_peak,
            trigger if later else call,
            not later,
            _note(code, place.routine, later, call),
            _stack_note(place.stack, sim.blueprint.stackless),
        )


def _names(code: CodeType, device: object) -> dict[str, object]:
    """In a method of the device, its first parameter."""
    functions = (one for base in type(device).__mro__ for one in vars(base).values())
    is_method = any(getattr(one, "__code__", None) is code for one in functions)
    return {code.co_varnames[0]: device} if is_method and code.co_argcount else {}


def _actions_after(place: StandingPlace, scope: Scope, routine: Scope | None) -> Iterator[Action]:
    reach = Reach(follows_triggers=False)
    if routine is not None and routine.code is scope.code:
        yield from reach.of_scope(routine, place.span)
        return
    yield from reach.of_scope(scope, place.span)
    for action in reach.of_scope(routine, None) if routine else ():  # the helper will return to it
        if (action.code, action.line) != (scope.code, place.span[0]):
            yield action


def _may_block(action: Action, kinds: set[str], has_limited_link: bool) -> bool:
    """What cannot be identified is taken to block, since a trigger is safe wherever a call is."""
    target: Any = action.target
    if action.verb in ("get", "put"):
        if target is UNKNOWN:
            return bool(kinds - {"Resource"})
        return action.verb == "get" or target.capacity < inf
    if action.verb == "acquire":
        return target is not UNKNOWN or "Resource" in kinds
    return has_limited_link if action.verb == "SEND" else action.verb in _ALWAYS_BLOCKING


def _forms(place: StandingPlace, scope: Scope) -> tuple[str, str]:
    trigger, call = _FORMS.get(place.wait) or _FORMS[place.wait.split()[0]]
    outline = outline_of(scope.code, scope.module)
    node = outline and outline.node_at(place.span)
    if not place.wait.startswith("WAIT ") or not isinstance(node, ast.Call):
        return trigger, call
    has_timeout = len(node.args) == 3 or any(one.arg == "timeout" for one in node.keywords)
    return trigger + "_WITH_TIMEOUT" * has_timeout, call + "_WITH_TIMEOUT" * has_timeout


def _note(code: CodeType, routine: str, later: list[Action], call: str) -> str:
    places = dict.fromkeys(
        f"{one.line}" if one.code is code else f"{one.line} of {one.code.co_name}"
        for one in later
        if one.code is not None
    )
    note = "Its source could not be read." if later else "The rest does not block."
    if places:
        lines, them = ("lines", "those") if len(places) > 1 else ("line", "that")
        note = (
            f"The rest may block at {lines} {', '.join(places)}; with {them} replaced too, {call}."
        )
    if code.co_name not in (routine, f"<{routine}>"):
        note += f" The line is in {code.co_name}, so {routine} must be split where it calls it."
    return note


def _stack_note(stack: list[CodeType], stackless: bool) -> str:
    """Why the wait could not be rewritten, and what would help."""
    if not stack:
        return ""
    if not stackless:
        return "The simulation has stackless=False. Leave that out."
    own = [code for code in stack if not is_machinery(code)]
    for code in map(original_of, own):  # its callers have no wait of their own to rewrite
        if code.co_flags & CO_GENERATOR and not is_library_file(code.co_filename):
            name = "A generator expression" if code.co_name == "<genexpr>" else code.co_qualname
            return f"{name} is a generator of your own. Wait in a plain function instead."
    for code in own:
        original = original_of(code)
        name = original.co_qualname
        if code.co_flags & CO_GENERATOR and code is not original:
            continue
        if is_library_file(code.co_filename):
            return f"The wait is inside {name}, of a library. Wait before or after calling that."
        if syntax_of(original) is None:
            return (
                f"The source of {name} is missing, or has changed since it was defined. Define it "
                "in a cell or a file, and run that again."
            )
        return (
            f"{name}, or what it leads to, was called by Python or a library, as a sort key is, or "
            "through an attribute that was not known to hold it. Call what waits by its own name."
        )
    return "The wait is called by a library, or under a name that meant something else at first."
