"""What the charts of statistics, threads and experiments share."""

from collections.abc import Sequence
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, StrMethodFormatter

from csimnb.plots.style import FAINT, GREY, PALETTE, literal, new_figure

_DASHES = ("-", "--", ":", "-.")
_LEGEND_ROWS = 14
_NOTE = "_note"


def chart(ax: Axes | None, x: str, y: str, note: str = "") -> tuple[Figure, Axes]:
    """Label `ax`, or the axes of a new figure. `note` goes above, and says what is shown."""
    if ax is None:
        ax = new_figure(7.5, 3.6).add_subplot()
    ax.set_xlabel(literal(x, 80))
    ax.set_ylabel(literal(y, 60), wrap=True)
    if note:
        _write_above(ax, note)
    ax.spines[["top", "right"]].set_visible(False)
    ax.grid(axis="y", color=FAINT, linewidth=0.6)
    ax.set_axisbelow(True)
    figure = ax.figure.figure
    assert isinstance(figure, Figure)
    return figure, ax


def _write_above(ax: Axes, note: str) -> None:
    """As the label of a bare axis on top, since matplotlib lifts a user's title clear of that."""
    for earlier in [child for child in ax.child_axes if child.get_label() == _NOTE]:
        earlier.remove()
    top = ax.secondary_xaxis("top", label=_NOTE)
    top.set_frame_on(False)
    top.set_xticks([])
    top.set_xlabel(literal(note), loc="left", fontsize="small", color=GREY, wrap=True)


def pen(number: int) -> dict[str, Any]:
    """The colour and dashes of a chart's so-manyth line."""
    round_, colour = divmod(number, len(PALETTE))
    return {"color": PALETTE[colour], "linestyle": _DASHES[round_ % len(_DASHES)]}


def legend(
    ax: Axes, handles: Sequence[Any], labels: Sequence[object], most: int = _LEGEND_ROWS
) -> None:
    """Beside the axes, where it hides nothing. Labels that begin with `_` show too."""
    more = len(labels) - most
    shown = ax.legend(
        handles[:most],
        [" "] * len(handles[:most]),
        title=f"{most} of {len(labels):,}" if more > 0 else None,
        loc="upper left",
        bbox_to_anchor=(1, 1),
        frameon=False,
        fontsize="small",
    )
    for text, label in zip(shown.get_texts(), labels, strict=False):
        text.set_text(literal(label, 48))


def count_on(axis: Any) -> None:
    axis.set_major_locator(MaxNLocator("auto", integer=True, min_n_ticks=1, steps=[1, 2, 5, 10]))
    axis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))


def time_on(axis: Any) -> None:
    """Write times in full, with no offset or power of ten to add in one's head."""
    axis.set_major_formatter(StrMethodFormatter("{x:,.10g}"))
