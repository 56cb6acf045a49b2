"""What every figure shares: its colours, its handling of users' text, and how it is shown."""

import io
from typing import Any

from matplotlib import rcParams, rcParamsDefault
from matplotlib.colors import to_hex, to_rgb
from matplotlib.figure import Figure

# Okabe and Ito's colours, which stay apart under the common kinds of colour blindness.
BLUE = "#0072B2"
ORANGE = "#E69F00"
GREEN = "#009E73"
VERMILION = "#D55E00"
PURPLE = "#CC79A7"
SKY = "#56B4E9"
YELLOW = "#F0E442"
PALETTE = (BLUE, ORANGE, GREEN, VERMILION, PURPLE, SKY, YELLOW)

INK = "#222222"
GREY = "#666666"
FAINT = "#DDDDDD"

_SHARPNESS = 2  # image pixels for each screen pixel


class InlineFigure(Figure):
    """A `Figure` that a notebook shows as a picture, with no `%matplotlib` line."""

    def __repr__(self) -> str:
        return "<Figure>"  # saved beside the picture; a size there would vary with the fonts

    def _repr_png_(self) -> tuple[bytes, dict[str, int]]:
        picture = io.BytesIO()
        self.savefig(picture, format="png", dpi=_SHARPNESS * self.dpi)
        # Given a width alone, a narrow window shrinks the picture without squashing it.
        return picture.getvalue(), {"width": round(self.get_figwidth() * self.dpi)}


def new_figure(width: float = 7.0, height: float = 4.0, **options: Any) -> Figure:
    """Return an empty figure of that size in inches; `options` go to `Figure`.

    pyplot does not know of it. So it shows once, as a cell's value, and is freed like any object.
    """
    defaults: dict[str, Any] = {"layout": "constrained", "facecolor": "white"}
    return InlineFigure(figsize=(width, height), **(defaults | options))


def tint(colour: str, strength: float) -> str:
    """Return a colour mixed with white, from none of it at 0 to all at 1."""
    red, green, blue = (1 - strength * (1 - part) for part in to_rgb(colour))
    return to_hex((red, green, blue))


def text_scale() -> float:
    """Return how many times its default the user has made matplotlib's `font.size`."""
    return float(rcParams["font.size"] / rcParamsDefault["font.size"])


def one_line(text: object, limit: int | None = None) -> str:
    """Return `text` with unprintable characters spelled out, cut to `limit` characters."""
    line = str(text)[: limit and limit + 1]
    if not line.isprintable():
        line = "".join(c if c.isprintable() else ascii(c)[1:-1] for c in line)
    return line if limit is None or len(line) <= limit else line[: limit - 1] + "…"


def literal(text: object, limit: int | None = None) -> str:
    """Return a user's text as a matplotlib label that reads the same: `$` starts no formula."""
    return one_line(text, limit).replace("$", r"\$")
