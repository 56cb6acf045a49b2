"""Recording the changes that rewritten code reports. A device reports its own assignments."""

from __future__ import annotations

import bisect
import heapq
from types import CodeType
from typing import Any, Final

from mypy_extensions import i64

from csimnb.kernel.core.actors import Actor
from csimnb.kernel.core.context import CONTEXT
from csimnb.kernel.core.frames import Place
from csimnb.kernel.core.scheduler import Scheduler
from csimnb.kernel.recording.recorder import Recorder, replace_directly
from csimnb.kernel.recording.storage import Heading

KEY: Final = "\0"  # stands in a write's name for a key, whose value is in the record

# What each method of the builtin collections does to its object. Any other does nothing to it.
NO_EFFECT: Final = 0
CHANGES: Final = 1
MAY_RESIZE: Final = 2  # it changes the length, or else nothing
METHOD_EFFECTS: Final[dict[str, int]] = {
    **dict.fromkeys(("append", "appendleft", "extend", "extendleft", "insert"), CHANGES),
    **dict.fromkeys(("sort", "reverse", "rotate", "move_to_end", "update", "subtract"), CHANGES),
    **dict.fromkeys(("symmetric_difference_update", "__setitem__", "__delitem__"), CHANGES),
    **dict.fromkeys(("add", "discard", "remove", "clear", "setdefault"), MAY_RESIZE),
    **dict.fromkeys(("pop", "popleft", "popitem"), MAY_RESIZE),
    **dict.fromkeys(("difference_update", "intersection_update"), MAY_RESIZE),
}
# The standard library's functions that change the list which they are given first.
LIST_FUNCTIONS: Final[Any] = frozenset(
    [
        *(heapq.heappush, heapq.heappop, heapq.heapreplace, heapq.heappushpop, heapq.heapify),
        *(bisect.insort_left, bisect.insort_right),
    ]
)


class Change(Place):
    """A place whose records are of the kind "variable". It keeps the heading of the last one."""

    def heading(self, recorder: Recorder, name: str) -> Heading:
        last = self.note
        if isinstance(last, Heading) and last.fits(name, recorder.kernel.task.routine):
            return last
        if last is None:
            recorder.noted_places.append(self)
        self.note = made = recorder.heading_at("variable", name, self)
        return made


class Write(Change):
    """A place in the source that changes an object.

    The change is named `owner + part`, such as "board" + ".owner". If a variable holds the
    object, its name stands for `owner`.
    """

    def __init__(
        self, code: CodeType, span: tuple[int, int, int, int], owner: str, part: str
    ) -> None:
        super().__init__(code, span)
        self.owner = owner
        self.part = part
        self.name = owner + part
        self.held_as = owner  # the last variable that held the object, and the name that gave
        self.held_name = self.name
        self.is_attribute = part.startswith(".")

    def stored(self, target: object, value: object, keys: object = None) -> None:
        """Called after an item or attribute of `target` has been set."""
        recorder = running_recorder()
        if recorder is None or (self.is_attribute and isinstance(target, Actor)):
            return
        keeper = recorder.keeper
        if keeper.shape_of(type(target)).is_tracked:
            kept = keeper.keep(value)
            self._add(recorder, target, kept, None if keys is None else keeper.keep(keys))

    def changed(self, target: object, adds: bool = False) -> None:
        """Called after some other change to `target`, which is recorded as it now is."""
        recorder = running_recorder()
        if recorder is not None:
            shape = recorder.keeper.shape_of(type(target))
            if shape.is_tracked:
                self._add(recorder, target, recorder.keeper.keep_changed(shape, target, adds), None)

    def _add(self, recorder: Recorder, target: object, value: object, keys: object) -> None:
        name, device = self.name, recorder.kernel.task.device
        holder = recorder.holders.of(target)
        if holder is not None:
            if holder.name is not self.held_as and KEY not in self.owner:
                self.held_as, self.held_name = holder.name, holder.name + self.part
            name = self.held_name
            if holder.device >= 0:
                device = holder.device
        shared = self.heading(recorder, name)
        recorder.add_in_full(shared, value, keys, recorder.previous, device, id(target))


class Assignment(Change):
    """`self.name = …` in a device's method. It does what the device would, without its lookups."""

    def __init__(self, code: CodeType, span: tuple[int, int, int, int], name: str) -> None:
        super().__init__(code, span)
        self.name = name
        self.census: object = None  # of the last type in which it was a plain variable

    def assign(self, value: object, device: object) -> None:
        kernel = CONTEXT.running
        if kernel is not None and isinstance(recorder := kernel.observer, Recorder):
            number, census = kernel.task.device, kernel.task.routine.census
            if self.census is not census and self.name in census.plain_variables:
                self.census = census
            if self.census is census and device is kernel.devices[i64(number)]:
                old = replace_directly(device, self.name, value)
                if recorder.is_change(number, self.name, old, value):
                    recorder.add_assignment(self.heading(recorder, self.name), value, number)
                return
        setattr(device, self.name, value)


def running_recorder() -> Recorder | None:
    kernel = CONTEXT.running
    recorder = None if kernel is None else kernel.observer
    return recorder if isinstance(recorder, Recorder) else None


def is_recorded_collection(kernel: Scheduler, value: object) -> bool:
    """Whether it is a collection that can change, in a run that records its changes."""
    recorder = kernel.observer
    return isinstance(recorder, Recorder) and recorder.keeper.shape_of(type(value)).is_mutable


def length_of(recorder: Recorder, collection: object) -> i64:
    return recorder.keeper.shape_of(type(collection)).length(collection)
