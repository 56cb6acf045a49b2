"""What a picture is made of. A point is a complex number, in typographic points, with y down."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from csimnb.plots.diagram.lettering import text_width
from csimnb.plots.style import INK

_BOLD = 1.15  # times as wide as plain letters


class Box(NamedTuple):
    """A rectangle with round corners. `tip` is for where the pointer rests on it."""

    centre: complex
    size: complex
    fill: str = "none"
    colour: str = "none"
    radius: float = 4.0
    width: float = 1.0
    tip: str = ""


class Line(NamedTuple):
    """A line through points; `filled`, it is a polygon."""

    points: Sequence[complex]
    colour: str
    width: float = 1.0
    dashed: bool = False
    filled: bool = False


class Label(NamedTuple):
    """One line of text."""

    text: str
    centre: complex
    colour: str = INK
    font: float = 7.5
    bold: bool = False
    flush: bool = False  # with its left edge, which centring only estimates

    @property
    def size(self) -> complex:
        return complex(text_width(self.text, self.font) * _BOLD**self.bold, self.font * 1.2)


Shape = Box | Line | Label


def bounds(shapes: Iterable[Shape], margin: float = 0.0) -> Box:
    """Return the box round all of these."""
    points: list[complex] = []
    for shape in shapes:
        if isinstance(shape, Line):
            points.extend(shape.points)
        else:
            points += shape.centre - shape.size / 2, shape.centre + shape.size / 2
    xs, ys = [point.real for point in points] or [0], [point.imag for point in points] or [0]
    low, high = complex(min(xs), min(ys)), complex(max(xs), max(ys))
    return Box((low + high) / 2, high - low + 2 * complex(margin, margin))


def overlap(one: Box | Label, other: Box | Label) -> bool:
    """Return whether two shapes cover each other."""
    apart, reach = one.centre - other.centre, (one.size + other.size) / 2
    return abs(apart.real) < reach.real and abs(apart.imag) < reach.imag


def cross(centre: complex, colour: str, reach: float = 3.5) -> list[Shape]:
    return [
        Line([centre - arm * reach, centre + arm * reach], colour, 1.8) for arm in (1 + 1j, 1 - 1j)
    ]


def cut(centre: complex, along: complex, colour: str) -> list[Shape]:
    """Return two strokes across a line, which runs `along` that unit vector."""
    arm = along * (1.5 - 4.5j)
    middles = centre - 1.8 * along, centre + 1.8 * along
    return [Line([middle - arm, middle + arm], colour, 1.6) for middle in middles]


def arrow(
    points: Sequence[complex],
    colour: str,
    width: float = 1.0,
    dashed: bool = False,
    both_ways: bool = False,
) -> list[Shape]:
    """Return a line with a head at its end, or at both."""
    shapes: list[Shape] = [Line(points, colour, width, dashed)]
    for tip, before in [(points[-1], points[-2]), (points[0], points[1])][: 1 + both_ways]:
        along = (tip - before) / abs(tip - before) * (0.75 + width / 4)
        wings = [tip, tip - along * (6.5 + 2.6j), tip - along * (6.5 - 2.6j)]
        shapes.append(Line(wings, colour, 0.5, filled=True))
    return shapes
