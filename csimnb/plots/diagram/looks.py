"""How each thing in a diagram looks. The legend lists them in this order."""

from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
from matplotlib.colors import to_rgb

from csimnb.plots.style import BLUE, GREEN, GREY, INK, ORANGE, PURPLE, SKY, VERMILION
from csimnb.trace.columns import Floats, Ints


@dataclass(frozen=True)
class Look:
    """A mark, line or area, and its entry in the legend if it has a `title`."""

    title: str
    shape: Literal["mark", "line", "area"]
    colour: str
    layer: float  # higher ones lie on top
    size: float = 1.0  # a mark's width or a line's, in points
    marker: str = "o"
    fill: str | None = None
    dashes: Any = "solid"
    hatch: str | None = None
    ink: str = INK  # of its label


VARIABLE = Look("variable", "mark", GREEN, 6, 4.5, "s", ink="#00624A")
EVENT = Look("event", "mark", ORANGE, 6, 4.5, "D", ink="#7A4F00")
SEND = Look("send", "mark", BLUE, 6, 4.5, ink="#00568A")
RECEIVE = Look("receive", "mark", BLUE, 6, 4.5, fill="white", ink=SEND.ink)
MESSAGE = Look("message", "line", BLUE, 4, 1.1)
ANTI = Look("anti-message", "line", BLUE, 4, 1.1, dashes=(0, (4, 2)))
QUEUED = Look("waits at port", "line", BLUE, 4, 1.3, dashes=(0, (1, 1.4)))
BACKWARDS = Look("runs backwards", "line", VERMILION, 4.5, 1.1, dashes=(0, (4, 2)))
UNMATCHED = Look("unmatched", "mark", VERMILION, 7, 5.5, "X", ink="#A34700")
UNRECEIVED = Look("not yet received", "mark", VERMILION, 7, 5, ink=UNMATCHED.ink)
LOST = Look("lost", "mark", "#C1121F", 7, 7, "x", ink="#C1121F")
DROPPED = replace(LOST, title="dropped", colour="#6A2C91")
RESUME = Look("resume", "line", "#A8477C", 4, 1.1, dashes=(0, (3, 1.5)), ink="#8E3566")
HANDOVER = Look("handover", "line", "#B07A00", 4, 1.0, dashes=(0, (5, 1.5, 1, 1.5)))
THREAD = Look("thread", "line", INK, 3, 1.6, ink=GREY)
CALL = Look("call", "area", GREY, 2.5, 0.8, fill="white", ink=GREY)
ARM = Look("sets trigger", "mark", GREY, 6, 4.5, ">", fill="white", ink=GREY)
ON_DELAY = Look("delay", "area", "#B5B5B5", 3.2, 0.5, fill="#E4E4E4")
ON_PORT = Look("blocked: port", "area", SKY, 3.2, 0.5, fill="#D3EBF9")
ON_SYNCHRON = Look("blocked: synchron", "area", PURPLE, 3.2, 0.5, fill="#F3DEEA")
ON_RESOURCE = Look("blocked: resource", "area", ORANGE, 3.2, 0.5, fill="#FBE9BF")
ON_UNKNOWN = Look("blocked earlier", "area", "#B5B5B5", 3.2, 0.5, fill="white")
CUT_SHORT = Look("wait cut short", "mark", VERMILION, 6, 4.5, "v", ink=UNMATCHED.ink)
DOWN = Look("crashed", "area", "#777777", 2.2, 0, fill="#DADADA", hatch="xxxxx")
CUT_OFF = Look("partitioned", "area", "#D9B400", 1.6, 0, fill="#FFF6C9", hatch="\\\\\\\\")
ROLLED_BACK = Look("rolled back", "area", "#E9A878", 1.5, 0, fill="#FBE9DC", hatch="/////")
INSTANT = Look("one instant", "area", "#EFF1F4", 1, 0, fill="#EFF1F4")
ONE_EVENT = replace(INSTANT, title="one event")
MILLISECOND = replace(INSTANT, title="one millisecond")
FOLDED = Look("records (darker: more)", "area", "#9AA5B1", 2, 0, fill="#9AA5B1")
CAUSES = Look("causes", "line", "#FFD27A", 1.8, 8)
EFFECTS = Look("effects", "line", "#9BE3CB", 1.8, 8)
CHOSEN = Look("chosen", "mark", INK, 9, 12, fill="none")

LEGEND = [look for look in list(globals().values()) if isinstance(look, Look) and look.title]

AXIS = Look("", "line", "#8A8A8A", 2, 0.9)
RULE = Look("", "line", "#AAAAAA", 2, 0.6)
STRETCH = Look("", "area", "#F3F4F6", 1, 0, fill="#F3F4F6")
BACKING = Look("", "area", "#FFFFFFD8", 5, 0, fill="#FFFFFFD8")
RESUMES = Look("", "mark", RESUME.colour, 6, 4.5, "D", ink=RESUME.ink)
TO_CROSS = {cross: Look("", "line", cross.colour, 4, 1.0) for cross in (LOST, DROPPED)}
OUTAGE_END = Look("", "mark", INK, 6, 15, "|")
THREAD_END = Look("", "mark", INK, 6, 6, "|")


def look_of_wait(on: str) -> Look:
    """Return the look of a thread that is blocked on that, such as "DELAY 2.5"."""
    if on.startswith("DELAY"):
        return ON_DELAY
    if on.startswith(("RECEIVE", "SEND")):
        return ON_PORT
    return ON_SYNCHRON if on.startswith("WAIT") else ON_RESOURCE


def density_colours(counts: Ints) -> Floats:
    """Return RGBA for cells with those counts of records: clear for none, darker for more."""
    colours = np.empty((*counts.shape, 4))
    colours[..., :3] = to_rgb(FOLDED.colour)
    colours[..., 3] = np.where(counts, 0.2 + 0.8 * (counts / counts.max(initial=1)), 0)
    return colours
