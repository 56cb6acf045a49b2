"""What timelines and animations need of a run beside its tables, and its form in a saved run."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from csimnb.kernel import Kernel, ResourceState, resource_states
from csimnb.model.device import Device
from csimnb.model.links import Link, LinkFaults
from csimnb.model.model import Model
from csimnb.model.roster import Group
from csimnb.replay.saved.archive import Archive
from csimnb.replay.saved.plain import decode, encode
from csimnb.simulation.measures import statistics_by_name
from csimnb.simulation.statistics import samples_of

MOST_RESOURCES = 48
BUFFER_HISTORIES = ("level", "put_queue", "get_queue", "get_wait")
_REPEAT = re.compile(r"#\d+$")  # what tells apart statistics of one name
_LINK = ("source", "out_port", "target", "in_port", "settings")


class Outline(NamedTuple):
    """There is one more than `MOST_RESOURCES` of `resources` if some are left out.

    `histories` has each capacity that has changed, and `BUFFER_HISTORIES` for those resources.
    """

    model: Model
    resources: list[ResourceState]
    histories: dict[str, Callable[[], pd.DataFrame]]


def outline_of(kernel: Kernel, model: Model) -> Outline:
    def history(name: str) -> Callable[[], pd.DataFrame]:
        return lambda: samples_of({name: statistics[name]}, name, kernel.now)[["time", "value"]]

    resources, statistics = resource_states(kernel, MOST_RESOURCES + 1), statistics_by_name(kernel)
    buffers = (one.name for one in resources if one.kind != "Resource")
    wanted = {f"{name}.{word}" for name in buffers for word in BUFFER_HISTORIES}
    names = (
        one for one in statistics if one.endswith(".capacity") or _REPEAT.sub("", one) in wanted
    )
    return Outline(model, resources, {name: history(name) for name in names})


def put_outline(archive: Archive, outline: Outline) -> dict[str, Any]:
    model, settings = outline.model, dict[tuple[object, ...], int]()
    links = [(*one[:4], settings.setdefault(_settings(one), len(settings))) for one in model.links]
    histories = {name: read() for name, read in outline.histories.items()}
    points = np.concatenate([np.empty((0, 2)), *histories.values()])
    return {
        "groups": [(g.name, g.kind.__name__, g.size, g.indexed) for g in model.roster.groups],
        "links": archive.put_table(pd.DataFrame(links, columns=_LINK)),
        "settings": encode(list(settings)),
        "resources": [encode(tuple(one[:6])) for one in outline.resources],
        "histories": [(name, len(one), one.attrs["sampled"]) for name, one in histories.items()],
        "points": archive.put_table(pd.DataFrame(points, columns=["time", "value"])),
    }


def _settings(link: Link) -> tuple[object, ...]:
    faults = link.faults
    return *link[4:9], faults and (*faults[:4], faults.delay is not None)


def get_outline(archive: Archive, data: dict[str, Any]) -> Outline:
    """Its model has the saved one's names and links, and no code."""
    model, kind_named = Model(), cache(lambda name: type(name, (Device,), {}))
    for name, kind, size, indexed in data["groups"]:
        model.roster.add(Group(str(name), kind_named(kind), int(size), bool(indexed), {}))
    settings = [(*own, _faults(faults)) for *own, faults in decode(data["settings"])]
    links = archive.get_table(data["links"])
    resources = [ResourceState._make((*decode(one), [], [], [])) for one in data["resources"]]
    devices = np.append(links[["source", "target"]], [one.owner for one in resources])
    if (devices >= model.roster.size).any():
        raise ValueError("its outline has devices that its groups do not")
    rows = zip(*(links[name].tolist() for name in _LINK), strict=True)
    model.links = [Link._make((*ends, *settings[place])) for *ends, place in rows]
    return Outline(model, resources, dict(_histories(archive, data)))


def _faults(saved: Any) -> LinkFaults | None:
    return LinkFaults._make((*saved[:4], _not_saved if saved[4] else None)) if saved else None


def _not_saved(_random: object) -> float:
    """Stands for a latency that was a function."""
    return np.nan


def _histories(archive: Archive, data: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    points, start = archive.get_table(data["points"]), 0
    for name, count, sampled in data["histories"]:
        own = points[start : start + count]
        own.attrs, start = {"sampled": sampled}, start + count
        yield name, own.copy
