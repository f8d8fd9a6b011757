"""The drawing methods that all kinds of network share. matplotlib is imported on first use."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from importlib.util import find_spec
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, Self

from pgm_engine.model.case import Case, Evidence, Likelihood, MemoryLimit
from pgm_engine.model.holder import ModelKind, Network
from pgm_engine.plot import export

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from pgm_engine.files import FilePath
    from pgm_engine.network.drawing import graphs
    from pgm_engine.plot import comparison, trail_view


class _Drawing:
    """A public function of a graph as a method, with its signature, imported when it is used."""

    def __init__(self, address: str) -> None:
        self._address = address

    def __get__(self, network: object, kind: type) -> Callable[..., Figure]:
        return resolve_name(self._address).__get__(network, kind)


class Pictures(Network[ModelKind]):
    """Each drawing returns its figure, and saves it if a path is given."""

    if TYPE_CHECKING:
        draw = graphs.draw
        draw_trails = trail_view.draw_trails
        draw_comparison = comparison.draw_comparison
    else:
        draw = _Drawing("pgm_engine.network.drawing.graphs:draw")
        draw_trails = _Drawing("pgm_engine.plot.trail_view:draw_trails")
        draw_comparison = _Drawing("pgm_engine.plot.comparison:draw_comparison")
    to_dot = export.to_dot
    to_mermaid = export.to_mermaid

    def draw_cpt(
        self,
        variable: str,
        path: FilePath | None = None,
        *,
        given: Mapping[str, Any] | None = None,
        scale: str = "auto",
        ax: Axes | None = None,
    ) -> Figure:
        """A variable's numbers as a heat map. `given` keeps the rows for some parents' states."""
        from pgm_engine.network.drawing.tables import sheet_of
        from pgm_engine.plot.heatmap import draw_sheet

        return draw_sheet(sheet_of(self.model, variable, given or {}), scale, path, ax)

    def explore(
        self,
        evidence: Evidence = None,
        *,
        do: Evidence = None,
        likelihood: Likelihood = None,
        target: str | None = None,
        height: int = 620,
        memory_limit: MemoryLimit = None,
    ) -> Any:
        """The page of `pgm serve` as a notebook widget, `height` pixels high."""
        if find_spec("anywidget") is None:
            raise ImportError('explore() needs the web extra: pip install "pgm-engine[web]"')
        from pgm_engine.network.page.widget import NetworkWidget

        return NetworkWidget(self, Case(evidence, do, likelihood, memory_limit), target, height)

    def layout(self, direction: str = "auto") -> dict[str, tuple[float, float]]:
        """Where `draw` puts each variable, in points with y downwards."""
        from pgm_engine.network.drawing.graphs import positions_of

        positions = positions_of(self, direction)
        return {name: positions[name] for name in self.variables}

    def with_layout(self, layout: Mapping[str, Any] | None = None) -> Self:
        """A copy that keeps these positions, or those of `layout()`, and saves them in files."""
        from pgm_engine.network.drawing.positions import with_positions

        model: Any = with_positions(self.model, self.layout() if layout is None else layout)
        return self.from_model(model)

    def _repr_svg_(self) -> str | None:
        from pgm_engine.plot.canvas import svg_text

        return svg_text(self.draw()) if export.fits_a_notebook(self) else None


class SequencePictures(Pictures[ModelKind]):
    """A network over time also draws its beliefs along sequences."""

    def draw_beliefs(
        self: Any,
        data: pd.DataFrame,
        target: str,
        path: FilePath | None = None,
        *,
        by: str | Sequence[str] | None = None,
        time: str | None = None,
        step: Any = None,
        smooth: bool = False,
        ax: Axes | None = None,
    ) -> Figure:
        """The result of `filter`, or of `smooth`, as a line a state and a panel a sequence."""
        from pgm_engine.network.drawing.sequences import by_sequence
        from pgm_engine.plot.distributions import draw_series

        beliefs = (self.smooth if smooth else self.filter)(
            data, target, by=by, time=time, step=step
        )
        return draw_series(f"P({target})", by_sequence(beliefs, data, by, time), path, ax)
