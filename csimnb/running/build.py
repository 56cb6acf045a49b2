"""Turning a model into a kernel with live devices and links."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from csimnb.kernel import (
    FaultRecorder,
    Kernel,
    Recorder,
    is_atom,
)
from csimnb.model.device import Device, declared_variables, latest
from csimnb.model.faults import Fault
from csimnb.model.model import Model, check_declared
from csimnb.model.roster import Group
from csimnb.running.collector import collector_paused
from csimnb.running.copying import Memo, fill
from csimnb.running.faults import Refill, inject
from csimnb.running.live import live_class, record_assignments
from csimnb.running.ties import TieOrder, order_ties
from csimnb.source.files import is_library_module
from csimnb.source.rewriter import Rewriter


@dataclass(eq=False)
class Blueprint:
    """A model and its types as they are now. Every kernel built from it starts alike."""

    model: Model
    seed: object
    records: int
    livelock_limit: int
    stackless: bool
    ties: TieOrder
    faults: list[Fault]
    simulation: Callable[[], object]  # a weak reference, for the model's checks

    def __post_init__(self) -> None:
        self.model = self.model.copy()
        self.types = {group.kind: latest(group.kind) for group in self.model.roster.groups}
        self.defaults = {kind: declared_variables(kind) for kind in self.types.values()}
        self.checks = [check.function for check in self.model.checks.values()]

    def renewed(self, model: Model | None) -> Blueprint:
        """One with the same options, the latest types, and this model if one is given."""
        return replace(self, model=model or self.model)

    def build(self) -> Kernel:
        rewriter = Rewriter(self.defaults, self.stackless, self.records > 0)
        kernel = Kernel(rewriter, self.livelock_limit)
        classes = {
            kind: live_class(kind, tuple(names), __roster__=self.model.roster, __seed__=self.seed)
            for kind, names in self.defaults.items()
        }
        for kind, live in classes.items():
            kernel.add_type(live, kind.__name__)
        shared: Memo = {}
        with collector_paused():
            kernel.fill_devices(partial(self._add_groups, kernel, classes, shared))
            kernel.prepare_for_faults(self.seed, Refill(self.model, self.defaults, shared))
            for link in self.model.links:
                kernel.add_link(link)
        inject(kernel, self.faults, self.model, self.seed)
        if self.records:
            recorder = Recorder(kernel, self.records, is_library_module)
            kernel.attach_observer(recorder, FaultRecorder(recorder))
            for live in classes.values():
                record_assignments(live, recorder)
        checks = self.model.checks.items()
        if always := {name: check.function for name, check in checks if not check.at_end}:
            kernel.add_invariants(always, self.simulation)
        order_ties(kernel, self.ties, self.seed)
        return kernel

    def _add_groups(self, kernel: Kernel, classes: dict[type[Device], Any], shared: Memo) -> None:
        for group in self.model.roster.groups:
            kind = self.types[group.kind]
            self._add_devices(kernel, group, kind, classes[kind], shared)

    def _add_devices(
        self, kernel: Kernel, group: Group, kind: type[Device], live: Any, shared: Memo
    ) -> None:
        defaults = self.defaults[kind]
        for given in (group.values, *group.exceptions.values()):
            if not given.keys() <= defaults.keys():  # the type has been redefined since
                check_declared(group.name, kind, given)
        values = {**defaults, **group.values}
        plain = all(is_atom(value) for value in values.values())
        first = len(kernel.devices)
        for index in range(group.size):
            device = kernel.add_device(live)
            if plain and index not in group.exceptions:
                for name, value in values.items():
                    setattr(device, name, value)
            else:
                fill(device, defaults, {**group.values, **group.exceptions.get(index, {})}, shared)
        start_up = getattr(kind, "start_up", None)
        if start_up is not None and group.size:
            kernel.start_devices(live, start_up, first, group.size)
