"""Formulas in the probabilities of measured variables. A formula is a product of terms."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property


@dataclass(frozen=True)
class Probability:
    heads: frozenset[int]
    given: frozenset[int]

    @cached_property
    def free(self) -> frozenset[int]:
        return self.heads | self.given


@dataclass(frozen=True)
class Sum:
    over: frozenset[int]
    body: Formula
    heads = frozenset[int]()

    @cached_property
    def free(self) -> frozenset[int]:
        return free_in(self.body) - self.over


@dataclass(frozen=True)
class Ratio:
    """A distribution of `heads`: the denominator is the numerator summed over them."""

    heads: frozenset[int]
    numerator: Formula
    denominator: Formula

    @cached_property
    def free(self) -> frozenset[int]:
        return free_in(self.numerator)


Term = Probability | Sum | Ratio
Formula = tuple[Term, ...]


def free_in(formula: Formula) -> frozenset[int]:
    return frozenset().union(*(term.free for term in formula))


def probabilities_in(formula: Formula) -> Iterator[Probability]:
    for term in formula:
        if isinstance(term, Probability):
            yield term
        else:
            inner = term.body if isinstance(term, Sum) else term.numerator + term.denominator
            yield from probabilities_in(inner)


def summed(formula: Formula, over: Iterable[int]) -> Formula:
    """The sum, without the distributions that sum to 1, and with constant terms outside."""
    terms, left = list(formula), set(over)
    while barren := [
        term
        for term in terms
        if term.heads
        and term.heads <= left
        and all(other is term or term.heads.isdisjoint(other.free) for other in terms)
    ]:
        terms = [term for term in terms if term not in barren]
        left -= {head for term in barren for head in term.heads}
    inside = tuple(term for term in terms if not left.isdisjoint(term.free))
    outside = tuple(term for term in terms if left.isdisjoint(term.free))
    return (*outside, Sum(frozenset(left), inside)) if left else outside


def conditional(joint: Formula, head: int) -> Formula:
    """The distribution of one variable given the formula's others."""
    own = tuple(term for term in joint if head in term.free)
    total = summed(own, [head])
    return (Ratio(frozenset([head]), own, total),) if total else own


def formula_text(formula: Formula, names: Sequence[str], in_use: frozenset[int]) -> str:
    """A sum reaches to the end of its brackets. A variable that is in use outside gets a prime."""

    def listed(numbers: frozenset[int], labels: Sequence[str] = names) -> str:
        return ", ".join(labels[number] for number in sorted(numbers))

    texts = []
    for term in sorted(formula, key=lambda term: isinstance(term, Sum)):
        if isinstance(term, Probability):
            texts.append(f"P({listed(term.heads)}{' | ' * bool(term.given)}{listed(term.given)})")
        elif isinstance(term, Ratio):
            above = formula_text(term.numerator, names, in_use)
            ratio = f"[{above}] / [{formula_text(term.denominator, names, in_use)}]"
            texts.append(ratio if len(formula) == 1 else f"({ratio})")
        else:
            labels = [name + "'" * (at in term.over & in_use) for at, name in enumerate(names)]
            body = formula_text(term.body, labels, in_use | term.over)
            text = f"Σ_{{{listed(term.over, labels)}}} {body}"
            is_alone = sum(isinstance(other, Sum) for other in formula) == 1
            texts.append(text if is_alone else f"[{text}]")
    return " ".join(texts)
