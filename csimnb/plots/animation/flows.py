"""The ways that work goes among devices and resources, as the run has shown them."""

import pandas as pd

from csimnb.plots.recorded import Reader

_SHARE = 0.25  # of the entities that come to a resource, for their way there to be drawn

Place = tuple[str, str]  # "device" or "resource", and a name


def flows(reader: Reader, visits: pd.DataFrame, buffers: list[str]) -> list[tuple[Place, Place]]:
    """Return the ways into and out of those stores and containers, and those to resources."""
    return [*_through_buffers(reader, buffers), *_to_resources(reader, visits)]


def _through_buffers(reader: Reader, buffers: list[str]) -> list[tuple[Place, Place]]:
    if not buffers:
        return []
    uses = reader.records("resource")[["device", "name", "value"]].drop_duplicates()
    found = []
    for device, verb, buffer in uses[uses["value"].isin(buffers)].itertuples(index=False):
        ends = ("device", device), ("resource", buffer)
        found.append((ends[0], ends[1]) if verb == "put" else (ends[1], ends[0]))
    return found


def _to_resources(reader: Reader, visits: pd.DataFrame) -> list[tuple[Place, Place]]:
    """An entity comes from its last resource. A routine's only thread comes from its device."""
    visits = visits[visits["outcome"] != "withdrawn"]
    if visits.empty:
        return []
    threads = reader.table("entities")
    entities = threads["task"][threads.duplicated(["device", "routine"], keep=False)]
    earlier = visits.groupby("task")["resource"].shift().where(visits["task"].isin(entities))
    steps = visits[["device", "resource"]].assign(earlier=earlier)
    firsts = steps[earlier.isna()][["device", "resource"]].drop_duplicates()
    later = steps[earlier.notna() & (earlier != visits["resource"])]
    shares = later.groupby("resource")["earlier"].value_counts(normalize=True).reset_index()
    main = shares[(shares["proportion"] >= _SHARE) | ~shares["resource"].duplicated()]
    return [
        *((("device", one), ("resource", to)) for one, to in firsts.itertuples(index=False)),
        *(
            (("resource", one), ("resource", to))
            for one, to in zip(main["earlier"], main["resource"], strict=True)
        ),
    ]
