"""Calling a rewritten helper from code that cannot yield: `f(x)` becomes `site.find(f)(x)`.

The call stays one from Python to Python, so recursion goes as deep as in the code as written.
"""

from __future__ import annotations

from functools import partial
from inspect import CO_COROUTINE, CO_GENERATOR
from types import BuiltinFunctionType, FunctionType, MethodType
from typing import Any, Final

from csimnb.kernel.core.context import CONTEXT
from csimnb.kernel.core.variants import PLAIN
from csimnb.kernel.recording.writes import LIST_FUNCTIONS, is_recorded_collection
from csimnb.kernel.sites import Site

_BUILTIN: Final[object] = BuiltinFunctionType
_FUNCTION: Final[object] = FunctionType
_METHOD: Final[object] = MethodType
_BIND: Final[Any] = MethodType
_RUNS_LATER: Final = CO_GENERATOR | CO_COROUTINE


class HelperSite:
    """What may change a collection, or wraps a function of the model's, is left to `site`."""

    def __init__(self, site: Site) -> None:
        self.site = site

    def find(self, f: Any) -> object:
        kernel, kind = CONTEXT.running, type(f)
        if kernel is None or isinstance(f, type):
            return f
        if kind is _BUILTIN and not (
            is_recorded_collection(kernel, f.__self__) or f in LIST_FUNCTIONS
        ):
            return f
        function = f.__func__ if kind is _METHOD else f
        if type(function) is not _FUNCTION or self._drops_generator(function):
            return partial(self.site.call_with, f)
        made = kernel.routines.variants.of(function, PLAIN, kind is _METHOD).function
        if f is function:
            return f if made is None else made
        if made is not None:
            return _BIND(made, f.__self__)
        return partial(self.site.call_with, f) if is_recorded_collection(kernel, f.__self__) else f

    def _drops_generator(self, function: Any) -> bool:
        return self.site.is_dropped and bool(function.__code__.co_flags & _RUNS_LATER)
