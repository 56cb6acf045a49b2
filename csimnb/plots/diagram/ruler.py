"""The ruler under the lanes: which time each stretch of the axis stands for."""

from typing import NamedTuple

import numpy as np
from matplotlib.ticker import MaxNLocator

from csimnb.plots.diagram import looks
from csimnb.plots.diagram.lettering import text_width
from csimnb.plots.diagram.scene import Scene, instants_in_view
from csimnb.plots.diagram.selection import Selection
from csimnb.plots.diagram.sheet import Sheet, View
from csimnb.plots.style import GREY
from csimnb.trace import Trace
from csimnb.trace.columns import NONE, Floats, Ints, Mask

HEIGHT = 17.0  # points
_BETWEEN_TICKS = 6.0
_FAN_PAD = 2.0
_MISLEADING = 10.0  # points from a fan's own place


class Tick(NamedTuple):
    """A place on the axis, and what is written under it."""

    x: float
    text: str


def caption(selection: Selection) -> str:
    """Return what the axis means."""
    trace = selection.trace
    time = "Simulated time" if trace.run else "Virtual time"
    if selection.axis == "time":
        return time
    if selection.axis == "realtime":
        return "Event number" if trace.run else "Real time, ms"
    if trace.instants:
        return f"{time}, in causal order"
    return "Causal order, with the lanes' range of LVT" if trace.is_clock.any() else "Causal order"


def paint_ruler(sheet: Sheet, scene: Scene) -> None:
    """Draw the ticks that have room, and shade each instant that is wide enough to see."""
    view, selection, trace = sheet.view, scene.selection, scene.selection.trace
    if not len(trace):
        return
    if selection.axis == "causal" and trace.instants:
        ticks = _paint_instants(sheet, scene)
    elif selection.axis == "causal" and trace.is_clock.any():
        ticks = _clock_ranges(selection, view)
    else:
        whole = selection.axis != "time"
        locator = MaxNLocator(max(1, int(view.width / 60)), steps=[1, 2, 5, 10], integer=whole)
        places = np.asarray(locator.tick_values(view.left, view.right))
        places = places[~_inside_fans(scene, view, places)]
        ticks = list(map(Tick, places, _numbers(places, exact=True)))

    starts, _, ends = view.across(scene.shaded_fans).T
    sheet.areas(scene.fan_look, starts - _FAN_PAD, 0, ends + _FAN_PAD, view.height)
    sheet.lines(looks.RULE, 0, view.height, view.width, view.height, clip=False)
    edge, kept = -np.inf, []
    for place, text in ticks:
        x, width = float(view.across(place)), text_width(text)
        left = min(max(x - width / 2, -4), view.width + 4 - width)
        if 0 <= x <= view.width and left >= max(edge + _BETWEEN_TICKS, -4):
            sheet.text(text, left, view.height + 10, GREY)
            edge = left + width
            kept.append(x)
    sheet.lines(looks.RULE, kept, view.height, kept, view.height + 3.5, clip=False)


def _inside_fans(scene: Scene, view: View, places: Floats) -> Mask:
    """Return where a tick would mislead, because a fan there stands for another place."""
    (start, own, end), x = view.across(scene.fans).T, view.across(places)[:, None]
    return np.asarray(((start < x) & (x < end) & (abs(x - own) > _MISLEADING)).any(axis=1))


def _paint_instants(sheet: Sheet, scene: Scene) -> list[Tick]:
    view, trace = sheet.view, scene.selection.trace
    assert trace.instants is not None
    time, first, last = trace.instants
    instants = instants_in_view(scene.selection, view)
    count = min(len(instants), len(scene.instants) or 2 + int(view.width / 70))
    chosen = np.linspace(instants.start, instants.stop - 1, count).round().astype(np.int64)
    # A simulation's LVT records are not drawn, so its instants begin one place later.
    left = np.maximum(first[chosen] + (0.5 if trace.run else -0.5), view.left)
    right = np.minimum(last[chosen] + 0.5, view.right)
    if scene.instants:
        sheet.areas(looks.INSTANT, view.across(left), 0, view.across(right), view.height)
    timed = np.isfinite(time[chosen])
    return list(map(Tick, ((left + right) / 2)[timed], _numbers(time[chosen][timed])))


def _clock_ranges(selection: Selection, view: View) -> list[Tick]:
    """Lanes that keep their own time have no one time at a place, but a lowest and a highest."""
    low, high = max(view.left, selection.extent[0]), min(view.right, selection.extent[1])
    lanes = np.flatnonzero(selection.level != NONE)
    if low > high or not len(lanes):
        return []
    places = np.unique(np.linspace(np.ceil(low), high, 2 + int(view.width / 30)).astype(np.int64))
    clocks = _clocks_at(selection.trace, lanes, places)
    lowest, highest = np.fmin.reduce(clocks), np.fmax.reduce(clocks)
    values = np.unique([lowest, highest])
    written = dict(zip(values, _numbers(values), strict=True))
    ticks: list[Tick] = []
    for place, ends in zip(places, zip(lowest, highest, strict=True), strict=True):
        if not np.isnan(ends[0]):
            text = "\N{EN DASH}".join(written[end] for end in dict.fromkeys(ends))
            ticks += [] if ticks and ticks[-1].text == text else [Tick(place, text)]
    return ticks


def _clocks_at(trace: Trace, lanes: Ints, places: Ints) -> Floats:
    """Return each lane's LVT at each place, by a binary search of all the lanes at once."""
    start, stop = (
        np.searchsorted(trace.lane, lanes, side, trace.by_lane)[:, None]
        for side in ("left", "right")
    )
    last = np.broadcast_to(start - 1, (len(lanes), len(places)))
    for power in reversed(range(int((stop - start).max()).bit_length())):
        trial = last + (1 << power)
        reached = trace.position[trace.by_lane.take(trial, mode="clip")] <= places
        last = np.where((trial < stop) & reached, trial, last)
    return np.where(last >= start, trace.time[trace.by_lane[last]], np.nan)


def _numbers(values: Floats, exact: bool = False) -> list[str]:
    """Write numbers with enough digits to tell them apart."""
    largest = np.abs(values[np.isfinite(values)]).max(initial=1)
    for digits in range(14 if exact else min(15, max(4, len(f"{largest:.0f}") + 1)), 18):
        texts = [f"{value + 0.0:.{digits}g}" for value in values]
        if len(set(texts)) == len(np.unique(values)):
            break
    return texts
