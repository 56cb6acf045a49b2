"""The sequential coordinator, whose results the other two must reproduce."""

from math import inf

from csimnb.logic.processor import Processor


class Sequential(Processor):
    """One processor has every gate, so the earliest events are always safe to process."""

    def coordinate(self) -> None:
        while (time := self.next_time()) < inf:
            events = self.dequeue(time)
            self.commit(self.process(events))
