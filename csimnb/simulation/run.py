"""The state of one simulation's run, and moving it forwards and backwards."""

from __future__ import annotations

import warnings
import weakref
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from math import inf
from types import TracebackType
from typing import TYPE_CHECKING, Any

from csimnb.debugging.breakpoints import Breakpoints
from csimnb.debugging.exits import LastLines
from csimnb.debugging.frames import position_of
from csimnb.debugging.listing import Listing
from csimnb.debugging.moment import INTERRUPT, LIVELOCK, START, Moment, Spot
from csimnb.debugging.monitor import ANY_LINE, BreakpointMonitor, Hit, Memory
from csimnb.kernel import (
    Kernel,
    ModelError,
    TaskFilter,
    abandoned_units,
    is_any_running,
    recorder_of,
    take_resized,
)
from csimnb.model.hints import add_hint
from csimnb.model.model import Model
from csimnb.model.successors import tick
from csimnb.replay.edits import Edit
from csimnb.replay.fingerprint import Fingerprint
from csimnb.replay.isolation import Isolation
from csimnb.replay.journal import Journal
from csimnb.replay.restart import Restart
from csimnb.replay.rewind import Rewind
from csimnb.running.build import Blueprint
from csimnb.running.ctrl_c import HELD_CTRL_C
from csimnb.running.drive import NO_LIMIT, drive
from csimnb.running.lifetime import TURN, RecordOwner, close_when_possible
from csimnb.running.output import EVENTS, Capture, Printed
from csimnb.simulation import violations
from csimnb.simulation.stop import Stop, stop_of
from csimnb.state.snapshot import Saved, Swaps

if TYPE_CHECKING:
    from csimnb.trace import Trace


class Run:
    """It does not refer to its Simulation, so the methods that ask conditions are given that."""

    def __init__(self, blueprint: Blueprint) -> None:
        self.breakpoints = Breakpoints()
        self.echo = True
        self.made_at = tick()
        self.busy = False
        self.isolation = Isolation.current  # a replay may run only the simulations that it makes
        self.warned: set[str] = set()
        self.recorded = RecordOwner()
        with TURN:
            close_when_possible()
            self._begin(Journal(blueprint), blueprint.build())

    def _begin(self, journal: Journal, kernel: Kernel) -> None:
        self.journal = journal
        self.checked: dict[Moment, Fingerprint] = {}  # moments that a replay has been checked at
        self.undone: deque[Edit] = deque()  # by going back, until the history takes a new course
        self.undone_objects: list[Saved] = []  # those that these edits gave to the model
        self.furthest = 0
        self.last_lines = LastLines()
        self.places: dict[str, Any] = {}  # among the devices, of the names that have been looked up
        self._adopt(kernel, START, deque(maxlen=EVENTS))

    def _adopt(self, kernel: Kernel, moment: Moment, printed: Printed) -> None:
        self.kernel = kernel
        self.moment = moment
        self.printed = printed
        self.last_stop: Stop | None = None
        self.error: BaseException | None = None
        self.last_trace: tuple[object, Trace] | None = None  # a long one takes seconds to make
        self.memory = Memory()
        kernel.take_broken_invariant()
        self.announced = -1  # the event count at which a stop named the next event
        self.close = weakref.finalize(self, close_when_possible, kernel)
        self.close.atexit = False
        self.recorded.replace(recorder_of(kernel))

    @property
    def listing(self) -> Listing:
        blueprint = self.journal.blueprint
        checks = set(map(id, blueprint.checks))  # they run between events, where nothing can pause
        return Listing(blueprint, [root for root in self.journal.roots if id(root) not in checks])

    def __enter__(self) -> None:
        """Take control from the user, and note what they have edited."""
        self._take_control()
        try:
            self.note_edits()
        except BaseException:
            self.__exit__()
            raise

    def note_edits(self) -> None:
        if self.journal.resume(self.kernel, self.moment):
            self._change_course()
        self._note_capacities()

    def _note_capacities(self) -> None:
        """They have already admitted or evicted threads, so the user cannot take them back."""
        if capacities := take_resized(self.kernel):
            self.journal.add(Edit(self.moment, self.kernel.now, capacities=capacities))
            self._change_course()

    def _take_control(self) -> None:
        with TURN:
            self.check_idle("run")
            if self.kernel.closed:
                raise ModelError("This simulation is closed. reset() it, or make a new one.")
            self.kernel.claim()
            self.busy = TURN.acquire()

    def __exit__(self, *exception: object) -> None:
        self.busy = False
        TURN.release()

    def check_idle(self, verb: str) -> None:
        if self.busy or self.kernel.is_running():
            raise ModelError(
                f"A simulation cannot be {verb} from its own routines or conditions. "
                "To stop, halt()."
            )
        if Isolation.current and Isolation.current is not self.isolation and is_any_running():
            Isolation.current.forbid("runs another simulation")

    def reset_stats(self) -> None:
        if self.busy:  # a routine's doing, which a replay repeats by itself
            self.kernel.reset_statistics()
            return
        with TURN:
            self.note_edits()
            self.journal.add(Edit(self.moment, self.kernel.now))
            self.kernel.reset_statistics()
            self._change_course()

    def _change_course(self) -> None:
        self.checked.pop(self.moment, None)
        self.undone.clear()

    # Forwards

    def advance(
        self,
        simulation: object,
        until: float = inf,
        last_event: int = NO_LIMIT,
        seconds: float = inf,
        progress: bool | None = None,
        goal: Spot | list[TaskFilter] | None = None,
        stepping: bool = False,
        ends: bool = True,
    ) -> Stop:
        """Run up to a time, an event, a duration or a goal. With no simulation, nothing breaks."""
        kernel = self.kernel
        if self.error is not None and not kernel.closed:
            raise ModelError(
                f"This run failed at time {kernel.now:g}, in {kernel.title(kernel.task)}, with "
                f"{self.error!r}. Inspect it, go back(), or reset()."
            )
        with self:
            points = self.breakpoints if simulation is not None else ()
            spared = self.announced
            if stepping and not (self.last_stop and self.last_stop.breakpoint):
                spared = kernel.count - (kernel.paused is not None)
            self.last_lines.forget_what_is_to_come(kernel, by_line=goal is ANY_LINE)
            is_one_step = stepping and last_event == kernel.count + (kernel.paused is None)
            listener = self.last_lines.listener(kernel) if is_one_step else None
            monitor = BreakpointMonitor(
                kernel, points, simulation, self.memory, goal, spared, listener=listener
            )
            reason = "interrupted"
            try:
                with monitor, Capture(kernel, self.printed, self.echo):
                    reason = drive(kernel, until, last_event, seconds, progress)
                    if reason in ("until", "finished") and stepping:
                        reason = "step" if reason == "until" else reason
                    if reason != "breakpoint":
                        to_come = until if reason in ("until", "finished") else kernel.now
                        monitor.finish(to_come, look_ahead=reason == "step")
            finally:
                if monitor.spot is not None:
                    self.last_lines.note_pause(kernel)
                spot = monitor.spot or (LIVELOCK if reason == "livelock" else INTERRUPT)
                self.moment = self.moment.then(kernel.count, spot if kernel.paused else None)
                self.furthest = max(self.furthest, kernel.count)
                self.journal.pause(kernel, self.moment)
                if self.undone and self.undone[0].moment.events < kernel.count:
                    self.undone.clear()
        if kernel.error is not None:
            raise self._failure(kernel.error)
        if reason in ("until", "finished") and not monitor.hits and kernel.now < until < inf:
            kernel.move_clock(until)
        broken = kernel.take_broken_invariant()
        stop = self._stop("step" if reason == "violation" else reason, monitor.hits)
        if reason == "interrupted":
            raise KeyboardInterrupt
        if broken and (simulation is not None or not isinstance(broken[1], Exception)):
            stop = self.last_stop = violations.after_event(stop, kernel, *broken)
        elif ends and simulation is not None:
            stop = self.last_stop = violations.at_end(stop, self.journal.blueprint)
        if monitor.error is not None:
            raise monitor.error
        if abandoned := abandoned_units(kernel):
            self._warn_once("units", f"{abandoned}. Use `with resource:`.")
        return stop

    def _warn_once(self, topic: str, message: str) -> None:
        if topic not in self.warned:
            self.warned.add(topic)
            warnings.warn(message, stacklevel=4)

    def go_forward(self, events: int) -> Stop:
        """Go to an event count, and on the way make again the edits that going back undid."""
        if self.undone and any(map(Saved.differs, self.undone_objects)):
            self.undone.clear()  # making them again would discard what the user has done since
        while self.undone and self.undone[0].moment.events <= events:
            edit = self.undone[0]
            self._run_to(edit.moment.events)
            with self:
                if not self.undone or self.moment != edit.moment:
                    self.undone.clear()
                    break
                edit.apply(self.kernel, Swaps(self.kernel.devices))
                self.journal.edits.append(self.undone.popleft())
                self.journal.track_afresh(self.kernel)
                self.checked.pop(self.moment, None)
        self._save_undone_objects()
        return self._run_to(events)

    def _save_undone_objects(self) -> None:
        brought = (edit.brought.saved for edit in self.undone if edit.brought)
        self.undone_objects = [one.as_now() for saved in brought for one in saved]

    def _run_to(self, events: int) -> Stop:
        """Run past breakpoints and the model's own stops."""
        while True:
            stop = self.advance(None, last_event=events)
            if self.moment == Moment(events):
                return stop
            if self.kernel.paused is None and self.kernel.next_time() == inf:
                return stop

    def stay(self) -> Stop:
        """The Stop of a move that goes nowhere."""
        return self._stop("step", [])

    def _stop(self, reason: str, hits: list[Hit], detail: str = "") -> Stop:
        kernel = self.kernel
        position = position_of(kernel) if kernel.paused and reason != "livelock" else None
        clauses = []
        for point, why, _, _, spot in hits:
            point.hits += 1
            name = "watch" if point.kind == "watch" else "breakpoint"
            aim = "" if point.kind == "watch" else f" ({point.description})"
            why = why or (f"in {position}" if position else "")
            clauses.append(f"{name} {point.id}{aim}{', ' * bool(why)}{why}")
            if (point.kind == "event" and spot is None) or (point.kind, point.time) == ("time", 0):
                self.announced = kernel.count
        if position is not None and not hits:
            clauses.append(f"in {position}")
        if hits and reason not in ("halt", "deadlock", "livelock"):
            reason = "breakpoint"
        elif reason in ("breakpoint", "interrupted"):
            reason = "step" if reason == "breakpoint" else "paused"
        detail = "; ".join(filter(None, [*clauses, detail]))
        self.last_stop = stop_of(kernel, reason, detail, hits[0].point if hits else None)
        return self.last_stop

    def _failure(self, error: BaseException) -> BaseException:
        """The routine's exception, with a note of where, and without the kernel's own frames."""
        kernel = self.kernel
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
        add_hint(error)
        # Once raised, the error refers to the Simulation, so the kernel keeps a stand-in.
        kernel.replace_error(ModelError(repr(error)).with_traceback(traceback))
        self.error, self.last_stop = error, None
        return error.with_traceback(traceback)

    # Backwards

    def go_back(self, simulation: object, target: Moment, hit: Hit | None = None) -> Stop:
        with self.replaying("go back") as rewind:
            is_new_course = rewind.is_edited
            replay, later = rewind.back_to(target)
            self._adopt(replay.kernel, target, replay.printed)
            if is_new_course:
                self.undone.clear()
            self.undone.extendleft(reversed(later))
            if rewind.kept:
                self.undone.clear()
            self._save_undone_objects()
            if hit is not None:
                self.kernel.move_clock(hit.now)
            BreakpointMonitor(self.kernel, self.breakpoints, simulation, self.memory).prime()
        undone = sum(edit.is_of_the_run for edit in later)
        detail = f"{undone:,} later edit{'s were' if undone > 1 else ' was'} undone" * bool(undone)
        return self._stop("step", [hit] if hit else [], detail)

    def run_back(self, simulation: object) -> Stop:
        found = None
        if self.breakpoints.active:
            with self.replaying("go back") as rewind:
                found = rewind.last_hit(simulation)
        return self.go_back(simulation, *(found or (START, None)))

    @contextmanager
    def replaying(self, aim: str) -> Iterator[Rewind]:
        """Take control for replays, which leave no trace unless one is kept."""
        with HELD_CTRL_C:
            self._take_control()
            try:
                self._note_capacities()
                with Rewind(self, aim) as rewind:
                    yield rewind
            finally:
                self.__exit__()

    def reset(self, model: Model | None) -> Stop:
        """Start again, with this model if one is given."""
        with TURN:
            self.check_idle("reset")
            old, blueprint = self.journal, self.journal.blueprint.renewed(model)
            self.busy, restart = True, None
            try:
                if old.baseline.snapshots:
                    self.note_edits()
                    restart = Restart(self)
            finally:
                self.busy = False

            def build() -> tuple[Journal, Kernel]:
                return Journal(blueprint), blueprint.build()

            journal, kernel = build() if model else old.build(build)
            if restart is not None:
                restart.carry_out()
            self.close()
            self._begin(journal, kernel)
            lost = self.breakpoints.carry_over(kernel, self.listing)
        names = [f"breakpoint {point.id} ({point.description})" for point in lost]
        clauses = [f"{', '.join(names)} no longer fitted"] * bool(lost)
        if restart is not None and restart.left:
            clauses.append(
                f"could not safely rewind {', '.join(restart.left)}, and left that alone"
            )
        return self._stop("step", [], "; ".join(clauses))
