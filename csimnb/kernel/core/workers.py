"""The greenlets that routines run on. A new one is dear, so each is used again and again."""

from __future__ import annotations

import threading
from typing import Any, Final

from greenlet import GreenletExit, getcurrent, greenlet

from csimnb.kernel.core.errors import ModelError

_ABANDONED: Final[list[greenlet]] = []  # dropping one of these would start its loop again
_MOST_REFUSALS: Final = 1000


class Worker:
    def __init__(self, body: Any) -> None:
        self.greenlet = greenlet(body)
        self.switch: Any = self.greenlet.switch
        self.context: Any = None

    def use(self, context: Any) -> None:
        self.context = self.greenlet.gr_context = context


class Pool:
    def __init__(self) -> None:
        self.workers: list[Worker] = []
        self.idle: list[Worker] = []
        self.switch_to_caller: Any = None  # of run() or close()
        self.os_thread = 0
        self.refusals = 0

    def enter(self) -> None:
        """Make the caller the one to switch back to."""
        if self.is_foreign():
            if len(self.idle) < len(self.workers):
                raise ModelError(
                    "This simulation has threads standing in another OS thread, and greenlets "
                    "cannot move. Run it from the thread that started it."
                )
            self.workers, self.idle = [], []
        self.os_thread = threading.get_ident()
        self.switch_to_caller = getcurrent().switch

    def is_foreign(self) -> bool:
        return bool(self.workers) and self.os_thread != threading.get_ident()

    def must_close_elsewhere(self) -> bool:
        """Whether the greenlets belong to another OS thread that is still alive."""
        return self.is_foreign() and any(
            one.ident == self.os_thread for one in threading.enumerate()
        )

    def spawn_worker(self, body: Any) -> None:
        """Only the caller of `run` does this, as a greenlet inherits its starter's depth."""
        worker = Worker(body)
        self.workers.append(worker)
        worker.switch(worker)

    def close(self, generators: list[Any]) -> None:
        """End every greenlet and generator, or the collector would, under another simulation."""
        caller = getcurrent()
        self.switch_to_caller = caller.switch
        for worker in self.workers:
            if worker.greenlet and not self.is_foreign():
                self.refusals = 0
                worker.greenlet.parent = caller
                worker.greenlet.throw()
        generators.reverse()
        while generators:  # on a greenlet, which `unwind` can abandon
            greenlet(self._close_generators).switch(generators)
        self.workers, self.idle, self.switch_to_caller = [], [], None

    def _close_generators(self, generators: list[Any]) -> None:
        while generators:
            self.refusals = 0
            try:
                generators.pop().close()
            except (Exception, GreenletExit):  # from a `finally` block, with no run to fail
                continue

    def unwind(self) -> None:
        """Stop a closing thread's `finally` block at its first call of the vocabulary."""
        self.refusals += 1
        if self.refusals > _MOST_REFUSALS:  # a bare `except:` in a loop
            _ABANDONED.append(getcurrent())
            self.switch_to_caller()
        raise GreenletExit
