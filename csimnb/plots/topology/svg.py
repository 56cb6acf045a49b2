"""A picture as SVG, which is quick enough to make afresh at every step."""

from collections.abc import Sequence
from html import escape

from csimnb.plots.style import one_line
from csimnb.plots.topology.shapes import Box, Line, Shape, bounds

_LARGEST = 1.6  # pixels for each point


def to_svg(shapes: Sequence[Shape]) -> str:
    """Return an svg element that shrinks to fit its parent."""
    extent = bounds(shapes, margin=4)
    corner, size = extent.centre - extent.size / 2, extent.size
    return (
        f'<svg viewBox="{_pair(corner)} {_pair(size)}" width="100%" height="100%" '
        f'style="max-width:{size.real * _LARGEST:.0f}px" text-anchor="middle" '
        f'font-family="DejaVu Sans, sans-serif">{"".join(map(_element, shapes))}</svg>'
    )


def _element(shape: Shape) -> str:
    if isinstance(shape, Box):
        corner = shape.centre - shape.size / 2
        return (
            f'<rect x="{corner.real:.1f}" y="{corner.imag:.1f}" width="{shape.size.real:.1f}" '
            f'height="{shape.size.imag:.1f}" rx="{shape.radius}" fill="{shape.fill}" '
            f'stroke="{shape.colour}" stroke-width="{shape.width}">'
            f"<title>{escape(one_line(shape.tip))}</title></rect>"
        )
    if isinstance(shape, Line):
        dashes = ' stroke-dasharray="4 3"' if shape.dashed else ""
        return (
            f'<polyline points="{" ".join(map(_pair, shape.points))}" stroke="{shape.colour}" '
            f'stroke-width="{shape.width}" fill="{shape.colour if shape.filled else "none"}"'
            f"{dashes}/>"
        )
    return (
        f'<text x="{shape.centre.real:.1f}" y="{shape.centre.imag + 0.35 * shape.font:.1f}" '
        f'font-size="{shape.font:.1f}" font-weight="{"bold" if shape.bold else "normal"}" '
        f'fill="{shape.colour}">{escape(shape.text)}</text>'
    )


def _pair(point: complex) -> str:
    return f"{point.real:.1f},{point.imag:.1f}"
