"""A drawing as plain data: shapes and lines of text, in points with y downwards."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from pgm_engine.plot.export import printable
from pgm_engine.plot.lettering import Pen

Point = tuple[float, float]

POINTS_TAKEN = {"M": 1, "L": 1, "Q": 2, "C": 3, "Z": 0}
"""The commands of a path, which are SVG's."""

_CAP_HEIGHT = 0.73


class Box(NamedTuple):
    left: float
    top: float
    width: float
    height: float

    @property
    def right(self) -> float:
        return self.left + self.width

    @property
    def bottom(self) -> float:
        return self.top + self.height

    @property
    def centre(self) -> Point:
        return self.left + self.width / 2, self.top + self.height / 2

    @property
    def corners(self) -> list[Point]:
        left, top, right, bottom = self.left, self.top, self.right, self.bottom
        return [(left, top), (right, top), (right, bottom), (left, bottom)]


class Stroke(NamedTuple):
    """`dashes` are the lengths on and off, as multiples of the width."""

    colour: str
    width: float = 1.0
    dashes: tuple[float, float] | None = None


NO_STROKE = Stroke("none", 0.0)


class Shape(NamedTuple):
    """Above `level` 0, shapes cover lower ones but none of their own, so any order will do."""

    commands: str
    points: Sequence[Point]
    fill: str
    stroke: Stroke
    level: int = 0


class Words(NamedTuple):
    x: float
    baseline: float
    text: str
    pen: Pen
    align: str


class Scene:
    """Shapes are painted in the order given, and texts over them."""

    def __init__(self) -> None:
        self.shapes: list[Shape] = []
        self.texts: list[Words] = []

    def box(
        self,
        box: Box,
        fill: str,
        stroke: Stroke = NO_STROKE,
        radii: tuple[float, float] = (0.0, 0.0),
    ) -> None:
        """`radii` round the upper and the lower corners."""
        (left, top, width, height), (upper, lower) = box, radii
        right, bottom = left + width, top + height
        if not (upper or lower):
            self.polygon(box.corners, fill, stroke)
            return
        corners = [
            *[(right - upper, top), (right, top), (right, top + upper)],
            *[(right, bottom - lower), (right, bottom), (right - lower, bottom)],
            *[(left + lower, bottom), (left, bottom), (left, bottom - lower)],
            *[(left, top + upper), (left, top), (left + upper, top)],
        ]
        self.shapes.append(Shape("MLQLQLQLQZ", [corners[-1], *corners], fill, stroke))

    def bar(self, box: Box, fill: str, level: int) -> None:
        """One of the many rectangles that a painter may take together."""
        self.shapes.append(Shape("MLLLZ", box.corners, fill, NO_STROKE, level))

    def polygon(self, corners: Sequence[Point], fill: str, stroke: Stroke = NO_STROKE) -> None:
        self.shapes.append(Shape(f"M{'L' * (len(corners) - 1)}Z", corners, fill, stroke))

    def line(self, points: Sequence[Point], stroke: Stroke) -> None:
        self.shapes.append(Shape(f"M{'L' * (len(points) - 1)}", points, "none", stroke))

    def arrow(self, curve: np.ndarray, tip: np.ndarray | None, stroke: Stroke) -> None:
        """Cubic Bézier segments, and then a head that reaches on to `tip`."""
        self.shapes.append(Shape(f"M{'C' * (len(curve) // 3)}", curve.tolist(), "none", stroke))
        if tip is not None:
            along = (tip - curve[-1]) / (np.hypot(*(tip - curve[-1])) or 1)
            base = curve[-1] - 0.4 * along
            across = np.array([-along[1], along[0]]) * (2.0 + 0.8 * stroke.width)
            self.polygon(np.array([tip, base + across, base - across]).tolist(), stroke.colour)

    def text(self, x: float, middle: float, text: str, pen: Pen, align: str = "left") -> None:
        if text:
            baseline = middle + pen.size * _CAP_HEIGHT / 2
            self.texts.append(Words(x, baseline, printable(text), pen, align))

    def to_dict(self) -> dict[str, list[Any]]:
        """For JSON. A shape is [commands, coordinates, fill, *stroke], and a text is
        [x, baseline, text, *pen, align]."""
        return {
            "shapes": [
                (commands, [round(at, 2) for point in points for at in point], fill, *stroke)
                for commands, points, fill, stroke, _ in self.shapes
            ],
            "texts": [
                (round(x, 2), round(baseline, 2), text, *pen, align)
                for x, baseline, text, pen, align in self.texts
            ],
        }
