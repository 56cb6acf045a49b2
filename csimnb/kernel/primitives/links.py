"""Links, and the ports where their messages wait."""

from __future__ import annotations

from collections import OrderedDict
from typing import TYPE_CHECKING, Any, Final, cast, final

from mypy_extensions import i32, i64

from csimnb.kernel.core.backlog import Backlog, Item
from csimnb.kernel.core.context import amount, misuse
from csimnb.kernel.core.errors import suggest
from csimnb.kernel.core.heap import Entry, precedes
from csimnb.kernel.core.routines import NO_ROUTINE
from csimnb.kernel.core.statistics import Level, Tally
from csimnb.kernel.core.threads import Wait
from csimnb.kernel.core.waits import WaitQueue
from csimnb.kernel.primitives.messages import Message

if TYPE_CHECKING:
    from csimnb.kernel.core.scheduler import Scheduler
    from csimnb.kernel.primitives.kernel import Kernel
    from csimnb.kernel.primitives.unreliable import Mishaps

_POINTS: Final = 1000  # kept of each statistic of a link
_UNUSED_QUEUE: Final = Level(0.0, _POINTS)  # shared by the links that have carried nothing
_UNUSED_WAIT: Final = Tally(_POINTS)
_NO_BACKLOG: Final = Backlog()


@final
class Wire:
    """What carries the messages, one at a time. The two ways of a half-duplex link share one."""

    def __init__(self, rate: float, overhead: float, latency: float) -> None:
        self.rate = rate
        self.overhead = overhead
        self.latency = latency
        self.free_at = 0.0
        self.takes_time = self.occupation(1.0) > 0.0

    def occupation(self, length: float) -> float:
        return self.overhead + length / self.rate


@final
class Channel(WaitQueue):
    """One direction of a link. As a queue, it holds the senders that wait for room."""

    def __init__(self, kernel: Scheduler, device: i32, port: str, wire: Wire, room: float) -> None:
        super().__init__(kernel)
        self.device = device
        self.in_flight: i32 = 0
        self.port = port
        self.wire = wire
        self.room = room
        self.promised = 0.0  # places reserved for senders that have yet to continue
        self.far_end: Inbox | None = None
        self.mishaps: Mishaps | None = None
        self.sent: i64 = 0
        self.abandoned: i64 = 0
        self.busy = 0.0  # includes transmissions that are still to come
        self.queued = _UNUSED_QUEUE
        self.wait = _UNUSED_WAIT  # from SEND to receipt
        self.carried: i64 = 0  # these two include the warm-up
        self.first_event: i64 = 0

    def has_room(self) -> bool:
        return self.queued.value + self.promised < self.room

    def is_ordered(self) -> bool:
        return self.mishaps is None or self.mishaps.is_ordered

    def can_send(self) -> bool:
        fired = self.kernel.fired_wait
        return self.has_room() or (
            fired is not None and fired.queue is self and fired.reserved is not None
        )

    def reserve(self, wait: Entry, request: object, priority: float) -> Item | None:
        return self._promise() if self.has_room() else None

    def reserve_now(self) -> Item | None:
        """A place for the running routine: the one that started it, or else a free one."""
        fired = self.kernel.fired_wait
        if fired is None or fired.queue is not self or fired.reserved is None:
            return self._promise() if self.has_room() else None
        self.kernel.fired_wait = None
        return fired.reserved

    def _promise(self) -> Item:
        self.promised += 1.0
        return Item(self, None, 0, -1)

    def give_back(self, item: Item) -> None:
        self.promised -= 1.0
        self.offer_room(-1)

    def offer_room(self, cause: i64) -> None:
        sender = self.first_waiter()
        if sender is not None and self.has_room():  # a duplicate can overfill it
            place = self._promise()
            place.cause = cause
            self.grant(sender, place)

    def gave_up(self, wait: Wait) -> None:
        self.abandoned += 1

    def describe(self, request: object) -> str:
        return "SEND " + self.port

    def message_of(self, data: object, length: object, type: object) -> Message:
        """From the arguments of a SEND."""
        assert self.far_end is not None
        if isinstance(data, Message):
            length = data.length if length is None else length
            type = data._given_type if type is None else type
            data = data.data
        kind = None if type is None else str(type)
        message = Message(
            data,
            1 if length is None else length,
            self.far_end.port,
            0.0,
            0.0,
            self.port if kind is None else kind,
            self.kernel.devices[i64(self.device)],
        )
        if length is not None:
            message._size = amount(length, "the length")
        message._given_type = kind
        return message

    def take(self, item: Item, payload: object) -> object:
        """The place on the link becomes the item that carries the message."""
        kernel, inbox, message = self.kernel, self.far_end, cast(Message, payload)
        assert inbox is not None
        if not self.carried:
            since = cast("Kernel", kernel).registry.statistics_since
            self.queued, self.wait = Level(since, _POINTS), Tally(_POINTS)
            self.first_event = kernel.count
        self.promised -= 1.0
        self.sent += 1
        self.carried += 1
        now = arrives = message._sent = kernel.now
        item.queue = inbox
        item.value = message
        if self.mishaps is not None:
            self.mishaps.send(item, message)
            return True
        if kernel.observer is not None:
            item.cause = kernel.observer.send(inbox.ports.device, message.type, message.data)
        if self.wire.takes_time:
            arrives = item.since = self.occupy(message._size)
        if self.wire.latency > 0.0:
            arrives = kernel.rounder.add(arrives, self.wire.latency)
        message._arrived = arrives
        self.queued.shift(now, 1.0)
        if arrives == now and not self.in_flight:
            kernel.order += 1
            item.order = kernel.order
            inbox.offer(item)
        else:
            self.in_flight += 1
            kernel.schedule(Entry(inbox.ports.device, NO_ROUTINE, item), arrives)
        return True

    def occupy(self, length: float) -> float:
        """Put a message on the wire after those before it, and return when it is off."""
        wire = self.wire
        start, occupation = max(self.kernel.now, wire.free_at), wire.occupation(length)
        if occupation == 0.0:
            return start
        self.busy += occupation
        wire.free_at = self.kernel.rounder.add(start, occupation)
        return wire.free_at

    def reset_statistics(self) -> None:
        self.sent = self.abandoned = 0
        self.busy = 0.0
        if self.mishaps is not None:
            self.mishaps.reset_statistics()
        if self.carried:
            self.queued.reset(self.kernel.now)
            self.wait.reset(self.kernel.now)


@final
class Inbox(WaitQueue):
    """An in-port: the messages that have arrived, and those who wait on this port alone."""

    def __init__(self, ports: Ports, port: str, channel: Channel) -> None:
        super().__init__(ports.kernel)
        self.ports = ports
        self.port = port
        self.channel = channel
        self.backlog = _NO_BACKLOG
        self.label = ""

    def land(self, item: Item) -> None:
        self.channel.in_flight -= 1
        mishaps = self.channel.mishaps
        if mishaps is None or not mishaps.loses(item):
            self.kernel.order += 1
            item.order = self.kernel.order
            self.offer(item)

    def next_receiver(self) -> Wait | None:
        """Whoever has waited longest on this port, alone or among others."""
        waiter = self.first_waiter()
        rival = self.ports.longest_waiter_on(self) if self.ports.waiters.size else None
        is_rivals = rival is not None and (waiter is None or precedes(rival, waiter))
        return rival if is_rivals else waiter

    def offer(self, item: Item) -> None:
        waiter = self.next_receiver() if self.ports.waiters.size else self.first_waiter()
        if waiter is not None:
            (self if waiter.queue is self else self.ports).grant(waiter, item)
            return
        if self.backlog is _NO_BACKLOG:
            self.backlog = Backlog()
        self.backlog.push(item)
        if self.ports.arrivals is not None:
            self.ports.arrivals[item] = None

    def reserve(self, wait: Entry, request: object, priority: float) -> Item | None:
        item = self.backlog.pop()
        if item is not None and self.ports.arrivals is not None:
            del self.ports.arrivals[item]
        return item

    def take(self, item: Item, payload: object) -> object:
        kernel, channel, message = self.kernel, self.channel, cast(Message, item.value)
        channel.queued.shift(kernel.now, -1.0)
        channel.wait.add(kernel.now, kernel.now - message._sent)
        cause: i64 = -1
        if kernel.observer is not None:
            cause = kernel.observer.receive(
                channel.device, message.type, message.data, message._arrived, item.cause
            )
        if channel.waiters.size:
            channel.offer_room(cause)
        return message

    def give_back(self, item: Item) -> None:
        self.ports.arrivals = None
        self.offer(item)

    def answers(self, fired: Wait, request: object) -> bool:
        if fired.reserved is not None:
            return fired.reserved.queue is self
        return fired.queue is self or (fired.queue is self.ports and _covers(fired.request, self))

    def describe(self, request: object) -> str:
        self.label = self.label or "RECEIVE " + self.port
        return self.label

    def waiting(self) -> int:
        """How many messages the running routine could receive here without blocking."""
        fired = self.kernel.fired_wait
        is_reserved = (
            fired is not None and fired.reserved is not None and fired.reserved.queue is self
        )
        return int(self.backlog.size) + is_reserved


def _covers(request: object, inbox: Inbox) -> bool:
    return not isinstance(request, list) or inbox in request


_NO_INBOXES: Final[dict[str, Inbox]] = {}  # shared by the devices with one port, and never filled
_NO_CHANNELS: Final[dict[str, Channel]] = {}
_FEW_PORTS: Final = 8  # scanning so many is quicker than keeping `arrivals`


class Ports(WaitQueue):
    """A device's ports. As a queue, it holds those who wait on a list of them, or (None) on all."""

    def __init__(self, kernel: Scheduler, device: i32) -> None:
        super().__init__(kernel)
        self.device = device
        self.first_inbox: Inbox | None = None
        self.first_channel: Channel | None = None
        self.more_inboxes = _NO_INBOXES
        self.all_inboxes: list[Inbox] | None = None  # made when first asked for
        self.more_channels = _NO_CHANNELS
        # Every waiting message by arrival, so that a hub need not scan its ports. Made on demand.
        self.arrivals: OrderedDict[Item, None] | None = None

    def add_inbox(self, inbox: Inbox) -> None:
        if self.first_inbox is None:
            self.first_inbox = inbox
        elif self.more_inboxes:
            self.more_inboxes[inbox.port] = inbox
        else:
            self.more_inboxes = {inbox.port: inbox}

    def add_channel(self, channel: Channel) -> None:
        if self.first_channel is None:
            self.first_channel = channel
        elif self.more_channels:
            self.more_channels[channel.port] = channel
        else:
            self.more_channels = {channel.port: channel}

    def inboxes(self) -> list[Inbox]:
        """In the order they were linked, as are `channels`."""
        if self.all_inboxes is None:
            first = self.first_inbox
            self.all_inboxes = [] if first is None else [first, *self.more_inboxes.values()]
        return self.all_inboxes

    def channels(self) -> list[Channel]:
        first = self.first_channel
        return [] if first is None else [first, *self.more_channels.values()]

    def inbox(self, port: object) -> Inbox:
        inbox = self.first_inbox if isinstance(port, str) else None
        if inbox is not None and inbox.port != cast(str, port):
            inbox = self.more_inboxes.get(cast(str, port))
        if inbox is None:
            raise self._no_port(port, "in", self.inboxes(), self.channels())
        return inbox

    def channel(self, port: object) -> Channel:
        channel = self.first_channel if isinstance(port, str) else None
        if channel is not None and channel.port != cast(str, port):
            channel = self.more_channels.get(cast(str, port))
        if channel is None:
            raise self._no_port(port, "out", self.channels(), self.inboxes())
        return channel

    def _no_port(self, port: object, way: str, usable: list[Any], others: list[Any]) -> Exception:
        if not isinstance(port, str):
            return misuse(f'a port is named by a string, such as "{way}", not by {port!r}.')
        if port in [other.port for other in others]:
            return misuse(
                f"port {port!r} is not an {way}-port: its link is smplx, and runs the other way. "
                "Swap the link's ends, or make it fdplx."
            )
        hint = suggest(port, [one.port for one in usable], way + "-ports")
        return misuse(
            f"no link is connected to {way}-port {port!r}. {hint} "
            "A port exists once the topology links it."
        )

    def choose(self, ports: Any) -> list[Inbox]:
        if not hasattr(ports, "__iter__"):
            raise self._no_port(ports, "in", [], [])
        chosen = [self.inbox(port) for port in ports]
        if not chosen:
            raise misuse("the list of ports is empty. Link an in-port of this device, and list it.")
        return chosen

    def choose_channels(self, ports: Any) -> list[Channel]:
        """Those of a port or a list of ports, each once; or all, for None."""
        if ports is None:
            return self.channels()
        if isinstance(ports, str) or not hasattr(ports, "__iter__"):
            return [self.channel(ports)]
        return list(dict.fromkeys([self.channel(port) for port in ports]))

    def require_inbox(self) -> None:
        if self.first_inbox is None:
            raise misuse("this device has no in-port to receive on. Link one in the topology.")

    def listed_inboxes(self, request: object) -> list[Inbox]:
        return request if isinstance(request, list) else self.inboxes()

    def longest_waiter_on(self, inbox: Inbox) -> Wait | None:
        first = self.first_waiter()
        if first is not None and _covers(first.request, inbox):
            return first
        for wait in self.waiters.in_order():
            if isinstance(wait, Wait) and _covers(wait.request, inbox):
                return wait
        return None

    def reserve(self, wait: Entry, request: object, priority: float) -> Item | None:
        earliest: Item | None = None
        if request is None and len(self.more_inboxes) >= _FEW_PORTS:
            if self.arrivals is None:
                items = [one for box in self.inboxes() for one in box.backlog.in_order()]
                self.arrivals = OrderedDict.fromkeys(sorted(items, key=lambda one: one.order))
            earliest = next(iter(self.arrivals), None)
        else:
            for inbox in self.listed_inboxes(request):
                first = inbox.backlog.first
                if first is not None and (earliest is None or first.order < earliest.order):
                    earliest = first
        return None if earliest is None else earliest.queue.reserve(wait, None, 0.0)

    def take(self, item: Item, payload: object) -> object:
        return item.queue.take(item, payload)

    def answers(self, fired: Wait, request: object) -> bool:
        if fired.reserved is None:
            return any(inbox.answers(fired, None) for inbox in self.listed_inboxes(request))
        inbox = fired.reserved.queue
        return isinstance(inbox, Inbox) and inbox.ports is self and _covers(request, inbox)

    def describe(self, request: object) -> str:
        if not isinstance(request, list):
            return "RECEIVE any port"
        inboxes: list[Inbox] = request
        more = ", …" if len(inboxes) > 6 else ""
        return "RECEIVE " + ", ".join([inbox.port for inbox in inboxes[:6]]) + more
