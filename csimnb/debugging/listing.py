"""A model's source: which devices have which routines, and which code a line number means."""

from __future__ import annotations

import linecache
import operator
import os
from functools import cached_property
from types import CodeType
from typing import Any, NamedTuple

from csimnb.kernel import ModelError, suggest
from csimnb.running.build import Blueprint
from csimnb.source.bytecode import lines_in, mentions, methods_of, nested
from csimnb.source.files import is_users
from csimnb.state.walk import Walk


class Span(NamedTuple):
    """Neighbouring devices of one type, by number."""

    first: int
    last: int
    kind: type


class Landmark(NamedTuple):
    """A line, described so that it can be found again after its code has moved."""

    function: str
    offset: int  # in lines, from the function's first
    source: str

    @classmethod
    def of(cls, code: CodeType, line: int) -> Landmark:
        source = linecache.getline(code.co_filename, line).strip()
        return cls(code.co_qualname, line - code.co_firstlineno, source)


class Listing:
    def __init__(self, blueprint: Blueprint, roots: list[Any]) -> None:
        self.roster = blueprint.model.roster
        self.types = blueprint.types
        self.roots = roots

    def spans(self, device: str | None, routine: str | None = None) -> list[Span]:
        """The devices with this name, or of this group or type, that have this routine."""
        spans = self._named(device)
        if routine is None:
            return spans
        owner, _, name = str(routine).rpartition(".")
        if owner:
            both = ((a, b) for a in spans for b in self._named(owner) if a.kind is b.kind)
            spans = [Span(max(a.first, b.first), min(a.last, b.last), a.kind) for a, b in both]
        names = {kind: {code.co_name for code in self._reach[kind]} for *_, kind in spans}
        found = [span for span in spans if name in names[span.kind]]
        if not found:
            known = sorted(one for own in names.values() for one in own if one[0] != "<")
            hint = suggest(name, dict.fromkeys(known), "routines")
            raise ModelError(f"{device or owner or 'The model'} has no routine {name!r}. {hint}")
        return found

    def _named(self, name: str | None) -> list[Span]:
        roster, spans = self.roster, list[Span]()
        if name is not None and not isinstance(name, str):
            raise ModelError(f'Give a device by its name, such as "server", not as {name!r}.')
        place = roster.places.get(name or "")
        for index in range(len(roster.groups)) if place is None else [place]:
            group, first = roster.groups[index], roster.firsts[index]
            kind = self.types[group.kind]
            if place is not None or name in (None, kind.__name__):
                if spans and spans[-1][1:] == (first - 1, kind):
                    spans[-1] = Span(spans[-1].first, first + group.size - 1, kind)
                else:
                    spans.append(Span(first, first + group.size - 1, kind))
        if spans or name is None:
            return spans
        number = roster.number(name)
        return [Span(number, number, self.types[roster.groups[roster.locate(number)[0]].kind])]

    @cached_property
    def _reach(self) -> dict[type, list[CodeType]]:
        """For each type, the code of its routines and of the functions that they lead to."""
        loose = [root for root in self.roots if root not in self.types.values()]
        return {kind: _code_from(kind, loose) for kind in self.types.values()}

    def find(
        self, line: Any, file: str | None, spans: list[Span], routine: str
    ) -> tuple[CodeType, int]:
        """The code that has this line, and the line at which a run can stop there."""
        if not hasattr(line, "__index__"):
            raise ModelError(f"line must be a line number, not {line!r}.")
        line = operator.index(line)
        kinds = {span.kind for span in spans}
        codes = [code for kind in kinds for code in self._reach[kind]]
        if file is not None:
            files = sorted({code.co_filename for code in codes})
            codes = [code for code in codes if _is_file(code.co_filename, os.fspath(file))]
            if not codes:
                hint = suggest(file, files, "files")
                raise ModelError(f"No routine of the model is in {str(file)!r}. {hint}")
        by_file: dict[str, CodeType] = {}
        for code in codes:  # outer code comes first, and has the line of a lambda or a def in it
            if line in lines_in(code) or line == code.co_firstlineno:
                by_file.setdefault(code.co_filename, code)
        found = list(by_file.values())
        own = {code for kind in kinds for code in methods_of(kind)}
        found = [code for code in found if routine in code.co_qualname.split(".")] or found
        found = [code for code in found if code in own] or found
        if len(found) > 1:
            places = " and ".join(sorted(code.co_qualname for code in found)[:5])
            raise ModelError(
                f"Line {line} could be in {places}. Say which with device=, routine= or file=."
            )
        if not found:
            near = [(abs(one - line), one, code) for code in codes for one in lines_in(code)]
            hint = ""
            if near:
                _, other, code = min(near, key=lambda one: one[:2])
                hint = f" The nearest is line {other}, in {code.co_qualname}."
            raise ModelError(f"No routine has code on line {line}.{hint}")
        lines = lines_in(found[0])
        return found[0], line if line in lines else min(lines, default=line)

    def reaching(self, code: CodeType, spans: list[Span]) -> list[Span]:
        """Those of the devices whose routines can come to this code."""
        kinds = set(self.types.values())
        owners = {kind for kind in kinds if code in methods_of(kind)}
        if not owners:  # a function can be handed to anyone
            return spans
        for kind in kinds - owners:
            named = any(code.co_name in one.co_names for one in self._reach[kind])
            if named and code.co_name != "start_up":
                owners.add(kind)
        return [span for span in spans if span.kind in owners]

    def called_directly(self, routine: str, spans: list[Span]) -> dict[CodeType, int]:
        """The first line of each function of that name, if the model calls it like any other."""
        uses = [mentions(code) for reach in self._reach.values() for code in reach]
        if not any(routine in one.called or routine in one.globals for one in uses):
            return {}
        codes = (code for kind in {span.kind for span in spans} for code in self._reach[kind])
        return {code: min(lines_in(code)) for code in codes if code.co_name == routine}

    def counterpart(self, old: CodeType, line: int) -> tuple[str, int]:
        """The file and line, in these definitions, of a line of an earlier one."""
        if not any(code is old for reach in self._reach.values() for code in reach):
            old, line = self.locate(Landmark.of(old, line))
        return old.co_filename, line

    def locate(self, mark: Landmark) -> tuple[CodeType, int]:
        """The code and line, in these definitions, that a landmark describes."""
        matches = [
            (code, line)
            for reach in self._reach.values()
            for code in reach
            if code.co_qualname == mark.function
            for line in sorted(lines_in(code))
            if linecache.getline(code.co_filename, line).strip() == mark.source
        ]
        if not matches:
            raise ModelError(f"{mark.function} no longer has the line {mark.source!r}.")
        return min(matches, key=lambda one: abs(one[1] - one[0].co_firstlineno - mark.offset))


def _code_from(kind: type, loose: list[Any]) -> list[CodeType]:
    others = (one.__code__ for one in Walk([kind, *loose]).objects if is_users(one))
    return [code for outer in (*methods_of(kind), *others) for code in nested(outer)]


def _is_file(name: str, given: str) -> bool:
    return name in (given, os.path.abspath(given)) or name.endswith(os.sep + given)
