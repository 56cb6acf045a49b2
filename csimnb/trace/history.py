"""A simulation's history as a `Trace`."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from csimnb.trace.columns import NONE, Ints, Words, starts_of_runs
from csimnb.trace.trace import Run, Trace, count_of


def from_history(
    history: Mapping[str, Any], processors: Sequence[str], dropped: int, now: float
) -> Trace:
    """Build the trace of a run, with a `P LVT` record wherever a device's time moves on.

    `history` has the columns of a simulation's `Trace.records` but `position`, as `Words` or arrays
    with `NONE` for no entry, in the order things happened. `dropped` older records are missing.
    """
    processor, time = history["processor"], history["time"]
    by_lane = np.argsort(processor.codes, kind="stable")
    moves_on = np.empty(len(time), dtype=bool)
    moves_on[by_lane] = starts_of_runs(processor.codes[by_lane], time[by_lane])

    # A record that moves time on is doubled, and its first copy becomes the LVT record.
    copied = np.repeat(np.arange(len(time)), 1 + moves_on)
    new_row = np.cumsum(1 + moves_on) - 1
    clocks = new_row[moves_on] - 1

    def text(column: Words, of_clocks: Words | str | None = None) -> Words:
        codes = column.codes[copied]
        if of_clocks is None:
            codes[clocks] = NONE
            return Words(codes, column.words)
        if isinstance(of_clocks, str):
            of_clocks = Words(np.zeros(len(clocks), dtype=np.int64), [of_clocks])
        both = Words.join([Words(codes, column.words), of_clocks])
        codes = both.codes[: len(copied)]
        codes[clocks] = both.codes[len(copied) :]
        return Words(codes, both.words)

    def numbers(name: str) -> Ints:
        column: Ints = history[name][copied]
        column[clocks] = NONE
        return column

    def rows(name: str) -> Ints:
        return np.append(new_row, NONE)[numbers(name)]

    command, name = history["command"], history["name"]
    own_lvt = command.among("P") & name.among(["LVT"])  # a device's variable is not the clock
    if own_lvt.any():
        name = Words(np.where(own_lvt, len(name.words), name.codes), [*name.words, "self.LVT"])
    instant, times = pd.factorize(time[moves_on])
    arrived = history["arrived"][copied]
    arrived[clocks] = np.nan
    records = {
        "processor": processor.take(copied),
        "realtime": history["realtime"][copied],
        "thread": history["thread"].take(copied),
        "command": text(command, "P"),
        "peer": text(history["peer"]),
        "name": text(name, "LVT"),
        "value": text(history["value"], Words(instant, [_shortest(t) for t in times.tolist()])),
    }
    run = Run(
        time=time[copied],
        cause=rows("cause"),
        kind=text(history["kind"], "variable"),
        task=numbers("task"),
        routine=text(history["routine"]),
        file=text(history["file"]),
        line=numbers("line"),
        source=text(history["source"]),
        arrived=arrived,
        now=now,
    )
    notes = [f"{count_of(dropped, 'earlier record')} not included"] if dropped else []
    return Trace(records, processors, notes=notes, match=rows("match"), run=run)


def _shortest(time: float) -> str:
    return repr(time).removesuffix(".0")
