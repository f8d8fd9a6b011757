"""What a network's links say about independence, whether or not they have directions."""

from __future__ import annotations

from pgm_engine.graph import separation
from pgm_engine.graph.dag import Names
from pgm_engine.model.holder import ModelKind, Network


class Separation(Network[ModelKind]):
    def d_separated(self, x: Names, y: Names, given: Names = ()) -> bool:
        """Whether the graph alone makes `x` independent of `y` given `given`."""
        return separation.d_separated(self, x, y, given)

    def d_connected(self, x: Names, given: Names = ()) -> set[str]:
        """The other unobserved variables that an open trail joins to `x`."""
        return separation.d_connected(self, x, given)

    def markov_blanket(self, variable: Names) -> set[str]:
        """Its parents, children and children's other parents, or those that share a factor."""
        return separation.markov_blanket(self, variable)

    def minimal_separator(self, x: Names, y: Names) -> set[str] | None:
        """A set that separates `x` from `y` with no member to spare; None if there is none."""
        return separation.minimal_separator(self, x, y)
