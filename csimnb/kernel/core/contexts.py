"""The context variables that routines see, such as NumPy's error state.

Each routine starts with those of whoever called `run`, and what it sets is its own. Until one sets
something, all share one context, so that a switch costs only a comparison.
"""

from __future__ import annotations

import sys
from contextvars import copy_context
from typing import Any


class Contexts:
    def __init__(self) -> None:
        self.callers: Any = None
        self.decimal_settings: object = None
        self.decimal: Any = None  # routines change it in place, so the simulation has a copy
        self.original: Any = None
        self.shared: Any = None  # equal to `original`, between events

    def follow_caller(self) -> None:
        decimal = sys.modules.get("decimal")
        own = None if decimal is None else decimal.getcontext()
        settings = None if own is None else _settings(own)
        callers = copy_context()
        if settings != self.decimal_settings and own is not None:
            self.decimal_settings, self.decimal = settings, own.copy()
        elif not differ(callers, self.callers):
            return
        self.callers = callers
        self.original = callers.copy()
        if decimal is not None:
            self.original.run(decimal.setcontext, self.decimal)
        self.shared = self.original.copy()


def _settings(decimal: Any) -> object:
    traps = list(decimal.traps.values())
    return [decimal.prec, decimal.rounding, decimal.Emin, decimal.Emax, decimal.clamp, traps]


def differ(one: Any, other: Any) -> bool:
    """Python answers at once for a context and its unchanged copy."""
    try:
        return bool(one != other)
    except Exception:  # a variable holds an array, say
        return True
