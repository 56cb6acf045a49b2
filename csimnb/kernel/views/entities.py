"""The threads, visits and states of a run: those that the recorder keeps, and the present ones."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

from csimnb.kernel.core.errors import ModelError
from csimnb.kernel.core.statistics import Level
from csimnb.kernel.core.threads import thread_name
from csimnb.kernel.primitives.kernel import Kernel
from csimnb.kernel.primitives.states import State
from csimnb.kernel.recording.entities import Life, Stay, device_names, life_columns, visit_columns
from csimnb.kernel.recording.recorder import Recorder
from csimnb.kernel.recording.shapes import Snapshot
from csimnb.kernel.recording.values import text


class RecordedRows(NamedTuple):
    """Columns by name. `dropped` rows have gone, all of which were over by the time `since`."""

    columns: dict[str, list[Any]]
    dropped: int
    since: float


def _recorder(kernel: Kernel, what: str) -> Recorder:
    if not isinstance(kernel.observer, Recorder):
        raise ModelError(
            f"This simulation keeps no history, so it has no {what}. Make it with "
            "Simulation(model, record=True)."
        )
    return kernel.observer


def _history(recorder: Recorder, columns: dict[str, list[Any]], dropped: int) -> RecordedRows:
    return RecordedRows(columns, dropped, recorder.get(recorder.first).time if dropped else 0.0)


def shown_var(kept: object) -> object:
    """A number, a string or a flat tuple as it is, and anything else as text."""
    return text(kept) if isinstance(kept, Snapshot) else kept


def entity_history(kernel: Kernel) -> RecordedRows:
    """`ended` is negative for a thread that still stands."""
    recorder = _recorder(kernel, "entities")
    ended = recorder.lives.kept(recorder.first)
    columns = life_columns(kernel.devices, [*ended, *recorder.standing_lives()])
    columns["var"] = [shown_var(kept) for kept in columns["var"]]
    return _history(recorder, columns, recorder.lives.total - len(ended))


def thread_names(kernel: Kernel) -> dict[int, str]:
    """The name of each thread that has a record, by the records' `task`."""
    recorder = _recorder(kernel, "entities")
    lives = [*recorder.lives.kept(recorder.first), *recorder.standing_lives()]
    return {
        life.task: thread_name(kernel.devices[life.device].name, life.routine, life.tag)
        for life in lives
        if isinstance(life, Life)
    }


def visit_history(kernel: Kernel) -> RecordedRows:
    """A time that has not come is infinite."""
    recorder = _recorder(kernel, "visits")
    ended = recorder.visits.kept(recorder.first)
    columns = visit_columns(kernel.devices, [*ended, *recorder.open_visits()])
    return _history(recorder, columns, recorder.visits.total - len(ended))


def stay_history(kernel: Kernel) -> RecordedRows:
    """Each stretch of time in one value of a STATE. A present one ends now."""
    recorder = _recorder(kernel, "history of states")
    ended = recorder.stays.kept(recorder.first)
    values = {(device, name): list(state.values) for device, name, state in _states(kernel)}
    rows: list[tuple[Any, ...]] = [
        (one.device, one.name, values[one.device, one.name][one.place], one.start, one.end)
        for one in ended
        if isinstance(one, Stay)
    ]
    for device, name, state in _states(kernel):
        assert state.current is not None
        rows.append((device, name, state.current.value, state.since, kernel.now))
    fields = "device", "name", "state", "start", "end"
    columns = {field: [row[place] for row in rows] for place, field in enumerate(fields)}
    columns["device"] = device_names(kernel.devices, columns["device"])
    return _history(recorder, columns, recorder.stays.total - len(ended))


def _states(kernel: Kernel) -> Iterator[tuple[int, str, State]]:
    for device, by_name in sorted(kernel.registry.states.items()):
        for name, state in by_name.items():
            yield device, name, state


def state_rows(kernel: Kernel) -> Iterator[tuple[str, str, object, float, float, int]]:
    """Device, name, value, time, share and entries, since the warm-up."""
    now = kernel.now
    for device, name, state in _states(kernel):
        span = now - state.counted_from
        for one in state.values.values():
            time = state.time_in(one, now)
            share = time / span if span else float(one is state.current)
            yield kernel.devices[device].name, name, one.value, time, share, one.entries


def state_levels(kernel: Kernel) -> Iterator[tuple[str, str, Level]]:
    """Device, "name.value" and a level whose mean is that value's share of the time."""
    for device, name, state in _states(kernel):
        for one in state.values.values():
            yield kernel.devices[device].name, f"{name}.{one.value}", one.level
