"""The kernel: the scheduler, with the links, facilities and statistics of one simulation."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Final, cast

from greenlet import getcurrent
from mypy_extensions import i32, i64

from csimnb.kernel.core.actors import Actor
from csimnb.kernel.core.clock import NEVER, Rounder
from csimnb.kernel.core.context import CONTEXT, running_scheduler
from csimnb.kernel.core.heap import Entry
from csimnb.kernel.core.instruments import Guard, Hook, Observer
from csimnb.kernel.core.routines import Census, Routine
from csimnb.kernel.core.scheduler import Scheduler
from csimnb.kernel.core.times import Time
from csimnb.kernel.primitives.invariants import Invariants
from csimnb.kernel.primitives.network import Network
from csimnb.kernel.primitives.registry import Registry
from csimnb.kernel.primitives.ties import Ties
from csimnb.kernel.primitives.unreliable import DUPLICATE, LOSS, FaultObserver

if TYPE_CHECKING:
    from csimnb.kernel.primitives.outages import Timetable

_NEW_ACTOR: Final[Any] = Actor.__new__
_SET: Final[Any] = object.__setattr__


class Kernel(Scheduler):
    """Other layers change it only through these methods, `run` and `pause`."""

    def __init__(self, rewrite: Any, livelock_limit: i64) -> None:
        super().__init__(rewrite, livelock_limit)
        self.registry = Registry()
        self.network = Network()
        self.down = self.network.faults.down
        self.timetable: Timetable | None = None
        self.refill: Any = None  # gives a restarted device its first values
        self.after_leaving: Any = None
        self.ties: Ties | None = None
        self.invariants: Invariants | None = None
        self.amounts = Rounder()  # for containers, whose numbers are in other decades than times
        self.read_at = 0.0
        self.reading: object = Time(0.0)  # CSIM_TIME() at that time

    # Building

    def add_type(self, live: Any, name: str) -> None:
        self.routines.censuses[live] = Census(name, live.__direct__)

    def add_device(self, live: Any) -> Any:
        """A new device of that class, with no variables yet."""
        device = _NEW_ACTOR(live)
        _SET(device, "_number", len(self.devices))
        self.devices.append(device)
        return device

    def start_devices(self, live: object, start_up: object, first: i32, count: i32) -> None:
        routine: Routine = self.routines.start_up(start_up, live)
        for number in range(first, first + count):
            self.schedule(Entry(number, routine, None), 0.0)

    def add_link(self, link: Any) -> None:
        self.network.add_link(self, link)

    def prepare_for_faults(self, seed: object, refill: Any) -> None:
        self.network.faults.seed, self.refill = seed, refill

    def add_chance(self, devices: set[int], kind: str, chance: float) -> None:
        """Lose or duplicate more messages on the links among these devices."""
        for channel in self.network.channels:
            assert channel.far_end is not None
            if channel.device in devices and channel.far_end.ports.device in devices:
                mishaps = self.network.faults.mishaps_of(channel)
                mishaps.add_chance(LOSS if kind == "loss" else DUPLICATE, chance)

    def add_mishap(self, device: i32, port: str, kind: str, message: int) -> None:
        """Lose or duplicate a port's message of this number."""
        mishaps = self.network.faults.mishaps_of(self.network.ports_of(self, device).channel(port))
        mishaps.add_listed(LOSS if kind == "loss" else DUPLICATE, message)

    def leave_nothing_to_chance(self) -> None:
        self.network.faults.is_exact = True

    def attach_observer(self, observer: Observer, of_faults: FaultObserver) -> None:
        self.observer, self.network.faults.observer = observer, of_faults

    def attach_guard(self, guard: Guard | None) -> None:
        self.guard = guard

    def order_ties(self, draw: Any, given: dict[float, dict[str, list[str]]]) -> None:
        self.ties = Ties(self, draw, given)
        self.add_hook(self.ties)

    def add_invariants(self, functions: dict[str, Any], simulation: Any) -> None:
        self.invariants = Invariants(self, functions, simulation)
        self.add_hook(self.invariants)

    def add_hook(self, hook: Hook) -> None:
        self.hooks.append(hook)
        self.has_work_between_events = True
        hook.between_events()

    # Running

    def run(self, until: float, last_event: i64) -> str:
        if self.timetable is None:
            return self.run_agenda(until, last_event)
        return self.timetable.run(until, last_event)

    def run_agenda(self, until: float, last_event: i64) -> str:
        reason = Scheduler.run(self, until, last_event)
        while self.after_leaving is not None:
            action, self.after_leaving = self.after_leaving, None
            outer, CONTEXT.running = CONTEXT.running, self
            try:
                action()
            except Exception as error:
                self.fail(error)
            finally:
                CONTEXT.running = outer
            earlier = self.reason
            later = Scheduler.run(self, until, self.last_event)
            reason = earlier if earlier and later == "step" else later
        return reason

    def leave_routine(self, action: Any) -> None:
        """Never return to the running routine. Its caller's `run` calls `action`, and goes on."""
        self.after_leaving = action
        self.pool.switch_to_caller()

    def next_time(self) -> float:
        """When the next event is due; infinity if there is none."""
        if self.timetable is not None and self.timetable.is_idle():
            return NEVER
        return self.agenda.first().time

    def round_time(self, time: float) -> float:
        """What the clock would read after a delay until this time."""
        if time > self.now:
            return max(self.after(time - self.now), self.now)
        rounded = self.rounder.round(time)
        return self.now if time == self.now or rounded == self.now else min(rounded, time)

    def move_clock(self, time: float) -> None:
        """Go on to a time before the next event. An earlier time changes nothing."""
        if time > self.now:
            self.now, self.events_in_instant = time, 0

    def reset_statistics(self) -> None:
        """End a warm-up."""
        self.registry.reset_statistics(self.now, self.devices)
        self.network.reset_statistics(self)
        for census in self.routines.censuses.values():
            census.reset(self.now)
        if self.observer is not None:
            self.observer.reset_statistics()

    def claim(self) -> None:
        """Make the caller's OS thread the one that runs this kernel, or raise a ModelError."""
        self.pool.enter()

    def can_close_here(self) -> bool:
        return not self.pool.must_close_elsewhere()

    def is_running(self) -> bool:
        """Whether the vocabulary acts on this kernel now."""
        return CONTEXT.running is self

    def call_outside(self, function: Any, *arguments: object) -> object:
        """Call a function as if from between two runs."""
        running, CONTEXT.running = CONTEXT.running, None
        try:
            return function(*arguments)
        finally:
            CONTEXT.running = running

    def fill_devices(self, fill: Any) -> None:
        """Call a function that adds devices. The facilities that it makes become this kernel's."""
        outer, CONTEXT.building = CONTEXT.building, self
        try:
            fill()
        finally:
            CONTEXT.building = outer

    def is_in_routine(self) -> bool:
        """Whether the caller is on the greenlet of the running routine."""
        return self.worker.greenlet is getcurrent()

    def stop_soon(self) -> None:
        """Have `run` return "step" when the running event is over. A signal handler may call it."""
        self.last_event = -1

    def take_broken_invariant(self) -> tuple[str, object] | None:
        """The name of one that the last event broke, and its answer or exception."""
        return None if self.invariants is None else self.invariants.take_broken()

    def replace_error(self, error: BaseException) -> None:
        self.error = error

    def close(self) -> None:
        if not self.closed:
            for channel, ahead in self.network.occupation_to_come(self).items():
                channel.busy -= ahead
            super().close()
            self.refill = None


def running(word: str) -> Kernel:
    """The kernel that `word`, a call of the vocabulary, acts on."""
    return cast(Kernel, running_scheduler(word))
