"""Moments, breakpoints and fingerprints as plain data, which mean the same in any process."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from dataclasses import fields
from typing import Any

from csimnb.debugging.breakpoints import Breakpoint
from csimnb.debugging.listing import Landmark, Listing
from csimnb.debugging.moment import Moment, Spot
from csimnb.kernel import Kernel, contents, variables_of
from csimnb.replay.fingerprint import timing_of
from csimnb.replay.journal import Journal
from csimnb.state.hashing import Hasher


def moment_as_data(moment: Moment) -> dict[str, Any]:
    pauses = [[code and Landmark.of(code, line), nth] for code, line, nth in moment.pauses]
    return {"events": moment.events, "pauses": pauses}


def moment_from(data: dict[str, Any], listing: Listing) -> Moment:
    pauses = (
        Spot(*listing.locate(Landmark(*mark)), nth) if mark else Spot(None, 0, nth)
        for mark, nth in data["pauses"]
    )
    return Moment(int(data["events"]), tuple(pauses))


def breakpoint_as_data(point: Breakpoint) -> dict[str, Any]:
    given = {one.name: getattr(point, one.name) for one in fields(point) if one.init}
    given["line"] = point.code and point.line and Landmark.of(point.code, point.line)
    return {name: one for name, one in given.items() if one is not None and name != "file"}


def breakpoint_from(data: dict[str, Any], listing: Listing) -> Breakpoint:
    point = Breakpoint(**data)
    if "line" in data:
        code, point.line = listing.locate(Landmark(*data["line"]))
        point.file = code.co_filename
    return point


def notebook_ids(journal: Journal) -> Collection[int]:
    """Those of the objects that the model's code led to when the run began."""
    return journal.baseline.snapshots[0].steps if journal.baseline.snapshots else ()


def hashes(kernel: Kernel, journal: Journal, has_devices: bool) -> Iterator[tuple[str, int]]:
    """Words for each part of the state, and a hash that is the same in every process.

    It leaves out the notebook's values and the threads' lines and locals, which can differ while
    the history is the same.
    """
    hasher = Hasher(dict.fromkeys(notebook_ids(journal), 0))
    yield "the times or the order of events", hasher(timing_of(kernel))
    yield "how the run failed", kernel.error is not None
    for device in kernel.devices if has_devices else ():
        yield f"the variables of {device.name}", hasher(sorted(variables_of(device).items()))
    for what, values in () if kernel.closed else contents(kernel):
        if isinstance(what, str):
            yield what, hasher(values)
