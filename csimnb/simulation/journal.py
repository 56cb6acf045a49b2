"""What a replay needs besides the model: the surroundings at the start, and every later edit.

The surroundings are the globals, closures and classes that the model's code refers to. Whenever
control returns to the user, the journal glances at them and at the devices that the user has been
handed. What differs when the run goes on is an edit. A glance can miss one, deep in a large value:
then the replay's fingerprint differs, and going back is refused.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from itertools import chain, islice
from types import FunctionType
from typing import Any, NamedTuple, TypeVar

from csimnb.kernel.links import occupation_to_come
from csimnb.kernel.scheduler import Kernel
from csimnb.simulation.build import Blueprint
from csimnb.simulation.kinds import GENERATORS, ITEMS, Kind, Patch
from csimnb.simulation.moment import INTERRUPT, Moment
from csimnb.simulation.scopes import ABSENT, global_generators
from csimnb.simulation.snapshot import GLANCE, Saved, Snapshot, Swaps
from csimnb.simulation.source import is_library_file, mentions

SURROUNDINGS = -1  # in place of a device's number
MOST_LENT = 10_000  # devices whose edits are noticed between two steps
STILL_HELD = 16  # of which the latest are still watched after the next step
MOST_VALUES = 20_000_000  # in all the edits of a run

Built = TypeVar("Built")
Address = tuple[int, int]  # whose glance, and the place among its objects


class Unrepeatable(Exception):
    """Why a history cannot be replayed."""


class Change(NamedTuple):
    address: Address
    kind: Kind
    state: Any
    before: Saved | None  # only in the surroundings


class Edit(NamedTuple):
    """What the user did at one moment. With no changes, it is `reset_stats()`."""

    moment: Moment
    now: float
    changes: tuple[Change, ...] = ()
    met: tuple[tuple[Address, Any], ...] = ()  # objects of the run that the changes refer to
    brought: Snapshot | None = None  # and new ones

    @property
    def is_of_the_run(self) -> bool:
        return not self.changes or any(change.before is None for change in self.changes)


class Journal:
    def __init__(self, blueprint: Blueprint) -> None:
        self.blueprint = blueprint
        self.origins = Snapshot(_values_of(blueprint), thorough=True)
        functions = (one for one in self.origins.objects if isinstance(one, FunctionType | type))
        self.roots = [*blueprint.types.values(), *functions]
        self.start: Snapshot | None = None
        self.edits: list[Edit] = []
        self.glances: dict[int, Snapshot] = {}
        self.values = 0

    def lend(self, kernel: Kernel, device: int) -> None:
        """The user is about to get this device, and may edit it."""
        glance = self.glances.pop(device, None)
        if glance is not None or len(self.glances) < MOST_LENT:
            self.glances[device] = glance or self._glance(kernel, device)

    def _glance(self, kernel: Kernel, whose: int) -> Snapshot:
        return Snapshot(self.roots if whose == SURROUNDINGS else [kernel.devices[whose]], GLANCE)

    def rest(self, kernel: Kernel, fresh: bool = False) -> None:
        """Control returns to the user."""
        lent = (whose for whose in reversed(self.glances) if whose != SURROUNDINGS)
        glances = {}
        for whose in (SURROUNDINGS, *reversed(list(islice(lent, STILL_HELD)))):
            old = None if fresh else self.glances.get(whose)
            glances[whose] = old if old and not old.changed() else self._glance(kernel, whose)
        self.glances = glances

    def resume(self, kernel: Kernel, moment: Moment) -> bool:
        """The run is about to go on. Note what has been edited, and return whether anything was."""
        if self.start is None:
            self.start = Snapshot(self.roots)
            self.glances.pop(SURROUNDINGS, None)
            if self.start.is_whole and self.start.size < GLANCE:
                self.glances[SURROUNDINGS] = self.start
        changes = tuple(
            Change(
                (whose, glance.places[id(one.owner)]),
                *one.kind.change(one.owner, one.state),
                one if whose == SURROUNDINGS else None,
            )
            for whose, glance in self.glances.items()
            for one in glance.changed()
        )
        if changes and self.values <= MOST_VALUES:
            self.edits.append(self._edit(kernel, moment, changes))
        if changes:
            for whose in {change.address[0] for change in changes}:
                self.glances[whose] = self._glance(kernel, whose)
        return bool(changes)

    def _edit(self, kernel: Kernel, moment: Moment, changes: tuple[Change, ...]) -> Edit:
        addresses = {
            key: (whose, place)
            for whose, glance in self.glances.items()
            for key, place in glance.places.items()
        }
        parts = [part for change in changes for part in change.kind.parts(change.state)]
        brought = Snapshot((part for part in parts if part is not ABSENT), known=addresses)
        self.values += len(parts) + brought.size
        met = tuple((addresses[key], value) for key, value in brought.met.items())
        return Edit(moment, kernel.now, changes, met, brought if brought.objects else None)

    def reset_stats(self, kernel: Kernel, moment: Moment) -> None:
        self.edits.append(Edit(moment, kernel.now))
        self.apply(self.edits[-1], kernel)

    # Replaying

    def snapshots(self) -> Iterator[Snapshot]:
        return filter(None, chain([self.start], (edit.brought for edit in self.edits)))

    def check(self) -> None:
        """Refuse, before anything is touched, if a replay would do what cannot be undone."""
        if self.values > MOST_VALUES:
            raise Unrepeatable(f"the edits between steps came to over {MOST_VALUES:,} values")
        for edit in self.edits:
            if INTERRUPT in edit.moment.pauses:
                raise Unrepeatable(
                    f"values were edited while Ctrl-C held event {edit.moment.events} midway"
                )
        if self.start is not None:
            for value in self.start.beyond_restoring():
                what = "has lost its first items" if type(value) is list else "cannot be rewound"
                name = f"{self.start.name(value)} ({type(value).__name__})"
                raise Unrepeatable(f"the model uses {name}, which {what}")
        for snapshot in self.snapshots():
            for one in snapshot.objects:
                code = one.__code__ if isinstance(one, FunctionType) else None
                if code and not is_library_file(code.co_filename) and mentions(code).writes_file:
                    raise Unrepeatable(f"{one.__qualname__} writes a file, and would do so again")
            for value in snapshot.beyond_restoring():
                raise Unrepeatable(f"an edit gave the model a {type(value).__name__} to use up")

    def everything(self) -> Snapshot:
        """The present state of all that a replay can touch."""
        owners = (one.owner for snapshot in self.snapshots() for one in snapshot.saved)
        return Snapshot(chain(self.roots, global_generators(), owners), thorough=True)

    def build(self, build: Callable[[], Built]) -> Built:
        """Build a kernel from the model's values as they were when the simulation was made."""
        present = Snapshot((one.owner for one in self.origins.saved), thorough=True)
        self.origins.restore()
        try:
            return build()
        finally:
            present.restore()

    def apply(self, edit: Edit, kernel: Kernel) -> None:
        """Repeat an edit on a kernel that is at its moment."""
        if edit.now > kernel.now:
            kernel.now, kernel.events_in_instant = edit.now, 0
        if not edit.changes:
            forget_statistics(kernel)
            return
        addresses = [change.address for change in edit.changes] + [one for one, _ in edit.met]
        objects = {whose: self._glance(kernel, whose).objects for whose in dict(addresses)}
        swap = Swaps(kernel.devices)
        try:
            swap.table = {id(value): objects[whose][place] for (whose, place), value in edit.met}
            if edit.brought is not None:
                edit.brought.restore(swap)
            for (whose, place), kind, state, _ in edit.changes:
                kind.restore(objects[whose][place], state, swap)
        except (LookupError, AttributeError, TypeError, ValueError):
            raise Unrepeatable(
                f"the edit made after event {edit.moment.events} does not fit the replay"
            ) from None


def forget_statistics(kernel: Kernel) -> None:
    kernel.registry.reset_statistics(kernel.now)
    for channel, ahead in occupation_to_come(kernel).items():
        channel.busy = ahead


def users_own(edits: list[Edit], restarting: bool = False) -> Callable[[], None]:
    """A function that makes again the user's own changes to the notebook, among these edits.

    Call this while the notebook is as the user left it, and the function once it has been put back.
    A value that the model has changed too is the model's, and stays put back. But when
    `restarting`, a generator that the user has just seeded, or a list just emptied, stays so.
    """
    fields: list[tuple[Patch, Any, dict[Any, Any]]] = []
    first: dict[int, Saved] = {}
    last: dict[int, Change] = {}
    present: dict[int, dict[Any, Any]] = {}
    for change in (change for edit in edits for change in edit.changes):
        before, kind = change.before, change.kind
        if before is None:
            continue
        key = id(before.owner)
        if isinstance(kind, Patch):
            if key not in present:
                present[key] = kind.save(before.owner)
            kept = {k: v for k, v in change.state.items() if present[key].get(k, ABSENT) is v}
            fields.append((kind, before.owner, kept))
        elif kind is before.kind or kind is ITEMS:
            first.setdefault(key, before)
            last[key] = change
    wholes = [
        (first[key], change.kind, change.state)
        for key, change in last.items()
        if not change.kind.differs(first[key].owner, change.state)
    ]

    def make_again() -> None:
        for edit in reversed(edits):
            if edit.brought is not None and any(change.before for change in edit.changes):
                edit.brought.restore()
        for patch, owner, values in fields:
            patch.restore(owner, values, Swaps())
        for (owner, old_kind, before), kind, state in wholes:
            is_fresh = kind in GENERATORS or (kind is ITEMS and not state)
            if (restarting and is_fresh) or not old_kind.differs(owner, before):
                kind.restore(owner, state, Swaps())

    return make_again


def _values_of(blueprint: Blueprint) -> Iterator[Any]:
    for defaults in blueprint.defaults.values():
        yield from defaults.values()
    for group in blueprint.model.roster.groups:
        yield from group.values.values()
        for given in group.exceptions.values():
            yield from given.values()
