"""What others did while a run stood still, in a form that a replay can repeat."""

from __future__ import annotations

from typing import Any, NamedTuple

from csimnb.debugging.moment import Moment
from csimnb.kernel import Kernel, ModelError, resize, take_resized
from csimnb.state.kinds import WHOLE, Kind
from csimnb.state.snapshot import Snapshot, Swaps, restore
from csimnb.state.walk import follow


class Unrepeatable(ModelError):
    """Why a history cannot be replayed."""


class Address(NamedTuple):
    """An object in any replay: the way to it from a device, or from an object of the baseline."""

    anchor: Any  # for a device, its number, as the device would keep its whole kernel alive
    way: tuple[tuple[Kind, int], ...] = ()

    def find(self, kernel: Kernel) -> Any:
        is_device = type(self.anchor) is int
        return follow(kernel.devices[self.anchor] if is_device else self.anchor, self.way)


class Change(NamedTuple):
    address: Address
    kind: Kind
    key: Any
    value: Any
    is_in_notebook: bool = True  # and not in a device
    run_changed_at: int = 0  # the event count by which the run had last changed the same thing

    @property
    def parts(self) -> tuple[Any, ...]:
        return self.kind.parts(self.value) if self.key is WHOLE else (self.key, self.value)

    def builds_on_run_after(self, events: int) -> bool:
        """Whether it changed something that the run made, or that it changed after those events."""
        return bool(self.address.way) or self.run_changed_at > events


class Edit(NamedTuple):
    """The changes, or the new capacities, at one moment. With neither, it is `reset_stats()`."""

    moment: Moment
    now: float
    changes: tuple[Change, ...] = ()
    met: tuple[tuple[Address, Any], ...] = ()  # objects of the run that the changes refer to
    brought: Snapshot | None = None  # and new ones
    capacities: tuple[tuple[int, object], ...] = ()  # as `take_resized` gives them

    @property
    def is_of_the_run(self) -> bool:
        return not self.changes or not all(change.is_in_notebook for change in self.changes)

    def apply(self, kernel: Kernel, swap: Swaps) -> None:
        """Make it again, on a kernel that is at its moment."""
        kernel.move_clock(self.now)
        if not self.changes and not self.capacities:
            kernel.reset_statistics()
        try:
            for place, capacity in self.capacities:
                resize(kernel, place, capacity)
            take_resized(kernel)  # they are no new edit
            owners = [change.address.find(kernel) for change in self.changes]
            swap.table |= {id(old): address.find(kernel) for address, old in self.met}
            if self.brought is not None:
                restore(self.brought.saved, swap)
            for owner, change in zip(owners, self.changes, strict=True):
                change.kind.put(owner, change.key, change.value, swap)
        except (LookupError, AttributeError, TypeError, ValueError):
            raise Unrepeatable(
                f"the edit made after event {self.moment.events} does not fit the replay"
            ) from None
