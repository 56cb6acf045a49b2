"""When each thread and call of a simulation began, stood blocked and ended."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from csimnb.trace.columns import NONE, Ints, starts_of_runs

if TYPE_CHECKING:
    from csimnb.trace.trace import Run


@dataclass(frozen=True)
class Spans:
    """Stretches between two rows. An end is `NONE` where the span runs off the trace."""

    begin: Ints
    end: Ints

    @property
    def row(self) -> Ints:
        """A row of each span: its beginning if the trace has it, or else its end."""
        return np.where(self.begin == NONE, self.end, self.begin)


@dataclass(frozen=True)
class Activity:
    """The life of each task, with a `member` row of it, and each of its waits."""

    lives: Spans
    member: Ints
    waits: Spans


def activity_of(run: "Run") -> Activity:
    """Pair each start with its task's end, and each block with its task's next wake."""
    rows = np.flatnonzero(run.kind.among(["start", "block", "wake", "end"]))
    rows = rows[np.argsort(run.task[rows], kind="stable")]
    kind = run.kind.take(rows)
    first = starts_of_runs(run.task[rows])
    last = np.roll(first, -1)
    lives = Spans(
        np.where(kind.among(["start"]), rows, NONE)[first],
        np.where(kind.among(["end"]), rows, NONE)[last],
    )
    blocks, woken_from_before = kind.among(["block"]), first & kind.among(["wake"])
    following = np.where(last, NONE, np.roll(rows, -1))
    waits = Spans(
        np.where(blocks, rows, NONE)[blocks | woken_from_before],
        np.where(blocks, following, rows)[blocks | woken_from_before],
    )
    return Activity(lives, rows[first], waits)
