"""A hash of each part of a run's state, to tell whether a replay has come to the same."""

from __future__ import annotations

from typing import Any

from csimnb.kernel import Kernel, Stream, Subject, contents, variables_of
from csimnb.replay.baseline import Baseline
from csimnb.state.hashing import Hasher
from csimnb.state.values import are_constant


class _QuickHasher(Hasher):
    """Python's own hash of a stream is several times as quick, but differs between processes."""

    def _content(self, value: Any) -> list[Any]:
        return [hash(value.getstate())] if type(value) is Stream else super()._content(value)


class Fingerprint:
    """Hashes of a kernel, and of the notebook values that its code can reach."""

    def __init__(self, kernel: Kernel, baseline: Baseline) -> None:
        self.timing = timing_of(kernel)
        self.notebook = notebook_hashes(baseline)
        hasher = _QuickHasher(baseline.numbers)
        self.devices = [hasher(_values_of(device)) for device in kernel.devices]
        self.others: list[tuple[Subject, int]] = [("how the run failed", kernel.error is None)]
        self.others += ((what, hasher(values)) for what, values in contents(kernel))

    def difference(self, other: Fingerprint, kernel: Kernel, baseline: Baseline) -> str:
        """Words for the first thing that differs, or "" if nothing does."""
        if self.timing != other.timing:
            return "the times or the order of events"
        if self.devices != other.devices:
            pairs = zip(kernel.devices, self.devices, other.devices, strict=True)
            return f"the variables of {next(one.name for one, a, b in pairs if a != b)}"
        # The baseline may have grown between the two.
        for saved, a, b in zip(baseline.saved, self.notebook, other.notebook, strict=False):
            if a != b:
                return f"the value of {baseline.name(saved.owner)}"
        for mine, theirs in zip(self.others, other.others, strict=False):
            if mine != theirs:
                if isinstance(what := mine[0], str):
                    return what
                return f"the local variables of {kernel.devices[what[0]].name}.{what[1]}"
        return "" if len(self.others) == len(other.others) else "the threads and statistics"


def timing_of(kernel: Kernel) -> tuple[int, int, float]:
    return kernel.count, kernel.order_hash, kernel.time_sum


def notebook_hashes(baseline: Baseline) -> list[int]:
    """A hash for each saved state. It is 0 for plain data that is unchanged, which is quicker."""
    hasher = Hasher(baseline.numbers)
    return [
        0
        if are_constant(one.kind.parts(one.state)) and not one.differs()
        else hasher.of_state(one.owner, one.kind)
        for one in baseline.saved
    ]


def _values_of(device: Any) -> list[Any]:
    return [*sorted(variables_of(device).items()), getattr(device, "_streams", None)]
