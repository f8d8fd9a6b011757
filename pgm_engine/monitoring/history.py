"""`history`: what was known about each card, terminal or other key just before each event."""

from __future__ import annotations

import datetime
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from pgm_engine.data.cells import column_gaps, key_codes
from pgm_engine.data.columns import Columns, read_numbers
from pgm_engine.data.times import duration, known_times, read_keys
from pgm_engine.data.values import listed, look_up
from pgm_engine.errors import DataError, listing
from pgm_engine.jit import kernel
from pgm_engine.model.arguments import as_list, real_number
from pgm_engine.model.labels import MISSING, by_column, column_markers, loose_key

Span = str | float | datetime.timedelta

_YES, _NO = (("truth", True), ("number", 1)), (("truth", False), ("number", 0))


def history(
    data: pd.DataFrame,
    *,
    time: str,
    by: str | Sequence[str],
    amount: str | None = None,
    label: str | None = None,
    delay: Span | None = None,
    positive: object = None,
    windows: Sequence[Span] | None = None,
    strength: float = 2.0,
    missing: Any = None,
) -> pd.DataFrame:
    """A copy of `data` with columns that describe the earlier rows of each key in `by`.

    A row sees only strictly earlier rows, and only labels that are older than `delay`. `positive`
    is the label to count, if it is not yes, true or 1. Counts and rates are also given within each
    of `windows`: by default a day and a week, or none if `time` holds plain numbers. A key's rate
    starts from that of all keys, which counts as `strength` events. `missing` lists the cells
    that are gaps, for all columns or by column.
    """
    data = Columns(data).frame
    columns, markers = Columns(data), partial(column_markers, missing)
    columns.require(*by_column(missing))
    if not as_list(by):
        raise DataError("by= must name a column of keys, such as cards or terminals.")
    if (label is None) != (delay is None):
        raise DataError(
            "label= and delay= go together. The delay is how long a label takes to be known, "
            'such as "7D", or 0 if it is known at once.'
        )
    real_number("strength", strength, above=0)
    clock = _Clock(*known_times(columns, time, markers(time)))
    if windows is None:
        windows = ("1D", "7D") if clock.has_dates else ()
    spans = {f"_{window}": clock.span("A window", window) for window in as_list(windows)}
    counted = {end: clock.older(span) for end, span in spans.items()}
    amounts = (
        None if amount is None else read_numbers(columns, amount, markers(amount))[clock.order]
    )
    if label is not None:
        labels = _labels(columns, label, positive, markers(label))[clock.order]
        wait = clock.span("delay", delay)
        known = clock.older(wait)
        labelled = {"": None} | {end: clock.older(wait + span) for end, span in spans.items()}
        hits, seen = (np.append(0, np.cumsum(cells))[known] for cells in (labels == 1, labels >= 0))
        overall = np.where(seen > 0, (hits + 0.5) / (seen + 1), np.nan)

    def features(key: _Key) -> Iterator[tuple[str, np.ndarray]]:
        now = key.reach(clock.now)
        yield "count", now - key.first
        for end, older in counted.items():
            yield f"count{end}", now - key.reach(older)
        times = clock.times[key.order]
        elapsed = (times - times[now - 1]) / clock.second
        yield "time_since_last", np.where(now > key.first, elapsed, np.nan)
        if amounts is not None:
            own = amounts[key.order]
            usual = _ratio(key.total(np.nan_to_num(own), now), key.count(own == own, now))
            yield f"mean_{amount}", usual
            yield f"{amount}_ratio", _ratio(own, usual)
        if label is not None:
            own, stop, prior = labels[key.order], key.reach(known), strength * overall[key.order]
            for end, oldest in labelled.items():
                start = None if oldest is None else key.reach(oldest)
                hits, seen = (key.count(cells, stop, start) for cells in (own == 1, own >= 0))
                yield f"{label}_rate{end}", (hits + prior) / (seen + strength)

    def of_key(name: str) -> dict[str, np.ndarray]:
        key, found = _Key(read_keys(columns, name, markers(name))[clock.order]), {}
        rows = clock.order[key.order]
        for what, cells in features(key):
            found[f"{name}_{what}"] = column = np.full(columns.count, np.nan)
            column[rows] = cells
        return found

    by_key = columns.map(of_key, as_list(by))
    added = {name: column for found in by_key for name, column in found.items()}
    if clash := [name for name in added if name in columns]:
        raise DataError(f"The data already has the column {listing(clash)}. Drop or rename it.")
    return pd.concat([data, pd.DataFrame(added, data.index, copy=False)], axis=1)


class _Clock:
    """The rows that have a time, in its `order`. `now` counts the earlier ones for each."""

    def __init__(self, is_known: np.ndarray, times: np.ndarray) -> None:
        self.has_dates, self._given = times.dtype.kind == "M", times
        if self.has_dates:
            times = times.astype("M8[us]").view(np.int64)  # nanoseconds overflow in 2262
        turns = np.argsort(times, kind="stable")
        self.order, self.times = np.flatnonzero(is_known)[turns], times[turns]
        self.second = 1e6 if self.has_dates else 1
        self.now = self.older(0)

    def older(self, span: float) -> np.ndarray:
        """For each row, how many are more than `span` before it."""
        whole_span = int(span) if self.times.dtype.kind == "i" and span < 2**62 else span
        return np.searchsorted(self.times, self.times - whole_span)

    def span(self, what: str, span: Any) -> Any:
        length = duration(what, span, self._given)
        return length.astype("m8[us]").view(np.int64) if self.has_dates else length


class _Key:
    """The clock's rows that have a key, in `order` of key and then time.

    The rows of a key are a run, which starts at `first`.
    """

    def __init__(self, codes: np.ndarray) -> None:
        size = len(codes) + 1
        places = np.sort((codes * size + np.arange(len(codes)))[codes >= 0])
        self._codes, self.order = np.divmod(places, size)
        sizes = np.bincount(self._codes)
        self.first = (np.cumsum(sizes) - sizes)[self._codes]

    def reach(self, older: np.ndarray) -> np.ndarray:
        """For each row, where those of its run end that are among the clock's first `older`."""
        ends = np.empty_like(self.order)
        _reach(self.order, self.first, older, ends)
        return ends

    def count(self, marks: np.ndarray, stop: np.ndarray, start: Any = None) -> np.ndarray:
        before = np.append(0, np.cumsum(marks))
        return before[stop] - before[self.first if start is None else start]

    def total(self, cells: np.ndarray, stop: np.ndarray) -> np.ndarray:
        """Summed run by run, so that another key's huge amount costs no precision."""
        sums = pd.Series(cells).groupby(self._codes, sort=False).cumsum().to_numpy()
        return np.where(stop > self.first, sums[stop - 1], 0)


@kernel
def _reach(order: np.ndarray, first: np.ndarray, older: np.ndarray, ends: np.ndarray) -> None:
    for row in range(len(order)):
        ends[row] = older[order[row]]
    end = 0
    for row in range(len(order)):
        end = max(end, first[row])
        while order[end] < ends[row]:  # which the row itself never is
            end += 1
        ends[row] = end


def _ratio(above: np.ndarray, below: np.ndarray) -> np.ndarray:
    return above / np.where(below == 0, np.nan, below)


def _labels(columns: Columns, name: str, positive: object, missing: Any) -> np.ndarray:
    """1 for the positive label, 0 for any other, and -1 where none is known."""
    codes, labels = key_codes(columns[name], column_gaps(columns[name], missing))
    keys = list(map(loose_key, listed(labels)))
    found = {keys[at]: str(labels[at]) for at in pd.unique(codes) if at != MISSING}
    wanted = _YES if positive is None else (loose_key(positive),)
    is_plain = set(found) <= {*_YES, *_NO}
    if (positive is None and not is_plain) or (len(found) > 1 and found.keys().isdisjoint(wanted)):
        shown = listing(found.values())
        raise DataError(f"Say with positive= which label of {name!r} to count: {shown}.")
    return look_up(np.array([key in wanted for key in keys], np.int8), MISSING, codes)
