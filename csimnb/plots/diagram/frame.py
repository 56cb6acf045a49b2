"""What surrounds the lanes: their names, the legend, and the line that says what is left out."""

from math import ceil

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from csimnb.plots.diagram.lanes import ROW, Lanes
from csimnb.plots.diagram.lettering import FONT, shortened, text_width
from csimnb.plots.diagram.looks import Look
from csimnb.plots.diagram.sheet import Sheet, area_style, marker
from csimnb.plots.style import GREY, INK, one_line

NAME_FONT = 9.5
_LEGEND_FONT = 7.5
_HANDLE, _HANDLE_PAD, _COLUMN_PAD, _ROW_PAD = 1.7, 0.5, 1.3, 0.35  # in units of the legend's font
_LEGEND_ROW = _LEGEND_FONT * (1.2 + _ROW_PAD)


def names_width(names: list[str], width: float) -> float:
    """Return the room for the lanes' names in a diagram that wide."""
    longest = sorted(names, key=len)[-30:]
    widest = max((text_width(one_line(name, 60), NAME_FONT) for name in longest), default=0)
    return min(ceil(widest), width / 4) + 12  # whole, or rounding could cut the widest name


def paint_names(sheet: Sheet, lanes: Lanes, names: list[str], levels: range, room: float) -> None:
    """Name the lanes in view: every one, or as many as have room."""
    size = float(np.clip(sheet.view.pitch * 0.75, 7, NAME_FONT))
    step = 1 if sheet.view.pitch >= size * 1.25 else int(np.ceil(size * 3 / sheet.view.pitch))
    for level in levels[-levels.start % step :: step]:
        y = float(lanes.axis(level))
        if 0 <= y <= sheet.view.height:
            name = shortened(one_line(names[level], 200), room - 12, size)
            sheet.text(name, -6 - text_width(name, size), y, INK, size)


def wrapped(phrases: list[str], width: float, most: int) -> list[str]:
    """Join phrases into at most so many lines, no wider than that."""
    lines: list[str] = []
    for phrase in phrases:
        joined = f"{lines[-1]}  ·  {phrase}" if lines else ""
        if joined and text_width(joined) <= width:
            lines[-1] = joined
        else:
            lines.append(shortened(one_line(phrase, 200), width))
    if len(lines) > most:
        lines[most - 1 :] = [shortened("  ·  ".join(lines[most - 1 :]), width)]
    return lines


def paint_footer(sheet: Sheet, lines: list[str], top: float, middle: float) -> None:
    """Write lines under the ruler."""
    for number, line in enumerate(lines):
        y = sheet.view.height + top + (number + 0.5) * ROW
        sheet.text(line, middle - text_width(line) / 2, y, GREY, FONT)


def legend_shape(looks: list[Look], width: float) -> tuple[int, float]:
    """Return the columns and the height of the flattest legend that fits that width."""
    extra = (_HANDLE + _HANDLE_PAD + _COLUMN_PAD) * _LEGEND_FONT
    widths = [text_width(look.title, _LEGEND_FONT) + extra for look in looks]
    for rows in range(1, len(looks) + 1):
        columns = -(-len(looks) // rows)
        if columns == 1 or sum(map(max, np.array_split(widths, columns))) <= width:
            return columns, rows * _LEGEND_ROW + 3
    return 1, 0


def replace_legend(ax: Axes, looks: list[Look], columns: int, magnified: float) -> None:
    """Stand a legend on the top right corner of the axes, in the place of any other."""
    if earlier := ax.get_legend():
        earlier.remove()
    if not looks:
        return
    legend = ax.legend(
        [_handle(look, magnified) for look in looks],
        [look.title for look in looks],
        ncols=columns,
        loc="lower right",
        bbox_to_anchor=(1, 1),
        frameon=False,
        fontsize=_LEGEND_FONT * magnified,
        labelcolor=GREY,
        handlelength=_HANDLE,
        handletextpad=_HANDLE_PAD,
        columnspacing=_COLUMN_PAD,
        labelspacing=_ROW_PAD,
        borderpad=0,
        borderaxespad=0.4,
    )
    legend.set_in_layout(False)


def _handle(look: Look, magnified: float) -> Artist:
    if look.shape == "mark":
        return marker(look, [], [], min(1, 7 / look.size) * magnified)
    if look.shape == "line":
        width = min(look.size, 5) * magnified
        return Line2D([], [], color=look.colour, lw=width, ls=look.dashes, solid_capstyle="butt")
    return Patch(**area_style(look))
