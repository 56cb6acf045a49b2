"""What synchrons, resources and stores have in common: an owner, a name, and being copied."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Final

from mypy_extensions import i32, i64

from csimnb.kernel.core.backlog import Item
from csimnb.kernel.core.context import CONTEXT, misuse, running
from csimnb.kernel.core.heap import Entry
from csimnb.kernel.core.routines import variables_of
from csimnb.kernel.core.statistics import Level, Tally
from csimnb.kernel.core.waits import Wait, WaitQueue

if TYPE_CHECKING:
    from csimnb.kernel.core.scheduler import Kernel

LEVEL_POINTS: Final = 8_000  # kept of each level, for plots and percentiles


class Facility:
    """A definition, until a simulation copies it or a routine makes it: then that run owns it."""

    def __init__(self, name: str | None) -> None:
        kernel = CONTEXT.building or CONTEXT.running
        self._given_name = name
        self._name = name or ""
        self._kernel = kernel
        self._device: i32 = -1
        if kernel is not None:
            building = kernel is CONTEXT.building
            self._device = i32(len(kernel.devices) - 1) if building else kernel.task.device

    def __init_subclass__(cls) -> None:
        kind: Any = cls
        if not kind.__module__.startswith("csimnb."):  # compiled, it could not be instantiated
            raise misuse(f"{kind.__name__} cannot subclass this. Keep one in an attribute instead.")

    @property
    def name(self) -> str:
        """The name that it was given, or else that of the variable that holds it."""
        kernel = self._kernel
        if not self._name and kernel is not None:
            device = kernel.devices[self._device]
            for variable, value in variables_of(device).items():
                _name_facilities(value, self._device, f"{device.name}.{variable}", 3)
            self._name = self._name or f"{device.name}.<{type(self).__name__}>"
        return self._name or type(self).__name__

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


def _name_facilities(value: Any, device: i32, path: str, depth: int) -> None:
    if isinstance(value, Facility):
        if value._device == device:  # or a shared one's name would depend on who asks first
            value._name = value._name or path
    elif depth and isinstance(value, (list, tuple)):
        for index, item in enumerate(value):
            if not isinstance(item, (int, float, str)):
                _name_facilities(item, device, f"{path}[{index}]", depth - 1)
    elif depth and isinstance(value, dict):
        for key, item in value.items():
            _name_facilities(item, device, f"{path}[{key}]", depth - 1)


class ServiceQueue(WaitQueue):
    """A queue that is served strictly in turn, and keeps statistics on its customers."""

    def __init__(self, kernel: Kernel, facility: Facility, verb: str) -> None:
        super().__init__(kernel)
        self.facility = facility
        self.verb = verb
        self.label = ""
        self.length = Level(kernel.now, LEVEL_POINTS)
        self.wait = Tally(20_000)  # of those who were served
        self.abandoned: i64 = 0

    def set_aside(self, request: object) -> Item | None:
        """Reserve for the customer whose turn it is, if there is enough."""
        raise NotImplementedError

    def serve(self, cause: i64) -> None:
        while True:
            wait = self.first_waiter()
            if wait is None:
                return
            item = self.set_aside(wait.request)
            if item is None:
                return
            self.assign(item, wait, wait.time)
            item.since = wait.since
            item.cause = cause
            self.length.shift(self.kernel.now, -1.0)
            self.grant(wait, item)

    def reserve(self, wait: Entry, request: object, priority: float) -> Item | None:
        item = None if self.waiters.size else self.set_aside(request)
        if item is not None:
            self.assign(item, wait, priority)
            item.since = self.kernel.now
        return item

    def assign(self, item: Item, wait: Entry, priority: float) -> None:
        """Called when an item has been set aside for a customer."""

    def take(self, request: object, priority: float, timeout: object) -> Item | None:
        item = self.obtain(request, priority, timeout)
        if item is not None:
            self.wait.add(self.kernel.now, self.kernel.now - item.since)
        return item

    def joined(self, wait: Wait) -> None:
        self.length.shift(self.kernel.now, 1.0)

    def gave_up(self, wait: Wait) -> None:
        self.abandoned += 1
        self.length.shift(self.kernel.now, -1.0)
        self.serve(-1)  # the next in line may want less

    def describe(self, request: object) -> str:
        self.label = self.label or f"{self.verb} {self.facility.name}"
        return self.label

    def record(self, verb: str, cause: i64) -> i64:
        recorder = self.kernel.recorder
        return -1 if recorder is None else recorder.resource(verb, self.facility.name, cause)

    def reset_statistics(self) -> None:
        self.length.reset(self.kernel.now)
        self.wait.reset(self.kernel.now)
        self.abandoned = 0
