"""WAIT_ANY: the first of several things. A stand-in waits in the queue of each."""

from __future__ import annotations

from typing import Any, cast

from mypy_extensions import i32, mypyc_attr

from csimnb.kernel.core.backlog import Item
from csimnb.kernel.core.clock import NEVER
from csimnb.kernel.core.context import misuse, number
from csimnb.kernel.core.deadlocks import check_for_deadlock
from csimnb.kernel.core.handles import joining
from csimnb.kernel.core.heap import Entry
from csimnb.kernel.core.routines import NO_ROUTINE
from csimnb.kernel.core.threads import Wait
from csimnb.kernel.core.waits import WaitQueue
from csimnb.kernel.primitives.facilities import ServiceQueue
from csimnb.kernel.primitives.holds import ONE_UNIT
from csimnb.kernel.primitives.kernel import Kernel, running
from csimnb.kernel.primitives.links import Inbox
from csimnb.kernel.primitives.resources import Resource
from csimnb.kernel.primitives.stores import Store
from csimnb.kernel.primitives.synchrons import QUEUABLE, Resumes, Synchron, resumes_of


@mypyc_attr(free_list_len=1)
class Chosen:
    """What `WAIT_ANY` returns: the `source` that came first, or its port's name, and its `value`.

    The value is a resume's, an item, a thread's result, a `Message`, or True for a resource's unit.
    """

    def __init__(self, source: Any, value: Any) -> None:
        self.source = source
        self.value = value

    def __iter__(self) -> Any:
        return iter((self.source, self.value))

    def __repr__(self) -> str:
        return f"Chosen(source={self.source!r}, value={self.value!r})"

    def __reduce__(self) -> tuple[object, ...]:
        return Chosen, (self.source, self.value)


class Option:
    def __init__(self, source: object, queue: WaitQueue, request: object) -> None:
        self.source = source
        self.queue = queue
        self.request = request
        self.stand_in: Wait | None = None

    def priority(self, given: float) -> float:
        """Only a resource has priorities."""
        return given if self.request is ONE_UNIT else 0.0


class Choices(WaitQueue):
    """Everyone who is in a WAIT_ANY. The request, and the payload, is a list of options."""

    def reserve(self, wait: Entry, request: object, priority: float) -> Item | None:
        for option in cast(list[Option], request):
            item = option.queue.reserve(wait, option.request, option.priority(priority))
            if item is not None:
                observer = self.kernel.observer
                is_running = wait is self.kernel.task
                if observer is not None and is_running and isinstance(option.queue, Resumes):
                    observer.take_queued(item.cause)
                return item
        return None

    def joined(self, wait: Wait) -> None:
        for option in cast(list[Option], wait.request):
            option.stand_in = Wait(wait.device, NO_ROUTINE, wait)
            option.queue.enqueue(option.stand_in, option.request, option.priority(wait.time), NEVER)
        check_for_deadlock(self.kernel, wait)

    def grant(self, wait: Wait, item: Item) -> None:
        super().grant(wait, item)
        self._leave(wait, isinstance(item.queue, ServiceQueue))

    def gave_up(self, wait: Wait) -> None:
        self._leave(wait, False)

    def _leave(self, wait: Wait, is_served: bool) -> None:
        """All leave their queues before any queue moves on, or a second could be served."""
        options = cast(list[Option], wait.request)
        for option in options:
            stand_in = option.stand_in
            assert stand_in is not None
            if stand_in.slot >= 0:
                option.queue.dequeue(stand_in)
            else:  # it is the one that was served
                option.stand_in = None
        for option in options:
            if option.stand_in is None:
                continue
            if is_served and isinstance(option.queue, ServiceQueue):
                option.queue.served_elsewhere(option.stand_in)
            else:
                option.queue.gave_up(option.stand_in)
            option.stand_in = None

    def take(self, item: Item, payload: object) -> object:
        queue = item.queue
        if isinstance(queue, Inbox):
            return Chosen(queue.port, queue.take(item, None))
        if queue is self.kernel.handles:
            return Chosen(item.value[0], queue.take(item, None))
        for option in cast(list[Option], payload):
            if option.queue is queue:
                return Chosen(option.source, queue.take(item, None))
        raise AssertionError("the item is none of the options'")

    def answers(self, fired: Wait, request: object) -> bool:
        item = fired.reserved
        if item is None and fired.queue is self:
            return True
        for option in cast(list[Option], request):
            if option.queue.answers(fired, option.request):
                return True
            is_served = item is not None and item.queue is option.queue
            if is_served and fired.queue is self and option.queue is not self.kernel.handles:
                return True
        return False

    def add_blockers(self, wait: Wait, found: list[Wait], seen: set[WaitQueue]) -> bool:
        for option in cast(list[Option], wait.request):
            stand_in = option.stand_in
            if stand_in is None or not option.queue.add_blockers(stand_in, found, seen):
                return False
        return True

    def describe(self, request: object) -> str:
        options = cast(list[Option], request)
        waits = [option.queue.describe(option.request) for option in options[:6]]
        return "WAIT_ANY " + " or ".join(waits) + (" or …" if len(options) > 6 else "")


def choices_of(kernel: Kernel) -> Choices:
    if kernel.registry.choices is None:
        kernel.registry.choices = Choices(kernel)
    return kernel.registry.choices


def options_of(kernel: Kernel, device: i32, things: tuple[object, ...], ports: Any) -> list[Option]:
    options = [_option(kernel, thing) for thing in things]
    names = [ports] if isinstance(ports, str) or not hasattr(ports, "__iter__") else list(ports)
    if names:
        own = kernel.network.ports_of(kernel, device)
        options.append(Option(None, own, own.choose(names)))
    if not options:
        raise misuse("WAIT_ANY has nothing to wait for. Give it some things, or ports=[…].")
    return options


def _option(kernel: Kernel, thing: object) -> Option:
    if isinstance(thing, Store):
        return Option(thing, thing._supply("WAIT_ANY", False), None)
    if isinstance(thing, Resource):
        return Option(thing, thing._queue("WAIT_ANY"), ONE_UNIT)
    if isinstance(thing, (Synchron, str)):
        return Option(thing, resumes_of(kernel, thing), QUEUABLE)
    if isinstance(thing, Entry):
        return Option(thing, kernel.handles, joining(kernel, "WAIT_ANY", (thing,)))
    raise misuse(
        f"WAIT_ANY takes synchrons, resources, stores and handles, and {thing!r} is none. Give "
        "ports and a time-out by name, and a list as *things."
    )


def WAIT_ANY(
    *things: object, ports: object = (), timeout: object = None, priority: object = 0
) -> Any:
    """Wait for the first of some synchrons, resources, stores, handles and ports; take that only.

    Return its `source` (the thing, or the port's name) and `value`, or else TIMEOUT. `priority`
    is its place in the resources' queues.
    """
    kernel = running("WAIT_ANY")
    options = options_of(kernel, kernel.task.device, things, ports)
    return choices_of(kernel).obtain(options, options, number(priority, "the priority"), timeout)
