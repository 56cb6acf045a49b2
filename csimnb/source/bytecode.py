"""What a piece of compiled code refers to, and where its lines begin."""

from __future__ import annotations

import dis
import linecache
from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise
from types import CodeType, FunctionType
from typing import NamedTuple

from csimnb.source.files import is_machinery

COMPREHENSION = "<comprehension>"  # the name of a function that the rewriting makes of one
_RESUMING = ("SEND", "RESUME", "JUMP_BACKWARD_NO_INTERRUPT", "END_SEND")  # of a `yield from`


def nested(code: CodeType) -> Iterator[CodeType]:
    """This code, then that of the functions, lambdas and comprehensions inside it."""
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from nested(constant)


def begins_line(code: CodeType, line: int, offset: int) -> bool:
    """False where a run comes back to a line: to finish a long statement, or to leave a `with`."""
    return offset in _beginnings(code, code.co_filename, line)


@lru_cache(maxsize=4096)
def _beginnings(code: CodeType, file: str, line: int) -> frozenset[int]:
    if code.co_name == COMPREHENSION and line == min(lines_in(code)):
        return frozenset()  # it began in the function around it
    steps = [step for step in body(code) if step.positions and step.positions.lineno == line]
    if not linecache.getline(file, line).lstrip().startswith(("for ", "while ")):
        # The compiler copies a `finally` block, so a line can begin in several places.
        steps = [one for one in steps if one.positions == steps[0].positions]
        steps = [one for one in steps if (one.opcode, one.arg) == (steps[0].opcode, steps[0].arg)]
    steps = [one for one in steps if one.opname not in _RESUMING]
    return frozenset(step.offset for step in steps)


def first_offset(code: CodeType) -> int:
    """That of the instruction with which the code's first line begins."""
    return next(step.offset for step in body(code) if step.positions and step.positions.lineno)


def body(code: CodeType) -> Iterator[dis.Instruction]:
    """The instructions that a trace function can hear of."""
    steps = iter(dis.get_instructions(code))
    next((step for step in steps if step.opname == "RESUME"), None)
    return steps


def lines_in(code: CodeType) -> set[int]:
    """The lines on which a trace function hears from this code."""
    places = (step.positions for step in body(code))
    return {place.lineno for place in places if place and place.lineno}


def methods_of(kind: type) -> Iterator[CodeType]:
    for base in kind.__mro__:
        for member in vars(base).values():
            while isinstance(member, FunctionType):
                if not is_machinery(member.__code__):
                    yield member.__code__
                member = getattr(member, "__wrapped__", None)


def assigned_by(kind: type) -> set[str]:
    """The attributes that a type's methods assign to."""
    return set().union(*map(_assigned_in, methods_of(kind)))


@lru_cache(maxsize=4096)
def _assigned_in(method: CodeType) -> frozenset[str]:
    steps = (step for code in nested(method) for step in dis.get_instructions(code))
    return frozenset(step.argval for step in steps if step.opname == "STORE_ATTR")


class Mentions(NamedTuple):
    globals: tuple[str, ...]
    attributes: tuple[str, ...]
    only_appended: frozenset[str]  # names used for nothing but name.append(…) or name.extend(…)
    called: frozenset[str]  # the methods that it calls itself
    imports: tuple[str, ...]


@lru_cache(maxsize=4096)
def mentions(code: CodeType) -> Mentions:
    """The names that a function refers to."""
    names: dict[str, None] = {}
    attributes: dict[str, None] = {}
    appended, used, called, imports = set[str](), set[str](), set[str](), list[str]()
    for part in nested(code):
        for step, following in pairwise(dis.get_instructions(part)):
            if step.opname.endswith(("_GLOBAL", "LOAD_NAME", "_DEREF")):
                appends = following.argval in ("append", "extend") and "LOAD" in step.opname
                (appended if appends else used).add(step.argval)
                if not step.opname.endswith("_DEREF"):
                    names[step.argval] = None
            elif step.opname == "IMPORT_NAME":
                imports.append(step.argval)
            elif step.opname.endswith(("_ATTR", "_METHOD", "IMPORT_FROM")):
                attributes[step.argval] = None
                if step.opname == "LOAD_METHOD" or "NULL|self" in step.argrepr:
                    called.add(step.argval)
    return Mentions(
        tuple(names),
        tuple(attributes),
        frozenset(appended - used),
        frozenset(called),
        tuple(imports),
    )
