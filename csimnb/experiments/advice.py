"""`thread_advice`: the lines where threads stand, and what would free them."""

from __future__ import annotations

import linecache
from collections.abc import Iterator
from dataclasses import dataclass, field
from math import fsum
from types import CodeType
from typing import Any

import numpy as np
import pandas as pd

from csimnb.dataframes import frame
from csimnb.experiments.blocking import Reader, Site, Surroundings, has_timeout, site_at
from csimnb.experiments.notices import warn
from csimnb.kernel import DELAYED, Kernel, ModelError, Thread
from csimnb.simulation.simulation import Simulation
from csimnb.simulation.waiting import frame_of

_FORMS = {  # a wait's trigger form and call form
    "DELAY": ("TRIGGER_THREAD", "CALL_THREAD"),
    "RECEIVE": ("TRIGGER_RECEIVE_ANY", "CALL_ON_RECEIVE_ANY"),
    "RECEIVE any port": ("TRIGGER_RECEIVE_ALL_PORTS", "CALL_ON_RECEIVE_ALL_PORTS"),
    "WAIT": ("SET_WAITING_TRIGGER", "SET_WAITING_CALL"),
    "SEND": ("TRIGGER_SEND", "CALL_ON_SEND"),
    "acquire": ("TRIGGER_ACQUIRE", "CALL_ON_ACQUIRE"),
    "get": ("TRIGGER_GET", "CALL_ON_GET"),
    "put": ("TRIGGER_PUT", "CALL_ON_PUT"),
}


@dataclass
class Stand:
    """A place where threads stand, and when: its spells, by simulated time and by record."""

    site: Site
    device: Any  # one of those that stood there
    routine: str
    wait: str
    now: int = 0
    lengths: list[float] = field(default_factory=list)
    starts: list[int] = field(default_factory=list)
    ends: list[int] = field(default_factory=list)

    def counts(self, records: int) -> Any:
        """How many stood there before the first record, and after each."""
        came, left = (
            np.bincount(np.array(one, int), None, records) for one in (self.starts, self.ends)
        )
        return np.cumsum(came - left)


def thread_advice(sim: Simulation) -> pd.DataFrame:
    """Rank the source lines where threads stand, and say what would free them.

    For each line: the `threads` there now, and their `peak`; what replacing it `frees` of the mean
    number of standing threads, and `frees_at_peak` of their peak; the `replacement`; and whether
    the rest of the routine `can_be_call`, or would block again, with a `note` on where.

    It covers the recorded history since any warm-up. With `record=False` it can only go by the
    threads that stand at this moment.
    """
    if not isinstance(sim, Simulation):
        raise ModelError(f"thread_advice takes a Simulation that has run, not {sim!r}.")
    kernel = sim.kernel
    if kernel.closed:
        raise ModelError("This simulation is closed, and has no threads. Ask before closing it.")
    survey = _Survey(kernel)
    if not survey.stands and kernel.recorder is None and survey.ever_blocked:
        warn("No thread stands now, and no history was kept. Use Simulation(model, record=True).")
    table = frame(
        _rows(kernel, survey),
        type=str,
        routine=str,
        line=int,
        source=str,
        threads=int,
        peak=int,
        frees=float,
        frees_at_peak=int,
        replacement=str,
        can_be_call=bool,
        note=str,
    )
    table = table.sort_values(["frees", "peak"], ascending=False, ignore_index=True)
    table.attrs["since"] = survey.since
    return table


class _Survey:
    """Past waits come from the record, and present ones from the threads themselves."""

    def __init__(self, kernel: Kernel) -> None:
        self.kernel = kernel
        self.ever_blocked = any(census.switches for census in kernel.registry.censuses.values())
        self.stands: dict[tuple[type, Site], Stand] = {}
        self._known: dict[tuple[type, int, int], Stand] = {}
        recorder = kernel.recorder
        records = [] if recorder is None else recorder.latest(recorder.room)
        self.since = max(
            kernel.registry.statistics_since, records[0].time if records else kernel.now
        )
        self.records = len(records) + 1
        blocked: dict[int, tuple[int, Any]] = {}
        for place, record in enumerate(records, 1):
            if record.kind == "block":
                blocked[record.task] = (place if record.time >= self.since else 0), record
            elif record.kind == "wake" and record.task in blocked:
                start, block = blocked.pop(record.task)
                if record.time >= self.since and isinstance(block.code, CodeType):
                    stand = self._at(
                        block.device, block.routine, block.name, block.code, block.offset
                    )
                    self._add(stand, start, block.time, record.time).ends.append(place)
        for thread in kernel.pool.threads():
            own = frame_of(thread)
            start, block = blocked.get(thread.number, (0, None))
            wait = _wait_of(thread) if block is None else block.name
            if own is not None and wait:
                stand = self._at(thread.device, thread.routine.name, wait, own.f_code, own.f_lasti)
                self._add(stand, start, thread.since, kernel.now).now += 1

    def _at(self, number: int, routine: str, wait: str, code: CodeType, offset: int) -> Stand:
        device = self.kernel.devices[number]
        key = type(device), id(code), offset
        if key not in self._known:
            stand = Stand(site_at(code, offset), device, routine, wait)
            self._known[key] = self.stands.setdefault((type(device), stand.site), stand)
        return self._known[key]

    def _add(self, stand: Stand, start: int, since: float, until: float) -> Stand:
        stand.starts.append(start)
        stand.lengths.append(until - max(since, self.since))
        return stand


def _wait_of(thread: Thread) -> str:
    """Empty for one that is running, or has just been interrupted."""
    if thread.state == DELAYED:
        return "DELAY"
    return "" if thread.queue is None else thread.queue.describe(thread.request)


def _rows(kernel: Kernel, survey: _Survey) -> Iterator[tuple[Any, ...]]:
    stands, span = survey.stands.values(), kernel.now - survey.since
    model = Surroundings(kernel, {stand.site for stand in stands})
    total: Any = sum(stand.counts(survey.records) for stand in stands)
    for stand in stands:
        kind, site = type(stand.device), stand.site
        later = Reader(stand.device, model).after(site, stand.routine)
        trigger, call = _forms(stand)
        counts = stand.counts(survey.records)
        yield (
            kind.__name__,
            stand.routine,
            site.line,
            linecache.getline(site.code.co_filename, site.line).strip(),
            stand.now,
            counts.max(),
            fsum(stand.lengths) / span if span else stand.now,
            total.max() - (total - counts).max(),
            trigger if later else call,
            not later,
            _note(stand, later, call),
        )


def _forms(stand: Stand) -> tuple[str, str]:
    trigger, call = _FORMS.get(stand.wait) or _FORMS[stand.wait.split()[0]]
    if stand.wait.startswith("WAIT") and has_timeout(stand.site):
        return f"{trigger}_WITH_TIMEOUT", f"{call}_WITH_TIMEOUT"
    return trigger, call


def _note(stand: Stand, later: list[Site], call: str) -> str:
    code = stand.site.code
    places = dict.fromkeys(
        f"{site.line}" if site.code is code else f"{site.line} of {site.code.co_name}"
        for site in later
    )
    note = "The rest does not block."
    if later:
        lines, them = ("lines", "those") if len(places) > 1 else ("line", "that")
        note = (
            f"The rest may block at {lines} {', '.join(places)}; with {them} replaced too, {call}."
        )
    if code.co_name not in (stand.routine, f"<{stand.routine}>"):
        note += (
            f" The line is in {code.co_name}, so {stand.routine} must be split where it calls it."
        )
    return note
