"""A thread's stack and local variables, as DataFrames."""

from __future__ import annotations

import linecache
from types import FrameType

import pandas as pd

from csimnb.dataframes import as_it_is, frame
from csimnb.debugging.frames import innermost_own, own_lines
from csimnb.kernel import Entry, Kernel, ModelError, last_task, suggest, threads_on
from csimnb.running.drive import NO_LIMIT
from csimnb.source.transform import original_of


def choose(
    kernel: Kernel, device: int | None, routine: str | None, thread: int | None
) -> Entry | None:
    """The running task if it fits, and otherwise the oldest standing thread that does."""
    task = last_task(kernel)
    if device is None and routine is None and thread is None:
        return task
    fits = task and device in (None, task.device) and routine in (None, task.routine.name)
    if task and fits and thread is None and own_lines(kernel, task):
        return task
    first, last = (0, len(kernel.devices)) if device is None else (device, device)
    standing = threads_on(kernel, first, last, NO_LIMIT)
    found = [one for one in standing if routine in (None, one.routine.name)]
    whose = "The model" if device is None else kernel.devices[device].name
    if routine is not None and not found:
        names = dict.fromkeys(one.routine.name for one in standing)
        hint = suggest(routine, names, "standing routines")
        raise ModelError(f"{whose} has no thread standing in {routine!r}. {hint}")
    if thread is None:
        return found[0] if found else None
    if not -len(found) <= thread < len(found):
        raise ModelError(f"{whose} has {len(found)} such threads, counted from 0; not {thread}.")
    return found[thread]


def stack(kernel: Kernel, task: Entry | None) -> pd.DataFrame:
    device = "" if task is None else kernel.devices[task.device].name
    lines = [] if task is None else own_lines(kernel, task)
    rows = ((device, one.f_code.co_name, line, *_source(one, line)) for one, line in lines)
    return frame(rows, device=str, function=str, line=int | None, source=str, file=str)


def _source(one: FrameType, line: int) -> tuple[str, str]:
    file = one.f_code.co_filename
    return linecache.getline(file, line).strip(), file


def local_variables(kernel: Kernel, task: Entry | None, depth: int | None) -> pd.DataFrame:
    lines = [] if task is None else own_lines(kernel, task)
    if depth is not None and not -len(lines) <= depth < len(lines):
        raise ModelError(f"That stack has {len(lines)} frames, counted from 0; not {depth}.")
    found = _locals_of(lines[innermost_own(lines) if depth is None else depth][0]) if lines else {}
    rows = ((name, as_it_is(value)) for name, value in found.items() if name != "self")
    return frame(rows, name=str, value=object)


def _locals_of(one: FrameType) -> dict[str, object]:
    """In the order of the user's own code, and without what Python or the rewriting has added."""
    code, values = original_of(one.f_code), one.f_locals
    names = dict.fromkeys((*code.co_varnames, *code.co_cellvars, *code.co_freevars, *values))
    return {name: values[name] for name in names if name in values and name.isidentifier()}
