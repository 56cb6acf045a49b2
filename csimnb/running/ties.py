"""The `ties` option of a simulation."""

from __future__ import annotations

from collections.abc import Mapping
from random import Random
from typing import Any, Literal

from csimnb.kernel import Kernel, ModelError, amount

Reordering = dict[str, Any]
TieOrder = Literal["fifo", "random"] | list[Reordering]


def checked_ties(ties: Any) -> TieOrder:
    if isinstance(ties, str) and ties in ("fifo", "random"):
        return "fifo" if ties == "fifo" else "random"
    if not isinstance(ties, list | tuple):
        raise ModelError(
            f'ties is "fifo", "random", or a list such as `sim.reorderings`, not {ties!r}.'
        )
    return [_checked(f"ties[{place}]", one) for place, one in enumerate(ties)]


def _checked(where: str, one: object) -> Reordering:
    if not (
        isinstance(one, Mapping)
        and one.keys() == {"time", "event", "after"}
        and isinstance(one["event"], str)
        and isinstance(one["after"], str)
    ):
        raise ModelError(
            f'{where} must be like {{"time": 0, "event": "a.start_up", "after": "b.start_up"}}, '
            f"not {one!r}."
        )
    return {**one, "time": amount(one["time"], f"the time of {where}")}


def order_ties(kernel: Kernel, ties: TieOrder, seed: object) -> None:
    if ties == "random":
        kernel.order_ties(Random(repr(("ties", seed))).random, {})
    elif ties != "fifo" and ties:
        given: dict[float, dict[str, list[str]]] = {}
        for one in ties:
            given.setdefault(one["time"], {}).setdefault(one["event"], []).append(one["after"])
        kernel.order_ties(None, given)
