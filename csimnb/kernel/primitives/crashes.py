"""Crashing a device, so that nothing of it is left waiting or held, and starting it again."""

from __future__ import annotations

from functools import partial
from typing import Any, Final, cast

from mypy_extensions import i32, i64

from csimnb.kernel.core.context import CONTEXT
from csimnb.kernel.core.heap import Entry, Heap
from csimnb.kernel.core.routines import NO_ROUTINE, Routine
from csimnb.kernel.core.threads import DONE, QUEUED, RUNNING, Claim, Thread
from csimnb.kernel.core.waits import cancel
from csimnb.kernel.core.workers import Worker
from csimnb.kernel.primitives.holds import Hold
from csimnb.kernel.primitives.kernel import Kernel
from csimnb.kernel.primitives.resources import Resource
from csimnb.kernel.primitives.stores import Buffer, Store
from csimnb.kernel.primitives.supplies import Stock
from csimnb.kernel.primitives.synchrons import Synchron
from csimnb.kernel.primitives.units import Units
from csimnb.kernel.primitives.unreliable import DOWN

NOBODY: Final = Routine(None, None, NO_ROUTINE.census, False)  # does what no routine does
NOBODY.name = ""


class Crash:
    """Of some devices that are up, at one moment. `is_own` if the running routine is of one."""

    def __init__(self, kernel: Kernel, devices: list[int], cause: i64, is_own: bool) -> None:
        self.kernel = kernel
        self.faults = kernel.network.faults
        self.marks = {one: self.faults.note(i32(one), "crash", "", cause) for one in devices}
        self.first: i32 = min(devices, default=0)
        self.last: i32 = max(devices, default=0)
        self.running = kernel.task if is_own else None
        self.generators: list[Any] = []
        self.workers: list[Worker] = [kernel.worker] if is_own else []

    def _covers(self, device: i32) -> bool:
        """Every task of the model is asked about, and the range spares most of them a look-up."""
        return self.first <= device <= self.last and device in self.marks

    def _add_own(self, heap: Heap, found: list[Entry]) -> None:
        for slot in range(heap.size):
            task = heap.slots[slot]
            if self._covers(task.device) and task.routine is not NO_ROUTINE:
                found.append(task)

    def carry_out(self) -> None:
        """All but `unwind`."""
        kernel = self.kernel
        self.faults.down.update(self.marks)
        threads = [thread for thread in kernel.standing if self._covers(thread.device)]
        threads.sort(key=lambda thread: thread.number)
        if self.running is not None:
            kernel._leave(self.running)
        self._end_waits()
        if self.running is not None and not isinstance(self.running, Thread):
            claims, kernel.registry.claims_of_call = kernel.registry.claims_of_call, []
            _release(claims)
            if kernel.observer is not None:
                kernel.observer.end()
        for thread in threads:
            self._end_thread(thread)
        self._free_units()
        for device in self.marks:
            self._lose_messages(device)

    def _end_waits(self) -> None:
        """The last in each line leave first, so that none is served as those ahead of it go."""
        kernel = self.kernel
        queued: list[Entry] = []
        for line in kernel.queues.listed:
            self._add_own(line.waiters, queued)
        due: list[Entry] = []
        for page in kernel.agenda.pages:
            self._add_own(page, due)
        for tasks in queued, due:
            tasks.sort(key=lambda task: (task.time, task.order), reverse=True)
        for task in queued + due:
            if not isinstance(task, Thread):
                cancel(kernel, task)
                continue
            queue, was_queued = task.queue, task.state == QUEUED
            task.state = RUNNING  # so that whoever is served in its place cannot preempt it
            if queue is None:
                kernel.agenda.remove(task)
            elif was_queued:
                queue.dequeue(task)
                queue.gave_up(task)
            else:
                queue.withdraw(task)
            task.queue = task.extras.interrupts = None

    def _end_thread(self, thread: Thread) -> None:
        kernel, observer = self.kernel, self.faults.observer
        if thread is not self.running:
            thread.state = DONE
            if thread.extras.worker is not None:
                self.workers.append(thread.extras.worker)
                kernel._count_stack(thread, -1)
            elif thread.generator is not None:
                self.generators.append(thread.generator)
        task, kernel.task = kernel.task, thread
        if observer is None:
            self._give_up(thread)
        else:
            observer.act_as(self.marks[thread.device], thread, partial(self._give_up, thread))
        kernel.task = task
        kernel.remove_thread(thread)

    def _give_up(self, thread: Thread) -> None:
        _release(thread.extras.claims or [])
        thread.state = DONE
        self.kernel.handles.end(thread)

    def _free_units(self) -> None:
        """Those that calls and ended threads have left with the devices."""
        kernel, registry = self.kernel, self.kernel.registry
        found = [hold.units for hold in registry.abandoned]
        found += [one for one in kernel.queues.listed if isinstance(one, Units) and one.threadless]
        for facilities in registry.lasting, registry.facilities(kernel.devices):
            for one in facilities:
                if isinstance(one, Resource) and one._units is not None and one._units.threadless:
                    found.append(one._units)
        for units in found:
            for device in [device for device in units.threadless if device in self.marks]:
                holds = units.threadless.pop(device)
                for hold in holds:
                    registry.abandoned.pop(hold, None)
                _as_nobody(kernel, device, self.marks[device], partial(_release, holds))

    def _lose_messages(self, device: int) -> None:
        network = self.kernel.network
        ports = network.ports[device] if network.ports else None
        if ports is not None:
            ports.arrivals = None
            for inbox in ports.inboxes():
                mishaps = self.faults.mishaps_of(inbox.channel)
                while (item := inbox.backlog.pop()) is not None:
                    mishaps.lose(item, DOWN)

    def unwind(self) -> None:
        """End the routines' code as closing the simulation would. It cannot be called from that."""
        kernel, pool = self.kernel, self.kernel.pool
        outer = CONTEXT.running, CONTEXT.closing, pool.switch_to_caller, kernel.site
        CONTEXT.running, CONTEXT.closing, kernel.closed = None, kernel, True
        ended = set(self.workers)
        others, idle = [worker for worker in pool.workers if worker not in ended], pool.idle
        pool.workers = self.workers
        try:
            pool.close(self.generators)
        finally:
            pool.workers, pool.idle, kernel.closed = others, idle, False
            CONTEXT.running, CONTEXT.closing, pool.switch_to_caller, kernel.site = outer


def _release(claims: Any) -> None:
    for claim in reversed(cast(list[Claim], claims)):
        hold = cast(Hold, claim)
        if hold.count:
            hold.units.release_holds([hold])


def _as_nobody(kernel: Kernel, device: int, cause: i64, action: Any) -> None:
    """Call a function on a device, as no routine's doing."""
    task, kernel.task = kernel.task, Entry(i32(device), NOBODY, None)
    observer = kernel.network.faults.observer
    try:
        if observer is None:
            action()
        else:
            observer.act_as(cause, None, action)
    finally:
        kernel.task = task


def restart(kernel: Kernel, device: int, cause: i64) -> None:
    """Of a device that is down."""
    faults, live = kernel.network.faults, kernel.devices[device]
    crash = faults.down.pop(device)
    mark = faults.note(i32(device), "restart", "", crash if cause < 0 else cause)
    refill: Any = partial(kernel.refill, kernel, live)
    if faults.observer is not None:
        refill = partial(faults.observer.refill, live, mark, refill)
    _as_nobody(kernel, device, mark, refill)
    start_up = getattr(type(live), "start_up", None)
    if start_up is not None:
        entry = Entry(i32(device), kernel.routines.start_up(start_up, type(live)), None)
        entry.since, entry.cause = kernel.now, mark
        kernel.schedule(entry, kernel.now)


def renew(facility: object, first: Any) -> None:
    """Give a restarted device's facility the contents of `first`, an unused copy of its default.

    It stays the same object, with its statistics and any other device's waits.
    """
    if isinstance(facility, Synchron):
        assert facility._queue is not None
        while facility._queue.backlog.pop() is not None:
            pass
    elif isinstance(facility, Resource):
        units = facility._queue("RESTART")
        if first._schedule is None and units.capacity != first._size:
            units.changing_capacity().set(units.kernel.now, first._size)
            units.fit_capacity(units.record_aside("resize", -1))
    elif isinstance(facility, Buffer):
        _renew_buffer(facility, first)


def _renew_buffer(buffer: Buffer, first: Any) -> None:
    """What is set aside for another device's put or get is kept."""
    stock, room = buffer._stock, buffer._room
    assert stock is not None and room is not None
    kernel, most = stock.kernel, buffer._capacity - room.reserved
    if isinstance(stock, Stock) and isinstance(buffer, Store):
        level = buffer._level.value
        while stock.reserve(kernel.task, None, 0.0) is not None:
            level -= 1.0
        items = first._first[: int(min(most - level, first._initial))]
        buffer._level.set(kernel.now, level + len(items))
        for item in items:
            stock.receive(item if buffer._key is None else (buffer._key(item), item), -1)
    else:
        buffer._level.set(kernel.now, max(stock.reserved, min(most, first._initial)))
    stock.serve(-1)
    room.serve(-1)
