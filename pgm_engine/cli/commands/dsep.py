"""`pgm dsep`: whether variables are d-separated, and why."""

from __future__ import annotations

from contextlib import suppress
from itertools import product
from typing import Any

import click

from pgm_engine.classify.files import load_network
from pgm_engine.cli import options, typed
from pgm_engine.cli.output import Report, reporting
from pgm_engine.graph.trails import DEFAULT_LIMIT, verdict_text


@click.command("dsep")
@options.network
@click.argument("x")
@click.argument("y")
@options.observed
@options.steps
@click.option(
    "--limit",
    type=click.IntRange(min=1),
    default=DEFAULT_LIMIT,
    show_default=True,
    help="The most trails to list for each pair.",
)
@click.option("--only-open", is_flag=True, help="Leave out blocked trails.")
@reporting
def command(
    path: str,
    encoding: str | None,
    x: str,
    y: str,
    given: tuple[str, ...],
    steps: int | None,
    **listing: Any,
) -> Report:
    """Say whether X and Y are d-separated, and why.

    X, Y and each --given are one name, or several joined by commas.
    """
    net = options.able_to("d_separated", load_network(path, encoding=encoding), steps)
    xs, ys, observed = ([*dict.fromkeys(typed.names(t, net.variables))] for t in (x, y, given))
    separated = net.d_separated(xs, ys, observed)
    sides = [names[0] if len(xs + ys) == 2 else f"{{{', '.join(names)}}}" for names in (xs, ys)]
    verdict = verdict_text(sides[0], sides[1], observed, separated)
    if not hasattr(net, "trails"):
        paths = _open_paths(net, xs, ys, observed)
        lines = [verdict.replace(" are d-", " are "), *(f"{' - '.join(p)}  (open)" for p in paths)]
        listed = [{"nodes": nodes, "open": True} for nodes in paths]
        return Report("\n\n".join(lines), {"separated": separated, "trails": listed})
    pairs = [net.trails(*pair, observed, **listing) for pair in product(xs, ys)]
    content = {
        "separated": separated,
        "trails": [trail for pair in pairs for trail in pair.shown()],
        "truncated": any(pair.truncated for pair in pairs),
    }
    return Report("\n\n".join(map(str, [verdict, *pairs] if pairs[1:] else pairs)), content)


def _open_paths(net: Any, xs: list[str], ys: list[str], observed: list[str]) -> list[list[str]]:
    """In a Markov network, each pair's shortest path through unobserved variables."""
    import networkx as nx

    graph, paths = nx.restricted_view(net.graph, observed, []), []
    for pair in product(xs, ys):
        with suppress(nx.NetworkXNoPath):
            paths.append(nx.shortest_path(graph, *pair))
    return paths
