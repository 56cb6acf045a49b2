"""A device type's routines, and the lines at which one can end."""

import dis
import inspect
import linecache
import re
from collections.abc import Iterator
from types import CodeType
from typing import Any

from csimnb.debugging.frames import Position
from csimnb.model.device import Device

_RETURN = re.compile(r"[^#]*?(^|[:;])\s*return\b")


def routines_of(kind: type) -> dict[str, CodeType]:
    """Return the code of each of a type's routines, by name."""
    return {name: function.__code__ for name, function in _functions(kind).items()}


def exits_of(kind: type, position: Position) -> set[int]:
    """Return the lines of an ended routine's `return`s, and its last if it can run off the end."""
    for code in _named(kind, position.routine):
        lines = {line for _, _, line in code.co_lines() if line}
        if code.co_filename == position.file and code.co_firstlineno <= position.line <= max(lines):
            returns = {one for one in lines if _RETURN.match(linecache.getline(position.file, one))}
            ends = (one for one in dis.get_instructions(code) if one.opname.startswith("RETURN"))
            runs_off = any(not one.positions or one.positions.lineno not in returns for one in ends)
            return returns | {max(lines)} if runs_off else returns
    return set()


def _functions(kind: type) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for base in kind.__mro__:
        if base not in Device.__mro__:
            for name, value in vars(base).items():
                if inspect.isfunction(value):
                    found.setdefault(name, inspect.unwrap(value))
    return found


def _named(kind: type, name: str) -> Iterator[CodeType]:
    """The functions of that name among a type's routines, inside them, and beside them."""
    functions = list(_functions(kind).values())
    beside = (one.__globals__.get(name) for one in functions)
    codes = [one.__code__ for one in (*functions, *beside) if inspect.isfunction(one)]
    for code in codes:
        codes += filter(inspect.iscode, code.co_consts)
        if code.co_name == name:
            yield code
