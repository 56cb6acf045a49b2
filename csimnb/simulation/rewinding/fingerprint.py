"""A hash of each part of a run's state, to tell whether a replay has come to the same."""

from __future__ import annotations

import marshal
from collections.abc import Iterable, Iterator
from enum import Enum
from types import MethodType
from typing import Any

from csimnb.kernel.backlog import Item
from csimnb.kernel.facilities import Facility
from csimnb.kernel.heap import Entry
from csimnb.kernel.routines import Actor, variables_of
from csimnb.kernel.scheduler import Kernel
from csimnb.kernel.stores import Store
from csimnb.kernel.synchrons import Synchron
from csimnb.kernel.values import Digest, text
from csimnb.kernel.waits import Wait
from csimnb.simulation.frames import lines_of
from csimnb.simulation.rewinding.kinds import ATOMS, CODE, LEAF, SCOPE, Data, is_constant, kind_of
from csimnb.simulation.rewinding.scopes import global_generators
from csimnb.simulation.rewinding.snapshot import Snapshot

Subject = str | tuple[int, str]  # words, or the device and routine that have some locals
STREAMS = 1000  # so many devices' own generators are compared, beside what they have drawn


class Hasher:
    """Hashes values by content. An object that it has met before counts only as that object."""

    def __init__(self) -> None:
        self.numbers: dict[int, int] = {}
        self.objects: list[Any] = []
        self.done = 0

    def __call__(self, values: Iterable[Any]) -> int:
        tokens = [value if type(value) in ATOMS else self._token(value) for value in values]
        result = hash(marshal.dumps(tokens, 2))
        while self.done < len(self.objects):
            result = hash((result, self._content(self.objects[self.done])))
            self.done += 1
        return result

    def _token(self, value: Any) -> Any:
        if type(value) in ATOMS:
            return value
        if isinstance(value, Actor):
            return ["device", value._number]
        if type(value) is MethodType:
            return [value.__name__, self._token(value.__self__)]
        if isinstance(value, tuple) and len(value) < 20:  # equal ones may or may not be one object
            return tuple(map(self._token, value))
        if id(value) not in self.numbers:
            self.numbers[id(value)] = len(self.objects)
            self.objects.append(value)
        return [self.numbers[id(value)]]

    def _content(self, value: Any) -> Any:
        if isinstance(value, set | frozenset):
            return Digest(value).hash
        if type(value) in (list, tuple, dict) and _is_plain(value):
            return marshal.dumps(value, 2)  # version 2 does not depend on what is shared
        kind = kind_of(value)
        if isinstance(kind, Data):
            return kind.plain(kind.save(value))
        if kind is CODE:
            return value.__name__
        if isinstance(value, Store):
            parts = list(value.items)
        elif kind is LEAF:
            hashes: object = type(value).__hash__
            by_value = hashes is not None and hashes is not object.__hash__
            shows = by_value or isinstance(value, Facility | Entry | Enum)
            return (repr if isinstance(value, float) else text)(value) if shows else 0
        else:
            state = kind.save(value)
            parts = [*state, *state.values()] if isinstance(state, dict) else state
        return marshal.dumps([type(value).__name__, *map(self._token, parts)], 2)


def _is_plain(value: Any) -> bool:
    return is_constant(value) and (type(value) is not dict or is_constant(value.values()))


def content_hash(value: object) -> int:
    return Hasher()([value])


class Fingerprint:
    """Hashes of a kernel and of its surroundings, each with words for what it covers."""

    def __init__(self, kernel: Kernel, roots: list[Any]) -> None:
        self.timing = kernel.count, kernel.order_print, kernel.time_print
        self.hasher = Hasher()
        self.devices = [self._device(device) for device in kernel.devices]
        self.others = [(what, self.hasher(values)) for what, values in _parts(kernel, roots)]
        del self.hasher

    def _device(self, device: Any) -> int:
        values = variables_of(device)
        return self.hasher([*map(values.get, sorted(values)), getattr(device, "_streams", None)])

    def difference(self, other: Fingerprint, kernel: Kernel) -> str:
        """Words for the first thing that differs, or "" if nothing does."""
        if self.timing != other.timing:
            return "the times or the order of events"
        if self.devices != other.devices:
            pairs = zip(kernel.devices, self.devices, other.devices, strict=True)
            return f"the variables of {next(one.name for one, a, b in pairs if a != b)}"
        for mine, theirs in zip(self.others, other.others, strict=False):
            if mine != theirs:
                if isinstance(what := mine[0], str):
                    return what
                return f"the local variables of {kernel.devices[what[0]].name}.{what[1]}"
        return "" if len(self.others) == len(other.others) else "the names that the model uses"


def _parts(kernel: Kernel, roots: list[Any]) -> Iterator[tuple[Subject, Iterable[Any]]]:
    registry = kernel.registry
    yield "how the run failed", [kernel.error is None]
    generators = {id(one): name for one, name in zip(global_generators(), _GLOBAL, strict=False)}
    for owner, kind, state in Snapshot(roots).saved:
        if kind is SCOPE:
            yield from ((f"the value of {name}", [value]) for name, value in sorted(state.items()))
        elif id(owner) in generators:
            yield f"the draws from {generators[id(owner)]}", [owner]
    for thread in kernel.pool.threads():
        places = [(line, *frame.f_locals.values()) for frame, line in lines_of(kernel, thread)]
        yield (thread.device, thread.routine.name), [thread.var, *places]
    if kernel.paused is not None:
        places = [tuple(frame.f_locals.values()) for frame, _ in lines_of(kernel, kernel.task)]
        yield (kernel.task.device, kernel.task.routine.name), places
    pending = [*kernel.agenda.in_order(), *registry.queued_waits()]
    yield "the pending events and messages", _held(pending)
    backlogs = (channel.far_end.backlog for channel in registry.channels if channel.far_end)
    yield "the waiting messages", (item.value for line in backlogs for item in line.in_order())
    for facility in (*registry.facilities, *registry.named_synchrons.values()):
        queue = facility._queue if isinstance(facility, Synchron) else None
        resumes = [item.value for item in queue.backlog.in_order()] if queue else []
        yield "the synchrons, resources and stores", [facility, *resumes]
    for device, by_name in registry.statistics.items():
        moments = [(one.count, one.average, one.squares) for one in by_name.values()]
        yield f"the statistics of {kernel.devices[device].name}", moments
    streams = (device._random for device in kernel.devices[:STREAMS])
    yield "the draws from self.random", streams


_GLOBAL = ("the global random", "NumPy's global generator")


def _held(entries: Iterable[Entry]) -> Iterator[Any]:
    for entry in entries:
        yield entry.time
        yield entry.var.value if isinstance(entry.var, Item) else entry.var
        if isinstance(entry, Wait) and entry.reserved is not None:
            yield entry.reserved.value
