"""Where a study's runs are done: here while that is quicker, and otherwise on joblib's workers."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Generator
from concurrent.futures import BrokenExecutor
from contextlib import closing
from dataclasses import replace
from math import ceil, inf
from time import perf_counter

import joblib
from joblib.parallel import LokyBackend, get_active_backend

from csimnb.experiments.notices import warn
from csimnb.experiments.pickling import Pickled
from csimnb.experiments.runs import Outcome, Plan, Run, failed, perform_in_worker
from csimnb.experiments.seeding import Generators
from csimnb.wording import ModelError, whole

START_UP = 1.0  # seconds that workers must save to be worth starting
_SAMPLE_SECONDS = 0.05  # seconds of runs, by which to judge the rest
_LONGEST_HERE = 0.2  # seconds, after which one run is given up here and begun again on a worker
_DIED = "The worker process died in this run. It may have run out of memory."


def check_n_jobs(n_jobs: object) -> None:
    if whole(n_jobs, "n_jobs") == 0:
        raise ModelError("n_jobs is a number of workers, or -1 for all cores; it cannot be 0.")


class Dispatcher:
    """Does runs, and puts each in `outcomes` as it ends, so that an interruption loses none."""

    def __init__(self, plan: Plan, n_jobs: int, ended: Callable[[], object]) -> None:
        self.plan = plan
        self.n_jobs = n_jobs
        self.ended = ended
        self.outcomes: dict[Run, Outcome] = {}

    def perform(self, runs: list[Run]) -> None:
        local = isinstance(get_active_backend()[0], LokyBackend)
        workers = joblib.effective_n_jobs(self.n_jobs) if local else 0
        free_to_choose = local and self.n_jobs < 0
        if workers > 1 and free_to_choose:
            self._while_quicker_here(runs, workers)
        if workers != 1 and (left := self._left(runs)):
            pickled = self._pickled_plan(free_to_choose)
            if pickled is not None:
                self._on_workers(pickled, left)
        for run in self._left(runs):
            self._note(run, self.plan.perform(run))

    def _pickled_plan(self, free_to_choose: bool) -> Pickled | None:
        """None if the runs had better stay here, because workers could not get the same model."""
        one_core = f"The {self.plan.noun} uses one core only"
        try:
            pickled = Pickled(replace(self.plan, generators=Generators()))
        except ModelError as error:
            if not free_to_choose:
                raise
            warn(f"{one_core}. {error}")
            return None
        if pickled.needs_import and free_to_choose:
            warn(f"{one_core}, unless you give n_jobs. {pickled.needs_import}")
            return None
        if pickled.needs_import:
            warn(pickled.needs_import)
        return pickled

    def _left(self, runs: list[Run]) -> list[Run]:
        return [run for run in runs if run not in self.outcomes]

    def _note(self, run: Run, outcome: Outcome) -> None:
        self.outcomes[run] = outcome
        self.ended()

    def _while_quicker_here(self, runs: list[Run], workers: int) -> None:
        """Return once workers would save more time than they take to start."""
        start = perf_counter()
        for done, run in enumerate(runs, 1):
            left = len(runs) - done
            outcome = self.plan.perform(run, _LONGEST_HERE if left else inf)
            if outcome.reason == "paused":  # finishing it here would leave the other cores idle
                return
            self._note(run, outcome)
            spent = perf_counter() - start
            if spent > _SAMPLE_SECONDS and spent / done * (left - ceil(left / workers)) > START_UP:
                return

    def _on_workers(self, pickled: Pickled, runs: list[Run]) -> None:
        try:
            with closing(self._results(pickled, runs)) as results:
                for run, reply in results:
                    self._note(
                        run, pickled.read_reply(reply) if isinstance(reply, bytes) else reply
                    )
        except BrokenExecutor:  # halve what is left until the run that kills a worker is alone
            if len(runs) == 1:
                self._note(runs[0], Outcome({}, "error", _DIED))
            left = self._left(runs)
            for half in filter(None, (left[: len(left) // 2], left[len(left) // 2 :])):
                self._on_workers(pickled, half)
        except Exception as error:  # the cluster is gone, say
            for run in self._left(runs):
                self._note(run, failed(error))

    def _results(self, pickled: Pickled, runs: list[Run]) -> Generator[tuple[Run, bytes | Outcome]]:
        streams = getattr(get_active_backend()[0], "supports_return_generator", False)
        size = len(runs) if streams else 8 * joblib.effective_n_jobs(self.n_jobs)
        form = "generator_unordered" if streams else "list"
        with warnings.catch_warnings(), joblib.Parallel(self.n_jobs, return_as=form) as parallel:
            warnings.filterwarnings("ignore", r"\d+ tasks ")  # on those that Ctrl-C cancels
            for first in range(0, len(runs), size):
                task = joblib.delayed(perform_in_worker)
                yield from parallel(task(pickled, run) for run in runs[first : first + size])
