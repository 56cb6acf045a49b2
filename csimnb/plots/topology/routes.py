"""The paths of lines between boxes, and free places for labels."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from csimnb.plots.topology.shapes import Box, Label

LOOP = 17.0  # how much higher each of a box's loops is than the one before
_STEPS = np.linspace(0, 1, 161)
_BENDS = (0, 16, -16, 26, -26, 38, -38, 54, -54, 76, -76)


class Route:
    """A path, by distance along it."""

    def __init__(self, points: Any) -> None:
        self._points = points
        self._distances = np.append(0, np.cumsum(abs(np.diff(points))))
        self.length = float(self._distances[-1])
        straight = self.length < abs(points[-1] - points[0]) + 1e-6
        self.points = self.every(self.length if straight else 4)

    def at(self, distance: float) -> complex:
        """Return the point that far from the start."""
        return complex(np.interp(distance, self._distances, self._points))

    def middle(self) -> tuple[complex, complex]:
        """Return the point halfway along, and the direction there as a unit vector."""
        half = self.length / 2
        along = self.at(half + 1) - self.at(half - 1)
        return self.at(half), along / abs(along) if along else 1

    def every(self, step: float) -> list[complex]:
        """Return points about that far apart, from one end to the other."""
        distances = np.linspace(0, self.length, max(2, round(self.length / step) + 1))
        return list(map(complex, np.interp(distances, self._distances, self._points)))

    def beside(self, label: Label, distances: Iterable[float]) -> Iterable[Label]:
        """Yield the label on either side of the path at each distance, the upper side first."""
        size = label.size
        for distance in distances:
            along = self.at(distance + 1) - self.at(distance - 1)
            if along:
                normal = along / abs(along) * (-1j if along.real >= 0 else 1j)
                reach = (abs(normal.real) * size.real + abs(normal.imag) * size.imag) / 2 + 2.5
                for side in (1, -1):
                    yield label._replace(centre=self.at(distance) + side * reach * normal)

    def reversed(self) -> "Route":
        return Route(self._points[::-1])


class Obstacles:
    """Rectangles that are taken."""

    def __init__(self, shapes: Iterable[Box | Label] = ()) -> None:
        pairs = [(shape.centre, shape.size) for shape in shapes]
        self._centres, self._sizes = np.array(pairs, complex).reshape(-1, 2).T

    def add(self, centres: Sequence[complex], size: complex) -> None:
        self._centres = np.append(self._centres, centres)
        self._sizes = np.append(self._sizes, [size] * len(centres))

    def hits(self, centres: Any, size: complex) -> int:
        """Return how often rectangles of that size, at those centres, cover one of these."""
        apart, reach = np.subtract.outer(centres, self._centres), (self._sizes + size) / 2
        return int(np.sum((abs(apart.real) < reach.real) & (abs(apart.imag) < reach.imag)))


def between(start: Box, end: Box, others: Obstacles, offset: float = 0, bend: float = 0) -> Route:
    """Return a path from edge to edge, `offset` to one side, that bends round the other boxes."""
    span = end.centre - start.centre
    normal = span / abs(span) * -1j
    shift = float(np.clip(offset, -9, 9))
    hump = 1 - abs(2 * _STEPS - 1) ** max(2, abs(span) / 60)
    best: tuple[int, Any] | None = None
    for detour in _BENDS:
        height = bend + offset - shift + (detour + offset if detour else 0)
        if height * bend < bend**2:  # a bend that was asked for may only grow
            continue
        points = start.centre + span * _STEPS + normal * (shift + height * hump)
        points = _from_edge(_from_edge(points, start)[::-1], end)[::-1]
        hits = others.hits(points[::2], 7 + 7j) - Obstacles([start, end]).hits(points[::2], 7 + 7j)
        if best is None or hits < best[0]:
            best = hits, points
        if not hits:
            break
    assert best is not None
    return Route(best[1])


def loop(box: Box, number: int) -> Route:
    """Return a path from a box back to it: above and below by turns, and ever larger."""
    rank, below = divmod(number, 2)
    turn, outwards = np.pi * _STEPS, 1j if below else -1j
    half = min(11 + 7 * rank, box.size.real / 2 - 2) + (4 + 24 * rank) * np.sin(turn)
    height = box.size.imag / 2 + 1 + (7 + LOOP * (rank + 1)) * np.sin(turn)
    return Route(box.centre - half * np.cos(turn) + outwards * height)


def _from_edge(points: Any, box: Box) -> Any:
    """The path from where it leaves the box."""
    apart, reach = points - box.centre, box.size / 2 + (1 + 1j)
    depth = np.maximum(abs(apart.real) / reach.real, abs(apart.imag) / reach.imag)
    first = max(1, int(np.argmax(depth > 1.001)))
    edge = np.interp(1, depth[first - 1 : first + 1], points[first - 1 : first + 1])
    return np.append(edge, points[first:])
