"""What a variable is worked out from, if it has no column of its own."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from pgm_engine.errors import NetworkError, check_choice

TAKES = ("gap", "hour", "weekday", "key")


@dataclass(frozen=True)
class Source:
    """How a variable is worked out from a raw column. It takes one of these from each cell:

    "gap": yes or no, whether the cell is a gap.
    "hour", "weekday": of a time. `format` says how text or numbers spell it.
    "key": the state in `pools` that lists the label's digest, or else `otherwise`.
    """

    column: str
    take: str
    format: str = ""
    pools: tuple[tuple[str, str], ...] = field(default=(), repr=False)
    otherwise: str = ""

    def __post_init__(self) -> None:
        check_choice("value of take", self.take, TAKES)

    @cached_property
    def pool_of(self) -> dict[str, str]:
        """Each digest's state. A pool is one text, with spaces between its digests."""
        return {digest: state for state, digests in self.pools for digest in digests.split()}

    def to_dict(self) -> dict[str, Any]:
        spec = {"column": self.column, "take": self.take, "format": self.format}
        spec |= {"otherwise": self.otherwise, "pools": dict(self.pools)}  # type: ignore[dict-item]
        return {key: value for key, value in spec.items() if value}

    @classmethod
    def from_dict(cls, spec: Any) -> Source:
        is_whole = isinstance(spec, Mapping) and "column" in spec and "take" in spec
        if not is_whole or not isinstance(pools := spec.get("pools", {}), Mapping):
            raise NetworkError("from: must be a mapping, as in {column: when, take: hour}.")
        for key in spec:
            check_choice("key of from:", key, cls.__dataclass_fields__)
        texts = {key: str(value) for key, value in spec.items() if key != "pools"}
        return cls(**texts, pools=tuple((str(state), str(pools[state])) for state in pools))
