"""The inside of a box at one frame: its units or stock, and its queue."""

from collections.abc import Iterator
from math import ceil, inf

from csimnb.plots.animation.stations import Station
from csimnb.plots.style import GREEN, GREY, VERMILION
from csimnb.plots.topology.shapes import Box

_ACROSS, _STEP = 10, 8.5  # dots in a line, and points for each
WIDTH, MOST_DOTS = _ACROSS * _STEP, 3 * _ACROSS
WAITING = Box(0j, 7 + 7j, VERMILION, "white", 3.5, 0.5)
BUSY = Box(0j, 7 + 7j, GREEN, GREEN, 1, 0.6)
FREE = BUSY._replace(fill="white", colour=GREY)


def room_for(station: Station, each: int) -> complex:
    """Return the room that it needs under its captions, if a dot stands for `each` who wait."""
    lines = ceil(station.waiting.max() / each / _ACROSS) + (station.used is not None)
    return complex(WIDTH, max(1, lines) * _STEP + 2)


def gauge(station: Station, frame: int, corner: complex, each: int) -> Iterator[Box]:
    """Yield what lies in the room whose top left corner that is."""
    first = corner + _STEP * (0.5 + 0.5j)
    if station.used is not None and station.capacity is not None:
        used, capacity = station.used[frame], station.capacity[frame]
        most = max(station.used.max(), 0 if capacity == inf else station.capacity.max())
        slots = used if capacity == inf else max(used, capacity)
        if most <= _ACROSS and not station.is_stock:
            for unit in range(int(slots)):
                yield (BUSY if unit < used else FREE)._replace(centre=first + unit * _STEP)
        else:
            for look, amount in (FREE, slots), (BUSY, used):
                if amount:
                    width = (WIDTH - 2) * amount / most
                    centre = first - _STEP / 2 + 1 + width / 2
                    yield look._replace(centre=centre, size=width + 6j, radius=0)
        first += _STEP * 1j
    for dot in range(ceil(station.waiting[frame] / each)):
        yield WAITING._replace(centre=first + _STEP * complex(dot % _ACROSS, dot // _ACROSS))


def caption(station: Station, frame: int) -> str:
    """Return the figures for the second line of its box."""
    waiting = int(station.waiting[frame])
    queue = f"{waiting:,} wait{'s' * (waiting == 1)}"
    if station.used is None or station.capacity is None:
        is_full = station.capacity is not None and waiting >= station.capacity[frame]
        return queue * bool(waiting) + ", full" * bool(is_full)
    capacity = station.capacity[frame]
    limit = f" of {capacity:,.6g}" if capacity < inf else ""
    return f"{station.used[frame]:,.5g}{limit}" + f", {queue}" * bool(waiting)
