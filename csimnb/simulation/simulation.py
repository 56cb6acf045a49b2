"""Simulation: one run of a model."""

from __future__ import annotations

import weakref
from collections.abc import Callable
from math import inf
from typing import TYPE_CHECKING

from csimnb.debugging.breakpoints import Breakpoint
from csimnb.debugging.monitor import ANY_LINE
from csimnb.debugging.paths import split_variable
from csimnb.kernel import (
    ModelError,
    TaskFilter,
    amount,
    count_of,
    number,
    reorderings_of,
    whole,
    whole_valued,
)
from csimnb.model.faults import Fault, checked_faults
from csimnb.model.model import Model
from csimnb.running.build import Blueprint
from csimnb.running.lifetime import TURN
from csimnb.running.ties import Reordering, TieOrder, checked_ties
from csimnb.simulation.faults import Faulting
from csimnb.simulation.observers import Observers
from csimnb.simulation.run import Run
from csimnb.simulation.stop import Stop

if TYPE_CHECKING:
    from pandas import DataFrame


from csimnb.simulation.backwards import Backwards
from csimnb.simulation.base import RECORDS
from csimnb.simulation.drawing import Drawing
from csimnb.simulation.entities import Entities
from csimnb.simulation.looking import Looking
from csimnb.simulation.measuring import Measuring
from csimnb.simulation.saving import Saving
from csimnb.simulation.standing import Standing
from csimnb.simulation.status import Status


class Simulation(
    Looking, Measuring, Entities, Drawing, Standing, Backwards, Faulting, Saving, Status
):
    """One run of a model, with its own copy of every value.

    `seed` keys the devices' random streams. `record` keeps the history for `trace`, diagrams and
    `why`: True keeps the last million records, a number that many, and False none, which is
    faster. `livelock_limit` is how many events one instant may have. With `stackless=False`,
    routines run as they are written, and each waiting thread keeps a stack.

    Events that are due at one time run in the order they were scheduled. `ties="random"` orders
    them by the seed instead, and `ties=other.reorderings` as they ran in another simulation.
    `faults` are crashes, partitions and losses to inject, such as
    `{"kind": "crash", "device": "node[1]", "at": 3, "until": 5}`.

        sim = Simulation(model, seed=1)
        sim.run(until=100)
        sim.threads
    """

    def __init__(
        self,
        model: Model,
        seed: int | str = 0,
        record: bool | int = True,
        livelock_limit: int | None = None,
        stackless: bool = True,
        ties: TieOrder = "fifo",
        faults: list[Fault] | None = None,
    ) -> None:
        if not isinstance(model, Model):
            raise ModelError(
                f"Simulation takes a Model, not {model!r}. Make one with Model() and model.add(…), "
                "or with %%topology."
            )
        seed = str.__str__(seed) if isinstance(seed, str) else whole_valued(seed, "seed")
        if livelock_limit is None:
            livelock_limit = 1_000_000 + 100 * model.roster.size
        is_flag = isinstance(record, bool) or getattr(record, "dtype", None) == "bool"
        records = RECORDS * bool(record) if is_flag else whole(record, "record", 0)
        self.model = model
        self.seed = seed
        limit = whole(livelock_limit, "livelock_limit", 1)
        self._run = Run(
            Blueprint(
                model,
                seed,
                records,
                limit,
                bool(stackless),
                checked_ties(ties),
                checked_faults(faults, model),
                weakref.ref(self),
            )
        )
        self._observers = Observers()

    @property
    def reorderings(self) -> list[Reordering]:
        """How ties have departed from the usual order so far, as plain data to pass as `ties`.

        Each says that at a `time`, one `event` came `after` another. Any of them can be left out.
        """
        return reorderings_of(self.kernel)

    # Forwards

    def run(
        self, until: float | None = None, progress: bool | None = None, *, ends: bool = True
    ) -> Stop:
        """Run every event at or before `until` and leave the clock there; or run to the end.

        A long run shows a progress bar in a notebook or terminal, unless `progress` is False.
        Ctrl-C stops it between two events, and another `run()` continues. `ends=False` says that
        more is to come, so the model's `at_end` checks are not asked.
        """
        with self._observers:
            return self._run.advance(self, self._end(until), progress=progress, ends=ends)

    def run_for(self, seconds: float, until: float | None = None, *, ends: bool = True) -> Stop:
        """`run`, for about so many seconds of real time, after which the reason is "paused"."""
        with self._observers:
            seconds = amount(seconds, "seconds")
            return self._run.advance(
                self, self._end(until), seconds=seconds, progress=False, ends=ends
            )

    def _end(self, until: float | None) -> float:
        end = inf if until is None else self.kernel.round_time(number(until, "until"))
        if end < self.now:
            raise ModelError(
                f"Cannot run until {end:g}: the time is already {self.now:g}. `until` is a time, "
                "not a duration; use until=sim.now + duration, or reset() to start again."
            )
        return end

    def step(self, n: int = 1) -> Stop:
        """Run the next `n` events. An event is one stretch of a routine, or an arrival."""
        with self._observers:
            last_event = self.event_count + whole(n, "n", 0) - (self.kernel.paused is not None)
            if last_event < self.event_count:
                return self._run.stay()
            return self._run.advance(self, last_event=last_event, stepping=True)

    def step_instant(self) -> Stop:
        """Run every event that is due at the time of the next one."""
        with self._observers:
            instant = self.now if self.kernel.paused else self.kernel.next_time()
            return self._run.advance(self, instant, stepping=True)

    def step_device(self, name: str) -> Stop:
        """Run on through the next event of this device, or of any in this group or of this type."""
        with self._observers:
            spans = self._run.listing.spans(name)
            goal = [TaskFilter(span.first, span.last, "", 0.0) for span in spans]
            stop = self._run.advance(self, goal=goal, stepping=True)
            if stop.reason != "step":
                return stop
            return self._run.advance(self, last_event=self.event_count + 1, stepping=True)

    def step_line(self) -> Stop:
        """Run on to the next line of the model's code, in whichever routine, and pause there."""
        with self._observers:
            return self._run.advance(self, goal=ANY_LINE, stepping=True)

    # Breakpoints

    def break_at(
        self,
        time: float | None = None,
        device: str | None = None,
        routine: str | None = None,
        line: int | None = None,
        when: Callable[..., object] | None = None,
        file: str | None = None,
        thread: str | None = None,
    ) -> Breakpoint:
        """Stop where all that is given holds.

        `time` alone stops the clock there, before that time's events; with more, it means from then
        on. `device` (or a group or type) and `routine` stop before each such event. `line` stops
        before that line, inside the routine; add `device`, `routine` or `file` if several cells
        have it. `when` is a function of the simulation, and alone stops whenever it becomes true.
        `thread` is a name as the tables have it, such as "ed.patient#17".
        """
        return self._add(Breakpoint(time, device, routine, line, file, when, thread=thread))

    def watch(self, variable: str) -> Breakpoint:
        """Stop after each event that changes a variable, such as "server.done", even in place."""
        device, name = split_variable(variable)
        return self._add(Breakpoint(device=device, variable=name))

    def _add(self, point: Breakpoint) -> Breakpoint:
        with self._observers:
            point.on_remove = weakref.WeakMethod(self.remove_breakpoint)
            return self._run.breakpoints.add(point, self.kernel, self._run.listing)

    def remove_breakpoint(self, breakpoint: Breakpoint | int) -> None:
        """Remove a breakpoint or watch, given as itself or by its id."""
        with self._observers:
            self._run.breakpoints.remove(breakpoint)

    def clear_breakpoints(self) -> None:
        """Remove every breakpoint and watch."""
        with self._observers:
            for point in self.active_breakpoints:
                self._run.breakpoints.remove(point)

    @property
    def breakpoints(self) -> DataFrame:
        """A row for each breakpoint and watch."""
        return self._run.breakpoints.table()

    @property
    def active_breakpoints(self) -> list[Breakpoint]:
        """The breakpoints and watches themselves."""
        return list(self._run.breakpoints)

    def observe(self, callback: Callable[[], object]) -> None:
        """Have `callback()` called after each run, step, move, close or change of breakpoints."""
        self._observers.callbacks[callback] = None

    def unobserve(self, callback: Callable[[], object]) -> None:
        """Undo `observe`."""
        self._observers.callbacks.pop(callback, None)

    def close(self) -> None:
        """Free the threads. Statistics, variables and the trace can still be read."""
        with self._observers, TURN:
            self._run.check_idle("closed")
            self._run.close()

    def __enter__(self) -> Simulation:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        kernel = self.kernel
        state = "closed" if kernel.closed else "failed" if kernel.error else "at"
        state += "" if state == "at" else " at"
        return (
            f"<Simulation {state} time {self.now:.10g}: "
            f"{count_of(len(kernel.devices), 'device')}, {count_of(self.event_count, 'event')} "
            f"run, {count_of(len(kernel.standing), 'thread')} standing>"
        )
