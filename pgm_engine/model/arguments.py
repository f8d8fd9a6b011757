"""Checks on arguments that many functions take."""

from __future__ import annotations

import math
from collections.abc import Iterable
from contextlib import suppress
from decimal import Decimal
from numbers import Integral, Real
from typing import Any

from pgm_engine.errors import DataError

_HUGE = 1e100


def whole_number(name: str, value: object, least: int = 0, most: float = math.inf) -> int:
    if (
        not isinstance(value, Integral)
        or isinstance(value, bool)
        or not least <= int(value) <= most
    ):
        bounds = f"of at least {least}" if most == math.inf else f"from {least} to {most:,}"
        raise DataError(f"{name} must be a whole number {bounds}, not {value!r}.")
    return int(value)


def real_number(
    name: str,
    value: object,
    least: float = -math.inf,
    most: float = math.inf,
    *,
    above: float = -math.inf,
    below: float = math.inf,
    infinite: bool = False,
) -> float:
    """A number within the bounds, of which `above` and `below` are open. Finite, unless allowed."""
    number = math.nan
    if isinstance(value, Real | Decimal) and not isinstance(value, bool):
        with suppress(OverflowError, ValueError):
            number = float(value)
    is_inside = above < number < below or (infinite and number == math.inf == below)
    if is_inside and least <= number <= most:
        return number
    limits = {"at least": least, "above": above, "at most": most, "below": below}
    # Bounds that only guard against overflow are named only to those who come near them.
    reach = math.inf if _HUGE <= abs(number) < math.inf else _HUGE
    bounds = " and ".join(f"{word} {at:g}" for word, at in limits.items() if abs(at) < reach)
    kind = "number" if infinite or min(most, below) < reach else "finite number"
    raise DataError(f"{name} must be a {kind}{bounds and ' that is '}{bounds}, not {value!r}.")


def whole_count(name: str, value: object) -> int:
    """A count, which may come from a sum of floats, as 3.0 does."""
    number = real_number(name, value, 0, 1e150)
    return int(number) if number.is_integer() else whole_number(name, value)


def positive_number(name: str, value: object) -> float:
    """Above zero, and of a size whose products and reciprocals stay finite."""
    return real_number(name, real_number(name, value, above=0), 1e-100, 1e100)


def checked_seed(seed: object) -> int | None:
    """None asks for fresh randomness."""
    return None if seed is None else whole_number("seed", seed)


def tail_share(level: object) -> float:
    """The probability on each side of an interval."""
    return (1 - real_number("level", level, above=0, below=1)) / 2


def as_list(given: Any) -> list[Any]:
    """From an argument that takes None, one item or several. A set's order is that of its texts."""
    if isinstance(given, str | bytes) or not isinstance(given, Iterable):
        return [] if given is None else [given]
    return sorted(given, key=str) if isinstance(given, set | frozenset) else list(given)
