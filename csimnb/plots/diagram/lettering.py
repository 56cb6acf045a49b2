"""Text that is cheap to measure and to draw, since labels are most of a diagram's cost."""

import re
from functools import lru_cache
from typing import Any

import numpy as np
from matplotlib import rcParams
from matplotlib.backend_bases import RendererBase
from matplotlib.backends.backend_agg import RendererAgg
from matplotlib.colors import to_rgba
from matplotlib.font_manager import FontProperties
from matplotlib.text import Text
from matplotlib.textpath import text_to_path
from numpy.typing import NDArray

FONT = 8.0  # points
_HINTING = 1.06  # at screen resolution, letters snap to pixels and a word comes out wider
_PHASES = 4  # places within a pixel where a letter may start
# Latin, Greek, Cyrillic, punctuation, arrows and operators
_UNJOINED = re.compile(r"[ -\u02ff\u0370-\u0482\u2010-\u2027\u2190-\u22ff]+")


class _Widths(dict[str, float]):
    """The width of each letter of a font, for a size of one point."""

    def __init__(self, font: FontProperties) -> None:
        self.font = font.copy()
        self.font.set_size(1)

    def __missing__(self, letter: str) -> float:
        framed, frame = (
            text_to_path.get_text_width_height_descent(text, self.font, ismath=False)[0]
            for text in (f"|{letter}|", "||")
        )
        return self.setdefault(letter, float(framed - frame))


@lru_cache(maxsize=8)
def _widths(family: tuple[str, ...]) -> _Widths:
    return _Widths(FontProperties(family=list(family)))


def text_width(text: str, size: float = FONT) -> float:
    """Return at least the width of a line of text in points, without laying it out."""
    widths = _widths(tuple(rcParams["font.family"]))
    return sum(map(widths.__getitem__, text)) * size * _HINTING + 1


def shortened(text: str, room: float, size: float = FONT) -> str:
    """Return `text`, cut in the middle if it is wider than `room`."""
    keep, short = len(text), text
    while keep > 1 and text_width(short, size) > room:
        keep -= 1
        short = text[: keep - keep // 2] + "…" + text[len(text) - keep // 2 :]
    return short


class _Stamps(dict[tuple[str, int], NDArray[np.uint8]]):
    """The ink of each letter of a font at each phase, in a square of `2 * em` pixels."""

    def __init__(self, font: FontProperties, dpi: float) -> None:
        self.font, self.dpi, self.widths = font, dpi, _Widths(font)
        self.scale = font.get_size_in_points() * dpi / 72
        self.em = int(self.scale) + 2
        self.margin = self.em // 2  # left of the letter, and below its baseline

    def __missing__(self, key: tuple[str, int]) -> NDArray[np.uint8]:
        letter, phase = key
        paper: Any = RendererAgg(2 * self.em, 2 * self.em, self.dpi)  # type: ignore[no-untyped-call]
        x, y = self.margin + phase / _PHASES, 2 * self.em - self.margin
        paper.draw_text(paper.new_gc(), x, y, letter, self.font, 0)
        return self.setdefault(key, np.asarray(paper.buffer_rgba())[::-1, :, 3].copy())

    def line(self, text: str, x: float) -> NDArray[np.uint8]:
        """Return the ink of a line that starts `x` pixels after the margin, bottom row first."""
        side = 2 * self.em
        ink = np.zeros((side, side * (len(text) + 1)), dtype=np.uint8)
        for letter in text:
            pixel, phase = divmod(round(x * _PHASES), _PHASES)
            under = ink[:, pixel : pixel + side]
            np.maximum(under, self[letter, phase], out=under)
            x += self.widths[letter] * self.scale
        return ink[:, : pixel + side]


@lru_cache(maxsize=16)
def _stamps(font: FontProperties, dpi: float) -> _Stamps:
    return _Stamps(font, dpi)


class Lettering(Text):
    """One level line of plain text, placed by the left end of its baseline.

    matplotlib renders every letter of every label anew. For pixels, this stamps out letters
    that were rendered once. Vector formats, and scripts whose letters join, go the usual way.
    """

    def draw(self, renderer: RendererBase) -> None:
        """Draw the text."""
        text = self.get_text()
        if not (isinstance(renderer, RendererAgg) and _UNJOINED.fullmatch(text)):
            super().draw(renderer)
        elif self.get_visible():
            stamps = _stamps(self.get_fontproperties().copy(), renderer.dpi)
            x, y = self.get_transform().transform(self.get_position())
            ink = stamps.line(text, x % 1)
            picture = np.empty((*ink.shape, 4), dtype=np.uint8)
            picture[...] = np.multiply(to_rgba(self.get_color()), 255)
            picture[..., 3] = ink
            left, bottom = x // 1 - stamps.margin, round(y) - stamps.margin
            renderer.draw_image(renderer.new_gc(), left, bottom, picture)
            self.stale = False
