"""Where a routine could block next, from its bytecode: a cell's source may not be a function's.

Names are looked up on a live device. Where that cannot tell, as with `self.stores[i].get()`, a
call is taken to block, since a trigger is safe wherever a call is.
"""

from __future__ import annotations

import dis
import inspect
import linecache
import re
from bisect import bisect_right
from collections.abc import Collection, Iterator
from math import inf
from types import CodeType, FunctionType
from typing import Any, NamedTuple

from csimnb.kernel import Buffer, Kernel, Resource, variables_of
from csimnb.model.checks import BLOCKING
from csimnb.model.device import Device

_JUMPS = {*dis.hasjrel, *dis.hasjabs}
_NO_WAY_ON = ("RETURN_", "RAISE_VARARGS", "RERAISE", "JUMP_FORWARD", "JUMP_BACKWARD")
_ENTER = ("LOAD_SPECIAL", "__enter__")  # how Python 3.14 begins a `with`
_UNKNOWN = object()


class Site(NamedTuple):
    """One call in the source. The compiler may have made several copies of it."""

    code: CodeType
    span: Any  # its lines and columns

    @property
    def line(self) -> int:
        return int(self.span.lineno or self.code.co_firstlineno)


def site_at(code: CodeType, offset: int) -> Site:
    steps = list(dis.get_instructions(code))
    return Site(code, steps[bisect_right(steps, offset, key=lambda one: one.offset) - 1].positions)


def has_timeout(wait: Site) -> bool:
    """Whether a WAIT is given a time-out: by name, or as its third argument."""
    steps = list(dis.get_instructions(wait.code))
    calls = [one for one in steps if one.positions == wait.span and one.opname.startswith("CALL")]
    lines = linecache.getlines(wait.code.co_filename)[wait.line - 1 : wait.span.end_lineno]
    return any(call.arg == 3 for call in calls) or bool(re.search(r"timeout\s*=", "".join(lines)))


class Surroundings:
    """What matters of the whole model. `seen` has the sites where threads are known to block."""

    def __init__(self, kernel: Kernel, seen: Collection[Site]) -> None:
        self.seen = seen
        registry = kernel.registry
        bounded = (channel for channel in registry.channels if channel.room < inf)
        self.blocked_by_links = {type(kernel.devices[channel.device]) for channel in bounded}
        self.routines: dict[str, list[Any]] = {}
        kinds: Any = registry.censuses
        for base in dict.fromkeys(base for kind in kinds for base in kind.__mro__):
            for name, member in vars(base).items():
                self.routines.setdefault(name, []).append(member)
        self.has_buffers = any(isinstance(one, Buffer) for one in registry.facilities)
        self.has_resources = any(isinstance(one, Resource) for one in registry.facilities)


class Reader:
    """Reads the routines of one device."""

    def __init__(self, device: Device, model: Surroundings) -> None:
        self.device = device
        self.model = model
        self.sends_block = type(device) in model.blocked_by_links

    def after(self, site: Site, routine: str) -> list[Site]:
        """The other sites at which a thread that goes on from `site` could block."""
        function = _function(inspect.getattr_static(self.device, routine, None))
        names = function.__globals__ if function else {}
        found = list(self._blocking(site.code, names, _reachable_from(site), {site.code}))
        if function and function.__code__ is not site.code:  # in a helper: it will return
            found += self._blocking(function.__code__, names, None, {site.code, function.__code__})
        return [other for other in dict.fromkeys(found) if other != site]

    def _blocking(
        self, code: CodeType, names: dict[str, Any], part: set[int] | None, read: set[CodeType]
    ) -> Iterator[Site]:
        """The sites in `part` of this code, or in all of it, and in whatever they call."""
        inner = {one.co_name: one for one in code.co_consts if isinstance(one, CodeType)}
        for step, name, owner, value in self._calls(code, names):
            if part is not None and step.offset not in part:
                continue
            if (site := Site(code, step.positions)) in self.model.seen or self._blocks(name, owner):
                yield site
                continue
            # Of super(), or of a device in a local variable: any routine of that name may be meant.
            values = self.model.routines.get(name, []) if owner is _UNKNOWN else [value]
            callees = [(one.__code__, one.__globals__) for one in map(_function, values) if one]
            if name in inner:
                callees.append((inner[name], names))
            for callee, its_names in callees:
                if callee not in read:
                    read.add(callee)
                    yield from self._blocking(callee, its_names, None, read)

    def _blocks(self, name: str, owner: object) -> bool:
        if name in ("get", "put"):
            if not isinstance(owner, Buffer):
                return owner is _UNKNOWN and self.model.has_buffers
            return name == "get" or owner._capacity < inf
        if name in ("acquire", "with"):
            return isinstance(owner, Resource) or (owner is _UNKNOWN and self.model.has_resources)
        return self.sends_block if name == "SEND" else name in BLOCKING

    def _calls(self, code: CodeType, names: dict[str, Any]) -> Iterator[tuple[Any, str, Any, Any]]:
        """Each call's instruction, the name called, what it is an attribute of, and its value."""
        value: Any = _UNKNOWN
        entered = set()
        pending: list[tuple[Any, str, Any, Any]] = []
        for step in dis.get_instructions(code):
            operation, span, owner = step.opname, step.positions, value
            name = (
                step.argval[-1] if isinstance(step.argval, tuple) and step.argval else step.argval
            )
            if operation in ("LOAD_GLOBAL", "LOAD_NAME"):
                owner, value = None, names.get(name, _UNKNOWN)
            elif "LOAD_FAST" in operation or operation == "LOAD_DEREF":
                owner, value = None, self.device if name == "self" else _UNKNOWN
            elif operation == "LOAD_SUPER_ATTR":
                owner = value = _UNKNOWN
            elif operation in ("LOAD_ATTR", "LOAD_METHOD"):
                value = _attribute(owner, name)
            elif operation == "BEFORE_WITH" or (operation, step.argrepr) == _ENTER:
                entered.add(span)
                yield step, "with", owner, None
                continue
            elif operation in ("CALL", "CALL_KW", "CALL_FUNCTION_EX"):
                value = _UNKNOWN
                if span not in entered:  # or it is the end of that `with`
                    yield step, *_callee(pending, span)
                continue
            else:
                if operation not in ("EXTENDED_ARG", "PUSH_NULL"):
                    value = _UNKNOWN
                continue
            pending.append((span, name, owner, value))


def _function(value: object) -> FunctionType | None:
    """The Python function behind a value, unless it is csimnb's own."""
    value = getattr(value, "__func__", value) if callable(value) else None
    if not isinstance(value, FunctionType) or str(value.__module__).startswith("csimnb.kernel"):
        return None
    function = inspect.unwrap(value)
    return function if isinstance(function, FunctionType) else None


def _callee(loads: list[tuple[Any, str, Any, Any]], call: Any) -> tuple[str, Any, Any]:
    """A call is of the last name loaded that begins where the call does."""
    start = call.lineno, call.col_offset
    for span, name, owner, value in reversed(loads):
        if (span.lineno, span.col_offset) == start:
            return name, owner, value
    return "", None, None


def _attribute(owner: Any, name: str) -> Any:
    """Without running any of the model's code, as a property would."""
    if isinstance(owner, Device) and name in (own := variables_of(owner)):
        return _UNKNOWN if own[name] is None else own[name]
    return _UNKNOWN if owner is _UNKNOWN else inspect.getattr_static(owner, name, _UNKNOWN)


def _reachable_from(site: Site) -> set[int]:
    """The offsets of what can run after the site, until the routine returns or is back there."""
    bytecode: Any = dis.Bytecode(site.code)
    steps = list(bytecode)
    places = {step.offset: place for place, step in enumerate(steps)}
    own = [place for place, step in enumerate(steps) if step.positions == site.span]
    # The span of a `with` is also that of its exit, and a call's of what prepares the call.
    entries = [place for place in own if steps[place].opname in ("BEFORE_WITH", "LOAD_SPECIAL")]
    todo = entries or [place for place in own if steps[place].opname.startswith("CALL")]
    reached = set(todo)
    for place in todo:
        step = steps[place]
        ways = [] if step.opname.startswith(_NO_WAY_ON) else [place + 1]
        if step.opcode in _JUMPS:
            ways.append(places[step.argval])
        for entry in bytecode.exception_entries:
            if entry.start <= step.offset < entry.end:
                ways.append(places[entry.target])
        new = {way for way in ways if way < len(steps)} - reached
        reached |= new
        todo += new
    return {steps[place].offset for place in reached}
