"""What a replay needs besides the model: the notebook at the start, and every later edit.

Whenever control returns to the user, the journal saves the notebook values that the model's code
leads to, and the devices that the user has been handed. What differs when the run goes on is an
edit. To keep a step quick, large values are left out. Who changed those is found out on going back.
"""

from __future__ import annotations

from collections import ChainMap
from collections.abc import Callable, Container, Iterable, Iterator
from itertools import islice
from sys import getsizeof
from typing import Any, TypeVar

from csimnb.debugging.moment import INTERRUPT, Moment
from csimnb.kernel import Actor, Kernel
from csimnb.replay.baseline import Baseline
from csimnb.replay.edits import Address, Change, Edit
from csimnb.replay.start import Start
from csimnb.running.build import Blueprint
from csimnb.running.collector import collector_paused
from csimnb.source.files import is_users
from csimnb.state.catalogue import LENGTH
from csimnb.state.kinds import WHOLE
from csimnb.state.scopes import generators_open_to, libraries_in
from csimnb.state.snapshot import Saved, Snapshot, restore
from csimnb.state.values import CODE
from csimnb.state.walk import is_data

NOTEBOOK = -1  # in place of a device's number
BUDGET = 1000  # values that are compared at each step, in the notebook and in each device
MOST_DEVICES = 10_000  # whose edits are noticed between two steps
STILL_TRACKED = 16  # of which the latest are still tracked after the next step
MOST_BYTES = 300_000_000  # that the edits of a run may take, roughly

Built = TypeVar("Built")


class Journal:
    def __init__(self, blueprint: Blueprint) -> None:
        self.blueprint = blueprint
        with collector_paused():
            self.given = Snapshot(_values_of(blueprint), is_data)
        latencies = (link.faults.delay for link in blueprint.model.links if link.faults)
        shared = filter(_may_be_shared, self.given.objects)
        self.roots = [*blueprint.types.values(), *blueprint.checks, *latencies, *shared]
        self.baseline = Baseline(self.roots)
        self.edits: list[Edit] = []
        self.bytes = 0
        self.tracked: dict[int, Snapshot] = {}
        self.in_notebook: set[int] = set()  # ids of the baseline's objects, but for devices' own
        self.always_tracked: set[int] = set()  # and of those in which no edit can have been missed
        self.run_changed: dict[int, dict[Any, int]] = {}  # the event count, by id and key
        self.exact_until: Moment | None = None  # no edit before it can have been missed

    def track_device(self, kernel: Kernel, device: int) -> None:
        """The user is about to get this device, and may edit it."""
        if device in self.tracked:
            self.tracked[device] = self.tracked.pop(device)
        elif len(self.tracked) < MOST_DEVICES:
            self._track(kernel, device)

    def _track(self, kernel: Kernel, whose: int) -> None:
        if whose != NOTEBOOK:
            self.tracked[whose] = Snapshot([kernel.devices[whose]], None, self.in_notebook, BUDGET)
            return
        old, new = self.tracked.get(whose), Snapshot(self.roots, budget=BUDGET)
        self.tracked[whose] = new
        self.always_tracked &= new.steps.keys()
        self.always_tracked -= {id(self._address(new, one).anchor) for one in new.left_out}
        if old is not None:  # what was out of sight may have been changed by the run
            hidden = (new.steps.keys() - old.steps.keys()) | set(map(id, old.left_out))
            hidden -= set(map(id, new.left_out))
            if hidden := hidden & self.baseline.numbers.keys():
                saved = (one for one in self.baseline.saved if id(one.owner) in hidden)
                self._note_run_changed(filter(Saved.differs, saved), kernel.count)

    def pause(self, kernel: Kernel, moment: Moment) -> None:
        """Control returns to the user. What has changed since `resume`, the run has changed."""
        self.exact_until = self.exact_until or moment
        if len(self.tracked) > STILL_TRACKED + 1:
            devices = (whose for whose in reversed(self.tracked) if whose != NOTEBOOK)
            kept = [NOTEBOOK, *reversed(list(islice(devices, STILL_TRACKED)))]
            self.tracked = {whose: self.tracked[whose] for whose in kept}
        for whose, snapshot in self.tracked.items():
            if changed := snapshot.changed():
                if whose == NOTEBOOK:
                    self._note_run_changed(changed, kernel.count)
                if caught_up := snapshot.caught_up(changed):
                    self.tracked[whose] = caught_up
                else:
                    self._track(kernel, whose)

    def _note_run_changed(self, changed: Iterable[Saved], events: int) -> None:
        for owner, kind, state in changed:
            if id(owner) in self.baseline.numbers:
                keys = kind.changes(owner, state) if isinstance(state, dict) else [WHOLE]
                self.run_changed.setdefault(id(owner), {}).update(dict.fromkeys(keys, events))

    def resume(self, kernel: Kernel, moment: Moment) -> bool:
        """The run is about to go on. Note what has been edited, and return whether anything was."""
        changed = self._changed(kernel)
        if not changed:
            return False
        is_edited = self._add_edit(kernel, moment, changed)
        self.track_afresh(kernel, changed)
        return is_edited

    def note_edits(self, kernel: Kernel, moment: Moment) -> bool:
        """Like `resume`, but `remove_last` can take it back."""
        return self._add_edit(kernel, moment, self._changed(kernel))

    def remove_last(self) -> None:
        edit = self.edits.pop()
        self.bytes -= _bytes(edit)
        if edit.brought is not None:
            self.baseline.remove_last()

    def track_afresh(self, kernel: Kernel, whose: Iterable[int] | None = None) -> None:
        for one in list(self.tracked if whose is None else whose):
            self._track(kernel, one)
        self.in_notebook |= self.tracked[NOTEBOOK].steps.keys() & self.baseline.numbers.keys()

    def _changed(self, kernel: Kernel) -> dict[int, list[Saved]]:
        if NOTEBOOK not in self.tracked:
            self._start(kernel)
        return {whose: found for whose, one in self.tracked.items() if (found := one.changed())}

    def _start(self, kernel: Kernel) -> None:
        start = Start(self.roots, BUDGET)
        self.baseline.add(start.snapshot)
        self._save_global_generators(start.libraries | libraries_in(self.given.objects))
        self.in_notebook = set(self.baseline.numbers)
        self.always_tracked = set(start.snapshot.steps)
        if start.is_small:
            self.tracked[NOTEBOOK] = start.snapshot
        else:
            self._track(kernel, NOTEBOOK)

    def _save_global_generators(self, libraries: set[str], known: Container[int] = ()) -> None:
        """A library may draw from these where the model's own code does not name them."""
        generators = generators_open_to(libraries)
        if new := [one for one in generators if id(one) not in self.baseline.numbers]:
            self.baseline.add(Snapshot(new, known=known))

    # Edits

    def _add_edit(self, kernel: Kernel, moment: Moment, changed: dict[int, list[Saved]]) -> bool:
        changes: dict[tuple[int, int, Any], Change] = {}
        for whose in sorted(changed):  # what a device leads to as well counts as the device's
            for owner, kind, state in changed[whose]:
                address = self._address(self.tracked[whose], owner)
                for key, value in kind.changes(owner, state).items():
                    at = self._run_changed_at(owner, key)
                    change = Change(address, kind, key, value, whose == NOTEBOOK, at)
                    changes[id(owner), id(kind), key] = change
        if not changes or self.bytes > MOST_BYTES:
            return False
        self.add(self.edit_of(changes.values(), moment, kernel.now, self.tracked.values()))
        return True

    def _run_changed_at(self, owner: object, key: Any) -> int:
        counts = self.run_changed.get(id(owner), {})
        if key is WHOLE:
            return max(counts.values(), default=0)
        return max(counts.get(key, 0), counts.get(WHOLE, 0))

    def _address(self, snapshot: Snapshot, value: Any) -> Address:
        way = []
        for holder, kind, part in snapshot.way_to(value):
            if id(value) in self.baseline.numbers:
                break
            way.append((kind, part))
            value = holder
        anchor = value._number if isinstance(value, Actor) else value
        return Address(anchor, tuple(reversed(way)))

    def edit_of(
        self, changes: Iterable[Change], moment: Moment, now: float, seen: Iterable[Snapshot] = ()
    ) -> Edit:
        """An edit whose changes may refer to the run's objects, as far as those were `seen`."""
        changes, shared = tuple(changes), self.baseline.numbers
        homes: dict[int, Any] = {key: snapshot for snapshot in seen for key in snapshot.steps}
        roots, known = [tuple(change.parts) for change in changes], ChainMap(homes, shared)
        brought = Snapshot(roots, known=known)
        if rows := self.baseline.rows_behind(brought.met):  # new code may do more than add to a log
            brought = Snapshot([*roots, *rows], known=known)
        met = [value for key, value in brought.met.items() if key not in shared]
        addressed = tuple((self._address(homes[id(value)], value), value) for value in met)
        return Edit(moment, now, changes, addressed, brought if brought.saved else None)

    def add(self, edit: Edit) -> None:
        self.edits.append(edit)
        self.bytes += _bytes(edit)
        if edit.brought is not None:
            self._save_global_generators(libraries_in(edit.brought.objects), edit.brought.steps)
            self.baseline.add(edit.brought)
            self.always_tracked |= edit.brought.steps.keys()

    def go_back_to(self, kernel: Kernel, moment: Moment) -> None:
        """The history now ends here, with this kernel."""
        self.exact_until = moment
        for counts in self.run_changed.values():
            counts.update({key: min(count, moment.events) for key, count in counts.items()})
        self.track_afresh(kernel)

    # Replaying

    def obstacles(self) -> Iterator[str]:
        """Reasons not even to try a replay."""
        if self.bytes > MOST_BYTES:
            yield f"the edits between steps came to over {MOST_BYTES // 10**6} MB"
        for edit in self.edits:
            if INTERRUPT in edit.moment.pauses:
                yield f"values were edited while Ctrl-C held event {edit.moment.events} midway"
        for value in self.baseline.unrestorable():
            yield f"the model uses {self.baseline.name(value)}, which cannot be rewound"

    def untracked_changes(self) -> dict[int, Saved]:
        """What has changed, where the journal cannot tell by whom; by place in the baseline.

        Each comes as it was when the journal last knew the whole of it.
        """
        known = {
            (id(change.address.anchor), change.kind): change.value
            for edit in self.edits
            for change in edit.changes
            if change.key is WHOLE and not change.address.way and change.kind is not LENGTH
        }
        found = {}
        for place, (owner, kind, state) in enumerate(self.baseline.saved):
            if id(owner) not in self.always_tracked or self.bytes > MOST_BYTES:
                last = Saved(owner, kind, known.get((id(owner), kind), state))
                if last.differs():
                    found[place] = last
        return found

    def build(self, build: Callable[[], Built]) -> Built:
        """Build a kernel from the model's values as they were when the simulation was made."""
        present = [one.as_now() for one in self.given.saved]
        restore([one for one in self.given.saved if one.kind.can_restore(one.owner, one.state)])
        try:
            return build()
        finally:
            restore(present)


def _bytes(edit: Edit) -> int:
    parts = [part for change in edit.changes for part in change.parts]
    brought = len(edit.brought.objects) if edit.brought else 0
    return 500 * (len(edit.changes) + brought) + sum(map(getsizeof, parts))


def _may_be_shared(value: object) -> bool:
    """Whether devices may get this very object, and not a copy."""
    return isinstance(value, CODE) or is_users(getattr(type(value), "__deepcopy__", None))


def _values_of(blueprint: Blueprint) -> Iterator[Any]:
    for defaults in blueprint.defaults.values():
        yield from defaults.values()
    for group in blueprint.model.roster.groups:
        yield from group.values.values()
        for given in group.exceptions.values():
            yield from given.values()
