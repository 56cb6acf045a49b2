"""Deciding which calls of a function to rewrite, by what their names refer to.

A call that is left alone still works, whatever it turns out to be: if it blocks, the thread keeps
its stack. A call that is rewritten is decided again each time it is made.
"""

from __future__ import annotations

from collections.abc import Iterable
from functools import cached_property, lru_cache, partial
from inspect import CO_ASYNC_GENERATOR, CO_COROUTINE, CO_GENERATOR
from types import BuiltinFunctionType, CodeType, FunctionType, MethodType, ModuleType
from typing import Any

from csimnb.kernel import (
    BLOCKING_METHODS,
    BLOCKING_WORDS,
    METHOD_EFFECTS,
    PLAIN,
    THREAD,
)
from csimnb.source.files import is_library_file, is_machinery
from csimnb.source.outline import UNKNOWN, Call, Outline, member_of, outline_of
from csimnb.source.transform import Plan, rewritten

# What a call may do.
BLOCK = 1
WRITE = 2
DROP = 4  # drop a generator that has not run
ENTER = 8  # run a function of the model's
_ANYTHING = BLOCK | WRITE | DROP | ENTER

_RUNS_LATER = CO_GENERATOR | CO_COROUTINE | CO_ASYNC_GENERATOR
_BLOCKING_NAMES = BLOCKING_METHODS | {word.__name__ for word in BLOCKING_WORDS}


class Rewriter:
    """Gives one kernel the code to run in place of each function."""

    def __init__(self, types: Iterable[type], stackless: bool, records: bool) -> None:
        self.types = list(types)
        self.wanted = BLOCK * stackless | WRITE * records | DROP * (stackless or records)
        self.effects: dict[FunctionType, int] = {}

    def __call__(self, function: FunctionType, use: int) -> tuple[CodeType, bool] | None:
        """New code, and whether it yields; or None if the function is to run as it is."""
        outline = self._outline(function) if self.wanted else None
        if outline is None:
            return None
        wanted = self.wanted
        if use == PLAIN or function.__code__.co_flags & _RUNS_LATER:
            wanted &= ~BLOCK
        effects = tuple([self._of_call(call, outline, function) for call in outline.calls])
        return _rewritten(outline, effects, wanted, function in self._owners, use == THREAD)

    @cached_property
    def _owners(self) -> dict[FunctionType, list[type]]:
        """The device types that have each function as a method."""
        owners: dict[FunctionType, list[type]] = {}
        for kind in self.types:
            for base in kind.__mro__[:-1]:
                for member in vars(base).values():
                    if type(member) is FunctionType:
                        owners.setdefault(member, []).append(kind)
        return owners

    @cached_property
    def _packages(self) -> tuple[str, ...]:
        """Those of the device types, which are the model's code even if they were installed."""
        modules = (kind.__module__ for kind in self.types)
        return tuple(f"{one.rpartition('.')[0] or one}." for one in modules)

    def _outline(self, function: FunctionType) -> Outline | None:
        code = function.__code__
        if is_library_file(code.co_filename) and (
            is_machinery(code)
            or not (
                function in self._owners or f"{function.__module__}.".startswith(self._packages)
            )
        ):
            return None
        return outline_of(code, function.__globals__)

    def _writes(self, outline: Outline, function: FunctionType) -> bool:
        """Whether it has a write that a device would not see by itself."""
        if function in self._owners:
            return not all(map(outline.is_on_self, outline.writes))
        return bool(outline.writes)

    def _of_function(self, function: FunctionType) -> int:
        if function not in self.effects:
            self.effects[function] = _ANYTHING  # for a call of itself
            effects, outline = 0, self._outline(function)
            if outline is not None:
                effects = WRITE * self._writes(outline, function)
                for call in outline.calls:
                    effects |= self._of_call(call, outline, function)
            self.effects[function] = effects
        return self.effects[function]

    def _of_call(self, call: Call, outline: Outline, function: FunctionType) -> int:
        path, method = call.path, call.method
        if method == "with":
            return BLOCK
        if len(path) == 2 and path[0] == outline.self_name and function in self._owners:
            effects = 0
            for kind in self._owners[function]:
                member = member_of(kind, method)
                effects |= (
                    self._of_value(member, call) if type(member) is FunctionType else _ANYTHING
                )
            return effects
        value = outline.global_value(path, function.__globals__)
        if callable(value) and value is not UNKNOWN:
            return self._of_value(value, call)
        if not method or method in outline.attributes:
            return _ANYTHING
        changes = method in METHOD_EFFECTS and not call.on_scratch
        return BLOCK * (method in _BLOCKING_NAMES) | WRITE * changes

    def _of_value(self, value: Any, call: Call) -> int:
        kind = type(value)
        if (kind is BuiltinFunctionType or kind is FunctionType) and value in BLOCKING_WORDS:
            return BLOCK
        if kind is BuiltinFunctionType:
            is_bound = not isinstance(value.__self__, ModuleType)
            changes = value.__name__ in METHOD_EFFECTS if is_bound else call.on_argument
            return WRITE * (changes and not call.on_scratch)
        if kind is partial:
            return self._of_value(value.func, call)
        function = value
        if kind is not FunctionType:
            function = value.__func__ if kind is MethodType else member_of(kind, "__call__")
        if type(function) is not FunctionType:
            return 0
        if function.__code__.co_flags & _RUNS_LATER:
            return self._of_function(function) & ~BLOCK | DROP * call.is_dropped | ENTER
        return self._of_function(function) | ENTER


@lru_cache(maxsize=2048)
def _rewritten(
    outline: Outline, effects: tuple[int, ...], wanted: int, on_device: bool, is_thread: bool
) -> tuple[CodeType, bool] | None:
    """`effects` has what each of the outline's calls may do."""
    calls = {call: one for call, one in zip(outline.calls, effects, strict=True) if one & wanted}
    plan = Plan(
        calls=frozenset(calls),
        blocking=frozenset(call for call in calls if calls[call] & wanted & BLOCK),
        helpers=frozenset(call for call in calls if calls[call] & ENTER),
        records=bool(wanted & WRITE and outline.writes),
        on_device=on_device,
        is_thread=is_thread,
    )
    if not calls and not plan.records:
        return None
    try:
        return rewritten(outline, plan), bool(plan.blocking)
    except (SyntaxError, RecursionError):  # it has passed a limit of the compiler's
        return None
