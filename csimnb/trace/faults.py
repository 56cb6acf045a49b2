"""The faults in a trace: lost messages, and the stretches for which a lane is down or cut off."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from csimnb.trace.columns import NONE, Ints, Mask, Words

if TYPE_CHECKING:
    from csimnb.trace.trace import Trace

LOSSES = ("lost", "dropped")
_ENDS = {"restart": "crash", "heal": "partition"}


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


class Outage(NamedTuple):
    """A "crash" or "partition" of one lane, by its rows. An end off the trace is `NONE`."""

    name: str
    begin: int
    end: int


def outages_of(trace: "Trace") -> Iterator[Outage]:
    if not trace.is_fault.any():
        return
    standing: dict[tuple[int, str, str], list[int]] = {}
    for row in np.flatnonzero(
        trace.is_fault & trace.name.among([*_ENDS, *_ENDS.values()])
    ).tolist():
        name = _ENDS.get(trace.name[row], trace.name[row])
        begun = standing.setdefault((trace.lane[row], name, trace.value[row]), [])
        if name == trace.name[row]:
            begun.append(row)
        else:
            yield Outage(name, begun.pop(0) if begun else NONE, row)
    for (_, name, _), begun in standing.items():
        yield from (Outage(name, row, NONE) for row in begun)
