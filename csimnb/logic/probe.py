"""Where the processors put the results that can no longer be undone."""

from array import array
from collections.abc import Iterable, Set

from csimnb.logic.events import Event


class Probe:
    """It keeps each processor's outputs, and the events of the chosen nets."""

    __tracked__ = False

    def __init__(self, processors: Iterable[str], nets: Set[int] = frozenset()) -> None:
        self.outputs = {processor: bytearray() for processor in processors}
        self.nets = nets
        self.events = array("q")  # flat, to be small: time, net, value, time, …

    def add(self, events: list[Event]) -> None:
        if self.nets:
            self.events.fromlist([x for event in events if event[1] in self.nets for x in event])

    def __repr__(self) -> str:
        return "<committed results>"
