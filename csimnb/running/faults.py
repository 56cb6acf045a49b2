"""Setting a kernel's given faults, and the values that a restarted device gets."""

from __future__ import annotations

from collections.abc import Iterator
from math import inf
from random import Random
from types import BuiltinMethodType, SimpleNamespace
from typing import Any

from csimnb.kernel import (
    Facility,
    Kernel,
    ModelError,
    add_crashes_by_chance,
    declared_facilities,
    renew,
    set_outages,
    sides_of,
    suggest,
    variables_of,
)
from csimnb.model.device import Device
from csimnb.model.faults import Fault, numbers_of
from csimnb.model.model import Model
from csimnb.model.roster import ByIndex
from csimnb.running.copying import Memo, fill


def inject(kernel: Kernel, faults: list[Fault], model: Model, seed: object) -> None:
    """`faults` have been checked against the model."""
    outages, crashing = [], []
    for place, fault in enumerate(faults):
        kind = fault["kind"]
        if kind == "exact":
            kernel.leave_nothing_to_chance()
        elif "down" in fault:
            crashing.append(fault)
        elif "among" in fault:
            kernel.add_chance(set(numbers_of(fault["among"], model)), kind, fault["chance"])
        elif "link" in fault:
            kernel.add_mishap(*model.sending_port(fault["link"]), kind, fault["message"])
        else:
            if kind == "crash":
                sides = dict.fromkeys(model.roster.numbers(fault["device"]), 0)
            else:
                sides = sides_of([numbers_of(one, model) for one in fault["groups"]], model.roster)
            outages.append((place, kind == "crash", sides, fault["at"], fault.get("until", inf)))
    if outages:
        set_outages(kernel, outages)
    for place, fault in enumerate(crashing):
        devices, end = set(numbers_of(fault["among"], model)), fault.get("until", inf)
        draw = Random(repr((seed, "crashes", place))).random
        add_crashes_by_chance(kernel, devices, fault["chance"], fault["down"], end, draw)


def durable_variables(kind: type[Device], declared: dict[str, Any]) -> list[str]:
    """Those that a restart keeps, or a ModelError."""
    given = getattr(kind, "__durable__", ())
    names = list(given) if isinstance(given, tuple | list | set | frozenset) else [given]
    for name in names:
        if not isinstance(name, str) or name not in declared:
            raise ModelError(
                f"{kind.__name__}.__durable__ names {name!r}, which is none of its variables. "
                f"{suggest(name, declared, 'variables')} Give a tuple of the names of class "
                'attributes, as in __durable__ = ("term", "log").'
            )
    return names


def _given_objects(model: Model) -> Iterator[object]:
    """The values that were given to devices, and those in the lists, dicts and sets among them."""
    groups = model.roster.groups
    pending: list[Any] = [one for group in groups for one in (group.values, group.exceptions)]
    seen: set[int] = set()
    while pending:
        value = pending.pop()
        yield value
        if isinstance(value, ByIndex):
            pending += value.values
        elif type(value) is BuiltinMethodType:
            pending.append(value.__self__)
        elif isinstance(value, list | dict | set) and id(value) not in seen:
            seen.add(id(value))
            pending += [*value, *getattr(value, "__dict__", {}).values()]
            pending += value.values() if isinstance(value, dict) else ()


class Refill:
    """Gives a device its first values again. What it shares with other devices stays as it is."""

    def __init__(self, model: Model, defaults: dict[Any, dict[str, Any]], shared: Memo) -> None:
        self.roster = model.roster
        self.defaults = defaults
        self.shared = shared
        self.durable = {kind: durable_variables(kind, one) for kind, one in defaults.items()}
        self.given_facilities: set[Facility] = set()  # as opposed to those that a type declares
        for copier in shared.values():  # a restart asks for no copy of an object's inner parts
            copies = copier.shared
            self.given_facilities = {one for one in copies.values() if isinstance(one, Facility)}
            outer = map(id, _given_objects(model) if copies else ())
            copier.shared = {key: copies[key] for key in outer if key in copies}
            copier.special_parts.clear()

    def __call__(self, kernel: Kernel, device: Any) -> None:
        kind = type(device).__base__
        place, index = self.roster.locate(device._number)
        group, defaults = self.roster.groups[place], self.defaults[kind]
        given = {**group.values, **group.exceptions.get(index, {})}
        volatile = {name: one for name, one in defaults.items() if name not in self.durable[kind]}
        own: Memo = {}
        # A device keeps its own resources and stores, which were made in the order of these.
        named = {one: one.name for one in declared_facilities(kernel, device)}  # fixes each name
        live = [one for one in named if one not in self.given_facilities]
        if live:
            own = dict(zip(self._unused(kernel, device, defaults, given), live, strict=False))
            for original, unused in self._unused(kernel, device, volatile, given).items():
                renew(own[original], unused)
        for name in variables_of(device).keys() - defaults.keys():
            object.__delattr__(device, name)
        fill(device, volatile, given, self.shared, own)

    def _unused(
        self, kernel: Kernel, device: Any, defaults: dict[str, Any], given: dict[str, Any]
    ) -> Memo:
        """Copies of the facilities in a device's defaults, by the ids of those."""
        stand_in = SimpleNamespace(name=device.name, index=device.index, __seed__=device.__seed__)
        copies: Memo = {}
        kernel.call_outside(fill, stand_in, defaults, given, self.shared, copies)
        return {key: one for key, one in copies.items() if isinstance(one, Facility)}
