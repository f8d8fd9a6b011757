"""`pgm anomalies`."""

from __future__ import annotations

from typing import Any

import click

import pgm_engine as pgm
from pgm_engine.cli import options, table_options
from pgm_engine.cli.output import output_option, tell_left_out
from pgm_engine.model.holder import wrong_kind

_SCORE = "anomaly_score"


@click.command("anomalies")
@table_options.reading
@click.option("--reference", type=options.tables_path, help="Usual rows.  [default: the same]")
@click.option("--model", type=options.existing_file, help="A saved detector, in place of those.")
@click.option("--save", type=options.new_file, help="Keep the detector in this .yaml file.")
@click.option("--top", type=click.IntRange(min=1), metavar="N", help="Keep the N strangest rows.")
@click.option(
    "--reasons", type=click.IntRange(min=0), default=3, metavar="N", help="Cells to blame in each."
)
@table_options.drop
@table_options.states
@output_option
def command(
    model: str | None,
    save: str | None,
    top: int | None,
    reasons: int,
    output: str | None,
    **given: Any,
) -> None:
    """Sort a table's rows, the strangest first, with the cells that are to blame.

    The score is the log density under a learned network: lower is more unusual.
    """
    import pandas as pd

    from pgm_engine.cli.scoring import Input

    usual = given | {"tables": [given["reference"]], "scheduler": None}
    table = Input(given)
    rows = table.joined(table.map(lambda part: part))
    if model is not None:
        detector = _saved(model, given)
    else:
        is_same = given.pop("reference") is None
        frame = rows.frame if is_same else pd.concat(list(table_options.open_tables(usual)))
        frame = table_options.without_dropped(frame, given.pop("drop"), table.names)
        detector = pgm.AnomalyDetector(**table_options.python_options(given)).fit(frame)
    if save is not None:
        pgm.save(detector, save)
    scores = pd.DataFrame({_SCORE: -detector.score_samples(rows.frame)}, rows.frame.index)
    rows = rows.adding(scores).highest(_SCORE, top)
    rows = rows._replace(results=-rows.results)
    if reasons:
        rows = rows.adding(detector.reasons(rows.frame, reasons))
    table.write([rows.table()], output)
    tell_left_out(detector.left_out_)


def _saved(path: str, given: dict[str, Any]) -> Any:
    if unused := table_options.python_options(given).keys() - {"missing"}:
        raise click.UsageError(f"A saved detector keeps its settings. Leave out --{min(unused)}.")
    if not isinstance(detector := pgm.load(path), pgm.AnomalyDetector):
        raise wrong_kind("pgm anomalies", detector)
    return detector
