"""What `pgm train` and `pgm evaluate` share: labelled rows in memory, and a split in time."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import click

from pgm_engine.cli import options, table_options

if TYPE_CHECKING:
    import pandas as pd


def _share_or_time(context: Any, parameter: Any, text: str | None) -> Any:
    return float(text) if text and text.startswith(("0.", ".")) and text[-1].isdigit() else text


SPLITTING = ("time", "split", "delay")
splitting = options.stacked(
    click.option("--time", metavar="COLUMN", help="Test on later rows, after training on earlier."),
    click.option(
        "--split",
        metavar="TIME | SHARE",
        callback=_share_or_time,
        help="Where the later rows begin, or their share.  [default: 0.25]",
    ),
    click.option("--delay", metavar="SPAN", help="How long a label takes to arrive, such as 7D."),
)


def labelled_rows(given: dict[str, Any], target: str) -> tuple[pd.DataFrame, Any]:
    """The tables as one, and apart from it the column of weights, if there is one.

    Labels that are whole numbers become that, as `read_table` has them.
    """
    import pandas as pd

    from pgm_engine.data.columns import Columns

    rows = pd.concat(list(table_options.open_tables(given)), ignore_index=True)
    labels = pd.Series(Columns(rows)[target]).astype("string")
    if labels.str.fullmatch(r"0|-?[1-9]\d{0,14}").fillna(False).all():
        rows.isetitem(Columns(rows).position(target), labels.astype(int))
    if (weights := given.pop("weights")) is None:
        return rows, None
    column = Columns(rows)[weights]
    return rows.drop(columns=rows.columns[Columns(rows).position(weights)]), column
