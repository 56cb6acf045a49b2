"""Synchrons: one routine waits, and another resumes it with a value."""

from __future__ import annotations

from typing import Final

from mypy_extensions import i64

from csimnb.kernel.core import constants
from csimnb.kernel.core.backlog import Backlog, Item
from csimnb.kernel.core.context import misuse
from csimnb.kernel.core.heap import Entry
from csimnb.kernel.core.threads import Wait
from csimnb.kernel.core.waits import WaitQueue
from csimnb.kernel.primitives.facilities import Facility
from csimnb.kernel.primitives.kernel import Kernel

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
            self._register(kernel)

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
        self.name = ""
        self.label = ""

    def wait(self, mode: object, timeout: object) -> object:
        kernel, mode = self.kernel, checked_mode(mode)
        queued = self.backlog.first if mode is QUEUABLE and kernel.fired_wait is None else None
        result = self.obtain(mode, None, 0.0, timeout)
        if queued is not None and kernel.observer is not None:
            kernel.observer.take_queued(queued.cause)
        return result

    def take(self, item: Item, payload: object) -> object:
        return item.value

    def resume(self, value: object) -> None:
        self.kernel.count_action()
        self.give_back(Item(self, value, self.kernel.next_order(), self._record("resume")))

    def _record(self, verb: str) -> i64:
        observer = self.kernel.observer
        return i64(-1) if observer is None else observer.act("resume", verb, self._name(), -1)

    def _name(self) -> str:
        self.name = self.name or self.synchron._label()
        return self.name

    def resume_all(self, value: object) -> int:
        resume = Item(self, value, _BROADCAST, self._record("resume_all"))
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
        self.label = self.label or f"WAIT {self._name()}"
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
            found = named[synchron] = Synchron(str(synchron))
    elif isinstance(synchron, Synchron):
        found = synchron
        found._owner("a synchron")
    else:
        raise misuse(f"expected a Synchron(), or a string that names one, but got {synchron!r}.")
    assert found._queue is not None
    return found._queue
