"""What a question takes as given, under the user's labels."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

Evidence = Mapping[str, Any] | None
Likelihood = Mapping[str, Mapping[Any, float]] | None
MemoryLimit = int | float | str | None
Names = str | Iterable[str]


class Case(NamedTuple):
    """The arguments that every question shares with `query`."""

    evidence: Evidence = None
    do: Evidence = None
    likelihood: Likelihood = None
    memory_limit: MemoryLimit = None

    @property
    def arguments(self) -> dict[str, Any]:
        """Those that were given, as keywords."""
        return {name: value for name, value in self._asdict().items() if value is not None}
