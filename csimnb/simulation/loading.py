"""`load_run`: opening a saved run, and having a model repeat it."""

from __future__ import annotations

import inspect
import warnings
from collections.abc import Iterator
from importlib.metadata import version
from typing import Any, overload

from csimnb.debugging.moment import LIVELOCK, Moment
from csimnb.kernel import ModelError, recorder_of, resize
from csimnb.model.model import Model
from csimnb.replay.isolation import Isolation
from csimnb.replay.saved import recipe
from csimnb.replay.saved.archive import Archive
from csimnb.replay.saved.changes import ChangeMaker
from csimnb.replay.saved.comparison import first_difference
from csimnb.replay.saved.notebook import differing, value_hashes
from csimnb.replay.saved.plain import decode
from csimnb.running.output import silence
from csimnb.simulation.history import comparable_history
from csimnb.simulation.saved_run import SavedRun
from csimnb.simulation.simulation import Simulation
from csimnb.trace.text import StrPath


@overload
def load_run(path: StrPath) -> SavedRun: ...
@overload
def load_run(path: StrPath, model: Model) -> Simulation: ...
def load_run(path: StrPath, model: Model | None = None) -> SavedRun | Simulation:
    """Open a file of `Simulation.save`. That runs no code of the file's.

    Alone, it gives a run to look at: its tables, and its `trace` for `diagram` and `explore`. With
    the model, it runs that to the saved event and gives a live Simulation, to debug or continue.
    If the model does not repeat the saved history, a ModelError says where they first differ.
    """
    archive = Archive(path)
    archive.read()
    saved = SavedRun(archive)
    return saved if model is None else Repetition(archive, saved, model).carry_out()


_NO_NOTEBOOK: dict[str, Any] = {"first": {}, "last": {}, "is_closed": False, "generators": []}
_MOST_NAMED = 5


class Differs(ModelError):
    """How a model has failed to repeat a saved run."""


class Repetition:
    """A new simulation of a model, on its way through a saved history."""

    def __init__(self, archive: Archive, saved: SavedRun, model: Model) -> None:
        self.archive, self.saved = archive, saved
        self.summary = archive.get_json("run.json")
        if unknown := saved.options.keys() - inspect.signature(Simulation).parameters.keys():
            raise ModelError(
                f"{archive.path} needs the option {min(unknown)}, which this csimnb does not have. "
                "Upgrade csimnb, or look at the run without its model."
            )
        self.notebook = self.summary.get("notebook", _NO_NOTEBOOK)
        self.sim = Simulation(model, **saved.options)
        self.run = self.sim._run
        self.make_change = ChangeMaker(self.sim.__getitem__)
        self.started_otherwise: list[str] = []  # the notebook's values that did

    def carry_out(self) -> Simulation:
        try:
            with silence(), Isolation() as isolation, self.archive.checking():
                stopped_short = self._repeat()
                if isolation.attempt:
                    raise Differs(f"It {isolation.attempt}, which a replay must not do again.")
                self._compare(stopped_short)
                self._compare_notebook()
                lost = list(self._add_breakpoints())
        except BaseException as error:
            self._leave_no_trace()
            if isinstance(error, Differs):
                raise self._refusal(error) from None
            raise
        self.make_change.restore_unused_generators()
        for cause in lost:
            warnings.warn(f"A saved breakpoint does not fit this model: {cause}", stacklevel=4)
        return self.sim

    def _repeat(self) -> str:
        """Return why it could not go all the way, if it could not."""
        edits = self.summary["edits"]
        changes = (one for edit in edits for one in edit["changes"])
        self.make_change.start_variables(changes, self.run.journal.roots)
        for generator in self.notebook["generators"]:
            self.make_change(generator)
        try:
            self.run.note_edits()
            self.started_otherwise = self._differing_values("first")
            for edit in edits:
                self._reach(edit["at"], edit["now"])
                self._edit(edit["changes"], edit.get("capacities", []))
            self._reach(self.summary["position"], self.saved.now)
            self.run.note_edits()
        except ModelError as error:
            return str(error)
        return ""

    def _reach(self, data: dict[str, Any], now: float) -> None:
        run = self.run
        try:
            target = recipe.moment_from(data, run.listing)
        except ModelError:  # the record may yet show an earlier difference
            self._run_to(Moment(data["events"]))
            raise
        self._run_to(target)
        if run.moment != target:
            ending = f"failed with {run.error!r}" if run.error else "ended"
            is_early = run.moment.events < target.events or run.error
            raise Differs(
                f"It {ending} in event {run.moment.events:,}."
                if is_early
                else f"It does not come to the saved line in event {target.events:,}."
            )
        if run.kernel.now < now <= run.kernel.next_time():
            run.kernel.move_clock(now)

    def _run_to(self, target: Moment) -> None:
        run = self.run
        try:
            before = Moment(target.events - bool(target.pauses))
            if run.moment.leads_to(before) and run.moment != before:
                run.go_forward(before.events)
            for spot in target.pauses[len(run.moment.pauses) :]:
                run.advance(None, last_event=target.events, goal=None if spot == LIVELOCK else spot)
        except BaseException as error:
            if error is not run.error or isinstance(error, KeyboardInterrupt):
                raise

    def _edit(self, changes: list[dict[str, Any]], capacities: list[Any]) -> None:
        if not changes and not capacities:
            self.sim.reset_stats()
        try:
            for place, capacity in capacities:
                resize(self.run.kernel, place, decode(capacity))
            for change in changes:
                self.make_change(change)
        except (LookupError, AttributeError, TypeError):
            raise Differs(f"The edit after event {self.sim.event_count:,} does not fit.") from None

    def _compare(self, stopped_short: str) -> None:
        kernel, findings = self.run.kernel, [stopped_short]
        if recorder := recorder_of(kernel):
            notebook = recipe.notebook_ids(self.run.journal)
            old, new = self.saved._history(), comparable_history(recorder, notebook)
            are_whole = not old.dropped and not new.dropped
            findings.append(first_difference(old.columns, new.columns, are_whole))
        if not any(findings) and (part := self._differing_part()):
            findings.append(f"By event {kernel.count:,}, they differ in {part}.")
            if recorder is None:
                findings.append("The run was saved with no record to show where that began.")
        if any(findings):
            raise Differs(" ".join(filter(None, findings)))

    def _compare_notebook(self) -> None:
        """A value that has not mattered so far could still change how the run goes on."""
        names = self._differing_values("last")
        if self.notebook["is_closed"]:  # the values have been free to change since
            names = [name for name in names if name in self.started_otherwise]
        if names:
            raise Differs(
                f"Its history is the same, but it would go on with another {_named(names)}."
            )

    def _differing_values(self, when: str) -> list[str]:
        if not self.notebook[when]:
            return []
        return differing(
            self.notebook[when], value_hashes(self.run.journal.baseline, at_start=False)
        )

    def _differing_part(self) -> str:
        found: dict[str, set[str]] = {}
        for part, digest in recipe.hashes(self.run.kernel, self.run.journal, True):
            found.setdefault(part, set()).add(f"{digest:x}")
        saved = self.archive.get_table(self.summary["fingerprint"])
        pairs = zip(saved["part"], saved["hash"], strict=True)
        return next((part for part, digest in pairs if digest not in found.get(part, ())), "")

    def _add_breakpoints(self) -> Iterator[ModelError]:
        """Yield why each that does not fit was left out."""
        for data in self.summary["breakpoints"]:
            try:
                self.sim._add(recipe.breakpoint_from(data, self.run.listing))
            except ModelError as error:
                yield error

    def _leave_no_trace(self) -> None:
        with silence():
            self.run.reset(None)
            self.sim.close()
        self.make_change.restore_notebook()

    def _refusal(self, cause: Differs) -> ModelError:
        lines = [f"This model does not repeat the run in {self.archive.path}. {cause}"]
        if self.started_otherwise:
            lines.append(
                f"The saved run began with another {_named(self.started_otherwise)}. Run the cells "
                "that make the notebook's values again, as they were then."
            )
        lines += [f"The file lacks {what}." for what in self.summary["left_out"]]
        if self.summary["csimnb"] != version("csimnb"):
            lines.append(f"It was saved by another version of csimnb, {self.summary['csimnb']}.")
        return ModelError("\n".join(lines))


def _named(names: list[str]) -> str:
    return ", ".join(names[:_MOST_NAMED]) + " and more" * (len(names) > _MOST_NAMED)
