"""`hunt`: a plain run, then many varied ones, then the shrinking of each kind of failure."""

from __future__ import annotations

from dataclasses import replace
from math import inf
from typing import Any

from csimnb.experiments.hunting.attempts import Failure, HuntPlan, Recipe
from csimnb.experiments.hunting.faults import Faults, Injector
from csimnb.experiments.hunting.findings import Finding, Findings
from csimnb.experiments.hunting.shrinking import Case, Shrinker
from csimnb.experiments.notices import checked_time, warn
from csimnb.experiments.progress import run_counter
from csimnb.experiments.runs import Build, Outcome, Run, check_options
from csimnb.experiments.seeding import globals_kept, seeds
from csimnb.experiments.sweeps import MAX_RUNS
from csimnb.experiments.workers import Dispatcher, check_n_jobs
from csimnb.model.model import Model
from csimnb.simulation.simulation import Simulation
from csimnb.wording import ModelError, count_of, listed, whole, whole_valued

_SHRUNK = 5  # so many runs of each failure are shrunk, and the smallest is kept


def hunt(
    model: Build,
    runs: int = 1000,
    until: float | None = None,
    faults: Faults | None = None,
    seed: int = 0,
    n_jobs: int = -1,
    *,
    progress: bool | None = None,
    **options: Any,
) -> Findings:
    """Try seeds, orders of ties and faults, and shrink each failure to what causes it.

        found = hunt(model, until=100, faults=Faults(crash="node", loss=0.05))
        debug(found.simulation())

    A failure is a violation of `model.always` or `model.at_end`, an exception, a deadlock or a
    livelock. `model` may be a function that returns one. `n_jobs` is as in `sweep`, and changes no
    result. Further keywords go to each `Simulation`. Ctrl-C ends the search, and shrinks what it
    has found; a second ends that too.
    """
    _check_arguments(model, runs, faults, options)
    check_n_jobs(n_jobs)
    until = None if until is None else checked_time(until, "until")
    faults, seed = faults or Faults(), whole_valued(seed, "seed")
    with globals_kept():
        plan, checks = _plan(HuntPlan(model, until, {"record": False, **options}), faults, seed)
        with run_counter(runs, progress) as bar:
            dispatcher = Dispatcher(plan, n_jobs, bar.update)
            try:
                dispatcher.perform([Run(0, *one) for one in enumerate(seeds(seed, runs))])
            except KeyboardInterrupt:
                warn(
                    f"The hunt was interrupted after {len(dispatcher.outcomes):,} of {runs:,} runs."
                )
        ended = _ended(dispatcher.outcomes)
        found = _findings(plan, ended, progress)
    return Findings(plan, found, len(ended), _tried(until, faults, checks))


def _check_arguments(model: object, runs: int, faults: object, options: dict[str, Any]) -> None:
    if not isinstance(model, Model) and not callable(model):
        raise ModelError(f"hunt takes a Model, or a function that returns one, not {model!r}.")
    if whole(runs, "runs", 1) > MAX_RUNS:
        raise ModelError(f"That is {runs:,} runs; a hunt can have {MAX_RUNS:,}.")
    if not isinstance(faults, Faults | None):
        raise ModelError(f'faults must be like Faults(crash="node", loss=0.05), not {faults!r}.')
    if "ties" in options:
        raise ModelError("A hunt chooses the order of ties itself. Leave out ties=.")
    check_options(options, "hunt")


def _plan(plan: HuntPlan, faults: Faults, seed: int) -> tuple[HuntPlan, list[str]]:
    """Scale the faults and the limits to a plain run. Also return the names of the checks."""
    model, times, failure = _plain_run(plan, seed)
    reason = failure and failure.reason
    if reason == "endless":
        raise ModelError(
            f"This model is still going after {plan.most_events:,} events. Give the hunt an "
            "`until`, or until=math.inf if it does end."
        )
    options = plan.options
    if options.get("livelock_limit") is None:  # the usual limit would take a second for each run
        limit = 10_000 + 100 * model.roster.size + 10 * len(times) * (reason != "livelock")
        lowered = replace(plan, options=options | {"livelock_limit": limit})
        with lowered.started(Recipe(seed, [], "fifo")) as sim:
            again = lowered.failure_of(sim)
        options = lowered.options if reason == (again and again.reason) else options
    injector = Injector(faults, model, times, inf if plan.until is None else plan.until)
    most_events = 100_000 + 100 * len(times)
    plan = replace(plan, options=options, injector=injector, most_events=most_events)
    return plan, list(model.checks)


def _plain_run(plan: HuntPlan, seed: int) -> tuple[Model, list[float], Failure | None]:
    """The model, the time of each event, and how the run failed."""
    times: list[float] = []
    models = []

    def note_time(sim: Simulation) -> bool:
        times.append(sim.now)
        return True

    def timed() -> Model:
        models.append(plan.model())
        copy = models[-1].copy()
        copy.always("(the hunt's clock)", note_time)
        return copy

    with plan.started(Recipe(seed, [], "fifo"), timed) as sim:
        failure = plan.failure_of(sim)
        return models[-1], times.copy(), failure


def _ended(outcomes: dict[Run, Outcome]) -> dict[Run, Failure | None]:
    """A run that a worker lost is not repeated here, where it might take the notebook with it."""
    ended = {run: one.measures["failure"] for run, one in sorted(outcomes.items()) if one.measures}
    if lost := sorted(outcomes.keys() - ended.keys()):
        first = f"The first had seed {lost[0].seed}. {outcomes[lost[0]].detail}"
        if len(ended) <= 1:
            raise ModelError(f"The hunt's runs could not be done. {first}")
        warn(f"{count_of(len(lost), 'run')} could not be done. {first}")
    return ended


def _findings(
    plan: HuntPlan, ended: dict[Run, Failure | None], progress: bool | None
) -> list[Finding]:
    by_kind: dict[tuple[str, str], dict[Run, Failure]] = {}
    for run, failure in ended.items():
        if failure is not None:
            by_kind.setdefault(failure.kind, {})[run] = failure
    shrinkers = [_shrinkers(plan, failures) for failures in by_kind.values()]
    try:
        with run_counter(len(shrinkers), progress and bool(shrinkers), "failure") as bar:
            for several in shrinkers:
                for shrinker in several:
                    shrinker.shrink()
                    if _size(shrinker.case) <= (False, 1) or shrinker.work_left <= 0:
                        break
                bar.update()
    except KeyboardInterrupt:
        warn("The shrinking was interrupted. The column `minimal` says what was finished.")
    return [
        Finding(min((one.case for one in several), key=_size), [run.replication for run in runs])
        for several, runs in zip(shrinkers, by_kind.values(), strict=True)
    ]


def _shrinkers(plan: HuntPlan, failures: dict[Run, Failure]) -> list[Shrinker]:
    """For the plain run if it is among them, and then for those that failed soonest."""
    runs = sorted(failures, key=lambda run: (run.replication != 0, failures[run].events))
    return [Shrinker(plan, Case(plan.recipe_of(run), failures[run])) for run in runs[:_SHRUNK]]


def _size(case: Case) -> tuple[bool, float]:
    return not case.is_minimal, inf if case.causes is None else len(case.causes)


def _tried(until: float | None, faults: Faults, checks: list[str]) -> str:
    kinds = ["random seeds", "random ties", *faults.clauses()]
    varied = listed(kinds, len(kinds), len(kinds))
    length = "to the end" if until is None else f"until time {until:.10g}"
    if not checks:
        held = "The model has no checks, so only an exception, deadlock or livelock would show"
    else:
        held = f"{listed(list(map(repr, checks)), len(checks), len(checks))} held"
    return f"They ran {length}, with {varied}. {held}."
