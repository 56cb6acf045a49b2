"""The event loop.

There is no scheduler greenlet. Whichever greenlet has just finished its event takes the next one:
a thread that blocks switches straight to the next thread, and an idle worker runs calls and new
threads on its own stack. The caller of `run` only hires workers, so any routine can pause midway.
"""

from __future__ import annotations

import sys
from types import MethodType
from typing import Any, Final

from greenlet import getcurrent
from mypy_extensions import i32, i64

from csimnb.kernel.core.agenda import Agenda
from csimnb.kernel.core.backlog import Item
from csimnb.kernel.core.clock import NEVER, Rounder
from csimnb.kernel.core.context import CONTEXT
from csimnb.kernel.core.heap import VACANT, Entry, Heap
from csimnb.kernel.core.pool import Pool, Worker
from csimnb.kernel.core.registry import Registry
from csimnb.kernel.core.routines import NO_ROUTINE, Actor, Routine
from csimnb.kernel.core.waits import DELAYED, RUNNING, Thread, Wait, call_would_block
from csimnb.kernel.primitives.links import Inbox, occupation_to_come
from csimnb.kernel.primitives.resources import orphan_holds
from csimnb.kernel.probe import Probe
from csimnb.kernel.recording.recorder import Recorder

_METHOD: Final[object] = MethodType
_LATEST: Final = sys.float_info.max
_SUSPECTS: Final = 1000  # a livelock names the routines of its last so many events


class Kernel:
    def __init__(self) -> None:
        self.devices: list[Any] = []
        self.registry = Registry()
        self.recorder: Recorder | None = None
        self.probe: Probe | None = None
        self.agenda = Agenda()
        self.rounder = Rounder()
        self.amounts = Rounder()  # for containers, whose numbers are in other decades than times
        self.pool = Pool()
        self.now = 0.0
        self.count: i64 = 0
        self.order: i64 = 0
        self.standing: i64 = 0
        self.peak_threads: i64 = 0
        self.order_hash: i64 = 0  # these two fingerprint the events so far
        self.time_sum = 0.0
        self.vanished_delays: i64 = 0  # too short for the clock's 15 digits

        self.task = VACANT  # the running thread or call
        self.kept: Wait | None = None  # what fired it, until it takes that, blocks or returns
        self.handed: Entry | None = None  # an event on its way to an idle worker
        self.paused: Any = None  # switches to a routine that was paused midway

        self.until = 0.0
        self.last_event: i64 = 0
        self.reason = ""
        self.livelock_limit: i64 = 1_000_000
        self.events_in_instant: i64 = 0
        self.actions_in_event: i64 = 0
        self.suspects: dict[str, None] = {}
        self.error: BaseException | None = None
        self.closed = False
        self.touched: i64 = 0  # only keeps the compiler from dropping `_warm`

    def title(self, task: Entry) -> str:
        return f"{self.devices[task.device].name}.{task.routine.name}"

    def threads(self) -> list[Thread]:
        """The standing threads, oldest first."""
        return self.pool.threads()

    def next_time(self) -> float:
        """When the next event is due; infinity if there is none."""
        return self.agenda.first().time

    def round_time(self, time: float) -> float:
        return self.rounder.round(time)

    def move_clock(self, time: float) -> None:
        """Go on to a time before the next event. An earlier time changes nothing."""
        if time > self.now:
            self.now, self.events_in_instant = time, 0

    def reset_statistics(self) -> None:
        """End a warm-up."""
        self.registry.reset_statistics(self.now)
        for channel, ahead in occupation_to_come(self).items():
            channel.busy = ahead

    def claim(self) -> None:
        """Make the caller's OS thread the one that runs this kernel, or raise a ModelError."""
        self.pool.enter()

    def can_close_here(self) -> bool:
        return not self.pool.must_close_elsewhere()

    def is_in_routine(self) -> bool:
        """Whether the caller is on one of this kernel's greenlets."""
        return any([worker.greenlet is getcurrent() for worker in self.pool.workers])  # noqa: C419

    def stop_soon(self) -> None:
        """Have `run` return "step" when the running event is over. A signal handler may call it."""
        self.last_event = -1

    # Scheduling

    def next_order(self) -> i64:
        self.order += 1
        return self.order

    def after(self, delay: float) -> float:
        if delay == 0.0:
            return self.now
        time = self.rounder.round(self.now + delay)
        if time == self.now:
            self.vanished_delays += 1
        return time

    def schedule(self, entry: Entry, time: float) -> None:
        entry.time = time
        entry.order = self.next_order()
        self.agenda.push(entry)

    def start_up(self, device: i32, routine: Routine) -> None:
        self.schedule(Entry(device, routine, None), 0.0)

    def prepare(self, target: Any, var: object, threaded: bool, waits: bool) -> Entry:
        """The handle for a new trigger or call of `target`."""
        task = self.task
        owner = target.__self__ if type(target) is _METHOD else None
        device = task.device
        if owner is self.devices[i64(device)]:
            routine = self.registry.method(task.routine, target.__func__, owner, threaded)
        elif isinstance(owner, Actor):
            device = owner._number
            routine = self.registry.method(NO_ROUTINE, target.__func__, owner, threaded)
        else:
            routine = self.registry.function(target, task.routine, threaded)
        handle = Wait(device, routine, var) if waits else Entry(device, routine, var)
        handle.since = self.now
        if isinstance(task, Thread):
            task.last_armed = self.next_order()
        self.count_action()
        if self.recorder is not None:
            handle.cause = self.recorder.arm(routine)
        return handle

    # Running

    def run(self, until: float, last_event: i64) -> str:
        """Run events up to that time and that count. Return the reason for stopping."""
        self.pool.enter()
        self.until = min(until, _LATEST)
        self.last_event = last_event
        self.reason = ""
        outer = CONTEXT.running
        CONTEXT.running = self
        try:
            paused, self.paused = self.paused, None
            if paused is not None:
                paused()
            elif self.pool.idle:
                self.pool.idle.pop().switch()
            else:
                self.pool.hire(self._work)
            while self.handed is not None:
                self.pool.hire(self._work)
        finally:
            CONTEXT.running = outer
        return self.reason

    def stop(self, reason: str) -> None:
        """Stop when the running event is over."""
        self.last_event = -1
        if not self.reason:
            self.reason = reason

    def pause(self, reason: str) -> None:
        """Stop here, in the middle of the running routine. The next `run` continues it."""
        earlier, self.reason = self.reason, reason
        self.paused = getcurrent().switch
        self.pool.go_home()
        if self.probe is not None:
            self.probe.enter(self.task)
        if earlier in ("halt", "deadlock"):  # the model's own stops still come, after this event
            self.stop(earlier)

    def count_action(self) -> None:
        """Catch a routine that loops on calls which never block, such as SEND."""
        self.actions_in_event += 1
        if self.actions_in_event >> 1 > self.livelock_limit:
            self.actions_in_event = 0
            self.suspects = {self.title(self.task): None}
            self.pause("livelock")

    def _next_task(self) -> Entry | None:
        """Advance to the next event that runs a routine, or return None to stop."""
        while True:
            page = self.agenda.open
            entry = self.agenda.first()
            if self.agenda.open is not page and (self.standing > 200 or self.agenda.size > 5000):
                self._warm(self.agenda.open)
            if self._stops_before(entry):
                return None
            self.agenda.remove_first(entry)
            if entry.time != self.now:
                self.now = entry.time
                self.events_in_instant = 0
            self.count += 1
            self.events_in_instant += 1
            self.actions_in_event = 0
            self.order_hash = (self.order_hash * 1000003 + entry.order) & 0xFFFFFFFFFFFFFFF
            self.time_sum += entry.time
            if entry.routine is not NO_ROUTINE:
                return entry
            due = entry.var  # a message that arrives, or a wait that times out
            if isinstance(due, Wait):
                assert due.queue is not None
                due.queue.withdraw(due)
                return due
            assert isinstance(due, Item) and isinstance(due.queue, Inbox)
            due.queue.land(due)

    def _warm(self, page: Heap) -> None:
        """Touch what a page's events will need: cache misses overlap here, and would not later."""
        for slot in range(min(page.size, 200)):
            entry = page.slots[slot]
            device: Actor = self.devices[i64(entry.device)]
            self.touched += isinstance(device._random, float)
            if isinstance(entry, Thread):
                self.touched += isinstance(entry.switch, float)
                self.touched += isinstance(entry.worker.greenlet, float)

    def _stops_before(self, entry: Entry) -> bool:
        if self.count >= self.last_event:
            self.stop("step")
        elif entry.time > self.until:
            self.stop("finished" if entry.time == NEVER else "until")
        elif self.events_in_instant > self.livelock_limit - _SUSPECTS and self._is_livelock(entry):
            self.stop("livelock")
        elif self.probe is not None and self.probe.stops_before(entry):
            self.stop("breakpoint")
        else:
            return False
        return True

    def _is_livelock(self, entry: Entry) -> bool:
        if entry.time != self.now:
            self.suspects = {}
            return False
        if self.events_in_instant >= self.livelock_limit:
            self.events_in_instant = 0
            return True
        if entry.routine is not NO_ROUTINE and 2 * self.events_in_instant > self.livelock_limit:
            self.suspects[self.title(entry)] = None
        return False

    def _work(self, worker: Worker) -> None:
        pool = self.pool
        while not self.closed:
            task, self.handed = self.handed, None
            if task is None:
                task = self._next_task()
            if task is None:
                pool.idle.append(worker)
                pool.go_home()
            elif isinstance(task, Thread):
                pool.idle.append(worker)
                task.switch()
            else:
                self._start(task, worker)

    def _start(self, entry: Entry, worker: Worker) -> None:
        routine = entry.routine
        census = routine.census
        task = entry
        if routine.threaded:
            task = worker.thread = Thread(entry, self.count, worker)
            census.started += 1
            census.standing.shift(self.now, 1.0)
            self.standing += 1
            if self.standing > self.peak_threads:
                self.peak_threads = self.standing
        else:
            census.calls += 1
        self.task = task
        if isinstance(entry, Wait):
            self.kept = entry
        try:
            if self.recorder is not None:
                self.recorder.start(task, entry.cause)
            if self.probe is not None:
                self.probe.enter(task)
            self._call(routine, task)
        except BaseException as error:
            if not self.closed:
                self.error = error
                self.reason = ""
                self.stop("error")
        if not self.closed:
            self._finish(task)
        entry.retire()

    def _call(self, routine: Routine, task: Entry) -> None:
        function = routine.function
        if routine.owner is None:
            function(task.var) if routine.takes_var else function()
        elif routine.takes_var:
            function(self.devices[i64(task.device)], task.var)
        else:
            function(self.devices[i64(task.device)])

    def _finish(self, task: Entry) -> None:
        self._leave()
        if self.recorder is not None:
            self.recorder.end()
        if isinstance(task, Thread):
            if task.holds:
                orphan_holds(task)
            task.retire()
            task.worker.thread = None
            task.routine.census.standing.shift(self.now, -1.0)
            self.standing -= 1

    def _leave(self) -> None:
        if self.probe is not None:
            self.probe.leave()
        kept = self.kept
        if kept is not None:
            self.kept = None
            if kept.reserved is not None:
                kept.reserved.queue.left_untaken(kept.reserved)

    # Blocking

    def delay(self, time: float) -> float:
        thread = self.task
        if not isinstance(thread, Thread):
            raise call_would_block("DELAY")
        if thread.interrupts:
            pending = thread.interrupts.pop(0)
            pending.remaining = time
            raise pending
        if self.recorder is not None:
            thread.cause = self.recorder.block("DELAY", time)
        thread.state = DELAYED
        thread.since = self.now
        self.schedule(thread, self.after(time))
        self.block(thread)
        return thread.time_left

    def block(self, thread: Thread) -> None:
        """Run other events until this thread's turn comes again."""
        thread.time_left = 0.0
        self._leave()
        task = self._next_task()
        if task is not thread:
            if isinstance(task, Thread):
                task.switch()
            elif task is not None and self.pool.idle:
                self.handed = task
                self.pool.idle.pop().switch()
            else:
                self.handed = task
                self.pool.go_home()
        self.task = thread
        thread.routine.census.switches += 1
        if self.recorder is not None:
            self.recorder.wake(thread)
        thread.state = RUNNING
        thread.queue = None
        if self.probe is not None:
            self.probe.enter(thread)
        if thread.interrupts:
            raise thread.interrupts.pop(0)

    def close(self) -> None:
        """End every thread and drop every event. Statistics and the record stay."""
        if self.closed:
            return
        self.closed = True
        outer, closing = CONTEXT.running, CONTEXT.closing
        CONTEXT.running, CONTEXT.closing = None, self
        try:
            self.pool.close()
        finally:
            CONTEXT.running, CONTEXT.closing = outer, closing
        for channel, ahead in occupation_to_come(self).items():
            channel.busy -= ahead
        for entry in self.agenda.entries():
            entry.retire()
        self.agenda = Agenda()
        for routine in self.registry.routines.values():
            routine.owner = routine.function = None  # a handle in a variable would close a cycle
        if self.recorder is not None:
            self.recorder.variables.detach()
        self.standing = 0
        self.task = VACANT
        self.kept = self.paused = self.probe = None
