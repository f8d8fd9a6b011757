"""How strongly association rules tie pairs of variables together."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from itertools import groupby
from operator import length_hint

import numpy as np
import pandas as pd

from pgm_engine.data.items import Cell, rule_cells
from pgm_engine.errors import DataError

_MEASURES = ["count", "support", "confidence", "lift"]

Pair = tuple[str, str]
Link = list[tuple[float, int]]
"""Each supporting rule's evidence and row. Evidence is the log likelihood
ratio of dependence, less a penalty for the search."""


def strength_of(link: Link) -> float:
    return max(link)[0]


def direct_links(rules: pd.DataFrame) -> dict[Pair, Link]:
    """The significant links, strongest first, without those that two stronger ones explain.

    In a chain A - C - B, the ends depend on each other less than either does on the middle.
    """
    links = significant_links(rules)
    stronger: dict[str, set[str]] = {name: set() for pair in links for name in pair}
    direct = {}
    for a, b in sorted(links, key=lambda pair: (-round(strength_of(links[pair]), 6), pair)):
        if stronger[a].isdisjoint(stronger[b]):
            direct[a, b] = links[a, b]
        stronger[a].add(b)
        stronger[b].add(a)
    return direct


def significant_links(rules: pd.DataFrame) -> dict[Pair, Link]:
    """Shorter rules speak first. A longer one can only add links that they have not shown."""
    rule_cells(rules[:0] if isinstance(rules, pd.DataFrame) else rules, _MEASURES)
    counts, rows = _counts(rules), np.arange(len(rules))
    if set(map(length_hint, rules["antecedent"].tolist())) == {1}:
        # Of the rules between two items most are chance, and no longer one will refer to them.
        rows = np.flatnonzero(_log_ratio(*counts.T) > np.log(counts[:, 3]))
    cells = dict(zip(rows.tolist(), rule_cells(rules.iloc[rows]), strict=True))
    known = {(frozenset(rule[:-1]), rule[-1]): row for row, rule in cells.items()}
    links: dict[Pair, Link] = {}
    by_length = sorted(cells, key=lambda row: len(cells[row]))
    for length, alike in groupby(by_length, lambda row: len(cells[row])):
        claims = [claim for row in alike for claim in _claims(row, cells[row], links, known)]
        own, shorter = (np.array([claim[at] for claim in claims], int) for at in (1, 2))
        base = np.where(shorter[:, None] < 0, counts[own, 2:], counts[shorter, :2])
        ratios = _log_ratio(*counts[own, :2].T, *base.T) / np.where(shorter < 0, length - 1, 1)
        penalties = np.log(counts[own, 3] * (len(rules) if length > 2 else 1))
        for (pair, row, _), evidence in zip(claims, (ratios - penalties).tolist(), strict=True):
            if evidence > 0:
                links.setdefault(pair, []).append((evidence, row))
    return links


def _claims(
    row: int,
    rule: tuple[Cell, ...],
    shown: Collection[Pair],
    known: dict[tuple[frozenset[Cell], Cell], int],
) -> Iterator[tuple[Pair, int, int]]:
    """Each new link that a rule speaks for, with its row and that of the rule without the item.

    An item is credited with what it adds to that rule. Where none is known (-1) and none of the
    items is linked yet, they share the credit.
    """
    *left, right = rule
    pairs = [(min(cell[0], right[0]), max(cell[0], right[0])) for cell in left]
    for cell, pair in zip(left, pairs, strict=True):
        if pair not in shown and cell[0] != right[0]:
            shorter = known.get((frozenset(left) - {cell}, right), -1)
            if shorter >= 0 or not any(one in shown for one in pairs):
                yield pair, row, shorter


def _counts(rules: pd.DataFrame) -> np.ndarray:
    """The baskets with each whole rule, its left side and its right side, and all baskets."""
    measures = rules[_MEASURES].apply(pd.to_numeric, errors="coerce").to_numpy(float)
    if not (np.isfinite(measures) & (measures > 0)).all() or (measures[:, 1:3] > 1).any():
        raise DataError("Each rule needs its count, support, confidence and lift as they were.")
    both, support, confidence, lift = measures.T
    total = both / support
    return np.rint([both, both / confidence, total * confidence / lift, total]).T.clip(1)


def _log_ratio(
    both: np.ndarray, left: np.ndarray, right: np.ndarray, total: np.ndarray
) -> np.ndarray:
    """Half the G statistic of each 2 x 2 table."""
    cells = (
        (both, left * right),
        (left - both, left * (total - right)),
        (right - both, (total - left) * right),
        (total - left - right + both, (total - left) * (total - right)),
    )
    ratios = np.zeros(len(both))
    for count, margins in cells:
        is_seen = (count > 0) & (margins > 0)
        ratios += count * np.log(
            np.divide(count * total, margins, np.ones(len(both)), where=is_seen)
        )
    return ratios
