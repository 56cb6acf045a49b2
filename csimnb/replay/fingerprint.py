"""A hash of each part of a run's state, to tell whether a replay has come to the same."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any

from csimnb.kernel import (
    Kernel,
    variables_of,
)
from csimnb.replay.contents import Subject, contents
from csimnb.state.hashing import Hasher
from csimnb.state.kinds import SCOPE
from csimnb.state.scopes import global_generators
from csimnb.state.snapshot import Snapshot


class Fingerprint:
    """Hashes of a kernel and of its surroundings, each with words for what it covers."""

    def __init__(self, kernel: Kernel, roots: list[Any]) -> None:
        self.timing = kernel.count, kernel.order_hash, kernel.time_sum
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
    yield "how the run failed", [kernel.error is None]
    generators = {id(one): name for one, name in zip(global_generators(), _GLOBAL, strict=False)}
    for owner, kind, state in Snapshot(roots).saved:
        if kind is SCOPE:
            yield from ((f"the value of {name}", [value]) for name, value in sorted(state.items()))
        elif id(owner) in generators:
            yield f"the draws from {generators[id(owner)]}", [owner]
    yield from contents(kernel)


_GLOBAL = ("the global random", "NumPy's global generator")
