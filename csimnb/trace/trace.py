"""The `Trace`: what each processor did, and what caused what."""

import operator
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from csimnb.trace import order
from csimnb.trace.activity import Activity, activity_of
from csimnb.trace.columns import NONE, Floats, Ints, Mask, Words, latest, nullable, starts_of_runs
from csimnb.trace.errors import TraceError
from csimnb.trace.faults import LOSSES, Faults, faults_of_run
from csimnb.trace.perfetto import write_perfetto
from csimnb.trace.text import StrPath
from csimnb.trace.writer import write_sr

COLUMNS = ("processor", "realtime", "thread", "command", "peer", "name", "value")
_CYCLE_STEPS_SHOWN = 10


@dataclass(frozen=True)
class Run:
    """What a simulation knows of its records beyond what a `.sr` file holds."""

    time: Floats
    cause: Ints
    kind: Words
    task: Ints
    routine: Words
    file: Words
    line: Ints
    source: Words
    arrived: Floats
    now: float | None

    @cached_property
    def activity(self) -> Activity:
        """When each thread and call began, stood blocked and ended."""
        return activity_of(self)


class Trace:
    """A cause-effect program: the records of several processors, in causal order.

    Get one from `read_sr`, `%%sr` or `sim.trace`, or build one from a DataFrame with the columns
    processor, realtime, thread, command, peer, name and value. Each processor's rows must be in
    the order they happened; `processors` gives the order of the lanes. Equal messages pair first
    in, first out, unless `match` gives each row's partner (or -1). `notes` says what is missing
    from the records, and every view repeats it.

    `records` and `messages` are the tables, and `causes` and `effects` follow the arrows.
    """

    def __init__(
        self,
        records: pd.DataFrame | Mapping[str, Any],
        processors: Sequence[str] | None = None,
        *,
        notes: Sequence[str] = (),
        match: Ints | None = None,
        faults: Faults | None = None,
        run: Run | None = None,
        locate: Callable[[int], str] | None = None,
    ) -> None:
        if missing := [column for column in COLUMNS if column not in records]:
            raise TraceError(f"the records have no column {', '.join(missing)}")
        self.notes = tuple(notes)
        self.run = run
        self._locate = locate
        self.processor, self.thread, self.command, self.peer, self.name, self.value = (
            Words.of(records[column]) for column in COLUMNS if column != "realtime"
        )
        self.processors = list(self.processor.distinct() if processors is None else processors)
        self.lane = self.processor.index_in(self.processors)
        self.is_variable, self.is_event, self.is_send, self.is_receive = (
            self.command.among(letter) for letter in "PESR"
        )
        self.realtime = self._checked_realtime(records["realtime"])
        self._check_columns()

        self.peer_lane = self.peer.index_in(self.processors)
        self.by_lane = np.argsort(self.lane, kind="stable")
        self.is_clock = self.is_variable & self.name.among(["LVT"])
        self.time = run.time if run else self._virtual_times()
        self.match = self._first_in_first_out() if match is None else match
        if run:
            faults = faults_of_run(run.kind, self.name, run.cause)
        self.is_fault, self.loss = faults or Faults.none(len(self))
        self.parent = after = np.where(self.is_receive, self.match, NONE)
        if run:
            elsewhere = (run.cause != NONE) & (self.lane[run.cause] != self.lane)
            self.parent = after = np.where(elsewhere, run.cause, after)
        if self.is_fault.any():  # a loss comes after its send, but tells its lane nothing
            is_loss = self.is_loss
            after = np.where(is_loss, self.loss, after)
            self.parent = np.where(is_loss | (is_loss[after] & (after != NONE)), NONE, after)
        try:
            self.position, self.instants = order.place(self.by_lane, self.lane, after, self.time)
        except order.CycleError as cycle:
            raise TraceError(self._explain_cycle(cycle.receives, after)) from None
        self.rolled_back = self._rolled_back()

    def __len__(self) -> int:
        return len(self.lane)

    def __repr__(self) -> str:
        odd = {"lost": int(self.is_lost.sum()), "unmatched": int(self.is_unmatched.sum())}
        counts = {
            "processor": len(self.processors),
            "record": len(self),
            "message": int((self.is_send | self.is_unmatched).sum()),
        }
        summary = ", ".join(count_of(count, noun) for noun, count in counts.items())
        if aside := ", ".join(f"{count:,} {word}" for word, count in odd.items() if count):
            summary += f" ({aside})"
        return f"<Trace: {'; '.join([summary, *self.notes])}>"

    @property
    def is_unmatched(self) -> Mask:
        """Which records are a send that nobody received or lost, or a receive that nobody sent."""
        unmatched: Mask = (self.is_send | self.is_receive) & (self.match == NONE) & ~self.is_lost
        return unmatched

    @property
    def is_lost(self) -> Mask:
        """Which records are the send of a message that was lost or dropped."""
        lost: Mask = self.is_send & (self.loss != NONE)
        return lost

    @property
    def is_loss(self) -> Mask:
        """Which records say that a message to their processor was lost or dropped."""
        return self.is_fault & self.name.among(LOSSES)

    @property
    def records(self) -> pd.DataFrame:
        """A row for each command but the section openers.

        The columns are processor, realtime, thread, command, peer, name, value, time (virtual),
        match (the partner's row) and position (on the causal axis). A simulation adds kind,
        task, routine, cause, file, line, source and arrived.
        """
        return self._records.copy()

    @property
    def messages(self) -> pd.DataFrame:
        """A row for each message. `send` and `receive` are rows of `records`, NA if unmatched.

        `lost` says what lost it, if anything did: "link", "buffer", "partition" or "crash".
        """
        rows = np.flatnonzero(self.is_send | self.is_unmatched)
        was_sent = self.is_send[rows]
        send, receive = np.where(was_sent, rows, NONE), np.where(was_sent, self.match[rows], rows)
        here, there = self.processor.take(rows).objects(), self.peer.take(rows).objects()
        time, loss = np.append(self.time, np.nan), self.loss[rows]
        columns = {
            "sender": _text(np.where(was_sent, here, there)),
            "receiver": _text(np.where(was_sent, there, here)),
            "type": _text(self.name.take(rows).objects()),
            "value": _text(self.value.take(rows).objects()),
            "send": nullable(send),
            "receive": nullable(receive),
            "sent": time[send],
            "received": time[receive],
            "matched": self.match[rows] != NONE,
            "lost": _text(self.value.take(loss[loss != NONE]).spread(loss != NONE).objects()),
        }
        if self.run:
            columns["arrived"] = np.append(self.run.arrived, np.nan)[receive]
        return pd.DataFrame(columns)

    def causes(self, row: int) -> pd.DataFrame:
        """The records that happened before `records.loc[row]`, and so could have affected it."""
        return self._records[self.past(row)].copy()

    def effects(self, row: int) -> pd.DataFrame:
        """The records that happened after `records.loc[row]`, and so could be affected by it."""
        return self._records[self.future(row)].copy()

    def past(self, row: int) -> Mask:
        """`causes(row)` as a mask over the records."""
        child = np.flatnonzero(self.parent != NONE)
        return order.cone(self._row(row), self.lane, -self.position, child, self.parent[child])

    def future(self, row: int) -> Mask:
        """`effects(row)` as a mask over the records."""
        child = np.flatnonzero(self.parent != NONE)
        return order.cone(self._row(row), self.lane, self.position, self.parent[child], child)

    def origin(self, row: int) -> str:
        """Where a record comes from: a line of a `.sr` file or of the model, or else its row."""
        if self.run and self.run.line[row] != NONE:
            return f"{self.run.file[row]}, line {self.run.line[row]}"
        return self._locate(row) if self._locate else f"row {row}"

    def command_text(self, row: int) -> str:
        """A record as a command, for people to read."""
        columns = (self.thread, self.command, self.peer, self.name, self.value)
        return " ".join(filter(None, [str(self.realtime[row]), *(c[row] for c in columns)]))

    def to_sr(self, path: StrPath, *, split: bool = False) -> list[Path]:
        """Write a `.sr` file in UTF-8, and return the paths written.

        With `split=True` each processor gets a file: `run.sr` becomes `run.1.P1.sr`, and so on.
        A file that is already there is replaced only once the new one is complete.
        """
        return write_sr(self, path, split, self._first_in_first_out())

    def to_perfetto(self, path: StrPath, *, axis: str = "causal") -> None:
        """Write trace JSON for Perfetto, with a flow for each message; `axis` is as in diagrams."""
        write_perfetto(self, path, axis)

    def coordinates(self, axis: str) -> Floats:
        """Each record's place on the "causal", "time" or "realtime" axis; NaN if it has none."""
        axes = {"causal": self.position, "time": self.time, "realtime": self.realtime}
        if axis not in axes:
            raise ValueError(f"axis must be 'causal', 'time' or 'realtime', not {axis!r}")
        places = np.array(axes[axis], dtype=np.float64)
        if axis == "time":
            places[np.isinf(places)] = np.nan
            if len(self) and np.isnan(places).all():
                raise ValueError("this trace never sets LVT to a number, so it has no time axis")
        return places

    @cached_property
    def _records(self) -> pd.DataFrame:
        columns: dict[str, Any] = {name: getattr(self, name) for name in COLUMNS}
        columns |= {"time": self.time, "match": nullable(self.match), "position": self.position}
        if run := self.run:
            columns |= {"kind": run.kind, "task": nullable(run.task), "routine": run.routine}
            columns |= {"cause": nullable(run.cause), "file": run.file, "line": nullable(run.line)}
            columns |= {"source": run.source, "arrived": run.arrived}
        return pd.DataFrame(
            {k: _text(v.objects()) if isinstance(v, Words) else v for k, v in columns.items()},
            copy=False,
        )

    def _row(self, row: int) -> int:
        if not 0 <= operator.index(row) < len(self):
            raise IndexError(f"there is no row {row}: this trace has {len(self):,} records")
        return int(row)

    def _refuse(self, wrong: Mask, cause: str) -> None:
        if wrong.any():
            raise TraceError(f"{self.origin(int(wrong.argmax()))}: {cause}")

    def _checked_realtime(self, column: Any) -> Ints:
        numbers = np.asarray(column)
        if numbers.dtype.kind != "i":
            numbers = pd.to_numeric(pd.Series(column), errors="coerce").to_numpy(float)
            self._refuse(numbers != np.floor(numbers), "realtime must be whole milliseconds")
        self._refuse((numbers < 0) | (numbers >= 10**18), "realtime must be from 0 to 10**18")
        return numbers.astype(np.int64)

    def _check_columns(self) -> None:
        if len(set(self.processors)) < len(self.processors):
            raise TraceError("`processors` names a processor twice")
        is_message = self.is_send | self.is_receive
        self._refuse(self.lane == NONE, "its processor is missing, or not among `processors`")
        self._refuse(~self.thread.among("SP"), "the thread must be S or P")
        self._refuse(~self.command.among("PESR"), "the command must be P, E, S or R")
        self._refuse(is_message & (self.peer.codes == NONE), "a message needs a peer")
        self._refuse(self.name.codes == NONE, "the name is missing")
        self.peer = self.peer.take(is_message).spread(is_message)
        if (absent := self.value.codes == NONE).any():
            words = self.value.words
            self.value = Words(np.where(absent, len(words), self.value.codes), [*words, ""])
            self.value = self.value.map(str)

    def _first_in_first_out(self) -> Ints:
        codes = self.name.codes, self.value.codes
        return order.pair(self.lane, self.peer_lane, self.is_send, *codes)

    def _virtual_times(self) -> Floats:
        used, which = np.unique(self.value.codes[self.is_clock], return_inverse=True)
        set_to = np.full(len(self), np.nan)
        set_to[self.is_clock] = np.array([_number(self.value.words[c]) for c in used])[which]
        rows = self.by_lane
        time = np.empty(len(self))
        time[rows] = set_to[rows[latest(self.is_clock[rows] | starts_of_runs(self.lane[rows]))]]
        return time

    def _rolled_back(self) -> Mask:
        """Work is undone when its processor's clock later goes back to before it."""
        undone = np.zeros(len(self), dtype=bool)
        if self.instants is None:
            rows = self.by_lane[::-1]
            earliest_later = pd.Series(self.time[rows]).groupby(self.lane[rows]).cummin()
            undone[rows] = self.time[rows] > earliest_later.to_numpy()
        return undone

    def _explain_cycle(self, receives: list[int], after: Ints) -> str:
        steps = [
            f"  {self.origin(row)}: {self.processor[row]}: {self.command_text(row)}"
            for receive in receives[:_CYCLE_STEPS_SHOWN]
            for row in (after[receive], receive)
        ]
        if len(receives) > _CYCLE_STEPS_SHOWN:
            steps.append(f"  and {count_of(len(receives) - _CYCLE_STEPS_SHOWN, 'more message')}")
        return "\n".join(
            [
                "this program is impossible: a message is received before it can have been sent. "
                "In this cycle each line must come before the next, and the last before the first:",
                *steps,
            ]
        )


def count_of(count: int, noun: str) -> str:
    """Return "1 record" or "1,200 records"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def _text(objects: Any) -> "pd.Series[str]":
    # Before pandas 3 "str" would turn None into "None"; there, text columns are objects.
    return pd.Series(objects, dtype=pd.Series([""]).dtype)


def _number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return np.nan
