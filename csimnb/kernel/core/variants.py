"""The rewritten functions that run in place of the user's own."""

from __future__ import annotations

import sys
from functools import partial
from inspect import getattr_static
from types import FunctionType, MethodType
from typing import Any, Final

from mypy_extensions import i64

# How a function is used, which decides how it is rewritten.
PLAIN: Final = 0  # its caller cannot yield
HELPER: Final = 1  # its caller can
THREAD: Final = 2  # the kernel starts it as a thread

_MOST_DEPTH: Final = 3000  # each generator in a chain takes C stack, which a plain call does not


class Variant:
    """What to call instead, if anything. If it `yields`, it is a generator function."""

    def __init__(self, function: Any, yields: bool) -> None:
        self.function = function
        self.yields = yields
        self.has_defaults = False


UNCHANGED: Final = Variant(None, False)


class Variants:
    """`rewrite(function, use)` gives new code and whether it yields, or None for no change."""

    def __init__(self, rewrite: Any) -> None:
        self.rewrite = rewrite
        self.calls: i64 = 0
        self.by_function: list[dict[object, Variant]] = [{}, {}, {}]
        self.by_code: list[dict[int, Any]] = [{}, {}, {}]  # by id: `by_function` keeps it taken
        self.last_unchanged: list[object] = [None, None, None]  # code

    def of(self, function: Any, use: i64, is_method: bool) -> Variant:
        self.calls += 1
        if not self.calls & 255 and _is_too_deep():
            self.calls = -1  # so that the next call is checked too
            return UNCHANGED
        variant = self.by_function[use].get(function)
        if variant is None:
            variant = self._make(function, use, is_method)
        if variant.has_defaults:  # which can be replaced at any time
            variant.function.__defaults__ = function.__defaults__
            variant.function.__kwdefaults__ = function.__kwdefaults__
        return variant

    def of_callable(self, target: Any, use: i64) -> Variant:
        """The same for a method, a partial, or an object that can be called."""
        kind: Any = type(target)
        if kind is FunctionType:
            return self.of(target, use, False)
        if kind is partial:
            inner = self.of_callable(target.func, use)
            if inner is UNCHANGED:
                return inner
            return Variant(partial(inner.function, *target.args, **target.keywords), inner.yields)
        if kind is MethodType:
            function, owner = target.__func__, target.__self__
        else:
            function, owner = getattr_static(kind, "__call__", None), target
        variant = self.of(function, use, True) if type(function) is FunctionType else UNCHANGED
        if variant is UNCHANGED:
            return variant
        return Variant(MethodType(variant.function, owner), variant.yields)

    def _make(self, function: Any, use: i64, is_method: bool) -> Variant:
        code = function.__code__
        if code is self.last_unchanged[use] and not is_method:
            return UNCHANGED
        known = self.by_code[use]
        is_first = id(code) not in known
        if is_first:
            known[id(code)] = self.rewrite(function, use)
        rewritten, variant = known[id(code)], UNCHANGED
        if rewritten is None:
            self.last_unchanged[use] = code
        else:
            name, closure = function.__name__, function.__closure__
            made = FunctionType(rewritten[0], function.__globals__, name, None, closure)
            variant = Variant(made, rewritten[1])
            variant.has_defaults = bool(function.__defaults__ or function.__kwdefaults__)
        if is_first or is_method:  # a closure that is made for each job must not be kept
            self.by_function[use][function] = variant
        return variant


def _is_too_deep() -> bool:
    if sys.getrecursionlimit() <= _MOST_DEPTH:
        return False
    try:
        sys._getframe(_MOST_DEPTH)
    except ValueError:
        return False
    return True
