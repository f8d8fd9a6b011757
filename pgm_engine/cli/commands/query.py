"""`pgm query`."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import click

import pgm_engine as pgm
from pgm_engine.cli import options
from pgm_engine.cli.output import Report, reporting


@click.command("query")
@options.asking("query")
@click.argument("targets", nargs=-1)
@options.steps
@click.option("--mpe", is_flag=True, help="The jointly most probable states, of TARGETS or of all.")
@click.option("--top", type=click.IntRange(min=1), help="With --mpe: this many, best first.")
@click.option(
    "--log-partition", is_flag=True, help="The natural log of the total weight, or of P(evidence)."
)
@click.option("--plan", is_flag=True, help="Show the steps of the elimination, without running it.")
@options.repeatable("--order", metavar="VARIABLE", help="With --plan: sum this out next.")
@click.option("--tables", is_flag=True, help="With --plan: show the numbers of each step.")
@click.option(
    "--method",
    type=click.Choice(["elimination", "enumeration", "sampling"]),
    default="elimination",
    show_default=True,
)
@click.option("--samples", type=click.IntRange(min=1), help="For sampling.  [default: 100000]")
@options.seed
@reporting
def command(
    net: Any,
    case: dict[str, Any],
    targets: tuple[str, ...],
    mpe: bool,
    top: int | None,
    log_partition: bool,
    plan: bool,
    order: tuple[str, ...],
    tables: bool,
    **how: Any,
) -> Report:
    """Print the joint posterior of TARGETS or, with none, every variable's.

    Example: pgm query networks/fraud.yaml Fraud -e Gas=yes -e Jewelry=yes
    """
    if (mpe or plan or log_partition) and (how["method"] != "elimination" or how["samples"]):
        raise click.UsageError("--mpe, --log-partition and --plan work by elimination only.")
    if mpe + plan + log_partition > 1:
        raise click.UsageError("--mpe, --log-partition and --plan cannot be combined.")
    if (top and not mpe) or ((order or tables) and not plan):
        raise click.UsageError("--top needs --mpe, and --order and --tables need --plan.")
    if log_partition and targets:
        raise click.UsageError("--log-partition takes no TARGETS.")
    for target in targets:
        if "=" in target and target not in net.variables:
            raise click.UsageError(f"{target!r} is not a variable. For evidence, write -e {target}")
    if plan:
        case.pop("memory_limit", None)
        steps = net.plan(targets or None, order=order or None, **case)
        return Report(steps.to_text(tables), steps)
    if log_partition:
        has_weights = hasattr(net, "log_partition") and "do" not in case
        total = (net.log_partition if has_weights else net.log_probability)(**case)
        return Report(repr(total), {"log_partition": total})
    if mpe:
        best = net.most_probable(variables=targets or None, top=top, **case)
        return Report("\n\n".join(map(str, best if top else [best])), best)
    if targets:
        posterior = net.query(targets, **case, **how)
        return Report(posterior.to_text(), _content({",".join(targets): posterior}))
    marginals = net.marginals(**case, **how)
    return Report(str(marginals), _content(marginals))


def _content(answers: Mapping[str, Any]) -> Any:
    """The posteriors by name, and beside estimated ones their errors."""
    sizes = (getattr(answer, "effective_sample_size", None) for answer in answers.values())
    if (size := next(filter(None, sizes), None)) is None:
        return answers
    errors = {n: a.standard_error for n, a in answers.items() if isinstance(a, pgm.Estimate)}
    return {"estimates": answers, "standard_errors": errors, "effective_sample_size": size}
