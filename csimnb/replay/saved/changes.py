"""The user's edits as plain data, and making them again in another simulation."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any

from csimnb.kernel import Actor, Kernel
from csimnb.replay.edits import Change, Edit
from csimnb.replay.journal import Journal
from csimnb.replay.saved.notebook import generator_as_data, set_generator
from csimnb.replay.saved.plain import Decoder, Encoder, NotPlain, decode, encode
from csimnb.state.catalogue import DEVICE, LENGTH, kinds_of
from csimnb.state.kinds import WHOLE, Entries, Fields, Generator, Kind, Length, Unordered
from csimnb.state.scopes import Variable, global_generators
from csimnb.state.snapshot import Saved, Snapshot, Swaps, restore
from csimnb.state.values import ABSENT
from csimnb.state.walk import Walk, follow

Data = dict[str, Any]
_PARTS = {
    Kind: "items",
    Entries: "entries",
    Fields: "attributes",
    Unordered: "members",
    Length: "tail",
}


class ChangeWriter:
    """Writes a journal's changes, in order. Each value is as it was when the model was given it."""

    def __init__(self, journal: Journal, kernel: Kernel) -> None:
        self.kernel = kernel
        self.earlier = {id(one.owner): one.state for one in reversed(journal.baseline.saved)}
        self.encode = Encoder(earlier=self.earlier)

    def __call__(self, change: Change, edit: Edit) -> Data | None:
        """None unless it gave a plain value to a notebook variable, or to a part of a device."""
        numbers = self.encode.numbers
        count = len(numbers)
        try:
            if any(part is old for _, old in edit.met for part in change.parts):
                return None  # it gave the run one of the run's own objects
            return self._data(change)
        except NotPlain:
            while len(numbers) > count:
                numbers.popitem()
            return None

    def _data(self, change: Change) -> Data:
        (anchor, way), kind, key, value = change[:4]
        if isinstance(kind, Generator) and not way:
            return generator_as_data(Saved(anchor, kind, value))
        if isinstance(anchor, Variable) and not way:
            first = Encoder(earlier=self.earlier)(self.earlier[id(anchor)][0])
            return {"variable": anchor.name, "first": first, "value": self.encode(value[0])}
        if type(anchor) is int:
            data: Data = {"device": self.kernel.devices[anchor].name}
        elif id(anchor) in self.encode.numbers:
            data = {"inside": self.encode.numbers[id(anchor)]}
        else:
            raise NotPlain
        data |= {"way": [[_name_of(step), place] for step, place in way], "part": _name_of(kind)}
        if key is not WHOLE:
            data["key"] = self.encode(key)
        if value is not ABSENT:
            data["value"] = self.encode(value)
        return data


class ChangeMaker:
    """Makes saved changes, in order. `device(name)` gives a device as the user would get it."""

    def __init__(self, device: Callable[[str], Any]) -> None:
        self.device = device
        self.decode = Decoder()
        self.holders: list[str | None] = []  # the device that got each of the decoded collections
        self.variables: dict[str, Variable] = {}
        self.users_values: dict[str, object] = {}
        self.generators = Snapshot(global_generators())  # as they were last set
        self.users_generators = self.generators.saved
        self.drawn_from: set[int] = set()  # the ids of those that the run itself has used

    def start_variables(self, changes: Iterable[Data], roots: list[Any]) -> None:
        """A notebook variable starts as it did then, if it has a value that it had in that run."""
        values: dict[str, list[Any]] = {}
        for change in changes:
            if "variable" in change:
                values.setdefault(change["variable"], [change["first"]]).append(change["value"])
        for one in Walk(roots).objects if values else ():
            if isinstance(one, Variable) and _is_among(one.get(), values.get(one.name, [])):
                self.variables[one.name], self.users_values[one.name] = one, one.get()
                one.set(decode(values[one.name][0]))

    def restore_notebook(self) -> None:
        for name, value in self.users_values.items():
            self.variables[name].set(value)
        restore(self.users_generators)

    def restore_unused_generators(self) -> None:
        """Only others drew from those in the saved run, so they stay the user's."""
        self._note_draws()
        restore([one for one in self.users_generators if id(one.owner) not in self.drawn_from])

    def _note_draws(self) -> None:
        self.drawn_from.update(id(one.owner) for one in self.generators.changed())

    def __call__(self, change: Data) -> None:
        if "generator" in change:
            self._note_draws()
            set_generator(change)
            self.generators = Snapshot(global_generators())
            return
        key = self.decode(change["key"]) if "key" in change else WHOLE
        value = self.decode(change["value"]) if "value" in change else ABSENT
        holder = self.holders[change["inside"]] if "inside" in change else change.get("device")
        self.holders += [holder] * (len(self.decode.made) - len(self.holders))
        if "variable" in change:
            if change["variable"] in self.variables:
                self.variables[change["variable"]].set(value)
            return
        device = holder and self.device(holder)  # so that the journal notices the change
        owner = self.decode.made[change["inside"]] if "inside" in change else device
        for name, place in change["way"]:
            owner = follow(owner, [(_kind_of(owner, name), place)])
        _kind_of(owner, change["part"]).put(owner, key, value, Swaps())


def _name_of(kind: Kind) -> str:
    if type(kind) not in _PARTS:
        raise NotPlain
    return _PARTS[type(kind)]


def _kind_of(owner: object, name: str) -> Kind:
    kinds = (DEVICE,) if isinstance(owner, Actor) else (*kinds_of(owner), LENGTH)
    return {_PARTS.get(type(kind)): kind for kind in reversed(kinds)}[name]


def _is_among(value: object, encoded: list[Any]) -> bool:
    try:
        return encode(value) in encoded
    except NotPlain:
        return False
