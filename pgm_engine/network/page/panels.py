"""What the page says beside the cards: a variable's numbers, reasons, and trails."""

from __future__ import annotations

from typing import Any

from pgm_engine.decisions.diagrams.reports import policy_cells
from pgm_engine.errors import DataError, LimitError, PGMError
from pgm_engine.graph.dag import Dag, as_dag
from pgm_engine.graph.trails import trails
from pgm_engine.model.case import Case
from pgm_engine.model.display import plain
from pgm_engine.network.drawing.beliefs import marks_of
from pgm_engine.network.drawing.tables import sheet_of
from pgm_engine.plot.cards import INTERVENED, PARTLY_OBSERVED

MOST_FINDINGS_EXPLAINED = 40
MOST_CELLS = 4_000

_LISTED = 8


def table_panel(network: Any, name: str) -> dict[str, Any]:
    try:
        if name in getattr(network, "decisions", ()):
            if (policy := network.solve().policy(name)).size > MOST_CELLS:
                raise LimitError
            header, rows = policy_cells(policy, MOST_CELLS)
            return {"title": "The best policy, before any evidence", "header": header, "rows": rows}
        sheet = sheet_of(network.model, name, {}, MOST_CELLS)
    except LimitError:
        return {"title": f"The table has over {MOST_CELLS:,} cells, too many to show here."}
    except PGMError as error:
        return {"title": str(error)}
    return {
        "title": f"{sheet.title} {sheet.remark}",
        "header": [*sheet.headers, *sheet.columns],
        "rows": [[*labels, *row] for labels, row in zip(sheet.labels, sheet.texts(), strict=True)],
    }


def why_panel(network: Any, target: str, state: str | None, case: Case) -> dict[str, Any]:
    if not hasattr(network, "explain"):
        raise DataError("Reasons are given for Bayesian networks only.")
    if len(marks_of(network.model, case)) > MOST_FINDINGS_EXPLAINED:
        raise LimitError(
            f"The page explains up to {MOST_FINDINGS_EXPLAINED} findings. For more, use explain()."
        )
    explanation = network.explain(target, state=state, **case.arguments)
    try:
        worth = network.value_of_information(target, **case.arguments)["mutual_information"]
        best = list(worth[worth > 0].head(_LISTED).items())
        remark = "Most worth observing next:" if best else "No other variable can tell more."
    except PGMError as error:
        best, remark = [], str(error)
    return {
        "state": explanation.state if network.states(target) else None,
        "sentences": [line.removeprefix("- ") for line in str(explanation).splitlines()],
        "next": best,
        "remark": remark,
    }


def trails_panel(network: Any, x: str, y: str, case: Case) -> dict[str, Any]:
    """An intervention cuts its variable's arcs, and soft evidence is an observed child."""
    dag = as_dag(network)
    names, parents, given = list(dag.names), list(dag.parents), []
    for node, mark in marks_of(network.model, case).items():
        if mark.look is INTERVENED:
            parents[node] = ()
        if mark.look is PARTLY_OBSERVED:
            names.append(f"(the finding on {names[node]})")
            parents.append([node])
            given.append(names[-1])
        elif names[node] not in (x, y):
            given.append(names[node])
    found = trails(Dag(names, parents), x, y, given, limit=_LISTED)
    listed = [
        {"route": t.joined("→", "←"), "is_open": t.is_open, "arcs": t.arcs, "reasons": t.reasons}
        for t in found.shown()
    ]
    more = "Only the shortest trails are listed." if found.truncated else ""
    return plain({"verdict": found.verdict, "trails": listed, "remark": more})
