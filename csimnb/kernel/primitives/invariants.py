"""A model's `always` checks, which are asked after every event."""

from __future__ import annotations

from typing import Any

from mypy_extensions import i64

from csimnb.kernel.core.context import CONTEXT
from csimnb.kernel.core.instruments import Hook
from csimnb.kernel.core.scheduler import Scheduler


class Invariant:
    def __init__(self, name: str, function: Any) -> None:
        self.name = name
        self.function = function
        self.holds = True


class Invariants(Hook):
    """Stops the run after an event that makes one false, or makes it raise an exception.

    `simulation` is a weak reference, as nothing in a kernel may keep its Simulation alive.
    """

    def __init__(self, kernel: Scheduler, functions: dict[str, Any], simulation: Any) -> None:
        self.kernel = kernel
        self.all = [Invariant(name, function) for name, function in functions.items()]
        self.simulation = simulation
        self.asked_after: i64 = 0
        self.broken: tuple[str, object] | None = None  # its name, and its answer or exception

    def between_events(self) -> None:
        kernel = self.kernel
        if self.asked_after == kernel.count or kernel.error is not None:
            return
        self.asked_after, self.broken = kernel.count, None
        simulation = self.simulation()
        running, CONTEXT.running = CONTEXT.running, None  # so that a check can only look
        for one in self.all:
            try:
                answer = one.function(simulation)
                holds = bool(answer)
            except BaseException as error:
                answer, holds = error, False
            if holds:
                one.holds = True
            elif one.holds and self.broken is None:
                self.broken, one.holds = (one.name, answer), False
                kernel.reason = ""  # it matters more than a halt in the same event
                kernel.stop("violation")
        CONTEXT.running = running

    def take_broken(self) -> tuple[str, object] | None:
        """An exception refers to the Simulation, so it must not stay here."""
        broken, self.broken = self.broken, None
        return broken
