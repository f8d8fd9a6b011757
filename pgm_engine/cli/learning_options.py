"""The options that `pgm fit` and `pgm learn` share, and the way that both end."""

from __future__ import annotations

import os
from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING, Any

import click

import pgm_engine as pgm
from pgm_engine.classify.files import load_network
from pgm_engine.cli import options, table_options, typed
from pgm_engine.files import require_folder
from pgm_engine.formats.registry import writer_of

if TYPE_CHECKING:
    from pgm_engine.network import BayesianNetwork

_PRIORS = ("bdeu", "uniform", "none")
_ALL_COLUMNS = "*"

modelling = options.stacked(
    click.option(
        "--continuous",
        multiple=True,
        is_flag=False,
        flag_value=_ALL_COLUMNS,
        metavar="[A,B,...]",
        help="Keep these columns as numbers, not bins; without names, all that hold quantities.",
    ),
    options.repeatable("--log-scale", metavar="A,B,...", help="Continuous, in logarithms."),
    click.option("--intervened", metavar="COLUMN", help="Names the variable set in each row."),
    options.sequences,
    click.option("--max-iterations", type=int, help="Of EM.  [default: 1000]"),
    click.option("--tolerance", type=float, help="EM's least gain for a row.  [default: 1e-8]"),
    options.memory,
)

priors = options.stacked(
    click.option("--prior", metavar="bdeu|uniform|none|NETWORK", help="[default: bdeu]"),
    click.option("--ess", type=float, help="The equivalent sample size of BDeu.  [default: 1]"),
    options.repeatable(
        "--strength",
        metavar="N | NAME=N",
        help="How many cases each row of the prior network is worth, for all variables or one.",
    ),
    options.repeatable("--fixed", metavar="A,B,...", help="Keep these variables' numbers."),
)


def python_options(
    given: dict[str, Any], columns: Collection[str], network: BayesianNetwork | None = None
) -> dict[str, Any]:
    """As the functions take them. `network` is the prior if only its strength is given."""
    settings = table_options.python_options(given)
    if settings.get("prior", "bdeu") not in _PRIORS:
        if not os.path.isfile(settings["prior"]):
            raise click.UsageError(
                f"--prior takes bdeu, uniform, none or a network's file, not {settings['prior']!r}."
            )
        settings["prior"] = network = load_network(settings["prior"])
    if "strength" in settings:
        if network is None or isinstance(settings.get("prior"), str):
            raise click.UsageError("--strength needs a network: as --prior, or else as STRUCTURE.")
        settings |= {"prior": network, "strength": _strength(settings["strength"], network)}
    known = {*columns, *(network.variables if network else ())}
    for name in {"continuous", "log_scale", "fixed"} & settings.keys():
        settings[name] = typed.names(settings[name], known)
    if _ALL_COLUMNS in settings.get("continuous", ()):
        settings["continuous"] = True
    return settings


def _strength(texts: Sequence[str], network: BayesianNetwork) -> float | dict[str, float]:
    try:
        pairs = {name: float(number) for name, _, number in (t.rpartition("=") for t in texts)}
    except ValueError:
        raise click.UsageError(f"--strength takes N or NAME=N, not {', '.join(texts)}.") from None
    if (for_all := pairs.pop("", None)) is None:
        return pairs
    return dict.fromkeys(network.variables, for_all) | pairs if pairs else for_all


def check_output(output: str | None) -> None:
    """Refuse a name that cannot be saved to before the long work, not after it."""
    if output is not None:
        writer_of(output)
        require_folder(output)


def finish(network: BayesianNetwork, output: str | None) -> None:
    """Write a fitted network, and its report to standard error."""
    if output is None:
        click.echo(pgm.dumps(network), nl=False)
    else:
        pgm.save(network, output)
    click.echo(repr(network.fit_report), err=True)
