"""Each message's journey: waiting for the wire, crossing, and waiting at the port."""

import numpy as np
import pandas as pd

from csimnb.plots.recorded import Reader
from csimnb.simulation.simulation import Simulation


def journeys(sim: Simulation, reader: Reader) -> pd.DataFrame:
    """Return a row for each message, in sending order.

    `source` and `target` are devices' numbers. The times are sent, leaves, arrives and received,
    and the last is NaN if it has not been.
    """
    model = sim.blueprint.model
    columns = ["source", "target", "sent", "leaves", "arrives", "received"]
    if not model.links:
        return pd.DataFrame(columns=columns, dtype=float)
    receives = reader.records("receive")
    assert sim.trace.run is not None
    # A send that is no longer kept was before anything that is shown.
    sent = np.append(sim.trace.run.time, reader.since)[receives["match"]]
    past = {"source": receives["peer"], "target": receives["device"], "sent": sent}
    past |= {"arrives": np.maximum(receives["arrived"], sent), "received": receives["time"]}
    present = sim.messages[["source", "target", "sent", "arrives"]]
    for end in ("source", "target"):
        present[end] = _devices(sim, present[end])
    table = pd.concat([pd.DataFrame(past), present], ignore_index=True)
    for end in ("source", "target"):
        numbers = {name: model.roster.number(name) for name in table[end].unique()}
        table[end] = table[end].map(numbers).astype(int)
    table = table.sort_values(["sent", "arrives"], kind="stable", ignore_index=True)
    return table.assign(leaves=_departures(sim, table))[columns]


def _devices(sim: Simulation, ports: pd.Series) -> pd.Series:
    """The device of each port, which is named like "server.in"."""
    model, owners = sim.blueprint.model, {}
    for link in model.links if len(ports) else ():
        for device, port in (link.source, link.out_port), (link.target, link.in_port):
            name = model.roster.name(device)
            owners[f"{name}.{port}"] = name
    return ports.map(owners)


def _departures(sim: Simulation, table: pd.DataFrame) -> pd.Series:
    """A message leaves when the one before it is off their wire.

    The record does not say which of several links between two devices a message took, so there
    each is shown leaving when it is sent.
    """
    wires: dict[tuple[int, int], list[tuple[int, float]]] = {}
    for place, link in enumerate(sim.blueprint.model.links):
        wires.setdefault((link.source, link.target), []).append((2 * place, link.latency))
        if link.direction != "smplx":
            back = 2 * place + (link.direction == "fdplx")
            wires.setdefault((link.target, link.source), []).append((back, link.latency))
    known = pd.DataFrame(
        [(*pair, *own[0]) for pair, own in wires.items() if len(own) == 1],
        columns=["source", "target", "wire", "latency"],
        dtype=float,
    )
    pairs = table[["source", "target"]].astype(float)
    own = pairs.merge(known, "left", on=["source", "target"])
    free = (table["arrives"] - own["latency"]).groupby(own["wire"]).shift()
    waited = (free > table["sent"]) & ~np.isclose(free, table["sent"], rtol=1e-12, atol=0)
    return table["sent"].mask(waited, free)
