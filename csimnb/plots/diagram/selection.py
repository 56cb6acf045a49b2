"""The records that a diagram's filters let through, and where each lies."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import NamedTuple, Protocol

import numpy as np

from csimnb.plots.style import one_line
from csimnb.trace import Trace
from csimnb.trace.columns import NONE, Floats, Ints, Mask, Words
from csimnb.trace.trace import count_of

Filter = str | Iterable[str] | bool | None
THREAD_KINDS = ("start", "block", "wake", "end")  # the records at the ends of a simulation's bars


class HasTrace(Protocol):
    """A simulation, or anything else with a trace."""

    @property
    def trace(self) -> Trace: ...


class Kind(NamedTuple):
    """Records that one filter chooses among, and the names by which it does."""

    noun: str
    names: Words
    rows: Mask


@dataclass(frozen=True)
class Selection:
    """A trace as one diagram shows it. `level` is each lane's place from the top, or `NONE`."""

    trace: Trace
    axis: str
    x: Floats
    shown: Mask
    names: list[str]
    level: Ints
    extent: tuple[float, float]
    notes: list[str]
    hidden: int  # records, by the filters

    def levels(self, rows: Ints) -> Ints:
        """Return the place from the top of each row's lane."""
        return self.level[self.trace.lane[rows]]

    def trimmed(self) -> "Selection":
        """Return it without the stretches at each end where the filters leave nothing."""
        if self.axis == "time" or not self.hidden or not self.shown.any():
            return self
        return replace(self, extent=_extent(self.trace, self.axis, self.x[self.shown]))


def trace_of(source: Trace | HasTrace) -> Trace:
    """Return a trace itself, or a simulation's."""
    trace = source if isinstance(source, Trace) else getattr(source, "trace", None)
    if not isinstance(trace, Trace):
        raise TypeError(
            f"expected a Simulation or a Trace, not {type(source).__name__}: "
            "use Simulation(model) for a model, and read_sr(path) for a file"
        )
    return trace


def select(
    trace: Trace,
    variables: Filter = None,
    events: Filter = None,
    messages: Filter = None,
    processors: Filter = None,
    axis: str = "causal",
    threads: Filter = None,
) -> Selection:
    """Apply the filters of `diagram`."""
    x = trace.coordinates(axis)
    notes = list(trace.notes)
    shown = np.zeros(len(trace), dtype=bool)
    filters = {"variables": variables, "events": events, "messages": messages, "threads": threads}
    for key, (noun, words, of_kind) in kinds_of_record(trace).items():
        if (wanted := filters[key]) is None or wanted is True:
            shown |= of_kind
        elif wanted is not False:
            names, unknown = matching(wanted, words.distinct(of_kind))
            shown |= of_kind & words.among(names)
            notes += [f"no {noun} is named {one_line(name, 30)}" for name in unknown]

    names, unknown = matching(processors, trace.processors)
    if unknown and not trace.run:  # a device gets its lane only once it has done something
        known = one_line(", ".join(trace.processors), 200)
        raise ValueError(f"no processor is named {unknown[0]!r}; there are {known}")
    notes += [f"{one_line(name, 30)} has no records" for name in unknown]
    places = {name: place for place, name in enumerate(names)}
    level = np.array([places.get(name, NONE) for name in trace.processors], dtype=np.int64)
    if len(names) < len(level):
        shown &= (level != NONE)[trace.lane]

    # The ruler gives a simulation's time, so its lanes repeat it only on request.
    counted = ~trace.is_clock if trace.run else np.ones(len(trace), dtype=bool)
    if variables is None:
        shown &= counted
    if hidden := int(np.count_nonzero(counted & ~shown)):
        notes.append(f"{count_of(hidden, 'record')} hidden by filters")
    if axis == "time" and (timeless := np.count_nonzero(shown & np.isnan(x))):
        notes.append(f"{count_of(int(timeless), 'record')} with no time left out")
        shown &= ~np.isnan(x)
    return Selection(trace, axis, x, shown, names, level, _extent(trace, axis, x), notes, hidden)


def kinds_of_record(trace: Trace) -> dict[str, Kind]:
    """Return the records that each filter is about, by the filter's name."""
    kinds = {
        "variables": Kind("variable", trace.name, trace.is_variable),
        "events": Kind("event type", trace.name, trace.is_event),
        "messages": Kind("message type", trace.name, trace.is_send | trace.is_receive),
    }
    if trace.is_fault.any():  # a loss goes with its message
        is_end = trace.is_fault & (trace.loss != NONE)
        types = trace.name.take(np.where(is_end, trace.loss, np.arange(len(trace))))
        kinds["events"] = kinds["events"]._replace(rows=trace.is_event & ~is_end)
        kinds["messages"] = Kind("message type", types, kinds["messages"].rows | is_end)
    if run := trace.run:
        in_bars = run.kind.among(THREAD_KINDS)
        kinds["events"] = kinds["events"]._replace(rows=kinds["events"].rows & ~in_bars)
        kinds["threads"] = Kind("routine", run.routine, in_bars)
    return kinds


def matching(wanted: Filter, known: list[str]) -> tuple[list[str], list[str]]:
    """Return the known names that a filter asks for, and what it asks for in vain."""
    if wanted is None or isinstance(wanted, bool):
        return ([] if wanted is False else known), []
    exact = set(known)
    found, unknown = [], []
    for name in map(
        str, wanted if isinstance(wanted, Iterable) and not isinstance(wanted, str) else [wanted]
    ):
        if name in exact:
            found.append(name)
            continue
        hits = list(filter(_pattern(name).fullmatch, known))
        found += hits
        unknown += [] if hits else [name]
    return list(dict.fromkeys(found)), unknown


def _pattern(name: str) -> re.Pattern[str]:
    """`*` is any text, and the name of a group, module or routine stands for all its own."""
    parts = (".*".join(map(re.escape, part.split("*"))) for part in name.split("/"))
    return re.compile("/".join(rf"{part}(\[\d+\])?" for part in parts) + r"(/.*|#\d+)?", re.DOTALL)


def _extent(trace: Trace, axis: str, x: Floats) -> tuple[float, float]:
    if not len(trace):
        return 0.0, 1.0
    low, high = float(np.fmin.reduce(x)), float(np.fmax.reduce(x))
    if (run := trace.run) and axis == "time":
        high = run.now if run.now is not None and high < run.now < np.inf else high
    elif run:  # room to show what threads still wait for
        high += max(2, (high - low) * 0.04)
    slack = 0 if low < high else 0.5 + abs(low) * 1e-9
    return low - slack, high + slack
