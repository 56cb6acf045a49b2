"""Waveforms as a table, and as a Value Change Dump."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from vcd.writer import VCDWriter

from csimnb.logic.plan import Plan
from csimnb.trace.text import StrPath, replacing


def table(plan: Plan, events: NDArray[np.int64], nets: list[int], until: int) -> pd.DataFrame:
    """The values of `nets` at time 0, and their changes; `events` has those of gates."""
    vectors = plan.vectors.to_numpy(np.uint8)
    start = np.array(plan.initial)
    if len(vectors):
        start[: plan.width] = vectors[0]
    cycles, inputs = np.nonzero(vectors[1:] != vectors[:-1])
    parts = [
        np.column_stack([np.zeros_like(start), np.arange(len(start)), start]),
        np.column_stack([(cycles + 1) * plan.period, inputs, vectors[cycles + 1, inputs]]),
        events,
    ]
    wanted = [part[np.isin(part[:, 1], nets) & (part[:, 0] <= until)] for part in parts]
    time, net, value = np.concatenate(wanted).T
    order = np.lexsort((net, time))
    names = pd.Categorical.from_codes(net[order], categories=pd.Index(plan.circuit.nets))
    return pd.DataFrame(
        {"time": time[order], "net": names.remove_unused_categories(), "value": value[order]}
    )


def write_vcd(waveforms: pd.DataFrame, end: int, path: StrPath) -> None:
    with replacing(path) as scratch, scratch.open("w", encoding="utf-8") as file:
        writer = VCDWriter(file, timescale="1 ns", date="")
        wires = {
            net: writer.register_var("circuit", _identifier(net), "wire", size=1)
            for net in waveforms["net"].cat.categories
        }
        for time, net, value in waveforms.itertuples(index=False):
            writer.change(wires[net], time, value)
        writer.close(end)


def _identifier(net: str) -> str:
    """Verilog's escaped form, for a name that would read as a number, a keyword or a bit range."""
    return net if net.isidentifier() else f"\\{net}"
