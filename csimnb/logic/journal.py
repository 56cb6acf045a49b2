"""The cause-effect program that the processors write as they run."""

from collections.abc import Iterable, Sequence

import pandas as pd

from csimnb import CSIM_TIME
from csimnb.logic.circuit import CircuitError
from csimnb.logic.events import Events
from csimnb.trace.trace import COLUMNS, Trace

TOPICS = (
    *("LVT", "SE.CI.CC", "GVT"),
    *("enqueue", "dequeue", "straggler", "rollback", "annihilate", "deadlock"),
    *("event", "null", "marker", "anti"),
)

Entry = tuple[str, float, str, str, str | None, str, object]  # as `COLUMNS`


class Journal:
    """It keeps the start of the run, so that every receive that it has has its send."""

    def __init__(self, record: bool | Iterable[str], limit: float) -> None:
        if not isinstance(record, Iterable):
            record = TOPICS if record else ()
        self.topics = {record} if isinstance(record, str) else set(record)
        for topic in self.topics.difference(TOPICS):
            raise CircuitError(f"Cannot record {topic!r}. Choose from {', '.join(TOPICS)}.")
        self.limit = limit
        self.size = 0
        self.entries: list[Entry] = []
        self.stopped_at: float | None = None

    def notes(self) -> list[str]:
        """What is missing from the entries."""
        if self.stopped_at is None:
            return []
        return [f"only the first {self.stopped_at:,.0f} ms: raise record_limit for more"]


class Section:
    """One processor's way into the journal."""

    __tracked__ = False

    def __init__(self, journal: Journal, processor: str) -> None:
        self.journal = journal
        self.processor = processor

    def write(self, thread: str, command: str, peer: str | None, topic: str, value: object) -> None:
        """Add a command; or, for `Events`, one for each."""
        journal = self.journal
        if journal.stopped_at is not None or topic not in journal.topics:
            return
        if journal.size >= journal.limit:
            journal.stopped_at = CSIM_TIME()
            return
        journal.size += len(value.events) if isinstance(value, Events) else 1
        journal.entries.append((self.processor, CSIM_TIME(), thread, command, peer, topic, value))

    def __repr__(self) -> str:
        return f"<section {self.processor} of the trace>"


def trace_of(entries: Iterable[Entry], processors: Sequence[str], notes: list[str]) -> Trace:
    """The entries as a `Trace`, with a section for each processor."""
    sections: dict[str, list[Entry]] = {processor: [] for processor in processors}
    for processor, time, thread, command, peer, name, value in entries:
        if command == "P" and peer:
            name, peer = f"{name}.{peer}", None
        for text in value.texts() if isinstance(value, Events) else [str(value)]:
            sections[processor].append((processor, int(time), thread, command, peer, name, text))
    rows = [row for section in sections.values() for row in section]
    table = pd.DataFrame(rows, columns=COLUMNS, dtype=object).astype({"realtime": int})
    return Trace(table, processors, notes=notes)
