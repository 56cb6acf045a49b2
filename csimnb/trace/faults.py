"""The faults in a trace: lost messages, and the stretches for which a lane is down or cut off."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from csimnb.trace.columns import NONE, Ints, Mask, Words

if TYPE_CHECKING:
    from csimnb.trace.trace import Trace

LOSSES = ("lost", "dropped")
OUTAGES = {"crash": "restart", "partition": "heal"}  # with what ends each


class Faults(NamedTuple):
    """`loss` leads from a send to the record of its loss, and back; else it is `NONE`."""

    is_fault: Mask
    loss: Ints

    @staticmethod
    def none(records: int) -> "Faults":
        """Those of a trace that has none. They take no memory."""
        return Faults(np.broadcast_to(False, records), np.broadcast_to(NONE, records))


def paired(records: int, losses: Ints, sends: Ints) -> Ints:
    """Return `Faults.loss`. A send is `NONE` if it is older than the trace."""
    known = sends != NONE
    loss = np.full(records, NONE)
    loss[losses[known]], loss[sends[known]] = sends[known], losses[known]
    return loss


def faults_of_run(kind: Words, name: Words, cause: Ints) -> Faults | None:
    is_fault = kind.among(["fault"])
    if not is_fault.any():
        return None
    losses = np.flatnonzero(is_fault & name.among(LOSSES))
    return Faults(is_fault, paired(len(cause), losses, cause[losses]))


def outages_of(trace: "Trace", name: str) -> tuple[Ints, Ints]:
    """Return the rows at which each "crash" or "partition" of a lane begins, and ends.

    Either is `NONE` if it is off the trace.
    """
    rows = np.flatnonzero(trace.is_fault)
    standing: dict[tuple[int, str], list[int]] = {}
    spans = []
    for row in rows[trace.name.take(rows).among([name, OUTAGES[name]])].tolist():
        begun = standing.setdefault((trace.lane[row], trace.value[row]), [])
        if trace.name[row] == name:
            begun.append(row)
        else:
            spans.append((begun.pop(0) if begun else NONE, row))
    spans += [(row, NONE) for begun in standing.values() for row in begun]
    begin, end = np.array(spans, dtype=np.int64).reshape(-1, 2).T
    return begin, end
