"""Whether a larger size of a model would fit, going by the smaller ones."""

from __future__ import annotations

from math import inf, log
from pathlib import Path

import psutil

from csimnb.experiments.measurement import TOO_LARGE, Measurement
from csimnb.simulation.measures import MEGABYTE

_SHARE = 0.8  # of the free memory
_SMALL_SIZE = 1000  # a size that is tried with no smaller one to go by
_NOISE_MB, _NOISE_MAPPINGS = 10, 500  # a smaller growth is mostly noise


def free_memory_mb() -> float:
    """What one measurement may take, of the machine's memory or of its container's."""
    group = "/sys/fs/cgroup/memory"
    allowed = min(_setting(f"{group}.max"), _setting(f"{group}/memory.limit_in_bytes"))
    free: float = psutil.virtual_memory().available
    return _SHARE * min(free, allowed - psutil.Process().memory_info().rss) / MEGABYTE


def _setting(path: str) -> float:
    try:
        return int(Path(path).read_text())
    except (OSError, ValueError):  # not Linux, or "max"
        return inf


class Growth:
    """What one version has taken at each size so far."""

    def __init__(self, limit_mb: float) -> None:
        self.limit_mb = limit_mb
        self.mapping_limit = _setting("/proc/sys/vm/max_map_count")
        self.memory: list[tuple[int, float]] = []
        self.mappings: list[tuple[int, float]] = []
        self.tried = 0
        self.overflowed = False

    def note(self, size: int, measured: Measurement) -> None:
        self.tried = size
        self.overflowed = measured.reason == TOO_LARGE
        if measured.costs:
            self.memory.append((size, measured.costs["memory_mb"]))
            self.mappings.append((size, measured.mappings))

    def smaller_size_first(self, size: int) -> int | None:
        """A size to measure first, if this one is over ten times the last."""
        smaller = None
        while size > 10 * self.tried and size // 10 >= max(_SMALL_SIZE, self.tried + 1):
            smaller = size = size // 10
        return smaller

    def objection(self, size: int) -> str:
        """Why this size is not to be attempted; empty if it is."""
        if (memory := _forecast(self.memory, size, _NOISE_MB)) > self.limit_mb:
            return f"It would need about {memory:,.0f} MB, and may have {self.limit_mb:,.0f}."
        if (mappings := _forecast(self.mappings, size, _NOISE_MAPPINGS)) > self.mapping_limit:
            return (
                f"It would need about {mappings:,.0f} memory mappings, and vm.max_map_count "
                f"allows {self.mapping_limit:,.0f}."
            )
        return f"Size {self.tried:,} did not fit." if self.overflowed else ""


def _forecast(seen: list[tuple[int, float]], size: int, noise: float) -> float:
    """Go on from the last two: in a straight line, or as a power if they rise faster than one."""
    if len(seen) < 2 or seen[-1][1] - seen[-2][1] < noise:
        return 0.0
    (small, less), (large, more) = seen[-2:]
    power = log(more / less) / log(large / small) if less > noise / 2 else 1.0
    if power > 1.25:
        return float(more * (size / large) ** power)
    return more + (more - less) * (size - large) / (large - small)
