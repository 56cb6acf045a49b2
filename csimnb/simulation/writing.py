"""Putting a simulation into a saved run."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from importlib.metadata import version
from typing import Any
from warnings import catch_warnings

from csimnb.dataframes import frame
from csimnb.debugging.moment import INTERRUPT
from csimnb.kernel import ModelError, Schedule, recorder_of
from csimnb.replay.saved import recipe
from csimnb.replay.saved.archive import Archive
from csimnb.replay.saved.changes import ChangeWriter
from csimnb.replay.saved.notebook import generator_as_data, value_hashes
from csimnb.replay.saved.plain import NotPlain, encode
from csimnb.running.build import Blueprint
from csimnb.running.lifetime import TURN
from csimnb.simulation.base import RECORDS
from csimnb.simulation.history import comparable_history
from csimnb.simulation.outline import put_outline
from csimnb.simulation.run import Run
from csimnb.simulation.table_property import tables_of
from csimnb.state.kinds import Generator
from csimnb.trace.text import StrPath

_MOST_NAMED = 3  # of the things that a file lacks


def write_run(sim: Any, path: StrPath) -> list[str]:
    """Return warnings of what the file could not hold."""
    archive, run = Archive(path), sim._run
    left_out: list[str] = []
    with TURN:
        run.check_idle("saved")
        if not run.kernel.closed:
            run.note_edits()
        summary = {
            "csimnb": version("csimnb"),
            "now": sim.now,
            "stop": sim.last_stop and str(sim.last_stop),
            "error": sim.error and _error_text(sim.error),
            "output": sim.output,
            "measures": encode(dict(sim.measures())),
            "tables": {name: _table(archive, sim, name) for name in tables_of(type(sim))},
            "record": _record(archive, run),
            "outline": put_outline(archive, sim.outline()) if sim.is_recorded else None,
            "options": _options(run.journal.blueprint),
            "edits": list(_edits(run, left_out)),
            "position": recipe.moment_as_data(run.moment),
            "breakpoints": [recipe.breakpoint_as_data(p) for p in run.breakpoints if not p.when],
            "fingerprint": _fingerprint(archive, run),
            "notebook": _notebook(run),
            "left_out": left_out,
        }
    if INTERRUPT in run.moment.pauses or isinstance(run.error, KeyboardInterrupt):
        left_out.append(f"the point at which Ctrl-C stopped event {sim.event_count:,}")
    archive.put_json("run.json", summary)
    archive.write()
    warnings = [
        f"{path} does not have {point!r}, as a condition is code."
        for point in run.breakpoints
        if point.when
    ]
    if left_out:
        warnings.append(
            f"{path} holds only plain data, so it lacks {left_out[0]}. It can be looked at, but "
            "load_run(path, model) will refuse it if the run depends on that."
        )
    return warnings


def _error_text(error: BaseException) -> str:
    return " ".join([repr(error), *getattr(error, "__notes__", ())])


def _table(archive: Archive, sim: Any, name: str) -> dict[str, Any]:
    try:
        with catch_warnings(record=True, action="always", category=UserWarning) as caught:
            table = getattr(sim, name)
    except ModelError as error:  # it needs the record, which this run does not keep
        return {"error": str(error)}
    return archive.put_table(table) | {"warnings": [str(one.message) for one in caught or ()]}


def _record(archive: Archive, run: Run) -> dict[str, Any] | None:
    recorder = recorder_of(run.kernel)
    if recorder is None:
        return None
    history = comparable_history(recorder, recipe.notebook_ids(run.journal))
    columns = {name: archive.put_column(one) for name, one in history.columns.items()}
    return {"columns": columns, "processors": history.processors, "dropped": history.dropped}


def _options(blueprint: Blueprint) -> dict[str, Any]:
    """The arguments of Simulation as it checked them, which makes them plain."""
    names = "seed", "livelock_limit", "stackless", "ties", "faults"
    record = {RECORDS: True, 0: False}.get(blueprint.records, blueprint.records)
    return {"record": record} | {name: encode(getattr(blueprint, name)) for name in names}


def _edits(run: Run, left_out: list[str]) -> Iterator[dict[str, Any]]:
    as_data = ChangeWriter(run.journal, run.kernel)
    for edit in run.journal.edits:
        changes = []
        for change in edit.changes:
            if plain := as_data(change, edit):
                changes.append(plain)
            elif len(left_out) < _MOST_NAMED:
                name = _name_of(change.address.anchor, run)
                left_out.append(f"the edit of {name} after event {edit.moment.events:,}")
        data = {"at": recipe.moment_as_data(edit.moment), "now": edit.now, "changes": changes}
        if edit.capacities:
            yield data | {"capacities": [[at, _capacity(one)] for at, one in edit.capacities]}
        elif changes or not edit.changes:
            yield data


def _capacity(given: Any) -> Any:
    return encode(given if isinstance(given, Schedule) else float(given))


def _notebook(run: Run) -> dict[str, Any]:
    baseline, generators = run.journal.baseline, []
    for one in baseline.saved:
        if isinstance(one.kind, Generator) and one.differs():
            with suppress(NotPlain):  # it is no global one, so its hash has to do
                generators.append(generator_as_data(one))
    return {
        "first": value_hashes(baseline, at_start=True),
        "last": value_hashes(baseline, at_start=False),
        "is_closed": run.kernel.closed,
        "generators": generators,
    }


def _name_of(anchor: object, run: Run) -> str:
    if type(anchor) is int:
        return str(run.kernel.devices[anchor].name)
    return run.journal.baseline.name(anchor)


def _fingerprint(archive: Archive, run: Run) -> dict[str, Any]:
    # Closing runs the threads' `finally` blocks, which a run that is loaded has not reached.
    has_devices = not (run.kernel.closed and recorder_of(run.kernel))
    found = recipe.hashes(run.kernel, run.journal, has_devices)
    return archive.put_table(frame(((what, f"{one:x}") for what, one in found), part=str, hash=str))
