"""What each queued task waits for, and who could end that: the facts behind a deadlock."""

from __future__ import annotations

from collections.abc import Collection
from math import inf
from typing import NamedTuple, cast

from csimnb.kernel.core.deadlocks import deadlock_cycle
from csimnb.kernel.core.handles import Handles, Joining
from csimnb.kernel.core.heap import Entry
from csimnb.kernel.core.routines import NO_ROUTINE
from csimnb.kernel.core.threads import QUEUED, Thread, Wait
from csimnb.kernel.primitives.broadcasts import Broadcast, Broadcasts
from csimnb.kernel.primitives.choices import Choices, Option
from csimnb.kernel.primitives.combinations import Combination
from csimnb.kernel.primitives.holds import Hold
from csimnb.kernel.primitives.kernel import Kernel
from csimnb.kernel.primitives.links import Channel, Inbox, Ports
from csimnb.kernel.primitives.supplies import Supply
from csimnb.kernel.primitives.synchrons import Resumes
from csimnb.kernel.primitives.units import Units


class Need(NamedTuple):
    """What a wait needs another routine to do. `verb` is empty if only some threads can."""

    verb: str  # "RECEIVE", "SEND", "get", "put" or "RESUME"
    store: object = None
    ports: Collection[tuple[int, str]] = ()  # the far ends, by device and port
    holders: Collection[Entry] = ()  # of a resource, or the thread that it joins
    takers: Collection[int] = ()  # the devices that have been seen to get from a full store
    may_end_anyway: bool = False  # by a time-out, a message on its way, a preemption or any release


def queued_tasks(kernel: Kernel, most: int | None = None) -> list[Entry]:
    """The threads, triggers and calls that are in a queue, longest first."""
    return list(kernel.queues.waits(most))


def due_tasks(kernel: Kernel) -> list[Entry]:
    """The threads, triggers and calls that will run without anyone's help."""
    entries = kernel.agenda.entries()
    return [one for one in entries if one.routine is not NO_ROUTINE and one.time < inf]


def is_any_full(kernel: Kernel) -> bool:
    """Whether anyone waits for room, in a store or on a link."""
    return any(
        queue.waiters.size and (isinstance(queue, Channel) or getattr(queue, "is_room", False))
        for queue in kernel.queues.listed
    )


def need_of(wait: Entry) -> Need:
    assert isinstance(wait, Wait)
    queue, is_free = wait.queue, wait.timer is not None or _can_be_preempted(wait)
    if isinstance(queue, Broadcasts):  # one link that stays full is enough
        queue = next(iter(cast(Broadcast, wait.request).stand_ins))
    if isinstance(queue, Channel):
        assert queue.far_end is not None
        is_free = is_free or bool(queue.mishaps and queue.in_flight)  # a loss makes room
        far_end = queue.far_end.ports.device, queue.far_end.port
        return Need("RECEIVE", ports=[far_end], may_end_anyway=is_free)
    if isinstance(queue, Inbox | Ports):
        channels = [inbox.channel for inbox in _inboxes(wait)]
        is_free = is_free or any(channel.in_flight for channel in channels)
        return Need(
            "SEND", ports=[(one.device, one.port) for one in channels], may_end_anyway=is_free
        )
    if isinstance(queue, Supply):
        stock = queue.buffer._stock
        takers = stock.takers if queue.is_room and stock is not None else ()
        return Need("get" if queue.is_room else "put", queue.buffer, (), (), takers, is_free)
    if isinstance(queue, Resumes):
        return Need("RESUME", may_end_anyway=is_free)
    if isinstance(queue, Choices):
        return _need_of_any(wait, is_free)
    if isinstance(queue, Combination):
        queue = queue.parked_at
    if isinstance(queue, Units):
        holders = [hold.thread for hold in queue.holds if hold.thread is not None]
        is_free = is_free or not holders or len(holders) < len(queue.holds)
        can_grow = max(float(queue.used), queue.capacity) < queue.most
        return Need("", holders=holders, may_end_anyway=is_free or can_grow)
    if isinstance(queue, Handles):
        return Need("", holders=[cast(Joining, wait.request).awaited()], may_end_anyway=is_free)
    return Need("", may_end_anyway=True)  # anyone can make a condition true


def _need_of_any(wait: Wait, is_free: bool) -> Need:
    needs = [need_of(one) for one in _stand_ins(wait)]
    if any(need.verb not in ("", "SEND") or need.may_end_anyway for need in needs):
        return Need("", may_end_anyway=True)
    ports = [port for need in needs for port in need.ports]
    holders = [holder for need in needs for holder in need.holders]
    return Need("SEND" * bool(ports), ports=ports, holders=holders, may_end_anyway=is_free)


def _stand_ins(wait: Wait) -> list[Wait]:
    return [one.stand_in for one in cast(list[Option], wait.request) if one.stand_in is not None]


def _can_be_preempted(wait: Wait) -> bool:
    claims = wait.extras.claims or () if isinstance(wait, Thread) else ()
    return any(isinstance(one, Hold) and one.units.preemptive for one in claims)


def _inboxes(wait: Wait) -> list[Inbox]:
    queue = wait.queue
    if isinstance(queue, Choices):
        return [inbox for one in _stand_ins(wait) for inbox in _inboxes(one)]
    if isinstance(queue, Ports):
        return queue.listed_inboxes(wait.request)
    return [queue] if isinstance(queue, Inbox) else []


def listens_to_all(wait: Entry) -> bool:
    """Whether it would take anything from anyone, as an idle router does."""
    assert isinstance(wait, Wait)
    inboxes = _inboxes(wait)
    return len(inboxes) > 1 and len(set(inboxes)) == len(inboxes[0].ports.inboxes()) > 1


def has_ever_received(wait: Entry) -> bool:
    """Whether a message has ever been sent to the ports that it waits on."""
    assert isinstance(wait, Wait)
    return any(inbox.channel.carried for inbox in _inboxes(wait))


def is_owed_a_reply(wait: Entry) -> bool:
    """Whether its device spoke first to one that it waits for, and has sent it more than it got."""
    assert isinstance(wait, Wait)
    for inbox in _inboxes(wait):
        back = inbox.channel
        for out in inbox.ports.channels():
            if out.far_end is not None and out.far_end.ports.device == back.device:
                spoke_first = not back.carried or out.first_event < back.first_event
                if spoke_first and out.carried > back.carried:
                    return True
    return False


def resource_cycle(kernel: Kernel) -> list[Entry]:
    """The first cycle of resources or joins to have formed that still stands."""
    for cycle in kernel.deadlocks:
        first = cycle[0]
        if isinstance(first, Thread) and first.state == QUEUED and deadlock_cycle(first) == cycle:
            return list(cycle)
    return []


def newest_resource_cycle(kernel: Kernel) -> list[Entry]:
    return list(kernel.deadlocks[-1])
