"""What a timeline shows, before it has a size."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

import pandas as pd

from csimnb.plots.diagram.selection import Filter, matching
from csimnb.plots.style import BLUE, GREEN, ORANGE, PURPLE, SKY, VERMILION, YELLOW, one_line
from csimnb.wording import ModelError, suggest

MOST_ROWS = 250
COLOURS = (BLUE, ORANGE, GREEN, PURPLE, SKY, VERMILION, YELLOW, "#7A5C3E", "#332288", "#999933")
OTHER = "#9A9A9A"


class Look(NamedTuple):
    """A kind of bar, or of mark if it has a `marker`. Its `title` is for the legend."""

    title: str
    colour: str
    marker: str = ""
    is_backdrop: bool = False  # other bars may lie over it


class Row(NamedTuple):
    """Rows of one `group` lie together. One that `is_crowd` counts bars that overlap."""

    name: str
    group: str = ""
    is_crowd: bool = False


@dataclass
class Gantt:
    """`bars` has the columns row, look, start and end, and may have label and depth.

    A row and a look are places in those lists. A bar lies inside as many others as its depth.
    """

    rows: list[Row]
    looks: list[Look]
    bars: pd.DataFrame
    span: tuple[float, float]
    notes: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        label, depth = self.bars.get("label", ""), self.bars.get("depth", 0)
        types = {"row": int, "look": int, "start": float, "end": float, "depth": int}
        self.bars = self.bars.assign(label=label, depth=depth)[[*types, "label"]].astype(types)


def nothing(span: tuple[float, float], note: str) -> Gantt:
    """Return a chart with no rows, and a sentence on why."""
    return Gantt([], [], pd.DataFrame(columns=["row", "look", "start", "end"]), span, [note])


def chosen(only: Filter, known: Iterable[str], nouns: str) -> list[str]:
    """Return the names that `only` asks for, in its order."""
    names = list(dict.fromkeys(known))
    found, unknown = matching(only, names)
    if unknown:
        hint = suggest(unknown[0], names[:1000], nouns)
        raise ModelError(f"None of the {nouns} is named {one_line(unknown[0], 60)!r}. {hint}")
    return found


def coloured(titles: list[str], colours: tuple[str, ...] = COLOURS) -> dict[str, Look]:
    """Return a look for each title. Those past the last colour share one."""
    looks = {title: Look(title, colour) for title, colour in zip(titles, colours, strict=False)}
    return looks | dict.fromkeys(titles[len(colours) :], Look("others", OTHER))


def first_of(shown: int, total: int, nouns: str) -> list[str]:
    """Return a sentence on the rows that are left out, if any are."""
    return [f"The first {shown:,} of {total:,} {nouns}."] * (shown < total)


def within(table: pd.DataFrame, span: tuple[float, float]) -> pd.DataFrame:
    """Return the rows whose time from start to end meets the span."""
    return table[(table["start"] <= span[1]) & (table["end"] >= span[0])]
