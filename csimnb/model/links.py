"""Links as a model defines them."""

from __future__ import annotations

from math import inf
from typing import Any, NamedTuple

from csimnb.kernel import ModelError, suggest

DIRECTIONS = ("smplx", "fdplx", "hdplx")


class Link(NamedTuple):
    source: int  # devices, by number
    out_port: str
    target: int
    in_port: str
    direction: str
    queue: float
    rate: float
    overhead: float
    latency: float


SETTINGS = Link._fields[4:]


def checked_settings(
    place: str, direction: Any, queue: Any, rate: Any, overhead: Any, latency: Any
) -> tuple[str, float, float, float, float]:
    """The settings of a link, or a ModelError that begins with `place`."""
    way = str(direction).lower()
    if way not in DIRECTIONS:
        hint = suggest(direction, DIRECTIONS, "directions")
        raise ModelError(
            f"{place}: {direction!r} is not a direction. {hint} Messages go one way on smplx, both "
            "ways at once on fdplx, and both in turn on hdplx."
        )
    if any(map(callable, (rate, overhead, latency))):
        raise ModelError(
            f"{place}: a link's settings are fixed numbers. For a random delay or loss, put a "
            "device between the two ends."
        )
    places, speed, setup, lag = map(_number, (queue, rate, overhead, latency))
    if not (places >= 1 and (places == inf or places.is_integer())):
        raise ModelError(f"{place}: queue must be a whole number from 1, or inf, not {queue!r}.")
    if not speed > 0:
        raise ModelError(f"{place}: rate must be more than 0, or inf, not {rate!r}.")
    if not 0 <= setup < inf:
        raise ModelError(f"{place}: overhead must be a time of 0 or more, not {overhead!r}.")
    if not 0 <= lag < inf:
        raise ModelError(f"{place}: latency must be a time of 0 or more, not {latency!r}.")
    return way, places, speed, setup, lag


def _number(value: Any) -> float:
    return float(value) if hasattr(value, "__float__") else float("nan")
