"""Room for the titles and axis labels that users add to a figure which lays itself out."""

from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.text import Text
from matplotlib.transforms import Bbox, ScaledTranslation, Transform

_PAD = 4.0  # points


class Headings(NamedTuple):
    """Points for an axes' title, its x label and its y label."""

    title: float
    xlabel: float
    ylabel: float


def headings_of(ax: Axes) -> Headings:
    """Return the room that each needs, which is 0 for one that has no text."""
    title = max(map(_thickness, _titles(ax)), default=0.0)
    return Headings(title, _thickness(ax.xaxis.label), _thickness(ax.yaxis.label))


def place_headings(ax: Axes, distances: Headings) -> None:
    """Put each so many points outside the axes, and show no other part of matplotlib's frame."""

    def moved(right: float, up: float) -> Transform:
        return ax.transAxes + ScaledTranslation(right / 72, up / 72, ax.figure.dpi_scale_trans)

    for title in _titles(ax):
        title.set_transform(moved(0, distances.title + _PAD * 1.5))
    ax.set_frame_on(False)
    ax.axison = bool(ax.get_xlabel() or ax.get_ylabel())
    if ax.axison:
        along, up = ax.xaxis.label.get_position()[0], ax.yaxis.label.get_position()[1]
        ax.xaxis.set_label_coords(along, 0, moved(0, -distances.xlabel - _PAD / 2))
        ax.yaxis.set_label_coords(0, up, moved(-distances.ylabel - _PAD / 2, 0))


def clear_of_figure_headings(ax: Axes, room: Bbox) -> Bbox:
    """Return what `suptitle`, `supxlabel` and `supylabel` leave of a part of the figure."""
    figure, (left, bottom, right, top) = ax.figure, room.extents
    width, height = np.array(figure.bbox.size) * 72 / figure.dpi
    for text in figure.texts:
        (x, y), words = text.get_position(), text.get_text()
        if words and words == figure.get_suptitle() and y > 0.5:
            top = min(top, y - _thickness(text) / height)
        elif words and words == figure.get_supxlabel() and y < 0.5:
            bottom = max(bottom, y + _thickness(text) / height)
        elif words and words == figure.get_supylabel() and x < 0.5:
            left = max(left, x + _thickness(text) / width)
    return Bbox.from_extents(left, bottom, right, top) if left < right and bottom < top else room


def _titles(ax: Axes) -> list[Text]:
    texts = [child for child in ax.get_children() if type(child) is Text and child.get_text()]
    return [text for text in texts if text not in ax.texts]


def _thickness(text: Text) -> float:
    if not text.get_text():
        return 0.0
    lines = text.get_text().count("\n") + 1
    return text.get_fontproperties().get_size_in_points() * 1.3 * lines + _PAD
