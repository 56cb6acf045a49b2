"""Sparing Python's cycle collector work that cannot find garbage."""

from __future__ import annotations

import gc
from collections.abc import Iterator
from contextlib import contextmanager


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
def older_objects_set_aside() -> Iterator[None]:
    """For a long run. Its own garbage is still collected, without a look at every library."""
    if gc.get_freeze_count():  # an outer run, or the user, has done so
        yield
        return
    if gc.isenabled():
        gc.collect(1)  # or this young garbage would grow old without being counted
    thresholds = gc.get_threshold()
    gc.freeze()
    # Full passes come sooner when few objects are old, so space them as the libraries' would.
    gc.set_threshold(*thresholds[:2], 4 * thresholds[2])
    try:
        yield
    finally:
        if gc.isenabled() and gc.get_count()[2] > thresholds[2]:  # a pass is due, and cheap now
            gc.collect()
        gc.set_threshold(*thresholds)
        gc.unfreeze()
