"""Simulation: one run of a model."""

from __future__ import annotations

import operator
import warnings
import weakref
from collections.abc import Sequence
from importlib import import_module
from math import inf
from time import perf_counter
from types import TracebackType
from typing import TYPE_CHECKING, Any

from csimnb.kernel.context import CONTEXT, number
from csimnb.kernel.errors import ModelError
from csimnb.kernel.links import occupation_to_come
from csimnb.kernel.scheduler import Kernel
from csimnb.model.model import Model
from csimnb.simulation.build import Blueprint
from csimnb.simulation.ctrl_c import CtrlC
from csimnb.simulation.lifetime import TURN, close_when_possible
from csimnb.simulation.progress import Progress
from csimnb.simulation.stop import Stop, abandoned_units, stop_of

if TYPE_CHECKING:
    from pandas import DataFrame, Series

    from csimnb.trace import Trace

RECORDS = 1_000_000
NO_LIMIT = 2**62


class Table:
    """A property that makes a fresh DataFrame. pandas loads on first use."""

    def __init__(self, module: str, doc: str) -> None:
        self.module = f"csimnb.simulation.{module}"
        self.__doc__ = doc

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def __get__(self, simulation: Simulation | None, owner: type) -> DataFrame:
        if simulation is None:
            return self  # type: ignore[return-value]
        table: DataFrame = getattr(import_module(self.module), self.name)(simulation.kernel)
        return table

    def __set__(self, simulation: Simulation, value: object) -> None:
        raise AttributeError(f"{self.name} is a view of the simulation, and cannot be set")


class Simulation:
    """One run of a model, with its own copy of every value.

    `seed` keys the devices' random streams. `record` keeps the history for `trace`, diagrams and
    `why`: True keeps the last million records, a number that many, and False none, which is
    faster. `livelock_limit` is how many events one instant may have.

        sim = Simulation(model, seed=1)
        sim.run(until=100)
        sim.threads
    """

    devices = Table("tables", "A row for each device: its type and its standing threads.")
    variables = Table("tables", "A row for each shared variable of each device.")
    threads = Table("tables", "A row for each standing thread, and each armed trigger or call.")
    events = Table("tables", "A row for each pending event, in the order they will run.")
    links = Table("tables", "A row for each direction of a link, with its statistics.")
    messages = Table("tables", "A row for each message that is in flight or waits at a port.")
    synchrons = Table("tables", "A row for each synchron: who waits, and the resumes queued.")
    resources = Table("tables", "A row for each Resource, Store and Container, with statistics.")
    stats = Table("statistics", "A row for each TALLY and LEVEL.")
    thread_counts = Table("statistics", "A row for each change in a type's standing threads.")
    thread_summary = Table("statistics", "A row for each device type: what its threads cost.")

    def __init__(
        self,
        model: Model,
        seed: int | str = 0,
        record: bool | int = True,
        livelock_limit: int | None = None,
    ) -> None:
        if not isinstance(model, Model):
            raise ModelError(
                f"Simulation takes a Model, not {model!r}. Make one with Model() and model.add(…), "
                "or with %%topology."
            )
        if not isinstance(seed, str):
            seed = _whole(seed, "seed", -inf)
        if livelock_limit is None:
            livelock_limit = 1_000_000 + 100 * model.roster.size
        records = RECORDS if record is True else _whole(record, "record", 0)
        self.model = model
        self.seed = seed
        self.blueprint = Blueprint(
            model, seed, records, _whole(livelock_limit, "livelock_limit", 1)
        )
        self._warned = False
        with TURN:
            close_when_possible()
            self._adopt(self.blueprint.build())

    def _adopt(self, kernel: Kernel) -> None:
        self.kernel = kernel
        self._finalizer = weakref.finalize(self, close_when_possible, kernel)
        self._finalizer.atexit = False

    @property
    def now(self) -> float:
        """The simulated time."""
        return self.kernel.now

    @property
    def event_count(self) -> int:
        """How many events have run."""
        return self.kernel.count

    @property
    def peak_threads(self) -> int:
        """The most threads that have stood at once."""
        return self.kernel.peak_threads

    @property
    def trace(self) -> Trace:
        """The history so far: sends, receives, changes, blocks, wakes and logged events."""
        return self.recent_trace(None)

    def recent_trace(self, records: int | None) -> Trace:
        """The last so many records of `trace`. It costs only those."""
        from csimnb.simulation.history import trace_of

        if self.kernel.recorder is None:
            raise ModelError(
                "This simulation keeps no history. Make it with Simulation(model, record=True)."
            )
        return trace_of(self.kernel.recorder, records)

    def __getitem__(self, name: str) -> Any:
        """The live device of this name."""
        return self.kernel.devices[self.blueprint.model.roster.number(name)]

    def _ipython_key_completions_(self) -> list[str]:
        return [group.member(0) for group in self.blueprint.model.roster.groups[:1000]]

    def run(self, until: float | None = None, progress: bool | None = None) -> Stop:
        """Run every event at or before `until` and leave the clock there; or run to the end.

        A long run shows a progress bar in a notebook or terminal, unless `progress` is False.
        Ctrl-C stops it between two events, and another `run()` continues.
        """
        end = inf if until is None else self.kernel.rounder.round(number(until, "until"))
        if end < self.now:
            raise ModelError(
                f"Cannot run until {end:g}: the time is already {self.now:g}. `until` is a time, "
                "not a duration; use until=sim.now + duration, or reset() to start again."
            )
        return self._advance(end, NO_LIMIT, progress)

    def step(self, n: int = 1) -> Stop:
        """Run the next `n` events. An event is one stretch of a routine, or an arrival."""
        begun = self.kernel.paused is not None
        return self._advance(inf, self.event_count + _whole(n, "n", 0) - begun, None)

    def _advance(self, until: float, last_event: int, progress: bool | None) -> Stop:
        kernel = self.kernel
        self._check_can_run()
        bar = Progress(kernel, until, progress)
        with TURN, CtrlC(kernel) as ctrl_c:
            events = 100
            try:
                while True:
                    started = perf_counter()
                    reason = kernel.run(until, min(last_event, kernel.count + events))
                    if reason != "step" or kernel.count >= last_event or ctrl_c.pressed:
                        break
                    events = events * 4 if perf_counter() - started < 0.05 else events // 2 + 1
                    bar.update()
            finally:
                bar.close()
        if kernel.error is not None:
            raise _for_the_user(kernel, kernel.error)
        if ctrl_c.pressed and reason in ("step", "paused"):
            raise KeyboardInterrupt
        if reason in ("until", "finished") and kernel.now < until < inf:
            kernel.now, kernel.events_in_instant = until, 0
        if kernel.registry.abandoned and not self._warned:
            self._warned = True
            warnings.warn(f"{abandoned_units(kernel)}. Use `with resource:`.", stacklevel=3)
        return stop_of(kernel, reason)

    def _check_can_run(self) -> None:
        kernel = self.kernel
        if kernel.closed:
            raise ModelError("This simulation is closed. Make a new one with Simulation(model).")
        if CONTEXT.running is kernel:
            raise ModelError("A simulation cannot be run from its own routines. To stop, halt().")
        if kernel.error is not None:
            raise ModelError(
                f"This run failed at time {kernel.now:g}, in {kernel.title(kernel.task)}, with "
                f"{kernel.error!r}. Inspect it, go back(), or make a new Simulation."
            )

    def reset_stats(self) -> None:
        """End a warm-up: forget the statistics so far, and keep the current levels."""
        kernel = self.kernel
        kernel.registry.reset_statistics(kernel.now)
        for channel, ahead in occupation_to_come(kernel).items():
            channel.busy = ahead

    def samples(self, name: str) -> DataFrame:
        """The history of a statistic, such as "server.wait", as times and values."""
        from csimnb.simulation.statistics import samples

        return samples(self.kernel, name)

    def percentiles(self, name: str, percents: Sequence[float] = (50, 90, 95, 99)) -> Series:
        """Percentiles of a statistic, such as "server.wait". A level's are weighted by time."""
        from csimnb.simulation.statistics import percentiles

        return percentiles(self.kernel, name, percents)

    def close(self) -> None:
        """Free the threads. Statistics, variables and the trace can still be read."""
        if CONTEXT.running is self.kernel:
            raise ModelError("A simulation cannot be closed by its own routines. To stop, halt().")
        with TURN:
            self._finalizer()

    def __enter__(self) -> Simulation:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        kernel = self.kernel
        state = "closed" if kernel.closed else "failed" if kernel.error else "at"
        state += "" if state == "at" else " at"
        return (
            f"<Simulation {state} time {self.now:.10g}: {len(kernel.devices):,} devices, "
            f"{self.event_count:,} events run, {kernel.standing:,} threads standing>"
        )


def _whole(value: Any, what: str, least: float) -> int:
    if not hasattr(value, "__index__") or value < least:
        bound = f", {least} or more" if least > -inf else ""
        raise ModelError(f"{what} must be a whole number{bound}, not {value!r}.")
    return operator.index(value)


def _for_the_user(kernel: Kernel, error: BaseException) -> BaseException:
    """The routine's exception, with a note of where, and without the kernel's own frames."""
    entries = []
    entry = error.__traceback__
    while entry is not None:
        if not entry.tb_frame.f_globals.get("__name__", "").startswith("csimnb.kernel"):
            entries.append(entry)
        entry = entry.tb_next
    traceback = None
    for entry in reversed(entries):
        traceback = TracebackType(traceback, entry.tb_frame, entry.tb_lasti, entry.tb_lineno)
    error.add_note(
        f"In {kernel.title(kernel.task)} at time {kernel.now:.15g}, event {kernel.count}."
    )
    return error.with_traceback(traceback)
