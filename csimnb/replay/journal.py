"""What a replay needs besides the model: the surroundings at the start, and every later edit.

The surroundings are the globals, closures and classes that the model's code refers to. Whenever
control returns to the user, the journal glances at them and at the devices that the user has been
handed. What differs when the run goes on is an edit. A glance can miss one, deep in a large value:
then the replay's fingerprint differs, and going back is refused.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from itertools import chain, islice
from math import inf
from sys import getsizeof
from time import monotonic
from types import BuiltinMethodType, FunctionType, ModuleType
from typing import Any, NamedTuple, TypeVar

from csimnb.debugging.moment import INTERRUPT, Moment
from csimnb.kernel import Kernel, ModelError
from csimnb.running.build import Blueprint
from csimnb.source.bytecode import mentions
from csimnb.source.files import is_users
from csimnb.state.kinds import (
    GENERATORS,
    ITEMS,
    Ending,
    Kind,
    Patch,
    Size,
)
from csimnb.state.scopes import ABSENT, Scope, global_generators, identical
from csimnb.state.snapshot import GLANCE, Saved, Snapshot, Swaps

SURROUNDINGS = -1  # in place of a device's number
MOST_LENT = 10_000  # devices whose edits are noticed between two steps
STILL_HELD = 16  # of which the latest are still watched after the next step
MOST_BYTES = 300_000_000  # that the edits of a run may take, roughly
UNCOPIED = (FunctionType, BuiltinMethodType, ModuleType, type)  # a device gets these themselves

Built = TypeVar("Built")
Address = tuple[int, int]  # whose glance, and the place among its objects


class Unrepeatable(ModelError):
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
        self.origins = Snapshot(_values_of(blueprint), thorough=True, leaves=UNCOPIED)
        shared = (one for one in self.origins.objects if isinstance(one, UNCOPIED))
        self.roots = [*blueprint.types.values(), *shared]
        self.start: Snapshot | None = None
        self.edits: list[Edit] = []
        self.glances: dict[int, Snapshot] = {}
        self.bytes = 0
        self.written: set[int] = set()  # ids of large objects that a run has changed
        self.next_survey = 0.0  # looking for those gets a twentieth of the time at most
        self.is_exposed = False  # whether a table has shown the run's own objects
        self.untouched_until = inf  # the event count at which the user could first edit the run

    @property
    def is_complete(self) -> bool:
        return self.bytes <= MOST_BYTES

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
        if self.start is not None and self.start.size >= GLANCE and monotonic() > self.next_survey:
            began = monotonic()
            self.written.update(id(one.owner) for one in self.start.changed())
            self.next_survey = monotonic() + 20 * (monotonic() - began)

    def unseen_edits(self) -> set[int]:
        """The ids of objects that a glance misses, and that have changed, but not in a run."""
        if self.start is None or self.start.size < GLANCE:
            return set()
        saved = self.glances[SURROUNDINGS].saved if SURROUNDINGS in self.glances else []
        seen = {id(one.owner) for one in saved if not isinstance(one.kind, Ending | Size)}
        changed = (one for one in self.start.changed() if not isinstance(one.kind, Ending))
        large = (one.owner for one in changed if not isinstance(one.owner, Scope))
        return set(map(id, large)) - seen - self.written

    def resume(self, kernel: Kernel, moment: Moment) -> bool:
        """The run is about to go on. Note what has been edited, and return whether anything was."""
        if self.start is not None or self.glances or self.is_exposed:
            self.untouched_until = min(self.untouched_until, moment.events)
        if self.start is None:
            self.start = _start_of(self.roots)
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
        if changes and self.is_complete:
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
        self.bytes += 40 * (len(parts) + brought.size) + sum(map(_bytes, changes))
        met = tuple((addresses[key], value) for key, value in brought.met.items())
        return Edit(moment, kernel.now, changes, met, brought if brought.objects else None)

    def reset_stats(self, kernel: Kernel, moment: Moment) -> None:
        self.edits.append(Edit(moment, kernel.now))
        self.apply(self.edits[-1], kernel)

    # Replaying

    def snapshots(self) -> Iterator[Snapshot]:
        return filter(None, chain([self.start], (edit.brought for edit in self.edits)))

    def obstacles(self) -> Iterator[str]:
        """Reasons not even to try a replay, as it would do what cannot be undone."""
        if not self.is_complete:
            yield f"the edits between steps came to over {MOST_BYTES // 10**6} MB"
        for edit in self.edits:
            if INTERRUPT in edit.moment.pauses:
                yield f"values were edited while Ctrl-C held event {edit.moment.events} midway"
        for snapshot in self.snapshots():
            for value in snapshot.beyond_restoring():
                what = "has lost its first items" if type(value) is list else "cannot be rewound"
                yield f"the model uses {snapshot.name(value)}, which {what}"
            for one in snapshot.objects:
                if is_users(one) and mentions(one.__code__).writes_file:
                    yield f"{one.__qualname__} writes a file, and would do so again"

    def everything(self) -> Snapshot:
        """The present state of all that a replay can touch."""
        owners = (one.owner for snapshot in self.snapshots() for one in snapshot.saved)
        return Snapshot(chain(self.roots, global_generators(), owners), thorough=True)

    def build(self, build: Callable[[], Built]) -> Built:
        """Build a kernel from the model's values as they were when the simulation was made."""
        present = Snapshot(
            (one.owner for one in self.origins.saved), thorough=True, leaves=UNCOPIED
        )
        self.origins.restore()
        try:
            return build()
        finally:
            present.restore()

    def apply(self, edit: Edit, kernel: Kernel) -> None:
        """Repeat an edit on a kernel that is at its moment."""
        kernel.move_clock(edit.now)
        if not edit.changes:
            kernel.reset_statistics()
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


_last_start: list[Snapshot] = []


def _start_of(roots: list[Any]) -> Snapshot:
    """Replications of a model that leads only to code can share one snapshot."""
    for last in _last_start:
        if identical(last.roots, roots) and not last.changed():
            return last
    start = Snapshot(roots)
    is_code = all(isinstance(one, (Scope, *UNCOPIED)) for one in start.objects)
    _last_start[:] = [start] * (is_code and start.is_whole)
    return start


def _bytes(change: Change) -> int:
    states = [change.state, change.before and change.before.state]
    return 500 + sum(map(getsizeof, states)) + 5000 * (change.kind in GENERATORS[1:])


def take_back(edits: list[Edit]) -> None:
    """Leave the objects that these edits gave to the model as they were when given."""
    for edit in reversed(edits):
        if edit.brought is not None:
            edit.brought.restore()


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
        for patch, owner, values in fields:
            patch.restore(owner, values, Swaps())
        for (owner, old_kind, before), kind, state in wholes:
            is_fresh = kind in GENERATORS or (kind is ITEMS and not state)
            is_untouched = kind not in GENERATORS and not old_kind.differs(owner, before)
            if is_untouched or (restarting and is_fresh):
                kind.restore(owner, state, Swaps())

    return make_again


def _values_of(blueprint: Blueprint) -> Iterator[Any]:
    for defaults in blueprint.defaults.values():
        yield from defaults.values()
    for group in blueprint.model.roster.groups:
        yield from group.values.values()
        for given in group.exceptions.values():
            yield from given.values()
