"""Each message's journey: waiting for the wire, crossing, and waiting at the port."""

import numpy as np
import pandas as pd

from csimnb.model.model import Model
from csimnb.plots.recorded import Reader
from csimnb.trace.faults import LOSSES

_ENDS = ["source", "target"]
_COLUMNS = [*_ENDS, "channel", "sent", "leaves", "arrives", "received", "is_lost"]


def journeys(model: Model, reader: Reader) -> pd.DataFrame:
    """Return a row for each message, in sending order.

    `source` and `target` are devices' numbers, and `channel` is a row of `sim.links`. The times are
    sent, leaves, arrives and received. The last is NaN if it has not been, and for one that
    `is_lost` it is when that happened.
    """
    if not model.links:
        return pd.DataFrame(columns=_COLUMNS, dtype=float)
    channels, sends = _channels(model), reader.records("send")
    table = pd.concat([_past(reader, sends), _present(reader, sends, channels)], ignore_index=True)
    table = table.sort_values(["sent", "arrives"], kind="stable", ignore_index=True)
    table["channel"], table["is_sure"] = _channel_of(table, channels)
    table["leaves"] = _departures(table, channels.loc[table["channel"]].reset_index())
    for end in _ENDS:
        numbers = {name: model.roster.number(name) for name in table[end].unique()}
        table[end] = table[end].map(numbers).astype(int)
    return table[_COLUMNS]


def _channels(model: Model) -> pd.DataFrame:
    """A row for each of `sim.links`. The two ways of a half-duplex link have one `wire`."""
    rows: list[tuple[object, ...]] = []
    for link in model.links:
        source, target = map(model.roster.name, (link.source, link.target))
        latency, wire = np.nan if link.faults else link.latency, len(rows)
        rows.append((source, target, link.out_port, wire, latency))
        if link.direction != "smplx":
            rows.append((target, source, link.in_port, wire + (link.direction == "fdplx"), latency))
    return pd.DataFrame(rows, columns=[*_ENDS, "port", "wire", "latency"])


def _past(reader: Reader, sends: pd.DataFrame) -> pd.DataFrame:
    """Those that have been received or lost."""
    faults = reader.records("fault")
    losses = faults[faults["name"].isin(LOSSES)]
    losses = losses.assign(match=reader.run.trace.loss[losses.index])
    ends = pd.concat([reader.records("receive"), losses[losses["match"].isin(sends.index)]])
    send = sends.reindex(ends["match"]).set_axis(ends.index)
    is_lost = ends["kind"] == "fault"
    sent = send["time"].fillna(reader.since)  # one that is not kept was before all that is shown
    return pd.DataFrame(
        {
            "source": ends["peer"].mask(is_lost, send["device"]),
            "target": ends["device"],
            "port": ends["name"].mask(is_lost, send["name"]),
            "sent": sent,
            "leaves": send["arrived"],
            "arrives": np.maximum(ends["arrived"], sent),
            "received": ends["time"],
            "is_lost": is_lost,
        }
    )


def _present(reader: Reader, sends: pd.DataFrame, channels: pd.DataFrame) -> pd.DataFrame:
    """Those that are in flight, or wait at a port."""
    messages = reader.table("messages")
    own = channels.set_index(channels["source"] + "." + channels["port"]).loc[messages["source"]]
    table = own[[*_ENDS, "port"]].reset_index(drop=True)
    table = table.assign(sent=messages["sent"], arrives=messages["arrives"], is_lost=False)
    sends = sends[reader.run.trace.is_unmatched[sends.index]]
    names = {"device": "source", "peer": "target", "time": "sent", "arrived": "leaves"}
    sends, keys = sends[list(names)].rename(columns=names), [*_ENDS, "sent"]
    table, sends = (one.assign(turn=one.groupby(keys).cumcount()) for one in (table, sends))
    return table.merge(sends, "left", on=[*keys, "turn"])


def _channel_of(table: pd.DataFrame, channels: pd.DataFrame) -> tuple[pd.Series, pd.Series]:
    """Each message's channel, and whether that is sure.

    The record has its port only as its type, so with a type of its own it is put on the first link.
    """
    channels = channels.reset_index(names="channel")
    by_port = table.merge(channels, "left", on=[*_ENDS, "port"])["channel"]
    first = table.merge(channels.drop_duplicates(_ENDS), "left", on=_ENDS)["channel"]
    parallel = channels["channel"][channels.duplicated(_ENDS, keep=False)]
    return by_port.fillna(first).astype(int), by_port.notna() | ~first.isin(parallel)


def _departures(table: pd.DataFrame, own: pd.DataFrame) -> pd.Series:
    """An unreliable link records them. On another, each waits until the last is off the wire."""
    free = (table["arrives"] - own["latency"]).groupby(own["wire"].where(table["is_sure"])).shift()
    waited = (free > table["sent"]) & ~np.isclose(free, table["sent"], rtol=1e-12, atol=0)
    leaves = table["leaves"].fillna(table["sent"].mask(waited, free))
    return leaves.clip(upper=table["arrives"])
