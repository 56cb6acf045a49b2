"""Capacities that are set between runs, in a form that another kernel can repeat."""

from __future__ import annotations

from typing import Any

from csimnb.kernel.primitives.kernel import Kernel


def take_resized(kernel: Kernel) -> tuple[tuple[int, object], ...]:
    """Those set since the last call, each after its resource's place among the facilities."""
    registry = kernel.registry
    if not registry.resized:
        return ()
    resized, registry.resized = registry.resized, []
    places = {one: place for place, one in enumerate(registry.facilities(kernel.devices))}
    return tuple((places[one], capacity) for one, capacity in resized if one in places)


def resize(kernel: Kernel, place: int, capacity: object) -> None:
    """Set a capacity that `take_resized` gave, as the user did."""
    resource: Any = kernel.registry.facilities(kernel.devices)[place]
    resource.capacity = capacity
