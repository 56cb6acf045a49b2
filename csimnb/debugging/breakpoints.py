"""Breakpoints and watches: what they ask for, checked against the model."""

from __future__ import annotations

import inspect
import re
import warnings
import weakref
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from types import CodeType
from typing import TYPE_CHECKING, Any

from csimnb.debugging.listing import Listing, Span
from csimnb.debugging.paths import Path
from csimnb.kernel import Kernel, ModelError, TaskFilter, amount

if TYPE_CHECKING:
    from pandas import DataFrame


@dataclass(eq=False, repr=False)
class Breakpoint:
    """What `break_at` and `watch` return. `hits` counts its stops, and `remove()` ends it."""

    time: float | None = None
    device: str | None = None
    routine: str | None = None
    line: int | None = None
    file: str | None = None
    when: Callable[..., object] | None = None
    variable: str | None = None
    thread: str | None = None
    id: int = field(default=0, init=False)
    hits: int = field(default=0, init=False)
    on_remove: weakref.WeakMethod[Callable[[Breakpoint], None]] | None = field(
        default=None, init=False
    )

    def __post_init__(self) -> None:
        """What follows is found when it is added to a simulation."""
        self.code: CodeType | None = None  # that has the line
        self.filters: list[TaskFilter] = []  # the tasks that it stops before
        self.lines: list[tuple[CodeType, int]] = []
        self.traced: list[TaskFilter] = []  # the tasks that it stops on those lines
        self.path: Path | None = None  # of a watch
        self.takes_simulation = True

    def remove(self) -> None:
        """Remove it from its simulation. Removing it again does nothing."""
        remove = self.on_remove() if self.on_remove else None
        if remove is not None:
            remove(self)

    @property
    def kind(self) -> str:
        """One of "watch", "line", "event", "condition" and "time"."""
        if self.variable is not None:
            return "watch"
        if self.line is not None:
            return "line"
        if (self.device, self.routine, self.thread) != (None, None, None):
            return "event"
        return "time" if self.when is None else "condition"

    @property
    def description(self) -> str:
        """What it stops at, in a few words."""
        if self.variable is not None:
            return f"{self.device}.{self.variable} changes"
        parts = [".".join(filter(None, [self.device, self.routine])), self.thread]
        if self.line is not None:
            parts.append(f"line {self.line}")
        if self.time is not None:
            parts.append(f"{'time' if self.kind == 'time' else 'from time'} {self.time:.10g}")
        if self.when is not None:
            name = getattr(self.when, "__name__", "<lambda>")
            parts.append(f"when {'the condition' if name == '<lambda>' else name} holds")
        return ", ".join(filter(None, parts))

    def __repr__(self) -> str:
        return f"<Breakpoint {self.id}: {self.description}>"


class Breakpoints:
    """Those of one simulation."""

    def __init__(self) -> None:
        self.active: dict[int, Breakpoint] = {}
        self.last_id = 0

    def __iter__(self) -> Iterator[Breakpoint]:
        return iter(self.active.values())

    def add(self, point: Breakpoint, kernel: Kernel, listing: Listing) -> Breakpoint:
        _resolve(point, kernel, listing)
        if point.path is not None and (missing := point.path.missing_attribute(kernel)):
            warnings.warn(missing, stacklevel=4)
        point.id = self.last_id = self.last_id + 1
        self.active[point.id] = point
        return point

    def remove(self, which: Breakpoint | int) -> None:
        point = which if isinstance(which, Breakpoint) else self.active.get(which)
        if point is None or self.active.get(point.id) is not point:
            known = ", ".join(map(str, self.active)) or "none"
            raise ModelError(f"This simulation has no breakpoint {which!r}. It has: {known}.")
        del self.active[point.id]
        point.on_remove = None

    def carry_over(self, kernel: Kernel, listing: Listing) -> list[Breakpoint]:
        """Fit them to new definitions. Remove and return those that no longer make sense."""
        lost = []
        for point in list(self):
            try:
                if point.code is not None and point.line is not None:
                    point.file, point.line = listing.counterpart(point.code, point.line)
                _resolve(point, kernel, listing)
            except ModelError:
                lost.append(point)
                self.remove(point)
        return lost

    def table(self) -> DataFrame:
        from csimnb.dataframes import frame

        rows = (
            (p.id, p.kind, p.description, p.device, p.routine, p.line, p.time, p.hits) for p in self
        )
        return frame(
            rows,
            id=int,
            kind=str,
            description=str,
            device=object,
            routine=object,
            line=int | None,
            time=float,
            hits=int,
        )


def _resolve(point: Breakpoint, kernel: Kernel, listing: Listing) -> None:
    if point.variable is not None:
        point.path = Path.parse(f"{point.device}.{point.variable}", kernel, listing.roster)
        return
    if point.file is not None and point.line is None:
        raise ModelError("A file says where a line is. Give the line too: line=….")
    if point.kind == "time" and point.time is None:
        raise ModelError("Say where to break: give a time, device, routine, line or when.")
    if point.time is not None:
        point.time = kernel.round_time(amount(point.time, "the time"))
    if point.when is not None:
        point.takes_simulation = _takes_simulation(point.when)
    spans = listing.spans(point.device, point.routine)
    if point.thread is not None:
        spans = _spans_of_thread(point.thread, spans, listing)
    name = (point.routine or "").rpartition(".")[2]

    def filters(spans: list[Span], routine: str) -> list[TaskFilter]:
        if len(spans) > 16 and point.device is None and name == (point.routine or ""):
            spans = [spans[0]._replace(last=spans[-1].last)]  # one task_filter is quicker than many
        return [TaskFilter(span.first, span.last, routine, point.time or 0.0) for span in spans]

    if point.line is not None:
        code, point.line = listing.find(point.line, point.file, spans, name)
        point.code, point.file, point.lines = code, code.co_filename, [(code, point.line)]
        is_inside = name in code.co_qualname.split(".")  # then it matters not who called it
        point.traced = filters(listing.reaching(code, spans), "" if is_inside else name)
    elif point.kind == "event":
        point.filters = filters(spans, name)
        point.lines = list(listing.called_directly(name, spans).items()) if name else []
        point.traced = filters(spans, "") if point.lines else []


def _spans_of_thread(thread: object, spans: list[Span], listing: Listing) -> list[Span]:
    """A numbered thread's name tells its device. One with a name of its own may be anywhere."""
    if not isinstance(thread, str) or not thread:
        raise ModelError(f'Give a thread by its name, such as "ed.patient#17", not as {thread!r}.')
    numbered = re.fullmatch(r"([^.]+)\.(\w+)#\d+", thread)
    if not numbered:
        return spans
    number = listing.roster.number(numbered[1])
    own = listing.spans(numbered[1], numbered[2])
    return own if any(span.first <= number <= span.last for span in spans) else []


def _takes_simulation(when: Any) -> bool:
    if not callable(when):
        raise ModelError(
            f"when takes a function, not {when!r}, so that it can be asked again and again: "
            'when=lambda sim: sim["server"].done > 3.'
        )
    for arguments in ((), (None,)):
        with suppress(TypeError, ValueError):
            inspect.signature(when).bind(*arguments)
            return bool(arguments)
    raise ModelError("when takes a function of the simulation, or of nothing.")
