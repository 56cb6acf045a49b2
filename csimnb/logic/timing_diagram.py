"""Waveforms as a picture."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from csimnb.logic.circuit import Circuit
from csimnb.plots.style import BLUE, FAINT, GREEN, GREY, ORANGE, literal, new_figure

_SWING = 0.6  # of the distance between two nets
_EDGES_DRAWN = 100


def draw(
    waveforms: pd.DataFrame,
    circuit: Circuit,
    nets: list[str],
    cycles: range,
    period: int,
    title: str,
) -> Figure:
    """A row for each net: inputs grey, outputs blue, other flip-flops green, the rest orange."""
    colours = dict.fromkeys(circuit.flip_flops, GREEN) | dict.fromkeys(circuit.outputs, BLUE)
    colours |= dict.fromkeys(circuit.inputs, GREY)
    start, end = cycles.start * period, cycles.stop * period
    figure = new_figure(9, 1.3 + 0.26 * len(nets))
    ax = figure.add_subplot()
    by_net = waveforms[waveforms["time"] < end].groupby("net", observed=True)
    for row, net in enumerate(nets):
        time, value = by_net.get_group(net)[["time", "value"]].to_numpy().T
        first = np.searchsorted(time, start, side="right") - 1
        x, low = np.append(time[first:], end), row + _SWING / 2
        y = low - _SWING * np.append(value[first:], value[-1])
        colour = colours.get(net, ORANGE)
        ax.fill_between(x, low, y, step="post", color=colour, alpha=0.18, linewidth=0)
        ax.step(x, y, where="post", color=colour, linewidth=1.2)
    if len(cycles) <= _EDGES_DRAWN:
        ax.vlines(range(start, end, period), -1, len(nets), FAINT, linewidth=0.8, zorder=0)
    ax.set_yticks(range(len(nets)), [literal(net, 30) for net in nets])
    ax.tick_params(axis="y", length=0)
    ax.set(xlim=(start, end), ylim=(len(nets) - 0.4, -0.6), xlabel="virtual time (ticks)")
    ax.xaxis.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10]))
    ax.ticklabel_format(axis="x", style="plain", useOffset=False)
    top = ax.secondary_xaxis("top")
    numbered = cycles[:: -(-len(cycles) // 16)]
    top.set_xticks([(cycle + 0.5) * period for cycle in numbered], map(str, numbered))
    top.tick_params(length=0)
    top.set_xlabel(f"clock cycle ({title})" if title else "clock cycle")
    return figure
