"""The debugger's searches through a whole kernel, which are quick enough only when compiled.

Each is about the devices from `first` to `last`, and stops once it has found `most` things.
"""

from __future__ import annotations

from typing import Any

from mypy_extensions import i32, i64

from csimnb.kernel.core.backlog import Item
from csimnb.kernel.core.heap import Entry
from csimnb.kernel.core.threads import Thread, Wait, thread_name
from csimnb.kernel.primitives.facilities import Facility
from csimnb.kernel.primitives.kernel import Kernel
from csimnb.kernel.primitives.links import Inbox
from csimnb.kernel.recording.entities import Life
from csimnb.kernel.recording.recorder import Recorder
from csimnb.kernel.recording.storage import Record
from csimnb.kernel.recording.values import is_same


def threads_on(kernel: Kernel, first: i32, last: i32, most: i64) -> list[Thread]:
    """Standing threads, oldest first."""
    found: list[Thread] = []
    for thread in kernel.standing:
        if first <= thread.device <= last:
            if len(found) >= most:
                break
            found.append(thread)
    return sorted(found, key=lambda thread: thread.number)


def events_on(kernel: Kernel, device: i32) -> list[Entry]:
    """One device's pending events, in running order."""
    found = [entry for entry in kernel.agenda.entries() if entry.device == device]
    return sorted(found, key=lambda entry: (entry.time, entry.order))


def waits_on(kernel: Kernel, device: i32) -> list[Entry]:
    """One device's threads, triggers and calls that are in a queue, longest first."""
    found: list[Entry] = []
    for queue in kernel.queues.listed:
        waiters = queue.waiters
        for slot in range(waiters.size):
            if waiters.slots[slot].device == device:
                found.append(waiters.slots[slot])
    return sorted(found, key=lambda wait: wait.order)


def facilities_on(kernel: Kernel, types: Any, first: i32, last: i32, most: i64) -> list[Facility]:
    found: list[Facility] = []
    for facility in kernel.registry.facilities(kernel.devices):
        if first <= facility._device <= last and isinstance(facility, types):
            if len(found) >= most:
                break
            found.append(facility)
    return found


def messages_on(kernel: Kernel, first: i32, last: i32, most: i64) -> list[Item]:
    """Messages to or from the devices: reserved for a waiter, at ports, and in flight."""
    found: list[Item] = []
    expected: i64 = 0
    for channel in kernel.network.channels:
        inbox = channel.far_end
        if channel.queued.value > 0.0 and inbox is not None and _touches(inbox, first, last):
            expected += i64(channel.queued.value)
            found.extend(inbox.backlog.in_order(most - len(found)))
            if expected >= most:
                break
    if kernel.fired_wait is not None:
        _add_message(found, kernel.fired_wait, first, last)
    wanted = min(expected, most)
    for heap in kernel.agenda.pages:
        for slot in range(heap.size):
            if len(found) >= wanted:
                return found[:most]
            _add_message(found, heap.slots[slot], first, last)
    return found[:most]


def _add_message(found: list[Item], entry: Entry, first: i32, last: i32) -> None:
    item = entry.reserved if isinstance(entry, Wait) else entry.var
    if isinstance(item, Item):
        inbox = item.queue
        if isinstance(inbox, Inbox) and _touches(inbox, first, last):
            found.append(item)


def _touches(inbox: Inbox, first: i32, last: i32) -> bool:
    return first <= inbox.channel.device <= last or first <= inbox.ports.device <= last


def last_assignment(recorder: Recorder, device: i32, name: str, before: i64) -> i64:
    """The serial number of the last record, before this one, that sets a variable; or -1."""
    serial = before - 1
    while serial >= recorder.first:
        record = recorder.get(serial)
        is_assignment = record.device == device and not record.target and record.kind == "variable"
        if is_assignment and record.name == name:
            return serial
        serial -= 1
    return -1


def last_write(recorder: Recorder, device: i32, name: str) -> i64:
    """The same for any write that is recorded under the variable's name."""
    serial = recorder.total - 1
    while serial >= recorder.first:
        record = recorder.get(serial)
        if record.device == device and record.kind == "variable" and _is_in(record.name, name):
            return serial
        serial -= 1
    return -1


def actor_of(recorder: Recorder, serial: i64) -> i32:
    """The device whose routine made a record, or -1 if the records that tell have gone.

    A write's own device is the one that holds the value, so the routine's earlier records tell.
    """
    record = recorder.get(serial)
    while record.kind == "variable" and record.task >= 0:
        record = recorder.get(record.cause)
    return record.device


def thread_of(recorder: Recorder, task: i64, serial: i64) -> tuple[str, object] | None:
    """The name and variable of the thread that started in event `task` and made this record."""
    kernel = recorder.kernel
    for thread in kernel.standing:
        if thread.number == task:
            return kernel.name_of(thread), thread.var
    for life in reversed(recorder.lives.rows):
        if life.mark < serial:
            break
        if isinstance(life, Life) and life.task == task:
            return thread_name(kernel.devices[life.device].name, life.routine, life.tag), life.var
    return None


def name_when_run(kernel: Kernel, task: Entry) -> str:
    """A thread's name. One that is to start in the next event gets the next number."""
    name, numbering = kernel.name_of(task), task.routine.numbering
    if isinstance(task, Thread) or numbering is None or name != kernel.title(task):
        return name
    place = i64(task.device) - numbering.first
    started = numbering.counts[place] if 0 <= place < len(numbering.counts) else numbering.before
    return thread_name(kernel.devices[task.device].name, task.routine.name, started + 1)


def _is_in(written: str, variable: str) -> bool:
    return written.startswith(variable) and written[len(variable) :][:1] in ("", ".", "[")


def first_difference(original: Recorder, replay: Recorder) -> tuple[Record, Record] | None:
    """The first two records of routines that differ, in the events that both recorders keep.

    It passes over those that the replay has taken over.
    """
    one = original.first
    other = replay.first
    partial: i64 = 0
    if replay.records.known_until > max(one, other):
        one = other = replay.records.known_until
    elif one > 0 or other > 0:
        partial = max(original.get(one).event, replay.get(other).event)
    while one < original.total and other < replay.total:
        old, new = original.get(one), replay.get(other)
        if old.task < 0 or old.event <= partial:
            one += 1
        elif new.task < 0 or new.event <= partial:
            other += 1
        elif old.kind != new.kind or old.time != new.time or not is_same(old.value, new.value):
            return old, new
        else:
            one += 1
            other += 1
    return None
