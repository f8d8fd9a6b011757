"""Networks that can be made from data, and then keep the report of it."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Self

from pgm_engine.model.holder import ModelKind
from pgm_engine.network.content import AnyNetwork

if TYPE_CHECKING:
    from pgm_engine.model.fit_report import FitReport


class Fitted(AnyNetwork[ModelKind]):
    fit_report: FitReport | None = None
    """What `fit`, `update` or `learn` did to make this network; None for any other."""

    @classmethod
    def from_model(cls, model: ModelKind, fit_report: FitReport | None = None) -> Self:
        network = super().from_model(model)
        object.__setattr__(network, "fit_report", fit_report)
        return network

    def __getstate__(self) -> dict[str, Any]:
        report = self.fit_report
        return super().__getstate__() | {"fit_report": report and report.to_dict()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        from pgm_engine.results.search import report_from_dict

        super().__setstate__(state)
        report = state["fit_report"]
        object.__setattr__(self, "fit_report", report and report_from_dict(report))
