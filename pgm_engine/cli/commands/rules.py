"""`pgm rules`."""

from __future__ import annotations

from typing import Any

import click

import pgm_engine as pgm
from pgm_engine.cli import table_options
from pgm_engine.cli.output import output_option, tell_left_out


@click.command("rules")
@table_options.reading
@table_options.encoding
@click.option("--baskets", is_flag=True, help="The file has one basket a line, and no header.")
@click.option("--skip-lines", type=click.IntRange(min=0), help="Of a heading above the baskets.")
@click.option("--blank-lines", type=click.Choice(["skip", "count"]), help="Among the baskets.")
@click.option("--min-support", type=float, help="A share of all rows.  [default: 0.01]")
@click.option("--min-confidence", type=float, help="[default: 0.5]")
@click.option("--consequent", multiple=True, metavar="ITEM", help="Such as Fraud=yes.")
@click.option("--max-length", type=click.IntRange(min=1), help="The items on both sides.")
@click.option("--max-results", type=click.IntRange(min=1), help="[default: 10000000]")
@click.option("--drop-redundant", is_flag=True, default=None, help="If a simpler rule is as good.")
@click.option("--itemsets", is_flag=True, help="List the frequent itemsets in place of rules.")
@output_option
def command(baskets: bool, itemsets: bool, output: str | None, **given: Any) -> None:
    """Mine association rules from a table, or from baskets, and write them as a table."""
    from pgm_engine.data.reading.finding import table_files
    from pgm_engine.data.writing import write_table

    layout = {name: given.pop(name) for name in ("skip_lines", "blank_lines")}
    if baskets:
        separator = table_options.separator(given.pop("separator"))
        paths = table_files(given.pop("tables"))
        layout |= {name: given.pop(name) for name in ("case", "encoding")}
        data: Any = [one for path in paths for one in pgm.read_baskets(path, separator, **layout)]
    elif any(value is not None for value in layout.values()):
        raise click.UsageError("--skip-lines and --blank-lines go with --baskets.")
    else:
        data = table_options.open_tables(given)
    settings = table_options.python_options(given)
    if "consequent" in settings:
        settings["consequent"] = list(settings["consequent"])
    found = (pgm.frequent_itemsets if itemsets else pgm.association_rules)(data, **settings)
    tell_left_out(found.attrs.get("left_out", {}))
    found[found.columns[0]] = list(map(" & ".join, found.iloc[:, 0]))
    write_table([found], output)
