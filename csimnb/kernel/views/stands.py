"""The places where threads stand."""

from __future__ import annotations

from functools import cache
from types import CodeType
from typing import Any, NamedTuple

from csimnb.kernel.core.frames import span_at
from csimnb.kernel.core.threads import DELAYED, Thread
from csimnb.kernel.primitives.kernel import Kernel
from csimnb.kernel.recording.recorder import Recorder
from csimnb.kernel.views.tasks import lines_of, waiting_frame


class StandingPlace(NamedTuple):
    """A call at which the threads of one type wait. The figures are since the warm-up."""

    device: Any  # one of those that stood there
    routine: str
    wait: str
    code: CodeType
    span: tuple[int, int, int, int]
    stack: list[CodeType]  # of a thread that kept one there, outermost first
    threads: int
    peak: int
    mean: float
    share_of_peak: int  # how much lower the peak of all threads would have been without these


def standing_places(kernel: Kernel) -> list[StandingPlace]:
    """Over the whole run if it is recorded, and otherwise at this moment."""
    if not isinstance(kernel.observer, Recorder):
        return _at_present(kernel)
    stands, found = kernel.observer.stands, []
    span = kernel.now - stands.since
    for one in stands.found.values():
        stands.settle(one)
        where = one.routine, one.wait, one.place.code, one.place.span, one.stack
        mean = one.time_stood(kernel.now) / span if span else float(one.threads)
        counts = one.threads, one.peak, mean, stands.peak - one.peak_elsewhere
        found.append(StandingPlace(kernel.devices[one.device], *where, *counts))
    return [place for place in found if place.peak]


def _at_present(kernel: Kernel) -> list[StandingPlace]:
    found: dict[object, list[Any]] = {}
    span_of = cache(span_at)  # a call's offset changes as Python specializes it
    for thread in kernel.standing:
        frame, device = waiting_frame(kernel, thread), kernel.devices[thread.device]
        if frame is not None and (wait := _wait_of(thread)):
            span = span_of(frame.f_code, frame.f_lasti)
            key = type(device), id(frame.f_code), span
            if key not in found:
                lines = lines_of(kernel, thread) if thread.extras.worker else []
                stack = [f.f_code for f, _ in lines]
                found[key] = [0, device, thread.routine.name, wait, frame.f_code, span, stack]
            found[key][0] += 1
    return [StandingPlace._make([*where, *[count] * 4]) for count, *where in found.values()]


def _wait_of(thread: Thread) -> str:
    """Empty for one that is running, or has just been interrupted."""
    if thread.state == DELAYED:
        return "DELAY"
    return "" if thread.queue is None else thread.queue.describe(thread.request)
