"""Where the processors put the results that can no longer be undone."""

from array import array
from collections.abc import Iterable, Set
from itertools import chain

from csimnb.logic.evaluator import Step


class Probe:
    """It keeps each processor's outputs, and the events of `nets` (None: all) while they fit."""

    __tracked__ = False

    def __init__(self, processors: Iterable[str], room: float, nets: Set[int] | None = None):
        self.outputs = {processor: bytearray() for processor in processors}
        self.room = room
        self.nets = nets
        self.events = array("q") if room else None  # flat: time, net, value, time, …

    def add(self, processor: str, step: Step) -> None:
        if step.outputs:
            self.outputs[processor] += step.outputs
        if self.events is not None:
            events = step.produced
            if self.nets is not None:
                events = [event for event in events if event[1] in self.nets]
            self.events.fromlist(list(chain.from_iterable(events)))
            if len(self.events) > 3 * self.room:
                self.events = None

    def __repr__(self) -> str:
        return "<committed results>"
