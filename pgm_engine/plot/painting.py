"""A scene painted by matplotlib, with text and lines that scale with the axes that hold it."""

from __future__ import annotations

from collections import defaultdict
from itertools import islice
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backend_bases import RendererBase
from matplotlib.collections import PathCollection
from matplotlib.figure import Figure
from matplotlib.path import Path
from matplotlib.text import Text
from matplotlib.transforms import TransformedPatchPath

from pgm_engine.files import FilePath
from pgm_engine.plot.canvas import LITERAL, finish, new_figure
from pgm_engine.plot.scene import POINTS_TAKEN, Scene, Shape, Words

MARGIN = 12.0

_CODES: dict[str, Any] = {
    "M": Path.MOVETO,
    "L": Path.LINETO,
    "Q": Path.CURVE3,
    "C": Path.CURVE4,
    "Z": Path.CLOSEPOLY,
}
_SHARE_LEFT_OF_ANCHOR = {"left": 0.0, "center": 0.5, "right": 1.0}
# Large drawings are read zoomed out, and writing a PNG takes time in proportion to its pixels.
_PIXELS_WANTED = 2_000_000
_LEAST_DPI, _MOST_DPI = 100, 200


def paint(
    scene: Scene, size: tuple[float, float], path: FilePath | None, ax: Axes | None
) -> Figure:
    """At full size in a new figure, or scaled to fit `ax`."""
    width, height = size
    if ax is None:
        inches = (width + 2 * MARGIN) / 72, (height + 2 * MARGIN) / 72
        dpi = np.clip((_PIXELS_WANTED / np.prod(inches)) ** 0.5, _LEAST_DPI, _MOST_DPI)
        ax = new_figure(inches, layout="none", dpi=int(dpi)).add_axes((0, 0, 1, 1))
    ax.set_axis_off()
    ax.set(xlim=(-MARGIN, width + MARGIN), ylim=(height + MARGIN, -MARGIN))
    ax.set_aspect("equal", adjustable="box")
    if scene.shapes:
        ax.add_collection(_Shapes(_joined(scene.shapes)), autolim=False)
    outline = TransformedPatchPath(ax.patch)  # or the axes would work one out for each label
    for words in scene.texts:
        ax.add_artist(_Label(words, outline))
    return finish(ax, path)


def room_in(ax: Any) -> tuple[float, float]:
    """The width and height, in points, that a scene can take in some axes at its full size."""
    space = ax.get_position(original=True).transformed(ax.figure.transSubfigure)
    width, height = np.maximum(space.size * 72 / ax.figure.dpi - 2 * MARGIN, MARGIN)
    return width, height


class _Shapes(PathCollection):
    """All shapes as one artist."""

    def __init__(self, shapes: list[Shape]) -> None:
        strokes = [shape.stroke for shape in shapes]
        self._full_widths = np.array([stroke.width for stroke in strokes])
        self._zoom = 1.0
        super().__init__(
            [_path(shape) for shape in shapes],
            facecolors=[shape.fill for shape in shapes],
            edgecolors=[stroke.colour for stroke in strokes],
            linewidths=self._full_widths,
            linestyles=[(0, stroke.dashes) for stroke in strokes],
        )

    def draw(self, renderer: RendererBase) -> None:
        if (current := _zoom(self.axes)) != self._zoom:
            self._zoom = current
            self.set_linewidth(list(self._full_widths * current))
        super().draw(renderer)


class _Label(Text):
    """One line whose size is in data units, so that it fits its box in axes of any size."""

    def __init__(self, words: Words, outline: TransformedPatchPath) -> None:
        x, baseline, text, self._pen, align = words
        style: dict[str, Any] = {"color": self._pen.colour, "horizontalalignment": align}
        super().__init__(x, baseline, text, fontproperties=self._pen.font(text), **style, **LITERAL)
        self.set_in_layout(False)
        self.set_clip_path(outline)

    def draw(self, renderer: RendererBase) -> None:
        """Text.draw would measure the text again, which costs more than drawing it."""
        if not self.get_visible():
            return
        text, transform = self.get_text(), self.get_transform()
        x, y = transform.transform(self.get_unitless_position())
        width = self._pen.width(text) * self._rescale() / self._pen.size
        x -= renderer.points_to_pixels(
            width * _SHARE_LEFT_OF_ANCHOR[self.get_horizontalalignment()]
        )
        if renderer.flipy():
            y = renderer.get_canvas_width_height()[1] - y
        context = renderer.new_gc()
        context.set_foreground(self.get_color())
        renderer.draw_text(context, x, y, text, self.get_fontproperties(), 0, mtext=self)
        context.restore()
        self.stale = False

    def get_window_extent(self, renderer: Any = None, dpi: float | None = None) -> Any:
        self._rescale()
        return super().get_window_extent(renderer, dpi)

    def _rescale(self) -> float:
        font = self.get_fontproperties()
        font.set_size(max(1.0, self._pen.size * _zoom(self.axes)))
        return font.get_size_in_points()


def _joined(shapes: list[Shape]) -> list[Shape]:
    """Each level's bars of one colour as a single shape, since matplotlib is slow for each."""
    alike = defaultdict(list)
    for shape in shapes:
        alike[shape.level, shape.fill if shape.level else ""].append(shape)
    joined = alike.pop((0, ""), [])
    for _, bars in sorted(alike.items()):
        points = [point for bar in bars for point in bar.points]
        joined.append(bars[0]._replace(commands=bars[0].commands * len(bars), points=points))
    return joined


def _path(shape: Shape) -> Path:
    vertices, codes, points = [], [], iter(shape.points)
    for command in shape.commands:
        taken = [*islice(points, POINTS_TAKEN[command])] or [shape.points[0]]
        vertices += taken
        codes += [_CODES[command]] * len(taken)
    return Path(vertices, codes)


def _zoom(ax: Any) -> float:
    """Points on the page for each data unit."""
    return round(abs(ax.transData.get_affine().get_matrix()[0, 0]) * 72 / ax.figure.dpi, 4)
