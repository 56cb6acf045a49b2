"""Simulation: one run of a model."""

from __future__ import annotations

import weakref
from collections.abc import Callable, Iterator, Sequence
from math import inf
from typing import TYPE_CHECKING, Any

from csimnb.kernel.context import amount, number
from csimnb.kernel.errors import ModelError, count_of, suggest, whole
from csimnb.kernel.probe import Sieve
from csimnb.kernel.scheduler import Kernel
from csimnb.model.device import latest
from csimnb.model.model import Model
from csimnb.simulation.breakpoints import Breakpoint, check_variable, split_variable
from csimnb.simulation.build import Blueprint
from csimnb.simulation.frames import Position, position_of
from csimnb.simulation.lifetime import TURN
from csimnb.simulation.observers import Observers
from csimnb.simulation.rewinding.moment import Moment
from csimnb.simulation.rewinding.trial import Trial
from csimnb.simulation.run import Run
from csimnb.simulation.sentry import ANY_LINE
from csimnb.simulation.stop import Stop
from csimnb.simulation.table_property import Table

if TYPE_CHECKING:
    from pandas import DataFrame, Series

    from csimnb.trace import Trace

RECORDS = 1_000_000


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
            seed = whole(seed, "seed")
        if livelock_limit is None:
            livelock_limit = 1_000_000 + 100 * model.roster.size
        records = RECORDS if record is True else whole(record, "record", 0)
        self.model = model
        self.seed = seed
        limit = whole(livelock_limit, "livelock_limit", 1)
        self._run = Run(Blueprint(model, seed, records, limit))
        self._observers = Observers()

    @property
    def kernel(self) -> Kernel:
        """The engine. Going back replaces it, and its devices."""
        return self._run.kernel

    @property
    def blueprint(self) -> Blueprint:
        """The model and the device types that this simulation runs."""
        return self._run.journal.blueprint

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
        run, recorder = self._run, self.kernel.recorder
        state = (recorder, recorder and recorder.total, self.now)
        if run.last_trace is None or run.last_trace[0] != state:
            run.last_trace = None  # so that two are never held at once
            run.last_trace = (state, self.recent_trace(None))
        return run.last_trace[1]

    def recent_trace(self, records: int | None) -> Trace:
        """The last so many records of `trace`. It costs only those."""
        from csimnb.simulation.history import trace_of

        if self.kernel.recorder is None:
            raise ModelError(
                "This simulation keeps no history. Make it with Simulation(model, record=True)."
            )
        return trace_of(self.kernel.recorder, records)

    def __getitem__(self, name: str) -> Any:
        """The live device of this name, or a list of those that `add_many` gave this name.

        Going back makes new devices, so ask again afterwards.
        """
        roster = self.blueprint.model.roster
        place = roster.places.get(name)
        if place is None or not roster.groups[place].indexed:
            return self._lend(roster.number(name))
        first = roster.firsts[place]
        return [self._lend(first + index) for index in range(roster.groups[place].size)]

    def __iter__(self) -> Iterator[str]:
        """The devices' names."""
        return self.blueprint.model.roster.names()

    def _lend(self, device: int) -> Any:
        run = self._run
        if not run.busy and not run.kernel.closed:
            run.journal.lend(run.kernel, device)
        return run.kernel.devices[device]

    def _ipython_key_completions_(self) -> list[str]:
        return [group.member(0) for group in self.blueprint.model.roster.groups[:1000]]

    def table(self, name: str, most: int | None = None, device: str | None = None) -> DataFrame:
        """A table, such as "threads", cut to `most` rows or to one device. It costs only those."""
        tables = {key: one for key, one in vars(Simulation).items() if isinstance(one, Table)}
        self._run.journal.is_exposed = True
        if name not in tables:
            raise ModelError(f"There is no table {name!r}. {suggest(name, tables, 'tables')}")
        most = None if most is None else whole(most, "most", 0)
        if device is None:
            return tables[name].make(self.kernel, most)
        if tables[name].module.endswith("tables"):
            return tables[name].make(self.kernel, most, self._number(device))
        if name != "stats":
            raise ModelError(f"The rows of {name} are about types, so it takes no device.")
        self._number(device)
        return self.stats.query("device == @device").iloc[:most].reset_index(drop=True)

    def _number(self, device: str) -> int:
        return self.blueprint.model.roster.number(device)

    # Forwards

    def run(self, until: float | None = None, progress: bool | None = None) -> Stop:
        """Run every event at or before `until` and leave the clock there; or run to the end.

        A long run shows a progress bar in a notebook or terminal, unless `progress` is False.
        Ctrl-C stops it between two events, and another `run()` continues.
        """
        with self._observers:
            return self._run.advance(self, self._end(until), progress=progress)

    def run_for(self, seconds: float, until: float | None = None) -> Stop:
        """`run`, for about so many seconds of real time, after which the reason is "paused"."""
        with self._observers:
            seconds = amount(seconds, "seconds")
            return self._run.advance(self, self._end(until), seconds=seconds, progress=False)

    def _end(self, until: float | None) -> float:
        end = inf if until is None else self.kernel.rounder.round(number(until, "until"))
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
            instant = self.now if self.kernel.paused else self.kernel.agenda.first().time
            return self._run.advance(self, instant, stepping=True)

    def step_device(self, name: str) -> Stop:
        """Run on through the next event of this device, or of any in this group or of this type."""
        with self._observers:
            spans = self._run.listing.spans(name)
            goal = [Sieve(span.first, span.last, "", 0.0) for span in spans]
            stop = self._run.advance(self, goal=goal, stepping=True)
            if stop.reason != "step":
                return stop
            return self._run.advance(self, last_event=self.event_count + 1, stepping=True)

    def step_line(self) -> Stop:
        """Run on to the next line of the model's code, in whichever routine, and pause there."""
        with self._observers:
            return self._run.advance(self, goal=ANY_LINE, stepping=True)

    # Backwards

    def back(self, n: int = 1) -> Stop:
        """Go back `n` events. From a pause inside an event, or an error, 1 is to just before it.

        It replays the run from the start. If the replay differs, it raises a ModelError that names
        the cause, and nothing changes.
        """
        return self.goto(max(0, self.event_count - n)) if whole(n, "n", 0) else self._run.stay()

    def goto(self, event_count: int) -> Stop:
        """Go to just after that many events, back or forwards. Breakpoints do not stop it.

        Forwards, it makes again any edits that going back undid, which `run` and `step` do not.
        """
        with self._observers:
            target = Moment(whole(event_count, "event_count", 0))
            if target == self._run.moment:
                return self._run.stay()
            if target.events < self.event_count:
                return self._run.go_back(self, target)
            return self._run.go_forward(target.events)

    def run_back(self) -> Stop:
        """Go back to where a breakpoint or watch would last have stopped, or else to the start."""
        with self._observers:
            return self._run.run_back(self)

    def reset(self) -> Stop:
        """Start again, with the latest definitions of the device types and the same breakpoints."""
        with self._observers:
            return self._run.reset()

    @property
    def furthest(self) -> int:
        """The highest `event_count` that has been reached since the start or the last `reset`."""
        return self._run.furthest

    @property
    def outdated(self) -> list[str]:
        """The device types that have been redefined since. `reset()` picks them up."""
        return [kind.__name__ for kind in self.blueprint.defaults if latest(kind) is not kind]

    # Breakpoints

    def break_at(
        self,
        time: float | None = None,
        device: str | None = None,
        routine: str | None = None,
        line: int | None = None,
        when: Callable[..., object] | None = None,
        file: str | None = None,
    ) -> Breakpoint:
        """Stop where all that is given holds.

        `time` alone stops the clock there, before that time's events; with more, it means from then
        on. `device` (or a group or type) and `routine` stop before each such event. `line` stops
        before that line, inside the routine; add `device`, `routine` or `file` if several cells
        have it. `when` is a function of the simulation, and alone stops whenever it becomes true.
        """
        return self._add(Breakpoint(time, device, routine, line, file, when))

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

    # Looking

    @property
    def last_stop(self) -> Stop | None:
        """What the last run, step or move back returned; None at first, and after an error."""
        return self._run.last_stop

    @property
    def error(self) -> BaseException | None:
        """The exception with which a routine has failed, if one has."""
        return self._run.error

    @property
    def position(self) -> Position | None:
        """The line that is paused or has failed, or where the last routine blocked or ended."""
        return position_of(self.kernel)

    def stack(
        self, device: str | None = None, routine: str | None = None, thread: int | None = None
    ) -> DataFrame:
        """A row for each frame of the paused, failing or last-run routine, outermost first.

        `device` and `routine` choose another standing thread, and `thread` one of several such:
        0 is the oldest, and -1 the newest.
        """
        from csimnb.simulation.inspection import choose, stack

        whose = None if device is None else self._number(device)
        return stack(self.kernel, choose(self.kernel, whose, routine, thread))

    def locals(
        self,
        device: str | None = None,
        routine: str | None = None,
        thread: int | None = None,
        frame: int | None = None,
    ) -> DataFrame:
        """The local variables of a thread chosen as in `stack`, in its innermost function.

        `frame` chooses another row of its stack.
        """
        from csimnb.simulation.inspection import choose, local_variables

        whose = None if device is None else self._number(device)
        return local_variables(self.kernel, choose(self.kernel, whose, routine, thread), frame)

    def why(self, variable: str, most: int = 20) -> DataFrame:
        """The chain of events that led to the last change of a variable, such as "sink.count".

        The change is the last row, and each row follows from the one above, across messages and
        resumes. A chain of more than `most` rows is cut, and begins with "…".
        """
        from csimnb.simulation.why import why

        device, name = split_variable(variable)
        whose, most = self._number(device), whole(most, "most", 1)
        check_variable(self.kernel.devices[whose], name)
        if self.kernel.recorder is not None:
            return why(self.kernel.recorder, whose, name, most)
        with self._run, Trial(self._run, "replay this unrecorded run") as attempt:
            attempt.to_present(RECORDS)
            assert self.kernel.recorder is not None  # it is the replay's
            return why(self.kernel.recorder, whose, name, most)

    @property
    def output(self) -> list[tuple[int, str]]:
        """(event_count, text) for each event that has printed; the last 10,000 of them."""
        return list(self._run.printed)

    @property
    def echo(self) -> bool:
        """Whether what the model prints appears as usual, besides going to `output`."""
        return self._run.echo

    @echo.setter
    def echo(self, echo: bool) -> None:
        self._run.echo = bool(echo)

    def observe(self, callback: Callable[[], object]) -> None:
        """Have `callback()` called after each run, step, move, close or change of breakpoints."""
        self._observers.callbacks[callback] = None

    def unobserve(self, callback: Callable[[], object]) -> None:
        """Undo `observe`."""
        self._observers.callbacks.pop(callback, None)

    # Statistics

    def reset_stats(self) -> None:
        """End a warm-up: forget the statistics so far, and keep the current levels."""
        with self._observers:
            self._run.reset_stats()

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
            f"run, {count_of(kernel.standing, 'thread')} standing>"
        )
