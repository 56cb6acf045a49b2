"""Writing `.sr` files."""

import re
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from csimnb.trace.columns import NONE, Ints
from csimnb.trace.escapes import NOTHING, escape, tag
from csimnb.trace.text import StrPath, replacing

if TYPE_CHECKING:
    from csimnb.trace.trace import Trace


def write_sr(trace: "Trace", path: StrPath, split: bool, first_in_first_out: Ints) -> list[Path]:
    """Write one file, or one for each processor. None is replaced until all are complete."""
    sections = _sections(trace, first_in_first_out)
    path = Path(path)
    if split:
        files = dict(zip(_paths_of_parts(path, trace.processors), sections, strict=True))
    else:
        files = {path: "".join(sections)}
    with ExitStack() as stack:
        for file, text in files.items():
            stack.enter_context(replacing(file)).write_bytes(text.encode())
    return list(files)


def _paths_of_parts(path: Path, processors: list[str]) -> list[Path]:
    """The number keeps the lanes in order, and apart where their names make the same file name."""
    digits = len(str(len(processors)))
    names = (re.sub(r"[^\w-]+", "_", name)[:40] for name in processors)
    return [
        path.with_name(f"{path.stem}.{number:0{digits}}.{name}{path.suffix or '.sr'}")
        for number, name in enumerate(names, 1)
    ]


def _sections(trace: "Trace", first_in_first_out: Ints) -> list[str]:
    name = trace.name.map(escape).objects()
    name[trace.is_variable & trace.name.among(["Processor"])] += NOTHING
    is_message = trace.is_send | trace.is_receive
    name[is_message] = trace.peer.map(escape).objects()[is_message] + " " + name[is_message]

    # Messages that a reader would pair wrongly get a tag. The rest were paired in order among
    # themselves, so taking these out leaves them paired as they were.
    value = trace.value.map(escape).objects()
    is_tagged = (trace.match != first_in_first_out) | trace.is_fault | trace.is_lost
    for row in np.flatnonzero(is_tagged).tolist():
        partner = max(trace.match[row], trace.loss[row])
        value[row] += tag(row if partner == NONE else min(row, partner))

    columns = (trace.realtime, trace.thread.objects(), trace.command.objects(), name, value)
    rows = zip(*(column[trace.by_lane].tolist() for column in columns), strict=True)
    lines = [
        f"{ms} {thread} {command} {name} {value}\n" for ms, thread, command, name, value in rows
    ]
    bounds = np.searchsorted(trace.lane[trace.by_lane], np.arange(len(trace.processors) + 1))
    return [
        f"0 S P Processor {escape(processor)}\n" + "".join(lines[bounds[lane] : bounds[lane + 1]])
        for lane, processor in enumerate(trace.processors)
    ]
