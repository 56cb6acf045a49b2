"""BROADCAST: one wait for a place on each of several links, and then a message on each."""

from __future__ import annotations

from typing import cast

from csimnb.kernel.core.backlog import Item
from csimnb.kernel.core.clock import NEVER
from csimnb.kernel.core.heap import Entry
from csimnb.kernel.core.routines import NO_ROUTINE
from csimnb.kernel.core.threads import Wait
from csimnb.kernel.core.waits import WaitQueue
from csimnb.kernel.primitives.links import Channel
from csimnb.kernel.primitives.messages import Message


class Broadcast:
    """The request. While it waits, a stand-in queues at each link that is full."""

    def __init__(self, channels: list[Channel], messages: list[Message]) -> None:
        self.channels = channels
        self.messages = messages
        self.places: dict[WaitQueue, Item] = {}
        self.stand_ins: dict[WaitQueue, Wait] = {}


class Broadcasts(WaitQueue):
    """Everyone who is in a BROADCAST. Each has the same turn at all its links, so none jam."""

    def reserve(self, wait: Entry, request: object, priority: float) -> Item | None:
        broadcast = cast(Broadcast, request)
        for channel in broadcast.channels:
            if not channel.can_send():
                return None
        return Item(self, broadcast, 0, -1)

    def joined(self, wait: Wait) -> None:
        broadcast = cast(Broadcast, wait.request)
        for channel in broadcast.channels:
            place = channel.reserve_now()
            if place is not None:
                broadcast.places[channel] = place
            else:
                stand_in = broadcast.stand_ins[channel] = Wait(wait.device, NO_ROUTINE, wait)
                channel.enqueue(stand_in, None, 0.0, NEVER)

    def grant(self, wait: Wait, item: Item) -> None:
        broadcast = cast(Broadcast, wait.request)
        broadcast.places[item.queue] = item
        del broadcast.stand_ins[item.queue]
        if not broadcast.stand_ins:
            super().grant(wait, Item(self, broadcast, 0, item.cause))

    def gave_up(self, wait: Wait) -> None:
        broadcast = cast(Broadcast, wait.request)
        for channel, stand_in in broadcast.stand_ins.items():
            channel.withdraw(stand_in)
        self._give_places_back(broadcast)

    def give_back(self, item: Item) -> None:
        self._give_places_back(cast(Broadcast, item.value))

    def _give_places_back(self, broadcast: Broadcast) -> None:
        for channel, place in broadcast.places.items():
            channel.give_back(place)

    def take(self, item: Item, payload: object) -> object:
        broadcast = cast(Broadcast, item.value)
        for index, channel in enumerate(broadcast.channels):
            place = broadcast.places[channel] if broadcast.places else channel.reserve_now()
            assert place is not None
            channel.take(place, broadcast.messages[index])
        return True

    def describe(self, request: object) -> str:
        channels = cast(Broadcast, request).channels
        more = ", …" if len(channels) > 6 else ""
        return "SEND " + ", ".join([channel.port for channel in channels[:6]]) + more
