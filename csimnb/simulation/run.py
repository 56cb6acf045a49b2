"""The state of one simulation's run, and moving it forwards and backwards."""

from __future__ import annotations

import warnings
import weakref
from collections import deque
from math import inf
from types import TracebackType
from typing import TYPE_CHECKING

from csimnb.debugging.breakpoints import Breakpoints
from csimnb.debugging.frames import position_of
from csimnb.debugging.listing import Listing
from csimnb.debugging.moment import INTERRUPT, LIVELOCK, START, Moment, Spot
from csimnb.debugging.monitor import BreakpointMonitor, Hit, Memory
from csimnb.kernel import CONTEXT, Kernel, ModelError, TaskFilter
from csimnb.model.hints import add_hint
from csimnb.replay.fingerprint import Fingerprint
from csimnb.replay.journal import (
    Edit,
    Journal,
    take_back,
    users_own,
)
from csimnb.replay.trial import Trial
from csimnb.running.build import Blueprint
from csimnb.running.drive import NO_LIMIT, drive
from csimnb.running.lifetime import TURN, close_when_possible
from csimnb.running.output import EVENTS, Capture, Printed, silence
from csimnb.simulation.stop import Stop, abandoned_units, stop_of

if TYPE_CHECKING:
    from csimnb.trace import Trace


class Run:
    """It does not refer to its Simulation, so the methods that ask conditions are given that."""

    def __init__(self, blueprint: Blueprint) -> None:
        self.breakpoints = Breakpoints()
        self.echo = True
        self.busy = False
        self.warned: set[str] = set()
        with TURN:
            close_when_possible()
            self._begin(Journal(blueprint), blueprint.build())

    def _begin(self, journal: Journal, kernel: Kernel) -> None:
        self.journal = journal
        self.proofs: dict[Moment, Fingerprint] = {}  # of moments that replays have vouched for
        self.undone: deque[Edit] = deque()  # by going back, until the history takes a new course
        self.furthest = 0
        self._adopt(kernel, START, deque(maxlen=EVENTS))

    def _adopt(self, kernel: Kernel, moment: Moment, printed: Printed) -> None:
        self.kernel = kernel
        self.moment = moment
        self.printed = printed
        self.last_stop: Stop | None = None
        self.error: BaseException | None = None
        self.last_trace: tuple[object, Trace] | None = None  # a long one takes seconds to make
        self.memory = Memory()
        self.announced = -1  # the event count at which a stop named the next event
        self.close = weakref.finalize(self, close_when_possible, kernel)
        self.close.atexit = False

    @property
    def listing(self) -> Listing:
        return Listing(self.journal.blueprint, self.journal.roots)

    def __enter__(self) -> None:
        """Take control from the user, and note what they have edited."""
        with TURN:
            self.check_idle("run")
            if self.kernel.closed:
                raise ModelError("This simulation is closed. reset() it, or make a new one.")
            self.kernel.claim()
            if self.journal.resume(self.kernel, self.moment):
                self._change_course()
            self.busy = TURN.acquire()

    def __exit__(self, *exception: object) -> None:
        self.busy = False
        TURN.release()

    def check_idle(self, verb: str) -> None:
        if self.busy or CONTEXT.running is self.kernel:
            raise ModelError(
                f"A simulation cannot be {verb} from its own routines or conditions. "
                "To stop, halt()."
            )

    def reset_stats(self) -> None:
        if self.busy:  # a routine's doing, which a replay repeats by itself
            self.kernel.reset_statistics()
            return
        with TURN:
            self.journal.resume(self.kernel, self.moment)
            self.journal.reset_stats(self.kernel, self.moment)
            self._change_course()

    def _change_course(self) -> None:
        self.proofs.pop(self.moment, None)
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
            monitor = BreakpointMonitor(kernel, points, simulation, self.memory, goal, spared)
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
                spot = monitor.spot or (LIVELOCK if reason == "livelock" else INTERRUPT)
                self.moment = self.moment.then(kernel.count, spot if kernel.paused else None)
                self.furthest = max(self.furthest, kernel.count)
                self.journal.rest(kernel)
                if self.undone and self.undone[0].moment.events < kernel.count:
                    self.undone.clear()
        if kernel.error is not None:
            raise self._failure(kernel.error)
        if reason in ("until", "finished") and not monitor.hits and kernel.now < until < inf:
            kernel.move_clock(until)
        stop = self._stop(reason, monitor.hits)
        if reason == "interrupted":
            raise KeyboardInterrupt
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
        while self.undone and self.undone[0].moment.events <= events:
            edit = self.undone[0]
            self._run_to(edit.moment.events)
            with self:
                if not self.undone or self.moment != edit.moment:
                    self.undone.clear()
                    break
                self.journal.apply(edit, self.kernel)
                self.journal.edits.append(self.undone.popleft())
                self.journal.rest(self.kernel, fresh=True)
                self.proofs.pop(self.moment, None)
        return self._run_to(events)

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
        kernel.error = ModelError(repr(error)).with_traceback(traceback)
        self.error, self.last_stop = error, None
        return error.with_traceback(traceback)

    # Backwards

    def go_back(self, simulation: object, target: Moment, hit: Hit | None = None) -> Stop:
        with self:
            journal = self.journal
            later = [edit for edit in journal.edits if not edit.moment.leads_to(target)]
            make_again = users_own(later)
            with Trial(self, "go back") as attempt:
                replay = attempt.back_to(target)
                del journal.edits[replay.edits_made :]
                self._retire(later)
            self._adopt(replay.kernel, target, replay.printed)
            self.undone.extendleft(reversed(later))
            journal.rest(replay.kernel, fresh=True)
            make_again()
            if hit is not None:
                self.kernel.move_clock(hit.now)
            BreakpointMonitor(self.kernel, self.breakpoints, simulation, self.memory).prime()
        undone = sum(edit.is_of_the_run for edit in later)
        detail = f"{undone:,} later edit{'s were' if undone > 1 else ' was'} undone" * bool(undone)
        return self._stop("step", [hit] if hit else [], detail)

    def run_back(self, simulation: object) -> Stop:
        found = None
        if self.breakpoints.active:
            with self, Trial(self, "go back") as attempt:
                found = attempt.last_hit(simulation)
        return self.go_back(simulation, *(found or (START, None)))

    def reset(self) -> Stop:
        with TURN:
            self.check_idle("reset")
            old, was = self.journal, self.journal.blueprint
            blueprint = Blueprint(was.model, was.seed, was.records, was.livelock_limit)
            if old.start is not None:
                old.resume(self.kernel, self.moment)
            make_again = users_own(old.edits, restarting=True)
            unseen = old.unseen_edits()
            journal, kernel = old.build(lambda: (Journal(blueprint), blueprint.build()))
            with silence():
                self._retire([])
            if old.start is not None and old.is_complete:
                take_back(old.edits)
                old.start.restore(leaving=unseen)
                make_again()
            self._begin(journal, kernel)
            lost = self.breakpoints.carry_over(kernel, self.listing)
        names = [f"breakpoint {point.id} ({point.description})" for point in lost]
        return self._stop("step", [], f"{', '.join(names)} no longer fitted" * bool(lost))

    def _retire(self, undone: list[Edit]) -> None:
        """Close the kernel that is being replaced, and undo what its `finally` blocks do."""
        surroundings = self.journal.everything()
        self.close()
        take_back(undone)
        surroundings.restore()
