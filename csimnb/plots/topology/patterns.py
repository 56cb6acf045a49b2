"""Regular arrangements of boxes: grids, snakes and rings."""

import cmath
from collections.abc import Mapping, Sequence
from math import ceil, pi, sqrt

Places = dict[int, complex]
Sizes = Sequence[complex]

ROW = 7  # the most stages of a pipeline in one row


def grid(cells: Mapping[int, tuple[float, float]], sizes: Sizes, gap: complex) -> Places:
    across = max(sizes[box].real for box in cells) + gap.real
    down = max(sizes[box].imag for box in cells) + gap.imag
    return {box: complex(column * across, row * down) for box, (row, column) in cells.items()}


def snake(boxes: list[int], sizes: Sizes, gap: complex) -> Places:
    columns = ceil(len(boxes) / ceil(len(boxes) / ROW))
    cells = {}
    for at, box in enumerate(boxes):
        row, column = divmod(at, columns)
        cells[box] = row, columns - 1 - column if row % 2 else column
    return grid(cells, sizes, gap)


def circle(boxes: list[int]) -> Places:
    """Clockwise from the top, and wider than tall, as the boxes are."""
    start = -pi / 2 - (pi / len(boxes) if len(boxes) % 2 == 0 else 0)
    turns = (cmath.rect(1, start + 2 * pi * at / len(boxes)) for at in range(len(boxes)))
    return {box: complex(1.7 * z.real, z.imag) for box, z in zip(boxes, turns, strict=True)}


def rectangle(ring: list[int], sizes: Sizes, gap: complex) -> Places:
    """Clockwise from the top left corner, round the origin."""
    columns = ceil(len(ring) / 3.6)
    right = (len(ring) - 2 * columns + 1) // 2
    left = len(ring) - 2 * columns - right
    x, y = (columns - 1) / 2, (right + 1) / 2
    cells = [
        *((-y, at - x) for at in range(columns)),
        *((at + 1 - y, x) for at in range(right)),
        *((y, x - at) for at in range(columns)),
        *((y - 2 * y * (at + 1) / (left + 1), -x) for at in range(left)),
    ]
    return grid(dict(zip(ring, cells, strict=True)), sizes, gap)


def winding(ring: list[int], sizes: Sizes, gap: complex) -> Places:
    """A long ring: to and fro down an even number of rows, and back up their left side."""
    rows = 2 * max(1, round(sqrt(len(ring)) / 2))
    columns = max(1, (len(ring) - 2) // rows)
    cells: dict[int, tuple[float, float]] = {}
    for at, box in enumerate(ring[: rows * columns]):
        row, column = divmod(at, columns)
        cells[box] = row, columns - 1 - column if row % 2 else column
    back = ring[rows * columns :][::-1]
    pitch = max(1, (rows - 1) / max(1, len(back) - 1))
    cells |= {box: (at * pitch, -1) for at, box in enumerate(back)}
    return grid(cells, sizes, gap)


def packed(places: Places, sizes: Sizes, gap: complex) -> Places:
    """Move each box to a cell of a square grid, keeping left and right, and up and down."""
    side = ceil(sqrt(len(places)))
    across = sorted(places, key=lambda box: places[box].real)
    cells: dict[int, tuple[float, float]] = {}
    for column, start in enumerate(range(0, len(across), side)):
        boxes = sorted(across[start : start + side], key=lambda box: places[box].imag)
        cells |= {box: (row + column % 2 / 2, column) for row, box in enumerate(boxes)}
    return grid(cells, sizes, gap)
