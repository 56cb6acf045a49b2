"""Links that lose, duplicate, delay and drop messages, and what cuts links: partitions and crashes.

A channel has a `Mishaps` only if one of these can befall it, so a plain link pays for none.
"""

from __future__ import annotations

from array import array
from collections import deque
from typing import Any, Final, cast

from mypy_extensions import i32, i64

from csimnb.kernel.core.asking import ask
from csimnb.kernel.core.backlog import Item
from csimnb.kernel.core.clock import NEVER
from csimnb.kernel.core.context import misuse
from csimnb.kernel.core.errors import ModelError
from csimnb.kernel.core.heap import Entry
from csimnb.kernel.core.routines import NO_ROUTINE
from csimnb.kernel.core.threads import Thread, owner_of
from csimnb.kernel.primitives.links import Channel, Inbox
from csimnb.kernel.primitives.messages import Message, twin_of
from csimnb.kernel.primitives.streams import Stream

# Why a message is lost. While it is in flight, that is its item's `order`.
CHANCE: Final = 1
CUT: Final = 2
DOWN: Final = 3
_REASONS: Final = ("", "link", "partition", "crash")

LOSS: Final = 0
DUPLICATE: Final = 1
MOST_LOGGED: Final = 100_000
_STREAM: Final[Any] = Stream


class FaultObserver:
    """The part of an observer that is told of faults. Numbers are marks, as in `Observer`."""

    def note(self, device: i32, name: str, value: str, cause: i64) -> i64:
        """Something befalls a device."""
        raise NotImplementedError

    def send(self, receiver: i32, message: Message, leaves: float) -> i64:
        """`leaves` is when it gets the wire."""
        raise NotImplementedError

    def lose(self, receiver: i32, reason: str, arrived: float, send: i64) -> i64:
        raise NotImplementedError

    def duplicate(self, receiver: i32, message: Message, leaves: float, send: i64) -> i64:
        """A link copies the message that has just been sent."""
        raise NotImplementedError

    def refill(self, device: Any, restart: i64, action: Any) -> None:
        """Call the function that gives a device its first values again."""
        raise NotImplementedError

    def act_as(self, cause: i64, thread: Thread | None, action: Any) -> None:
        """Call a function in the name of a thread that then ends, or else of no routine."""
        raise NotImplementedError


class Faults:
    """What is wrong with a simulation's network now, and the mishaps so far."""

    def __init__(self) -> None:
        self.seed: object = 0
        self.is_exact = False  # then nothing is left to chance
        self.down: dict[int, int] = {}  # with the mark of each device's crash
        self.partitions: list[dict[int, int]] = []  # each gives its devices' groups
        self.affected: list[Mishaps] = []
        self.log: Any = None  # the time, place in `affected`, kind and message of each mishap
        self.logged: i64 = 0  # including those that the log had no room for
        self.observer: FaultObserver | None = None

    def mishaps_of(self, channel: Channel) -> Mishaps:
        mishaps = channel.mishaps
        if mishaps is None:
            mishaps = channel.mishaps = Mishaps(self, channel)
            self.affected.append(mishaps)
        return mishaps

    def obstacle(self, source: int, target: int) -> i64:
        """Why no message can pass between the devices now, or 0."""
        if self.down and target in self.down:
            return DOWN
        return CUT if self.separates(source, target) else 0

    def separates(self, source: int, target: int) -> bool:
        for groups in self.partitions:
            if source in groups and target in groups and groups[source] != groups[target]:
                return True
        return False

    def note(self, device: i32, name: str, value: str, cause: i64) -> i64:
        return i64(-1) if self.observer is None else self.observer.note(device, name, value, cause)


class Mishaps:
    """What befalls the messages of one channel.

    Chances and delays have a stream each, and are drawn for every message, even one that is lost.
    So changing one message's fate leaves the others' as they were.
    """

    def __init__(self, faults: Faults, channel: Channel) -> None:
        assert channel.far_end is not None
        self.faults = faults
        self.channel = channel
        self.inbox: Inbox = channel.far_end
        self.place: i64 = len(faults.affected)
        self.loss = 0.0
        self.duplicate = 0.0
        self.delay: Any = None
        self.is_ordered = True
        self.buffer = NEVER
        self.listed: set[tuple[int, int]] | None = None  # kinds, and the messages they befall
        self.draw: Any = None
        self.delays: Any = None
        self.starts: Any = None  # when each message in the buffer gets the wire
        self.last_arrival = 0.0
        self.lost: i64 = 0
        self.dropped: i64 = 0

    def set_up(self, settings: Any) -> None:
        self.loss, self.duplicate = settings.loss, settings.duplicate
        self.delay, self.is_ordered, self.buffer = settings.delay, settings.ordered, settings.buffer

    def add_chance(self, kind: i64, chance: float) -> None:
        if kind == LOSS:
            self.loss += chance * (1.0 - self.loss)
        else:
            self.duplicate += chance * (1.0 - self.duplicate)

    def add_listed(self, kind: int, message: int) -> None:
        if self.listed is None:
            self.listed = set()
        self.listed.add((kind, message))

    def title(self) -> str:
        return f"{self.channel.kernel.device_name(self.channel.device)}.{self.channel.port}"

    def is_cut(self) -> bool:
        return self.faults.separates(self.channel.device, self.inbox.ports.device)

    def _stream(self, purpose: object) -> Any:
        return _STREAM(repr((self.faults.seed, "link", self.title(), purpose)))

    def send(self, item: Item, message: Message) -> None:
        channel, faults, receiver = self.channel, self.faults, self.inbox.ports.device
        latency = channel.wire.latency
        if self.delay is not None:
            if self.delays is None:
                self.delays = self._stream("latency")
            latency = self._drawn_latency(self.delays)
        leaves = max(channel.wire.free_at, channel.kernel.now)
        if faults.observer is not None:
            item.cause = faults.observer.send(receiver, message, leaves)
        is_lost, is_doubled = self._befalls(LOSS), self._befalls(DUPLICATE)
        if self.buffer != NEVER and not self._joins_buffer():
            self.dropped += 1
            self._report(item, "buffer", channel.kernel.now)
            return
        item.since = channel.occupy(message._size)
        item.order = CHANCE if is_lost else faults.obstacle(channel.device, receiver)
        copy = None if is_lost or not is_doubled else self._copy(item, message, leaves)
        if is_lost:
            self._log(LOSS)
        self._launch(item, message, latency)
        if copy is not None:
            if self.delay is not None and not self.is_ordered:
                latency = self._drawn_latency(self._stream(channel.carried))
            self._launch(copy, copy.value, latency)

    def _befalls(self, kind: i64) -> bool:
        if (self.loss or self.duplicate) and not self.faults.is_exact:
            if self.draw is None:
                self.draw = self._stream("chance").random
            drawn: float = self.draw()
            if drawn < (self.loss if kind == LOSS else self.duplicate):
                return True
        return self.listed is not None and (kind, self.channel.carried) in self.listed

    def _drawn_latency(self, stream: object) -> float:
        kernel = self.channel.kernel
        try:
            drawn: Any = ask(kernel, kernel.task, self.delay, stream)
        except Exception as error:
            error.add_note(f"In the latency of the link from {self.title()}.")
            raise
        is_number = isinstance(drawn, float) or hasattr(drawn, "__float__")
        latency = float(drawn) if is_number else -1.0
        if not 0.0 <= latency < NEVER:
            raise self._bad_latency(drawn)
        return latency

    def _bad_latency(self, drawn: object) -> ModelError:
        return misuse(
            f"the latency of the link from {self.title()} came out as {drawn!r}. Have its function "
            "return a time of 0 or more, as in lambda r: max(0, r.gauss(2, 1))."
        )

    def _joins_buffer(self) -> bool:
        """Return False if it is full."""
        now, start = self.channel.kernel.now, self.channel.wire.free_at
        if start <= now:
            return True
        if self.starts is None:
            self.starts = deque()
        while self.starts and self.starts[0] <= now:
            self.starts.popleft()
        if len(self.starts) >= self.buffer:
            return False
        self.starts.append(start)
        return True

    def _copy(self, item: Item, message: Message, leaves: float) -> Item:
        self._log(DUPLICATE)
        copy = Item(self.inbox, twin_of(message), item.order, -1)
        observer = self.faults.observer
        if observer is not None:
            copy.cause = observer.duplicate(self.inbox.ports.device, message, leaves, item.cause)
        return copy

    def _launch(self, item: Item, message: Message, latency: float) -> None:
        channel, kernel = self.channel, self.channel.kernel
        arrives = max(channel.wire.free_at, kernel.now)
        if latency > 0.0:
            arrives = kernel.rounder.add(arrives, latency)
        if self.is_ordered:
            arrives = self.last_arrival = max(arrives, self.last_arrival)
        message._arrived = arrives
        channel.queued.shift(kernel.now, 1.0)
        channel.in_flight += 1
        if arrives == kernel.now and channel.in_flight == 1:
            self.inbox.land(item)
        else:
            kernel.schedule(Entry(self.inbox.ports.device, NO_ROUTINE, item), arrives)

    def _log(self, kind: i64) -> None:
        faults, channel = self.faults, self.channel
        faults.logged += 1
        if faults.log is None:
            faults.log = array("d")
        if faults.logged <= MOST_LOGGED:
            faults.log.extend((channel.kernel.now, self.place, kind, channel.carried))

    def loses(self, item: Item) -> bool:
        """Called when a message arrives."""
        reason = item.order or self.faults.obstacle(self.channel.device, self.inbox.ports.device)
        if reason:
            self.lose(item, reason)
        return reason != 0

    def lose(self, item: Item, reason: i64) -> None:
        channel = self.channel
        self.lost += 1
        channel.queued.shift(channel.kernel.now, -1.0)
        self._report(item, _REASONS[reason], cast(Message, item.value)._arrived)

    def _report(self, item: Item, reason: str, arrived: float) -> None:
        """Record a loss, and pass its place on."""
        observer = self.faults.observer
        mark: i64 = -1
        if observer is not None:
            mark = observer.lose(self.inbox.ports.device, reason, arrived, item.cause)
            wait = self.inbox.next_receiver()
            if wait is not None:  # if it now times out, this is why
                owner_of(wait).cause = mark
        self.channel.offer_room(mark)

    def reset_statistics(self) -> None:
        self.lost = self.dropped = 0
