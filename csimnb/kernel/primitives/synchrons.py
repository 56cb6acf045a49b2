"""Synchrons: one routine waits, and another resumes it with a value."""

from __future__ import annotations

from typing import TYPE_CHECKING, Final

from csimnb.kernel.core import constants
from csimnb.kernel.core.backlog import Backlog, Item
from csimnb.kernel.core.context import CONTEXT, misuse
from csimnb.kernel.core.heap import Entry
from csimnb.kernel.core.waits import TIMEOUT, Wait, WaitQueue
from csimnb.kernel.primitives.facilities import Facility

if TYPE_CHECKING:
    from csimnb.kernel.core.scheduler import Kernel

QUEUABLE: Final[object] = constants.QUEUABLE
NONQUEUABLE: Final[object] = constants.NONQUEUABLE
_BROADCAST: Final = -1  # the order of a resume that must never be queued


class Synchron(Facility):
    """Something to `WAIT` on until another routine calls `RESUME` or `RESUME_ALL` on it.

    Declare it as a variable of a device, or pass one to several devices in `model.add`. A string
    in its place names a synchron of the whole model.
    """

    def __init__(self, name: str | None = None) -> None:
        super().__init__(name)
        self._queue: Resumes | None = None
        kernel = self._kernel
        if kernel is not None:
            self._queue = Resumes(kernel, self)
            if kernel is CONTEXT.building:
                kernel.registry.facilities.append(self)

    @property
    def waiting(self) -> int:
        """How many threads, triggers and calls wait on it."""
        return 0 if self._queue is None else self._queue.waiters.size

    @property
    def queued(self) -> int:
        """How many resumes wait for a taker."""
        return 0 if self._queue is None else self._queue.backlog.size

    def _arguments(self) -> tuple[object, ...]:
        return (self._given_name,)

    def __repr__(self) -> str:
        return f"Synchron(waiting={self.waiting}, queued={self.queued})"


class Resumes(WaitQueue):
    def __init__(self, kernel: Kernel, synchron: Synchron) -> None:
        super().__init__(kernel)
        self.synchron = synchron
        self.backlog = Backlog()
        self.label = ""

    def wait(self, mode: object, timeout: object) -> object:
        kernel = self.kernel
        was_kept, event = kernel.kept is not None, kernel.count
        resume = self.obtain(checked_mode(mode), 0.0, timeout)
        if resume is None:
            return TIMEOUT
        if kernel.recorder is not None and kernel.count == event and not was_kept:
            kernel.recorder.take_queued(resume.cause)
        return resume.value

    def resume(self, value: object) -> None:
        kernel = self.kernel
        kernel.count_action()
        recorder = kernel.recorder
        cause = -1 if recorder is None else recorder.resume("resume", self.synchron.name)
        self.give_back(Item(self, value, kernel.next_order(), cause))

    def resume_all(self, value: object) -> int:
        recorder = self.kernel.recorder
        cause = -1 if recorder is None else recorder.resume("resume_all", self.synchron.name)
        resume = Item(self, value, _BROADCAST, cause)
        woken = self.waiters.size
        while (wait := self.first_waiter()) is not None:
            self.grant(wait, resume)
        return woken

    def reserve(self, wait: Entry, request: object, priority: float) -> Item | None:
        return None if request is NONQUEUABLE else self.backlog.pop()

    def give_back(self, item: Item) -> None:
        if item.order == _BROADCAST:
            return
        wait: Wait | None = self.first_waiter()
        if wait is None:
            self.backlog.push(item)
        else:
            self.grant(wait, item)

    def left_untaken(self, item: Item) -> None:
        """It is spent: it did start a routine."""

    def describe(self, request: object) -> str:
        self.label = self.label or f"WAIT {self.synchron.name}"
        return self.label


def checked_mode(mode: object) -> object:
    if mode is QUEUABLE or mode == QUEUABLE:
        return QUEUABLE
    if mode == NONQUEUABLE:
        return NONQUEUABLE
    raise misuse(f"the mode is QUEUABLE or NONQUEUABLE, not {mode!r}. Give a time-out by name.")


def resumes_of(kernel: Kernel, synchron: object) -> Resumes:
    """The queue of a Synchron, or of the model-wide synchron that a string names."""
    if isinstance(synchron, str):
        named = kernel.registry.named_synchrons
        found = named.get(synchron)
        if found is None:
            found = named[synchron] = Synchron(synchron)
    elif isinstance(synchron, Synchron):
        found = synchron
        found._owner("a synchron")
    else:
        raise misuse(f"expected a Synchron(), or a string that names one, but got {synchron!r}.")
    assert found._queue is not None
    return found._queue
