"""Turning a model into a kernel with live devices and links."""

from __future__ import annotations

import gc
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from csimnb.kernel import (
    CONTEXT,
    NO_ROUTINE,
    Actor,
    Census,
    Kernel,
    Recorder,
    Wire,
    assigner,
    is_atom,
    lay_channel,
)
from csimnb.model.device import Device, declared_variables, latest
from csimnb.model.links import Link
from csimnb.model.model import Model, check_declared
from csimnb.model.roster import Group
from csimnb.running.copying import Memo, fill
from csimnb.running.slots import SMALL, can_have_slots, fill_shortcuts, shortcuts_of


class Blueprint:
    """A model and its types as they are now. Every kernel built from it starts alike."""

    def __init__(self, model: Model, seed: object, records: int, livelock_limit: int) -> None:
        self.model = model.copy()
        self.seed = seed
        self.records = records
        self.livelock_limit = livelock_limit
        self.types = {group.kind: latest(group.kind) for group in model.roster.groups}
        self.defaults = {kind: declared_variables(kind) for kind in self.types.values()}

    def build(self) -> Kernel:
        kernel = Kernel()
        kernel.livelock_limit = self.livelock_limit
        classes = {kind: self._live_class(kind) for kind in self.defaults}
        for kind, live in classes.items():
            kernel.registry.censuses[live] = Census(kind.__name__)
        shared: Memo = {}
        with _building(kernel):
            for group in self.model.roster.groups:
                kind = self.types[group.kind]
                self._add_devices(kernel, group, kind, classes[kind], shared)
            for link in self.model.links:
                _lay(kernel, link)
        if self.records:
            recorder = kernel.recorder = Recorder(kernel, self.records)
            for live in classes.values():
                live.__setattr__ = assigner(recorder.variables, live.__setattr__)
        return kernel

    def _live_class(self, kind: type[Device]) -> Any:
        is_small, is_plain = self.model.roster.size <= SMALL, can_have_slots(kind)
        shortcuts = shortcuts_of(kind) if is_small and is_plain else ()
        in_dict = is_small or self.records or not is_plain  # the recorder needs one
        variables = () if in_dict else tuple(self.defaults[kind])
        body = {
            "__slots__": variables + shortcuts,
            "__slotted__": variables,
            "__readable__": is_plain,  # the recorder may put a property in a variable's place
            "__shortcuts__": shortcuts,
            "__roster__": self.model.roster,
            "__seed__": self.seed,
            "__module__": kind.__module__,
            "__qualname__": kind.__qualname__,
        }
        metaclass: Any = type(kind)
        return metaclass(kind.__name__, (kind,), body)

    def _add_devices(
        self, kernel: Kernel, group: Group, kind: type[Device], live: Any, shared: Memo
    ) -> None:
        defaults = self.defaults[kind]
        for given in (group.values, *group.exceptions.values()):
            if not given.keys() <= defaults.keys():  # the type has been redefined since
                check_declared(group.name, kind, given)
        values = {**defaults, **group.values}
        plain = all(is_atom(value) for value in values.values())
        devices, new, start_up = kernel.devices, Actor.__new__, None
        shortcuts, first_routine = live.__shortcuts__, getattr(kind, "start_up", None)
        for index in range(group.size):
            device: Any = new(live)
            number = device._number = len(devices)
            devices.append(device)
            if shortcuts:
                fill_shortcuts(device, shortcuts)
            if plain and index not in group.exceptions:
                for name, value in values.items():
                    setattr(device, name, value)
            else:
                fill(device, defaults, {**group.values, **group.exceptions.get(index, {})}, shared)
            if index == 0 and first_routine is not None:
                start_up = kernel.registry.method(NO_ROUTINE, first_routine, device, True)
            if start_up is not None:
                kernel.start_up(number, start_up)


@contextmanager
def _building(kernel: Kernel) -> Iterator[None]:
    """Let the kernel own the facilities that get copied, and spare the collector futile passes."""
    outer, collecting = CONTEXT.building, gc.isenabled()
    CONTEXT.building = kernel
    gc.disable()
    try:
        yield
    finally:
        CONTEXT.building = outer
        if collecting:
            gc.enable()


def _lay(kernel: Kernel, link: Link) -> None:
    source, out_port, target, in_port, direction, queue, rate, overhead, latency = link
    wire = Wire(rate, overhead, latency)
    lay_channel(kernel, source, out_port, target, in_port, wire, queue)
    if direction != "smplx":
        back = wire if direction == "hdplx" else Wire(rate, overhead, latency)
        lay_channel(kernel, target, in_port, source, out_port, back, queue)
