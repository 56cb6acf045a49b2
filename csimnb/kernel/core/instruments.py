"""The places where tools plug into the kernel. A run with none pays a test for each."""

from __future__ import annotations

from mypy_extensions import i32, i64, mypyc_attr

from csimnb.kernel.core.actors import Actor
from csimnb.kernel.core.clock import NEVER
from csimnb.kernel.core.heap import Entry
from csimnb.kernel.core.routines import Routine
from csimnb.kernel.core.threads import Thread


@mypyc_attr(acyclic=True)
class Row:
    """Something that an observer keeps beside its records, for as long as the record `mark`."""

    mark: i64


@mypyc_attr(acyclic=True)
class Visit(Row):
    """A request of a resource. The resource fills it in, if there is an observer."""

    def __init__(
        self, visitor: Entry, resource: str, units: i64, priority: float, asked: float, order: i64
    ) -> None:
        self.mark = 0  # while it holds units, its place among those that do
        self.device = visitor.device
        self.routine = visitor.routine.name
        self.tag = visitor.extras.tag if isinstance(visitor, Thread) else None
        self.task = visitor.number if isinstance(visitor, Thread) else i64(-1)
        self.resource = resource
        self.units = units
        self.held = units
        self.priority = priority
        self.order = order
        self.asked = asked
        self.got = NEVER
        self.left = NEVER
        self.early: list[float] | None = None  # when each unit left that was not among the last
        self.outcome = "waiting"

    def give_up(self, now: float, units: i64, outcome: str) -> None:
        self.held -= units
        if self.held:
            self.early = (self.early or []) + [now] * units
        else:
            self.left, self.outcome = now, outcome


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

    def aside(self, device: i32, verb: str, resource: str, cause: i64) -> i64:
        """Something happens to a resource that no routine does, such as a change of shift."""
        raise NotImplementedError

    def last_mark(self) -> i64:
        """That of the last thing which a routine did."""
        raise NotImplementedError

    def begin_visit(self, visit: Visit) -> None:
        """A request gets its units."""
        raise NotImplementedError

    def end_visit(self, visit: Visit, had_units: bool) -> None:
        raise NotImplementedError

    def leave_state(self, name: str, place: i64, since: float) -> None:
        """The running device leaves a value of a STATE, given by its place among them."""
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

    def before_close(self) -> None:
        """The threads and waits are about to be dropped."""
        raise NotImplementedError

    def close(self) -> None:
        raise NotImplementedError


class Hook:
    """Acts between events. Invariants are one, and random ties another."""

    def between_events(self) -> None:
        """Called after each event, and again whenever the run goes on after a stop."""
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
