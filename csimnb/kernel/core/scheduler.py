"""The event loop.

It runs on a worker greenlet, so that any routine can pause midway. A rewritten routine is a
generator, which the loop resumes. Any other that blocks keeps the worker that it is on, and the
loop goes on in another.
"""

from __future__ import annotations

import sys
from typing import Any, Final

from greenlet import getcurrent
from mypy_extensions import i32, i64

from csimnb.kernel.core.agenda import Agenda
from csimnb.kernel.core.backlog import Item
from csimnb.kernel.core.clock import NEVER, Rounder
from csimnb.kernel.core.conditions import Conditions
from csimnb.kernel.core.context import CONTEXT, call_would_block, misuse
from csimnb.kernel.core.contexts import Contexts, differ
from csimnb.kernel.core.frames import Place
from csimnb.kernel.core.handles import STARTED, Handles
from csimnb.kernel.core.heap import VACANT, Entry
from csimnb.kernel.core.instruments import Guard, Hook, Observer
from csimnb.kernel.core.routines import NO_ROUTINE, Routines, check_result
from csimnb.kernel.core.threads import DELAYED, DONE, RUNNING, Thread, Wait, thread_name
from csimnb.kernel.core.waits import Queues
from csimnb.kernel.core.workers import Pool, Worker

BLOCKED: Final = object()  # what a blocking call returns to a caller that can yield
NOTHING: Final = object()
NO_TIME_LEFT: Final[object] = float(0)
_LATEST: Final = sys.float_info.max
_SUSPECTS: Final = 1000  # a livelock names the routines of its last so many events
_NO_WORKER: Final = Worker(None)


class Scheduler:
    def __init__(self, rewrite: Any, livelock_limit: i64) -> None:
        self.devices: list[Any] = []
        self.last_named: i32 = -2  # a device, and its name, which is slow to make
        self.last_name = ""
        self.routines = Routines(rewrite)
        self.queues = Queues()
        self.observer: Observer | None = None
        self.guard: Guard | None = None
        self.hooks: list[Hook] = []
        self.has_work_between_events = False  # a hook, or a condition to ask
        self.agenda = Agenda()
        self.rounder = Rounder()
        self.pool = Pool()
        self.contexts = Contexts()
        self.now = 0.0
        self.count: i64 = 0
        self.order: i64 = 0
        self.order_hash: i64 = 0  # these two fingerprint the events so far
        self.time_sum = 0.0
        self.standing: list[Thread] = []
        self.down: dict[int, int] = {}  # the devices that have crashed
        self.peak_threads: i64 = 0
        self.stacks: i64 = 0
        self.peak_stacks: i64 = 0

        self.task = VACANT  # the running thread or call
        self.worker = _NO_WORKER  # that it runs on
        self.fired_wait: Wait | None = None  # what started it, until it takes that or blocks
        self.site: Place | None = None  # while it serves a call from code that can yield
        self.outcome: object = NOTHING  # of that call, on its way back to that code
        self.escaping: BaseException | None = None  # a StopIteration, which no generator can raise
        self.handed: Entry | None = None  # an event on its way to an idle worker
        self.paused: Any = None  # switches to a routine that was paused midway

        self.until = 0.0
        self.last_event: i64 = 0
        self.reason = ""
        self.livelock_limit = livelock_limit
        self.events_in_instant: i64 = 0
        self.actions_in_event: i64 = 0
        self.suspects: dict[str, None] = {}
        self.error: BaseException | None = None
        self.closed = False

        self.handles = Handles(self)
        self.conditions = Conditions(self)
        self.is_asking = False  # a filter, a key or a condition
        self.deadlocks: list[list[Wait]] = []  # the cycles of threads, as they formed

    def title(self, task: Entry) -> str:
        return f"{self.device_name(task.device)}.{task.routine.name}"

    def device_name(self, device: i32) -> str:
        if device != self.last_named:
            self.last_name, self.last_named = self.devices[i64(device)].name, device
        return self.last_name

    def last_mark(self) -> i64:
        """The observer's, for the last thing that a routine did."""
        return i64(-1) if self.observer is None else self.observer.last_mark()

    def name_of(self, task: Entry) -> str:
        """The title, with a thread's number; or the name that it was given."""
        tag = task.extras.tag if isinstance(task, Thread) else None
        if tag is None and self.handles.notes and task in self.handles.notes:
            tag = self.handles.notes[task].name
        return thread_name(self.device_name(task.device), task.routine.name, tag)

    def cannot_block(self, what: str) -> Exception:
        if not self.is_asking:
            return call_would_block(what)
        return misuse(
            f"{what} would block, and a filter, a key or a condition cannot. Have it only look."
        )

    # Scheduling

    def next_order(self) -> i64:
        self.order += 1
        return self.order

    def after(self, delay: float) -> float:
        return self.now if delay == 0.0 else self.rounder.add(self.now, delay)

    def schedule(self, entry: Entry, time: float) -> None:
        entry.time = time
        entry.order = self.next_order()
        self.agenda.push(entry)

    def prepare(self, target: Any, var: object, threaded: bool, waits: bool) -> Entry:
        """The handle for a new trigger or call of `target`."""
        task = self.task
        routine = self.routines.find(target, task.routine, self.devices[i64(task.device)], threaded)
        device: i32 = task.device if routine.owner is None else self.routines.found_on
        handle = Wait(device, routine, var) if waits else Entry(device, routine, var)
        handle.since = self.now
        if isinstance(task, Thread) and task.extras.claims is not None:
            for claim in task.extras.claims:
                claim.note_armed()
        self.count_action()
        if self.observer is not None:
            handle.cause = self.observer.arm(routine)
        return handle

    # Running

    def run(self, until: float, last_event: i64) -> str:
        """Run events up to that time and that count. Return the reason for stopping."""
        self.pool.enter()
        self.contexts.follow_caller()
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
                self.pool.spawn_worker(self._work)
            while self.handed is not None:
                self.pool.spawn_worker(self._work)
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
        self.pool.switch_to_caller()
        if self.guard is not None:
            self.guard.enter(self.task)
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
        if self.has_work_between_events:
            self._between_events(self.last_mark())
        while True:
            entry = self.agenda.first()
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
            due = entry.var  # a wait that times out, or something that arrives at its queue
            if isinstance(due, Wait):
                assert due.queue is not None
                due.queue.withdraw(due)
                return due
            assert isinstance(due, Item)
            due.queue.land(due)
            if self.has_work_between_events:
                self._between_events(due.cause)

    def _between_events(self, cause: i64) -> None:
        if self.conditions.waiters.size:
            self.conditions.ask(cause)
        elif not self.hooks:
            self.has_work_between_events = False
        for hook in self.hooks:
            hook.between_events()

    def _stops_before(self, entry: Entry) -> bool:
        if self.count >= self.last_event:
            self.stop("step")
        elif entry.time > self.until:
            self.stop("finished" if entry.time == NEVER else "until")
        elif self.events_in_instant > self.livelock_limit - _SUSPECTS and self._is_livelock(entry):
            self.stop("livelock")
        elif self.guard is not None and self.guard.stops_before(entry):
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
        self.worker = worker
        while not self.closed:
            task = self.handed
            if task is None:
                task = self._next_task()
            else:
                self.handed = None
            if task is None:
                pool.idle.append(worker)
                pool.switch_to_caller()
                self.worker = worker
            elif not isinstance(task, Thread):
                self._start(task)
            elif task.extras.worker is None:
                self._wake(task)
                self._resume(task)
            else:
                pool.idle.append(worker)
                task.extras.worker.switch()
                self.worker = worker

    def _start(self, entry: Entry) -> None:
        routine = entry.routine
        task = entry
        if routine.threaded:
            task = self._new_thread(entry)
        else:
            routine.census.calls += 1
        self.task = task
        if isinstance(entry, Wait):
            self.fired_wait = entry
        if self.observer is not None:
            self.observer.start(task, entry.cause)
        self._enter(task, None)
        try:
            result = routine.call(self.devices[i64(task.device)], task.var)
            if result is not None and not routine.yields:
                self.note_result(result)
        except BaseException as error:
            result = None
            self.fail(error)
        if routine.yields and result is not None and isinstance(task, Thread):
            task.generator = result
            self._continue(task, None)
        else:
            self._finish(task)
        entry.retire()
        if task is not entry:
            entry.var = task

    def _new_thread(self, entry: Entry) -> Thread:
        thread = Thread(entry, self.count, i32(len(self.standing)))
        entry.slot, entry.var = STARTED, thread
        numbering = entry.routine.numbering
        if numbering is not None:
            thread.own_extras().tag = numbering.next(i64(entry.device))
        if self.handles.notes:
            self.handles.pass_note(entry, thread)
        self.standing.append(thread)
        self.peak_threads = max(self.peak_threads, i64(len(self.standing)))
        census = entry.routine.census
        census.started += 1
        census.standing.shift(self.now, 1.0)
        return thread

    def _resume(self, thread: Thread) -> None:
        """Finish the call that a thread's generator waits in, and continue that."""
        site = self.site = thread.site
        try:
            result = self._result_of_wait(thread)
        except BaseException as error:
            self.site = None
            failure = error.with_traceback(None)
        else:
            self.site = None
            if site is not None and not site.is_dropped:
                self.outcome = result
            result = None
            self._continue(thread, None)
            return
        self._continue(thread, failure)

    def _continue(self, thread: Thread, failure: BaseException | None) -> None:
        """Run a thread's generator until it blocks or ends."""
        try:
            for _ in thread.generator if failure is None else _throwing(thread.generator, failure):
                self._leave(thread)
                return
        except BaseException as error:
            self.fail(error)
        if self.escaping is not None:
            self.fail(self.escaping)
            self.escaping = None
        self._finish(thread)

    def note_result(self, result: object) -> None:
        """Called with what the running routine returns, unless that is None."""
        check_result(result)
        if isinstance(self.task, Thread) and not self.closed:
            self.handles.keep_result(self.task, result)

    def fail(self, error: BaseException) -> None:
        if not self.closed:
            self.error = error
            self.reason = ""
            self.stop("error")

    def _finish(self, task: Entry) -> None:
        if self.closed:
            return
        self._leave(task)
        if self.handles.notes and isinstance(task, Thread) and self.error is None:
            task.state = DONE
            self.handles.end(task)
        if self.observer is not None:
            self.observer.end()
        if isinstance(task, Thread):
            if task.extras.claims is not None:
                for claim in task.extras.claims:
                    claim.outlive()
            self.remove_thread(task)

    def remove_thread(self, thread: Thread) -> None:
        last = self.standing.pop()
        if last is not thread:
            last.place = thread.place
            self.standing[i64(last.place)] = last
        thread.retire()
        thread.routine.census.standing.shift(self.now, -1.0)

    def _enter(self, task: Entry, context: object) -> None:
        if context is None:
            context = self.contexts.shared
        if context is not self.worker.context:
            self.worker.use(context)
        if self.guard is not None:
            self.guard.enter(task)

    def _leave(self, task: Entry) -> None:
        if self.guard is not None:
            self.guard.leave()
        contexts, context = self.contexts, self.worker.context
        if differ(context, contexts.original):
            if isinstance(task, Thread):
                task.own_extras().context = context
            if context is contexts.shared:
                contexts.shared = contexts.original.copy()
        fired = self.fired_wait
        if fired is not None:
            self.fired_wait = None
            if fired.reserved is not None:
                fired.reserved.queue.left_untaken(fired.reserved)

    # Blocking

    def delay(self, time: float) -> object:
        return self.delay_until(self.after(time), time)

    def delay_until(self, end: float, time: float) -> object:
        thread = self.task
        if not isinstance(thread, Thread):
            raise self.cannot_block("DELAY")
        if thread.extras.interrupts is not None:
            pending = thread.next_interrupt()
            pending.remaining = time
            raise pending
        if self.observer is not None:
            thread.cause = self.observer.block(thread, "DELAY", time)
        thread.state = DELAYED
        thread.since = self.now
        thread.payload = NO_TIME_LEFT
        self.schedule(thread, end)
        return self.suspend(thread)

    def suspend(self, thread: Thread) -> object:
        """Have the running thread wait. Return BLOCKED, or else the result of its wait."""
        if self.site is not None:
            thread.site = self.site
            return BLOCKED
        self._wait_on_stack(thread)
        return self._result_of_wait(thread)

    def _wait_on_stack(self, thread: Thread) -> None:
        """Run other events, on other workers, until this thread's turn comes again."""
        self._leave(thread)
        worker = thread.own_extras().worker = self.worker
        self._count_stack(thread, 1)
        task = self._next_task()
        if task is not thread:
            if isinstance(task, Thread) and task.extras.worker is not None:
                task.extras.worker.switch()
            elif task is not None and self.pool.idle:
                self.handed = task
                self.pool.idle.pop().switch()
            else:
                self.handed = task
                self.pool.switch_to_caller()
        self.worker = worker
        thread.extras.worker = None
        self._count_stack(thread, -1)
        self._wake(thread)

    def _count_stack(self, thread: Thread, change: i64) -> None:
        self.stacks += change
        self.peak_stacks = max(self.peak_stacks, self.stacks)
        thread.routine.census.stacks.shift(self.now, float(change))

    def _wake(self, thread: Thread) -> None:
        self.task = thread
        thread.routine.census.switches += 1
        if self.observer is not None:
            self.observer.wake(thread)
        thread.state = RUNNING
        self._enter(thread, thread.extras.context)

    def _result_of_wait(self, thread: Thread) -> object:
        """What the blocking call of a thread that has just woken returns, or raises."""
        queue, item, payload = thread.queue, thread.reserved, thread.payload
        if queue is not None:
            thread.queue = thread.reserved = thread.payload = None
        if thread.extras.interrupts is not None:
            raise thread.next_interrupt()
        return payload if queue is None else queue.finish(item, payload)

    def close(self) -> None:
        """End every thread and drop every event. Statistics and the record stay."""
        if self.observer is not None:
            self.observer.before_close()
        self.closed = True
        outer, closing = CONTEXT.running, CONTEXT.closing
        CONTEXT.running, CONTEXT.closing = None, self
        try:
            self.pool.close([one.generator for one in self.standing if one.generator is not None])
        finally:
            CONTEXT.running, CONTEXT.closing = outer, closing
        # The collector does not track entries, so their cycles are broken here.
        for thread in self.standing:
            thread.retire()
        for entry in self.agenda.entries():
            entry.retire()
        self.queues.retire()
        self.handles, self.conditions = Handles(self), Conditions(self)
        self.agenda, self.queues, self.standing, self.hooks = Agenda(), Queues(), [], []
        self.routines.close()
        if self.observer is not None:
            self.observer.close()
        self.task.retire()
        self.task, self.worker, self.stacks = VACANT, _NO_WORKER, 0
        self.fired_wait = self.paused = self.guard = self.outcome = None


def _throwing(generator: Any, error: BaseException) -> Any:
    """An iterator whose first step raises the error in the generator."""
    return map(generator.throw, [error])
