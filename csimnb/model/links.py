"""Links as a model defines them."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from math import inf
from operator import is_
from random import Random
from typing import Any, NamedTuple

from csimnb.kernel import ModelError, suggest

DIRECTIONS = ("smplx", "fdplx", "hdplx")
SETTINGS = ("direction", "queue", "rate", "overhead", "latency")
KEYWORDS = (*SETTINGS, "loss", "duplicate", "ordered", "buffer")


class LinkFaults(NamedTuple):
    """How a link is unreliable. `delay` is its latency, if that is a function."""

    loss: float = 0.0
    duplicate: float = 0.0
    ordered: bool = True
    buffer: float = inf
    delay: Callable[[Random], float] | None = None


_RELIABLE = LinkFaults()
_DEFAULTS = 0, 0, True, inf  # of the last four keywords, as `connect` has them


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
    faults: LinkFaults | None

    def keywords(self) -> dict[str, Any]:
        """Those with which `connect` makes a link like this."""
        faults = self.faults or _RELIABLE
        latency = self.latency if faults.delay is None else faults.delay
        return dict(zip(KEYWORDS, (*self[4:8], latency, *faults[:4]), strict=True))


def checked_settings(
    place: str, direction: Any, queue: Any, rate: Any, overhead: Any, latency: Any, *faults: Any
) -> tuple[str, float, float, float, float, LinkFaults | None]:
    """The last fields of a Link, from its `KEYWORDS`; or a ModelError that begins with `place`."""
    way = str(direction).lower()
    if way not in DIRECTIONS:
        hint = suggest(direction, DIRECTIONS, "directions")
        raise ModelError(
            f"{place}: {direction!r} is not a direction. {hint} Messages go one way on smplx, both "
            "ways at once on fdplx, and both in turn on hdplx."
        )
    if callable(rate) or callable(overhead):
        raise ModelError(
            f"{place}: rate and overhead are fixed numbers. For a random time on the wire, give "
            "SEND a random length; for a random delay, make latency a function."
        )
    delay = latency if callable(latency) else None
    places, speed, setup, lag = map(to_float, (queue, rate, overhead, 0 if delay else latency))
    if not (places >= 1 and (places == inf or places.is_integer())):
        raise ModelError(f"{place}: queue must be a whole number from 1, or inf, not {queue!r}.")
    if not speed > 0:
        raise ModelError(f"{place}: rate must be more than 0, or inf, not {rate!r}.")
    if not 0 <= setup < inf:
        raise ModelError(f"{place}: overhead must be a time of 0 or more, not {overhead!r}.")
    if not 0 <= lag < inf:
        raise ModelError(
            f"{place}: latency must be a time of 0 or more, or a function such as "
            f"lambda r: r.uniform(1, 3), not {latency!r}."
        )
    if delay is None and all(map(is_, faults, _DEFAULTS)):
        return way, places, speed, setup, lag, None
    try:
        checked = _checked_faults(delay, *faults)
    except ModelError as error:
        raise ModelError(f"{place}: {error}") from None
    return way, places, speed, setup, lag, None if checked == _RELIABLE else checked


def _checked_faults(delay: Any, loss: Any, duplicate: Any, ordered: Any, buffer: Any) -> LinkFaults:
    if delay is not None and not _takes_one_argument(delay):
        raise ModelError(
            "a latency function takes one argument, the link's own random.Random, as in "
            "lambda r: r.uniform(1, 3)."
        )
    if to_float(ordered) not in (0, 1):
        raise ModelError(f"ordered must be True or False, not {ordered!r}.")
    places = to_float(buffer)
    if not (places >= 0 and (places == inf or places.is_integer())):
        raise ModelError(f"buffer must be a whole number from 0, or inf, not {buffer!r}.")
    chances = checked_chance("loss", loss), checked_chance("duplicate", duplicate)
    return LinkFaults(*chances, bool(ordered), places, delay)


def _takes_one_argument(function: Any) -> bool:
    try:
        inspect.signature(function).bind(None)
    except TypeError:
        return False
    except ValueError:  # a builtin that publishes no signature
        pass
    return True


def checked_chance(name: str, value: Any) -> float:
    if not 0 <= to_float(value) <= 1:
        raise ModelError(f"{name} must be from 0 to 1, such as 0.05 for 5%, not {value!r}.")
    return float(value)


def to_float(value: Any) -> float:
    """NaN if it is no number."""
    try:
        return float(value) if hasattr(value, "__float__") else float("nan")
    except TypeError:  # an array
        return float("nan")
