"""Running a kernel in slices, between which there is time for Ctrl-C, a deadline and a bar."""

from __future__ import annotations

from contextlib import ExitStack
from math import inf
from time import perf_counter

from csimnb.kernel import Kernel
from csimnb.running.collector import full_passes_spaced
from csimnb.running.ctrl_c import StopOnCtrlC
from csimnb.running.progress import Progress

NO_LIMIT = 2**62
SLICE = 0.05  # seconds
LONG = 0.005  # seconds, after which setting the collector up for a run pays


def drive(
    kernel: Kernel,
    until: float,
    last_event: int,
    seconds: float = inf,
    progress: bool | None = False,
) -> str:
    """Return the kernel's reason for stopping; or "paused" after `seconds`, or "interrupted"."""
    bar = Progress(kernel, until, progress)
    with StopOnCtrlC(kernel) as ctrl_c:
        started = perf_counter()
        deadline, long_from = started + seconds, started + LONG
        exits: ExitStack | None = None  # a step is too short to pay for one
        events = 100 if seconds == inf else 1
        try:
            while True:
                reason = kernel.run(until, min(last_event, kernel.count + events))
                if ctrl_c.pressed and reason in ("step", "paused"):
                    return "interrupted"
                if reason != "step" or kernel.count >= last_event:
                    return reason
                now = perf_counter()
                if now >= deadline:
                    return "paused"
                if exits is None and now > long_from:
                    exits = ExitStack()
                    exits.enter_context(full_passes_spaced())
                growth = min(SLICE, deadline - now) / max(now - started, 1e-9)
                events, started = int(events * min(4.0, growth)) + 1, now
                bar.update()
        finally:
            if exits is not None:
                exits.close()
            bar.close()
