"""One run of a hunt, in whichever process it falls to, and how it failed."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from math import inf
from typing import Any, NamedTuple

from csimnb.experiments.hunting.faults import Injector
from csimnb.experiments.notices import failure, own_frame
from csimnb.experiments.runs import SOUND, Outcome, Plan, Run, checked_model
from csimnb.model.faults import Fault
from csimnb.model.model import Model
from csimnb.running.lifetime import TURN
from csimnb.running.ties import TieOrder
from csimnb.simulation.measures import pooled_name
from csimnb.simulation.simulation import Simulation
from csimnb.simulation.stop import Stop


class Recipe(NamedTuple):
    """The options of `Simulation` that tell one run of a hunt from another."""

    seed: int
    faults: list[Fault]
    ties: TieOrder


class Failure(NamedTuple):
    reason: str
    what: str  # with the reason, the same in all runs that fail alike
    detail: str
    time: float
    events: int

    @property
    def kind(self) -> tuple[str, str]:
        return self.reason, self.what


@dataclass
class HuntPlan(Plan):
    """With no `until`, a run that takes `most_events` has failed to end."""

    most_events: int = 1_000_000
    injector: Injector | None = None
    noun = "hunt"

    def recipe_of(self, run: Run) -> Recipe:
        """The first run is the plain one."""
        if run.replication == 0 or self.injector is None:
            return Recipe(run.seed, [], "fifo")
        return Recipe(run.seed, self.injector.draw(run.seed), "random")

    def perform(self, run: Run, seconds: float = inf) -> Outcome:
        """Its only measure is the failure. It never pauses, as a hunt's runs are short."""
        with self.started(self.recipe_of(run)) as sim:
            found = self.failure_of(sim)
        return Outcome({"failure": found}, "finished")

    def model(self) -> Model:
        return self.build if isinstance(self.build, Model) else checked_model(self.build())

    @contextmanager
    def opened(
        self, recipe: Recipe, make: Callable[[], Model] | None = None, **options: Any
    ) -> Iterator[Simulation]:
        """A new simulation. The model's generators follow from the seed until the `with` ends."""
        with TURN, self.generators.seeded(self.build, make or self.model, recipe.seed, 0) as model:
            sim = Simulation(model, **recipe._asdict(), **self.options | options)
            sim.echo = False
            yield sim

    @contextmanager
    def started(
        self, recipe: Recipe, make: Callable[[], Model] | None = None, **options: Any
    ) -> Iterator[Simulation]:
        """The same, but it leaves nothing behind."""
        with self.opened(recipe, make, **options) as sim:
            try:
                yield sim
            finally:
                sim.discard()

    def failure_of(self, sim: Simulation) -> Failure | None:
        """Run it to its end, or to where it fails."""
        try:
            if self.until is None:
                stop = sim.step(self.most_events)
            else:
                stop = sim.run(self.until, progress=False)
        except (Exception, SystemExit) as error:
            frame = own_frame(error)
            place = f" on line {frame.lineno}, in {frame.name}" if frame else ""
            reason = "error" if error is sim.error else "check error"
            what = type(error).__name__ + place
            return Failure(reason, what, failure(error), sim.now, sim.event_count)
        if stop.reason in SOUND:
            return None
        if stop.reason == "step":
            detail = (
                f"Still going at time {sim.now:.10g}, after {sim.event_count:,} events. If that "
                "is intended, give the hunt an `until`."
            )
            return Failure("endless", "", detail, sim.now, sim.event_count)
        return Failure(stop.reason, _what(stop), str(stop), stop.time, sim.event_count)


def _what(stop: Stop) -> str:
    """The check; or the places where those in a deadlock wait, whichever of a group they are."""
    places = {f"{pooled_name(one.device)}.{one.routine} (line {one.line})" for one in stop.cycle}
    return stop.check or ", ".join(sorted(places))
