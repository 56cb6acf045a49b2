"""The calls that routines make. Each checks its arguments, then hands over to the kernel."""

from __future__ import annotations

from typing import Any, Final

from csimnb.kernel.core.conditions import Condition
from csimnb.kernel.core.context import duration, misuse, number
from csimnb.kernel.core.errors import Interrupted
from csimnb.kernel.core.handles import is_over, joining, task_behind
from csimnb.kernel.core.heap import Entry
from csimnb.kernel.core.statistics import Level, Statistic, Tally
from csimnb.kernel.core.threads import DELAYED, Thread
from csimnb.kernel.core.times import Time
from csimnb.kernel.core.waits import cancel, cancel_if_down, interrupt, rouse
from csimnb.kernel.primitives.broadcasts import Broadcast
from csimnb.kernel.primitives.choices import WAIT_ANY
from csimnb.kernel.primitives.kernel import Kernel, running
from csimnb.kernel.primitives.links import Ports
from csimnb.kernel.primitives.synchrons import QUEUABLE, resumes_of

_TIME: Final[Any] = Time

# Time


def CSIM_TIME() -> Any:
    """The simulated time now."""
    kernel = running("CSIM_TIME")
    if kernel.read_at != kernel.now:
        kernel.read_at = kernel.now
        kernel.reading = _TIME(kernel.now)
    return kernel.reading


def DELAY(time: object) -> Any:
    """Block this thread for `time`. Return 0, or the time left if it was preempted."""
    kernel = running("DELAY")
    return kernel.delay(duration(time, kernel.now, "the delay"))


def DELAY_UNTIL(time: object) -> Any:
    """Block this thread until that time, or return at once if it has come. Return as DELAY does."""
    kernel = running("DELAY_UNTIL")
    end = kernel.round_time(number(time, "the time"))
    if end > kernel.now:
        return kernel.delay_until(end, kernel.rounder.to_precision_of(end, end - kernel.now))
    kernel.count_action()
    return 0.0


def TRIGGER_THREAD(
    routine: object, delay: object = 0, var: object = None, name: object = None
) -> Entry:
    """Start `routine` as a thread after `delay`, with thread variable `var`. Return a handle.

    The thread is called `name`, or else by its device, routine and number, as "ed.patient#17".
    """
    kernel = running("TRIGGER_THREAD")
    if name is not None and not (isinstance(name, str) and name):
        raise misuse(f'a thread is named by a string, such as "Ada", not by {name!r}.')
    handle = _after(kernel, routine, delay, var, True)
    if name is not None and not is_over(handle):
        kernel.handles.note_on(handle).name = str(name)
    return handle


def CALL_THREAD(routine: object, delay: object = 0, var: object = None) -> Entry:
    """Call `routine` after `delay`. It costs no thread, and must not block. Return a handle."""
    return _after(running("CALL_THREAD"), routine, delay, var, False)


def _after(kernel: Kernel, routine: object, delay: object, var: object, threaded: bool) -> Entry:
    time = kernel.after(duration(delay, kernel.now, "the delay"))
    handle = kernel.prepare(routine, var, threaded, False)
    kernel.schedule(handle, time)
    cancel_if_down(kernel, handle)
    return handle


def halt() -> None:
    """Stop the run when the running event is over. Another `run()` continues it."""
    running("halt").stop("halt")


# Threads


def THREAD_VAR() -> Any:
    """The `var` that the running thread or call was started with."""
    kernel = running("THREAD_VAR")
    if kernel.is_asking:
        raise misuse(
            "a filter, a key or a condition has no thread variable. Put THREAD_VAR() in a local "
            "variable first, and have the function use that."
        )
    return kernel.task.var


def THIS_THREAD() -> Thread:
    """The running thread, for another routine to pass to CSIM_PREEMPT_EVENT or INTERRUPT."""
    task = running("THIS_THREAD").task
    if not isinstance(task, Thread):
        raise misuse("a call has no thread. Keep the handle that the CALL form returned instead.")
    return task


def CSIM_PREEMPT_EVENT(handle: object) -> bool:
    """Cancel a trigger or call that has not started, or end a thread's DELAY now.

    Return whether there was anything to cancel or end.
    """
    kernel = running("CSIM_PREEMPT_EVENT")
    if isinstance(handle, Thread):
        if handle.state != DELAYED or not kernel.agenda.holds(handle):
            return False
        rouse(kernel, handle, "preempt", -1)
        return True
    if not isinstance(handle, Entry):
        raise misuse(
            f"{handle!r} is not a handle. Pass what a TRIGGER or CALL form, or THIS_THREAD(), "
            "returned."
        )
    cancelled = cancel(kernel, handle)
    if cancelled and kernel.observer is not None:
        kernel.observer.act("resume", "cancel", kernel.title(handle), -1)
    return cancelled


def INTERRUPT(thread: object, cause: object = None) -> bool:
    """Raise `Interrupted(cause, remaining)` in a thread, given as itself or by its handle.

    One that has yet to start gets it when it first blocks. Return False if it has ended.
    """
    kernel = running("INTERRUPT")
    if not (isinstance(thread, Entry) and thread.routine.threaded):
        raise misuse(
            f"{thread!r} is not a thread. Pass what TRIGGER_THREAD, or THIS_THREAD(), returned."
        )
    thread = task_behind(thread)
    if not isinstance(thread, Thread):
        if is_over(thread):
            return False
        note = kernel.handles.note_on(thread)
        note.interrupts = [*(note.interrupts or []), Interrupted(cause, 0.0)]
        return True
    if thread is kernel.task:
        raise misuse("a thread cannot interrupt itself. Raise an exception, or return.")
    if thread.place >= len(kernel.standing) or kernel.standing[thread.place] is not thread:
        return False
    interrupt(kernel, thread, cause, -1)
    return True


def JOIN(*handles: Any, timeout: object = None) -> Any:
    """Wait for triggered threads to end. Return the routine's result, or TIMEOUT.

    For several handles, or a list of them, return a list. A cancelled trigger's result is None.
    """
    kernel = running("JOIN")
    is_list = len(handles) == 1 and isinstance(handles[0], (list, tuple))
    request = joining(kernel, "JOIN", tuple(handles[0]) if is_list else handles)
    return kernel.handles.obtain(request, True if is_list else None, 0.0, timeout)


def WAIT_UNTIL(condition: object, timeout: object = None) -> Any:
    """Wait until the function is true, whoever makes it so. Return True, or TIMEOUT.

    It is asked after every event, so it must only look. It is still true when this returns.
    """
    return running("WAIT_UNTIL").conditions.obtain(Condition(condition), None, 0.0, timeout)


# Messages


def _ports(word: str) -> Ports:
    kernel = running(word)
    return kernel.network.ports_of(kernel, kernel.task.device)


def list_in_ports() -> list[str]:
    """The ports that this device can receive on, in the order they were linked."""
    return [inbox.port for inbox in _ports("list_in_ports").inboxes()]


def list_out_ports() -> list[str]:
    """The ports that this device can send on, in the order they were linked."""
    return [channel.port for channel in _ports("list_out_ports").channels()]


def SEND(
    port: object,
    data: object = None,
    length: object = None,
    type: object = None,
    timeout: object = None,
) -> Any:
    """Send `data` from a port, blocking while its link is full. Return True, or TIMEOUT.

    `length` is 1 unless given, and `type` labels the message in diagrams. Sending a `Message`
    forwards its data and length, and its type if it was given one.
    """
    channel = _ports("SEND").channel(port)
    return channel.obtain(None, channel.message_of(data, length, type), 0.0, timeout)


def BROADCAST(
    data: object = None,
    ports: object = None,
    length: object = None,
    type: object = None,
    timeout: object = None,
) -> Any:
    """SEND `data` from every out-port, or from those listed. Return True, or TIMEOUT.

    It blocks until all their links have room, and then sends on all at once.
    """
    kernel = running("BROADCAST")
    channels = kernel.network.ports_of(kernel, kernel.task.device).choose_channels(ports)
    messages = [channel.message_of(data, length, type) for channel in channels]
    queue = kernel.network.broadcasts_of(kernel)
    return queue.obtain(Broadcast(channels, messages), None, 0.0, timeout)


def CAN_SEND(port: object) -> bool:
    """Whether a SEND on this port would return without blocking."""
    return _ports("CAN_SEND").channel(port).can_send()


def CHECK(port: object) -> int:
    """How many messages wait at this port."""
    return _ports("CHECK").inbox(port).waiting()


def RECEIVE(port: object, timeout: object = None) -> Any:
    """Wait for a message on a port, or on any of a list. Return the `Message`, or TIMEOUT."""
    return _receive(_ports("RECEIVE"), port, timeout)


def RECEIVE_ANY(ports: object, timeout: object = None) -> Any:
    """Wait for a message on any of these ports. Return the earliest `Message`, or TIMEOUT."""
    return _receive(_ports("RECEIVE_ANY"), ports, timeout)


def _receive(own: Ports, ports: object, timeout: object) -> object:
    if isinstance(ports, str):
        return own.inbox(ports).obtain(None, None, 0.0, timeout)
    return own.obtain(own.choose(ports), None, 0.0, timeout)


def RECEIVE_ALL_PORTS(timeout: object = None) -> Any:
    """Wait for a message on any port of this device. Return the earliest `Message`, or TIMEOUT."""
    own = _ports("RECEIVE_ALL_PORTS")
    own.require_inbox()
    return own.obtain(None, None, 0.0, timeout)


# Synchrons


def WAIT(synchron: object, mode: object = QUEUABLE, timeout: object = None) -> Any:
    """Wait until the synchron is resumed. Return the value that RESUME gave, or TIMEOUT.

    A QUEUABLE wait takes a queued resume at once; a NONQUEUABLE one takes only a later one.
    """
    return resumes_of(running("WAIT"), synchron).wait(mode, timeout)


def RESUME(synchron: object, value: object = True) -> None:
    """Wake the synchron's longest waiter with `value`, or queue the resume if there is none."""
    resumes_of(running("RESUME"), synchron).resume(value)


def RESUME_ALL(synchron: object, value: object = True) -> int:
    """Wake all present waiters with `value`, and queue nothing. Return how many there were."""
    return resumes_of(running("RESUME_ALL"), synchron).resume_all(value)


# Observations


def LOG_EVENT(type: object, value: object = "") -> None:
    """Put an internal event in the trace. It does nothing when the run is not recorded."""
    observer = running("LOG_EVENT").observer
    if observer is not None:
        observer.log(str(type), value)


def TALLY(name: object, value: object) -> None:
    """Add an observation, such as one customer's wait, to this device's statistic `name`."""
    kernel = running("TALLY")
    observed = _finite(value)
    tally = _statistic(kernel, name, False)
    if not isinstance(tally, Tally):
        raise misuse(f"{name!r} is already a LEVEL of this device. Give the TALLY another name.")
    tally.add(kernel.now, observed)


def LEVEL(name: object, value: object) -> None:
    """Set this device's time-weighted statistic `name`, such as a stock. It is 0 until set."""
    kernel = running("LEVEL")
    observed = _finite(value)
    level = _statistic(kernel, name, True)
    if not isinstance(level, Level):
        raise misuse(f"{name!r} is already a TALLY of this device. Give the LEVEL another name.")
    level.set(kernel.now, observed)


def _finite(value: object) -> float:
    result = number(value, "the value")
    if result - result != 0.0:
        raise misuse("the value is infinite, so it would have no mean. Check what gives it.")
    return result


def _statistic(kernel: Kernel, name: object, is_level: bool) -> Statistic:
    if not isinstance(name, str):
        raise misuse(f'a statistic is named by a string, such as "wait", not by {name!r}.')
    registry = kernel.registry
    by_name = registry.statistics.get(kernel.task.device)
    if by_name is None:
        by_name = registry.statistics[kernel.task.device] = {}
    statistic = by_name.get(name)
    if statistic is None:
        statistic = Level(registry.statistics_since, 200_000) if is_level else Tally(200_000)
        by_name[name] = statistic
    return statistic


BLOCKING_WORDS: Final[Any] = frozenset(
    [
        DELAY,
        DELAY_UNTIL,
        SEND,
        BROADCAST,
        RECEIVE,
        RECEIVE_ANY,
        RECEIVE_ALL_PORTS,
        WAIT,
        WAIT_ANY,
        WAIT_UNTIL,
        JOIN,
    ]
)
BLOCKING_METHODS: Final = frozenset(["acquire", "get", "put"])  # of resources and stores
