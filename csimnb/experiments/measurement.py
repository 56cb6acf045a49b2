"""Measuring one version of a model in a process of its own."""

from __future__ import annotations

import gc
import os
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, wait
from contextlib import AbstractContextManager, redirect_stdout, suppress
from pathlib import Path
from time import monotonic, perf_counter
from typing import Any, NamedTuple

import psutil
from joblib.externals.loky import ProcessPoolExecutor

from csimnb.experiments import behaviour
from csimnb.experiments.notices import failure
from csimnb.experiments.pickling import Pickled
from csimnb.experiments.runs import SOUND, Build, checked_model, seeded
from csimnb.experiments.seeding import Generators
from csimnb.model.model import Model
from csimnb.simulation.measures import MEGABYTE
from csimnb.simulation.simulation import Simulation

TOO_LARGE = "too large"
_FOLLOWED_DEVICES = 20_000  # a larger model would fill the record as it starts
_REPEAT_BELOW = 0.05  # seconds: a shorter run is timed again, up to five times


class Job(NamedTuple):
    version: Pickled
    size: int | None
    until: float | None
    seed: int
    checked: bool
    options: dict[str, Any]  # of Simulation


class Measurement(NamedTuple):
    reason: str
    detail: str = ""
    costs: dict[str, float] = {}
    observed: behaviour.Behaviour | None = None
    mappings: int = 0
    memory: tuple[float, float, int] = (0, 0, 0)  # from when to when it counts, and from what


def in_fresh_process(job: Job, limit_mb: float) -> Measurement:
    """Watch its memory from here, for the peak, and to stop it if it passes the limit."""
    executor = ProcessPoolExecutor(max_workers=1)
    try:
        process = psutil.Process(executor.submit(_process_id).result())
        idle, seen = process.memory_info().rss, []
        future = executor.submit(_measure_job, job)
        while not wait([future], timeout=0.02).done:
            with suppress(psutil.Error):  # it has just died, as the future will tell
                seen.append((process.memory_info().rss, monotonic()))
            if seen and seen[-1][0] - idle > limit_mb * MEGABYTE:
                return Measurement(TOO_LARGE, f"It was stopped on passing {limit_mb:,.0f} MB.")
        measured: Measurement = future.result()
    except BrokenExecutor:
        return Measurement("error", "Its process died. It may have run out of memory.")
    finally:
        executor.shutdown(kill_workers=True)
    begun, ended, before = measured.memory
    peak = max((size for size, time in seen if begun <= time <= ended), default=0)
    if measured.costs:
        measured.costs["memory_mb"] = max(measured.costs["memory_mb"], (peak - before) / MEGABYTE)
    return measured


def _process_id() -> int:
    """To call it, the worker imports this module, which so does not count against the limit."""
    return os.getpid()


def _measure_job(job: Job) -> Measurement:
    try:
        version: Build = job.version.load()
        sizes = [] if job.size is None else [job.size]
        generators = Generators()

        def make() -> Model:
            return version if isinstance(version, Model) else checked_model(version(*sizes))

        def start(**overrides: Any) -> AbstractContextManager[Simulation]:
            options = {"record": False, **job.options, **overrides}
            return seeded(version, make, job.seed, generators=generators, **options)

        with open(os.devnull, "w", encoding="utf-8") as nowhere, redirect_stdout(nowhere):
            return _measure(start, job)
    except MemoryError:
        return Measurement(TOO_LARGE, "It ran out of memory.")
    except (Exception, SystemExit) as error:
        return Measurement("error", failure(error))


def _measure(start: Callable[..., AbstractContextManager[Simulation]], job: Job) -> Measurement:
    process = psutil.Process()
    gc.collect()
    before, begun, mappings = process.memory_info().rss, monotonic(), _mappings()
    with start() as sim:
        initial = behaviour.variables(sim)
        seconds, stop = _timed(sim, job.until)
        grown, ended = process.memory_info().rss - before, monotonic()
        mappings = _mappings() - mappings
        costs = sim.thread_totals()
        observed = behaviour.results_of(sim, initial, stop.reason) if job.checked else None
    for _ in range(4 if job.checked and ended - begun < _REPEAT_BELOW else 0):
        with start() as again:
            seconds = min(seconds, _timed(again, job.until)[0])
    if observed is not None and costs["devices"] <= _FOLLOWED_DEVICES:
        with start(record=2 * behaviour.RECORDS) as recorded:
            observed = behaviour.followed(observed, recorded, stop.event_count)
    costs |= {"seconds": seconds, "memory_mb": max(0, grown) / MEGABYTE}
    detail = "" if stop.reason in SOUND else str(stop)
    return Measurement(stop.reason, detail, costs, observed, mappings, (begun, ended, before))


def _timed(sim: Simulation, until: float | None) -> tuple[float, Any]:
    started = perf_counter()
    stop = sim.run(until, progress=False)
    return perf_counter() - started, stop


def _mappings() -> int:
    """Linux limits these too, and each standing thread's frames may take one."""
    maps = Path("/proc/self/maps")
    return maps.read_bytes().count(b"\n") if maps.exists() else 0
