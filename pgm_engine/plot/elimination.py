"""Variable elimination as a picture: the moral graph with its fill-in, and the tree of steps."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import combinations

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from pgm_engine.errors import listing
from pgm_engine.files import FilePath
from pgm_engine.plot.canvas import INK, VERMILION
from pgm_engine.plot.cards import FOCUS, PLAIN, NameCard
from pgm_engine.plot.diagram import ARC, TITLE, Diagram, Page
from pgm_engine.plot.layout import Link, check_size
from pgm_engine.plot.lettering import Pen
from pgm_engine.plot.scene import Stroke

Scope = Sequence[str]
Step = tuple[Scope, Scope, int | None]
"""What is summed out, the scope of the result, and the place of the later step that uses it."""

_FILL_IN = Stroke(VERMILION, 1.4, (3, 2))
_CAPTION = Pen(9.5, INK, bold=True)
_BETWEEN = 36.0
_NAMES_SHOWN = 6


def draw_elimination(
    title: str,
    scopes: Sequence[Scope],
    steps: Sequence[Step],
    path: FilePath | None,
    ax: Axes | None,
) -> Figure:
    """`scopes` are those of the factors that the first steps start from."""
    parts = {"Moral graph": _moral_graph(scopes, steps), "Elimination tree": _tree(steps)}
    layouts = [parts["Moral graph"].layout(), parts["Elimination tree"].layout("down")]
    widths = [
        max(layout.size[0], _CAPTION.width(caption)) + _BETWEEN
        for caption, layout in zip(parts, layouts, strict=True)
    ]
    page = Page(sum(widths) - _BETWEEN)
    page.write([(title, TITLE._replace(size=11))], gap_after=10)
    for (caption, diagram), layout, left in zip(
        parts.items(), layouts, (0, widths[0]), strict=True
    ):
        page.scene.text(left, page.bottom + 5, caption, _CAPTION)
        diagram.paint(page.scene, layout, left, page.bottom + 22)
    page.take(page.width, 22 + max(layout.size[1] for layout in layouts))
    page.write_key([(ARC, "share a factor"), (_FILL_IN, "fill-in"), (FOCUS, "not summed out")])
    return page.render(path, ax)


def _moral_graph(scopes: Sequence[Scope], steps: Sequence[Step]) -> Diagram:
    names = dict.fromkeys(name for scope in scopes for name in scope)
    numbers = {name: number for number, name in enumerate(names)}
    turns = {name: f"step {at}" for at, step in enumerate(steps, 1) for name in step[0]}
    links: dict[Link, Stroke] = {}
    for stroke, cliques in ((ARC, scopes), (_FILL_IN, [step[1] for step in steps if step[0]])):
        for clique in cliques:
            for link in combinations(sorted(numbers[name] for name in clique), 2):
                links.setdefault(link, stroke)
            check_size(len(names), len(links))
    return Diagram(
        {
            number: NameCard(name, PLAIN if name in turns else FOCUS, turns.get(name, ""))
            for name, number in numbers.items()
        },
        links,
        set(links),
        has_directions=False,
    )


def _tree(steps: Sequence[Step]) -> Diagram:
    return Diagram(
        {
            at: NameCard(
                f"{at + 1}. sum out {_some(summed)}" if summed else f"{at + 1}. multiply",
                PLAIN if summed else FOCUS,
                f"leaves {_some(scope) or 'a number'}",
            )
            for at, (summed, scope, _) in enumerate(steps)
        },
        {(at, later): ARC for at, (_, _, later) in enumerate(steps) if later is not None},
    )


def _some(names: Scope) -> str:
    return listing(names, _NAMES_SHOWN, str)
