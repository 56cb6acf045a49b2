"""The greenlets that routines run on. A new one is dear, so each is used again and again."""

from __future__ import annotations

import threading
from typing import TYPE_CHECKING, Any, Final

from greenlet import GreenletExit, getcurrent, greenlet

from csimnb.kernel.core.errors import ModelError

if TYPE_CHECKING:
    from csimnb.kernel.core.waits import Thread

_STUBBORN: Final[list[greenlet]] = []  # dropping one of these would start its loop again


class Worker:
    def __init__(self, pool: Pool, body: Any) -> None:
        self.pool = pool
        self.greenlet = greenlet(body)
        self.switch: Any = self.greenlet.switch
        self.thread: Thread | None = None


class Pool:
    def __init__(self) -> None:
        self.workers: list[Worker] = []
        self.idle: list[Worker] = []
        self.go_home: Any = None  # switches to whoever called run() or close()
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
        self.go_home = getcurrent().switch

    def is_foreign(self) -> bool:
        return bool(self.workers) and self.os_thread != threading.get_ident()

    def must_close_elsewhere(self) -> bool:
        """Whether the greenlets belong to another OS thread that is still alive."""
        return self.is_foreign() and any(
            one.ident == self.os_thread for one in threading.enumerate()
        )

    def hire(self, body: Any) -> None:
        """Start a new worker. Only home does, as a greenlet inherits its starter's depth."""
        worker = Worker(self, body)
        self.workers.append(worker)
        worker.switch(worker)

    def threads(self, most: int | None = None) -> list[Thread]:
        """The standing threads, oldest first; or any `most` of them."""
        found: list[Thread] = []
        for worker in self.workers:
            if most is not None and len(found) >= most:
                break
            if worker.thread is not None:
                found.append(worker.thread)
        return sorted(found, key=lambda thread: thread.number)

    def close(self) -> None:
        """End every greenlet, since the collector cannot see through a suspended one."""
        home = getcurrent()
        self.go_home = home.switch
        for worker in self.workers:
            if worker.greenlet and not self.is_foreign():
                self.refusals = 0
                worker.greenlet.parent = home
                worker.greenlet.throw()
            worker.thread = None
        self.workers, self.idle, self.go_home = [], [], None

    def unwind(self) -> None:
        """Stop a closing thread's `finally` block at its first call of the vocabulary."""
        self.refusals += 1
        if self.refusals > 1000:  # a bare `except:` in a loop
            _STUBBORN.append(getcurrent())
            self.go_home()
        raise GreenletExit
