"""Sparing Python's cycle collector work that cannot find garbage."""

from __future__ import annotations

import gc
from collections.abc import Iterator
from contextlib import contextmanager

_YOUNG_PASSES = 40  # to each full one; Python's own number is 10


@contextmanager
def collector_paused() -> Iterator[None]:
    """For building, which makes many objects and no garbage."""
    collecting = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if collecting:
            gc.enable()


@contextmanager
def full_passes_spaced() -> Iterator[None]:
    """For a long run, whose growing logs would have the collector look at every library often."""
    thresholds = gc.get_threshold()
    gc.set_threshold(*thresholds[:2], max(thresholds[2], _YOUNG_PASSES))
    try:
        yield
    finally:
        gc.set_threshold(*thresholds)
