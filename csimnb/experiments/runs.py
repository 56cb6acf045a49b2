"""One run of a sweep, in whichever process it falls to."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from math import inf
from typing import Any, ClassVar, NamedTuple

from csimnb.experiments.notices import failure
from csimnb.experiments.pickling import Pickled
from csimnb.experiments.seeding import Generators, keep_dask_off_the_global_generator
from csimnb.model.model import Model
from csimnb.running.copying import copy_for_one_run
from csimnb.running.lifetime import TURN
from csimnb.simulation.measures import ZeroDefaults
from csimnb.simulation.simulation import Simulation
from csimnb.wording import ModelError, suggest

SOUND = ("finished", "until", "halt")  # the reasons of runs whose measures mean what they say

Build = Model | Callable[..., Model]
Point = dict[str, Any]


class Run(NamedTuple):
    point: int  # its place among the plan's points
    replication: int
    seed: int


class Outcome(NamedTuple):
    measures: dict[str, Any]
    reason: str
    detail: str = ""
    zeros: ZeroDefaults | None = None

    def is_zero(self, name: str, owner: str | None) -> bool:
        """Whether this is a count or level of that device or group which the run never touched."""
        port, _, count = str(name).rpartition(".")
        if count in ("lost", "dropped") and self.zeros and f"{port}.sent" in self.measures:
            return True  # only a link that could lose a message has these counts
        zeros = self.zeros
        return zeros is not None and owner in zeros.owners and name not in zeros.owner_of


def failed(error: BaseException) -> Outcome:
    return Outcome({}, "error", failure(error))


def model_at(build: Build, point: Point) -> Model:
    if isinstance(build, Model):
        return build.with_values(point)
    return checked_model(build(**copy_for_one_run(point)))


def checked_model(built: object) -> Model:
    if not isinstance(built, Model):
        raise ModelError(f"The function that builds the model must return a Model, not {built!r}.")
    return built


@contextmanager
def seeded(
    build: Any,
    make: Callable[[], Model],
    seed: int,
    record: bool | int,
    generators: Generators,
    point: int = 0,
    **options: Any,
) -> Iterator[Simulation]:
    """A simulation of `make()` whose every draw, from any generator, follows from `seed`."""
    with generators.seeded(build, make, seed, point) as model:
        sim = Simulation(model, seed, record, **options)
        try:
            yield sim
        finally:
            sim.discard()


def check_options(options: Mapping[str, Any], caller: str) -> None:
    """Refuse at once what `Simulation` would refuse in every run."""
    known = inspect.signature(Simulation).parameters.keys() - {"model", "seed"}
    for name in options.keys() - known:
        hint = suggest(name, sorted(known), "options of Simulation")
        raise ModelError(f"{caller} has no option {name!r}. {hint}")
    Simulation(Model(), **options).close()


@dataclass
class Plan:
    """All that the runs of a study share. It is what a worker is sent."""

    build: Build
    until: float | None
    options: dict[str, Any]  # of Simulation, with `record`
    generators: Generators = field(default_factory=Generators, kw_only=True)
    noun: ClassVar[str]

    def perform(self, run: Run, seconds: float = inf) -> Outcome:
        """It may give up after `seconds`, with the reason "paused"."""
        raise NotImplementedError


@dataclass
class SweepPlan(Plan):
    points: list[Point]
    warmup: float
    measure: Callable[[Simulation], Any] | None
    noun = "sweep"

    def perform(self, run: Run, seconds: float = inf) -> Outcome:
        """The reason is "paused" if the warm-up, or the rest, takes longer than `seconds`."""
        make = partial(model_at, self.build, self.points[run.point])
        with TURN:  # the global generators are one run's at a time, on a backend of threads too
            try:
                with seeded(
                    self.build,
                    make,
                    run.seed,
                    generators=self.generators,
                    point=run.point,
                    **self.options,
                ) as sim:
                    return self._outcome(sim, seconds)
            except (Exception, SystemExit) as error:
                return failed(error)

    def _outcome(self, sim: Simulation, seconds: float) -> Outcome:
        if self.warmup:
            stop = sim.run_for(seconds, self.warmup, ends=False)
            if stop.reason == "halt":
                return Outcome({}, "error", f"It halted before the warm-up was over. {stop}")
            if stop.reason not in SOUND:
                return Outcome({}, stop.reason, str(stop))
            sim.reset_stats()
        stop = sim.run_for(seconds, self.until)
        if stop.reason in SOUND:
            return Outcome(self._measures(sim), stop.reason, "", sim.zero_defaults())
        try:
            found = {} if stop.reason == "paused" else self._measures(sim)
        except Exception:  # most likely for want of what the run never reached
            found = {}
        return Outcome(found, stop.reason, str(stop), sim.zero_defaults() if found else None)

    def _measures(self, sim: Simulation) -> dict[str, Any]:
        if self.measure is None:
            return {**sim.measures(), "peak_threads": sim.peak_threads, "end_time": sim.now}
        found = self.measure(sim)
        if not hasattr(found, "keys"):
            raise ModelError(f'measure must return a dict, such as {{"wait": 2.1}}, not {found!r}.')
        return copy_for_one_run(dict(found))  # it may hold a global log, about to be put back


def perform_in_worker(pickled: Pickled, run: Run) -> tuple[Run, bytes | Outcome]:
    """The outcome as a reply; or, if unpickling or the reply fails, that failure."""
    keep_dask_off_the_global_generator()
    try:
        with TURN:
            return run, pickled.reply(pickled.load().perform(run))
    except Exception as error:
        return run, failed(error)
