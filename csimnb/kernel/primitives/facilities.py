"""What synchrons, resources and stores have in common: an owner, a name, and being copied."""

from __future__ import annotations

from typing import Any, Final, cast

from mypy_extensions import i32, i64

from csimnb.kernel.core.backlog import Item
from csimnb.kernel.core.clock import NEVER
from csimnb.kernel.core.context import CONTEXT, misuse, number
from csimnb.kernel.core.frames import caller
from csimnb.kernel.core.statistics import Level, Tally
from csimnb.kernel.core.threads import Wait
from csimnb.kernel.core.waits import WaitQueue
from csimnb.kernel.primitives.kernel import Kernel, running
from csimnb.kernel.primitives.registry import DEPTH, Origin, facilities_in

LEVEL_POINTS: Final = 8_000  # kept of each level, for plots and percentiles


class Facility:
    """A definition, until a simulation copies it or a routine makes it: then that run owns it."""

    def __init__(self, name: str | None) -> None:
        self._given_name = name
        self._name = name or ""
        self._kernel = cast(Kernel | None, CONTEXT.building or CONTEXT.running)
        self._device: i32 = -1
        self._origin: Origin | None = None

    def _register(self, kernel: Kernel) -> None:
        if kernel is CONTEXT.building:
            self._device = i32(len(kernel.devices) - 1)
            kernel.registry.lasting.append(self)
        else:
            self._device = kernel.task.device
            self._origin = kernel.registry.add_made_at(self, caller(), kernel.now)

    def __init_subclass__(cls) -> None:
        kind: Any = cls
        if not kind.__module__.startswith("csimnb."):  # compiled, it could not be instantiated
            raise misuse(f"{kind.__name__} cannot subclass this. Keep one in an attribute instead.")

    @property
    def name(self) -> str:
        """The name that it was given, or else that of the variable that holds it."""
        kernel = self._kernel
        for depth in range(DEPTH + 1):  # the shortest path, which spares most a look through logs
            if self._name or kernel is None:
                break
            for facility, path in facilities_in(kernel.devices[self._device], depth):
                # Only its own, or a shared one's name would depend on who asks first.
                if facility._device == self._device and not facility._name:
                    facility._name = path
        return self._name or self._anonymous()

    def _anonymous(self) -> str:
        kind, kernel = type(self).__name__, self._kernel
        return kind if kernel is None else f"{kernel.device_name(self._device)}.<{kind}>"

    def _label(self) -> str:
        """Its name in the record. Looking for the variable at every job would be quadratic."""
        if self._origin is not None and self._origin.repeats:
            return self._given_name or self._anonymous()
        return self.name

    def _owner(self, word: str) -> Kernel:
        kernel = running(word)
        if kernel is not self._kernel:
            kind = type(self).__name__
            raise misuse(
                f"this {kind} does not belong to the running simulation, so its state would leak "
                "from run to run. Declare a variable for it in the device, and pass it in: "
                f"model.add(…, variable=the_{kind.lower()})."
            )
        return kernel

    def _arguments(self) -> tuple[object, ...]:
        """What makes an unused one like this."""
        raise NotImplementedError

    def _reset_statistics(self) -> None:
        """End a warm-up."""

    def __reduce__(self) -> tuple[object, ...]:
        return type(self), self._arguments()


def whole_capacity(capacity: object, least: i64 = 1) -> float:
    size = number(capacity, "the capacity")
    if size < float(least) or (size != NEVER and size != int(size)):
        raise misuse(f"the capacity must be a whole number, {least} or more, not {capacity}.")
    return size


class ServiceQueue(WaitQueue):
    """A queue that keeps statistics on its customers."""

    def __init__(self, kernel: Kernel, facility: Facility, verb: str) -> None:
        super().__init__(kernel)
        self.facility = facility
        self.verb = verb
        self.name = ""
        self.label = ""
        self.length = Level(kernel.now, LEVEL_POINTS)
        self.wait = Tally(20_000)  # of those who were served
        self.abandoned: i64 = 0

    def serve(self, cause: i64) -> None:
        """Grant what can be granted now."""
        raise NotImplementedError

    def count_served(self, item: Item) -> None:
        self.wait.add(self.kernel.now, self.kernel.now - item.since)

    def joined(self, wait: Wait) -> None:
        self.length.shift(self.kernel.now, 1.0)

    def gave_up(self, wait: Wait) -> None:
        self.abandoned += 1
        self.served_elsewhere(wait)

    def served_elsewhere(self, wait: Wait) -> None:
        """Called in place of `gave_up`, if another resource or store has ended a WAIT_ANY."""
        self.length.shift(self.kernel.now, -1.0)
        self.serve(-1)  # the next in line may want less

    def describe(self, request: object) -> str:
        self.label = self.label or f"{self.verb} {self.title()}"
        return self.label

    def title(self) -> str:
        self.name = self.name or self.facility._label()
        return self.name

    def record(self, verb: str, cause: i64) -> i64:
        observer = self.kernel.observer
        return i64(-1) if observer is None else observer.act("resource", verb, self.title(), cause)

    def record_aside(self, verb: str, cause: i64) -> i64:
        """Record something that no routine does."""
        observer, device = self.kernel.observer, self.facility._device
        return i64(-1) if observer is None else observer.aside(device, verb, self.title(), cause)

    def reset_statistics(self) -> None:
        self.length.reset(self.kernel.now)
        self.wait.reset(self.kernel.now)
        self.abandoned = 0
