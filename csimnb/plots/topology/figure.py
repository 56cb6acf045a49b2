"""`topology`: the picture, with its legend and notes, as a matplotlib figure."""

import textwrap
from collections.abc import Callable, Iterable
from functools import lru_cache
from itertools import groupby
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PathCollection
from matplotlib.figure import Figure
from matplotlib.patches import FancyBboxPatch
from matplotlib.path import Path
from matplotlib.text import Text
from matplotlib.transforms import Bbox

from csimnb.model.model import Model
from csimnb.plots.headings import Headings, headings_of, place_headings
from csimnb.plots.locator import AxesLocator
from csimnb.plots.style import (
    BLUE,
    GREEN,
    GREY,
    ORANGE,
    VERMILION,
    new_figure,
    one_line,
    text_scale,
)
from csimnb.plots.topology.scene import ACTIVE, LOST, QUEUE, Picture, Scene, model_picture
from csimnb.plots.topology.shapes import Box, Label, Line, Shape, arrow, bounds, cut
from csimnb.simulation.simulation import Simulation
from csimnb.wording import ModelError

_WIDEST, _MARGIN = 18 * 72, 8  # points
_HEADROOM = 22  # points, so that a title does not shrink a flat picture
_LARGEST = 1.3  # times its own size
_KEY = {
    "active": "ran last",
    "in flight": "message in flight",
    "at port": "messages at the port",
    "cut": "cut by a partition",
    "holds": "held by",
    "queues": "queues for",
    "deadlock": "deadlock: waits for",
}


def topology(model_or_simulation: Model | Simulation, ax: Axes | None = None) -> Figure:
    """Draw the devices, ports and links of a model, and return the figure.

    For a simulation it also shows the device that ran last, the messages in flight and at each
    port, who holds and who queues for each resource, crashes, partitions, and the cycle of a
    deadlock. Past a hundred devices, groups are folded into one box each. The picture is scaled to
    fit the figure, or `ax`.
    """
    if isinstance(model_or_simulation, Simulation):
        picture = Scene(model_or_simulation).picture()
        stop, now = model_or_simulation.last_stop, model_or_simulation.now
        picture.notes.insert(0, str(stop) if stop and stop.cycle else f"Time {now:.10g}.")
    elif isinstance(model_or_simulation, Model):
        picture = model_picture(model_or_simulation)
    else:
        raise ModelError(f"topology draws a Model or a Simulation, not {model_or_simulation!r}.")
    shapes = [*picture.shapes, *_footer(picture)]
    if ax is None:
        size = bounds(shapes, _MARGIN).size + 1j * _HEADROOM
        size *= min(text_scale(), _WIDEST / size.real) / 72
        ax = new_figure(size.real, size.imag, layout="none").add_axes((0, 0, 1, 1))
    draw(shapes, ax)
    figure: Figure = ax.figure.figure
    return figure


def _footer(picture: Picture) -> list[Shape]:
    extent = bounds(picture.shapes)
    width = max(extent.size.real, 260)
    left = extent.centre.real - extent.size.real / 2
    x, y = left, extent.centre.imag + extent.size.imag / 2 + 16
    shapes: list[Shape] = []
    for mark in (mark for mark in _KEY if mark in picture.marks):
        label = Label(_KEY[mark], 0j, GREY)
        if x + 22 + label.size.real > left + width:
            x, y = left, y + 13
        shapes += _sample(mark, complex(x + 9, y))
        shapes.append(label._replace(centre=complex(x + 22 + label.size.real / 2, y)))
        x += 34 + label.size.real
    y += 14 * bool(shapes)
    for line in textwrap.wrap(one_line(" ".join(picture.notes)), int(width / 4.4)):
        label = Label(line, 0j, GREY)
        shapes.append(label._replace(centre=complex(left + label.size.real / 2, y), flush=True))
        y += 11
    return shapes


def _sample(mark: str, centre: complex) -> Iterable[Shape]:
    lines = {"holds": GREEN, "queues": ORANGE, "deadlock": VERMILION}
    if mark in lines:
        return arrow([centre - 9, centre + 9], lines[mark], 1.5, dashed=mark != "holds")
    if mark == "cut":
        return cut(centre + 5, 1, LOST)
    if mark == "in flight":
        return [Box(centre + 5, 7 + 7j, BLUE, radius=3.5)]
    return [Box(centre + 2, 14 + 9j, ACTIVE if mark == "active" else QUEUE, ORANGE, 2.5)]


def draw(shapes: list[Shape], ax: Axes) -> None:
    """Draw shapes in the middle of those axes, smaller if they do not fit."""
    Fitted(shapes, ax).refresh()


class Fitted(AxesLocator):
    """Shapes that are scaled again whenever the room for them changes."""

    def __init__(self, shapes: list[Shape], ax: Axes, largest: float = _LARGEST) -> None:
        super().__init__(ax)
        self._shapes, self._extent = shapes, bounds(shapes, _MARGIN)
        self._largest, self._size = largest * text_scale(), 0j
        self._runs: list[tuple[list[Shape], list[Artist]]] = []

    def show(self, shapes: list[Shape]) -> None:
        """Show other shapes, in the place and at the scale of the first."""
        self._shapes = shapes
        if self._size:
            self._fit(self._size)

    def _place(self, room: Bbox) -> Bbox:
        page = np.array(self.ax.figure.bbox.size) * 72 / self.ax.figure.dpi
        title, xlabel, ylabel = headings_of(self.ax)
        low, high = np.add(room.get_points() * page, [[ylabel, xlabel], [0, -title]])
        high = np.maximum(high, low + 1)
        place_headings(self.ax, Headings(0, 0, 0))
        if (size := complex(*(high - low).round(6))) != self._size:
            self._size, self._runs = size, []
            self._fit(size)
        return Bbox([low / page, high / page])

    def _fit(self, room: complex) -> None:
        ax, (centre, size, *_) = self.ax, self._extent
        scale = min(room.real / size.real, room.imag / size.imag, self._largest)
        low, high = centre - room / scale / 2, centre + room / scale / 2
        ax.set(xlim=(low.real, high.real), ylim=(high.imag, low.imag))
        earlier, self._runs = self._runs, []
        # Neighbours of one kind share an artist, and keep their place in the order of painting.
        for layer, (kind, neighbours) in enumerate(groupby(self._shapes, type)):
            run = list(neighbours)
            is_same = layer < len(earlier) and earlier[layer][0] == run
            artists = earlier[layer][1] if is_same else _ARTISTS[kind](run, scale)
            for artist in artists:
                artist.set(zorder=layer, in_layout=False, clip_on=False)
            self._runs.append((run, artists))
        self._replace_artists([artist for _, artists in self._runs for artist in artists])


def _boxes(boxes: list[Box], scale: float) -> list[Artist]:
    paths = []
    for box in boxes:
        outline = _outline(box.size, box.radius)
        paths.append(Path(np.add(outline.vertices, _pair(box.centre)), outline.codes))
    return [
        PathCollection(
            paths,
            facecolors=[box.fill for box in boxes],
            edgecolors=[box.colour for box in boxes],
            linewidths=[box.width * scale for box in boxes],
        )
    ]


@lru_cache(maxsize=256)
def _outline(size: complex, radius: float) -> Path:
    if size == complex(2 * radius, 2 * radius):
        return Path.circle(radius=radius)
    style = f"round,pad=0,rounding_size={radius}"
    return FancyBboxPatch(_pair(-size / 2), *_pair(size), boxstyle=style).get_path()


def _lines(lines: list[Line], scale: float) -> list[Artist]:
    return [
        LineCollection(
            [list(map(_pair, line.points)) for line in lines],
            colors=[line.colour for line in lines],
            facecolors=[line.colour if line.filled else "none" for line in lines],
            linewidths=[line.width * scale for line in lines],
            linestyles=[(0, (3, 2)) if line.dashed else "solid" for line in lines],
        )
    ]


def _labels(labels: list[Label], scale: float) -> list[Artist]:
    return [
        Text(
            *_pair(label.centre - label.flush * label.size.real / 2 + 0.35j * label.font),
            label.text,
            color=label.colour,
            size=label.font * scale,
            weight="bold" if label.bold else "normal",
            ha="left" if label.flush else "center",
            parse_math=False,
            usetex=False,
        )
        for label in labels
    ]


def _pair(point: complex) -> tuple[float, float]:
    return point.real, point.imag


_ARTISTS: dict[type, Callable[[Any, float], list[Artist]]] = {
    Box: _boxes,
    Line: _lines,
    Label: _labels,
}
