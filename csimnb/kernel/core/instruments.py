"""The two places where tools plug into the kernel. A run with neither pays a test for each."""

from __future__ import annotations

from mypy_extensions import i32, i64

from csimnb.kernel.core.actors import Actor
from csimnb.kernel.core.heap import Entry
from csimnb.kernel.core.routines import Routine
from csimnb.kernel.core.threads import Thread


class Observer:
    """Is told what happens, and changes nothing. The recorder is one.

    A method that returns a number returns the mark by which later ones name it as their cause.
    """

    def start(self, task: Entry, cause: i64) -> None:
        """A thread or call starts."""
        raise NotImplementedError

    def end(self) -> None:
        """The running thread or call returns."""
        raise NotImplementedError

    def block(self, thread: Thread, what: str, detail: object) -> i64:
        raise NotImplementedError

    def wake(self, thread: Thread) -> None:
        raise NotImplementedError

    def take_queued(self, resume: i64) -> None:
        """A wait on a synchron finds a resume there."""
        raise NotImplementedError

    def arm(self, routine: Routine) -> i64:
        """A trigger or call is set up."""
        raise NotImplementedError

    def act(self, kind: str, verb: str, target: str, cause: i64) -> i64:
        """Something is done to a resource or a waiter, such as "release" or "interrupt"."""
        raise NotImplementedError

    def send(self, peer: i32, label: str, data: object) -> i64:
        raise NotImplementedError

    def receive(self, peer: i32, label: str, data: object, arrived: float, send: i64) -> i64:
        raise NotImplementedError

    def assign(self, device: Actor, name: str, value: object) -> None:
        """Carry out `device.name = value`."""
        raise NotImplementedError

    def log(self, name: str, value: object) -> None:
        raise NotImplementedError

    def reset_statistics(self) -> None:
        raise NotImplementedError

    def close(self) -> None:
        raise NotImplementedError


class Guard:
    """Can stop the run before an event, or pause it inside a routine. The debugger is one."""

    def stops_before(self, entry: Entry) -> bool:
        """Called between events, with the next one still on the agenda."""
        raise NotImplementedError

    def enter(self, task: Entry) -> None:
        """Called on a routine's own greenlet, just before it starts or continues."""
        raise NotImplementedError

    def leave(self) -> None:
        """Called when that routine blocks or ends."""
        raise NotImplementedError
