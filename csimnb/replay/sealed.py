"""Telling that a model can reach nothing that a replay would not repeat.

It errs towards no, which costs only a second replay.
"""

from __future__ import annotations

import dis
from collections.abc import Iterable
from enum import Enum
from types import BuiltinFunctionType, FunctionType, ModuleType
from typing import Any

from csimnb.kernel import Facility
from csimnb.source.bytecode import mentions, nested
from csimnb.source.files import is_library_module, is_users
from csimnb.state.kinds import LEAF, kind_of

UNREPEATABLE = frozenset(
    {"time", "time_ns", "perf_counter", "monotonic", "process_time", "datetime", "uuid1", "uuid4"}
    | {"urandom", "secrets", "SystemRandom", "Random", "default_rng", "id", "hash", "input", "open"}
)
# A set of objects is in the order of their addresses; the others can lead anywhere.
_DOUBTFUL = UNREPEATABLE | {"set", "frozenset", "keys", "seed", "repr", "getattr", "attrgetter"}
_DOUBTFUL |= {"eval", "exec", "globals", "locals", "vars", "dir", "methodcaller", "object"}
_PURE = {"builtins", "bisect", "cmath", "collections", "copy", "enum", "functools", "heapq"}
_PURE |= {"itertools", "math", "operator", "random", "statistics"}


def is_sealed(objects: Iterable[Any]) -> bool:
    """Whether these, all that a model's code leads to, behave the same every time."""
    return all(map(_is_repeatable, objects))


def _is_repeatable(value: Any) -> bool:
    if is_users(value):
        used = mentions(value.__code__)
        names = {*used.globals, *(set(used.attributes) - {"id", "time"})}
        steps = (step for code in nested(value.__code__) for step in dis.get_instructions(code))
        return (
            not used.imports
            and not any(name in _DOUBTFUL or name.startswith("_") for name in names)
            and all(step.opname != "BUILD_SET" for step in steps)
        )
    if isinstance(value, FunctionType | BuiltinFunctionType | type | ModuleType):
        module = value.__name__ if isinstance(value, ModuleType) else value.__module__
        if module is None:  # a method, whose object is judged for itself
            return True
        if isinstance(value, type) and not is_library_module(module):
            return True
        is_pure = module.lstrip("_") in _PURE or module.startswith("csimnb.kernel")
        return is_pure and value.__name__ not in _DOUBTFUL
    if kind_of(value) is LEAF:
        return isinstance(value, Facility | Enum | range)
    return not isinstance(value, set | frozenset)
