"""A progress bar that appears only when a run turns out to be long, and someone is watching."""

from __future__ import annotations

import sys
from math import inf
from time import monotonic
from typing import Any

from csimnb.kernel import Kernel

DELAY = 2.0  # seconds


class Progress:
    def __init__(self, kernel: Kernel, until: float, wanted: bool | None) -> None:
        self.kernel = kernel
        self.start, self.until = kernel.now, until
        self.wanted = wanted
        self.due = monotonic() + DELAY
        self.bar: Any = None

    def update(self) -> None:
        if self.bar is None and monotonic() > self.due and self._is_watched():
            from tqdm.auto import tqdm

            span = self.until - self.start
            bounded = 0 < span < inf
            shape = "{percentage:3.0f}%|{bar}| {desc} [{remaining} left]" if bounded else "{desc}"
            self.bar = tqdm(total=span if bounded else None, bar_format=shape, leave=False)
        if self.bar is not None:
            kernel = self.kernel
            self.bar.set_description_str(f"time {kernel.now:,.6g}, {kernel.count:,} events", False)
            self.bar.update(kernel.now - self.start - self.bar.n)

    def _is_watched(self) -> bool:
        if self.wanted is None:
            return "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
        return self.wanted

    def close(self) -> None:
        if self.bar is not None:
            self.bar.close()
