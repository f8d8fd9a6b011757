"""Variables that are worked out from a raw column: its gaps, its times, or its keys' pools."""

from __future__ import annotations

from hashlib import blake2b

import numpy as np
import pandas as pd

from pgm_engine.data.cells import are_gaps, key_codes
from pgm_engine.data.ordering import WEEKDAYS
from pgm_engine.data.spellings import readings
from pgm_engine.data.values import Column, Values, factorise, listed, look_up
from pgm_engine.model.labels import MISSING, UNKNOWN, Gaps, label_text
from pgm_engine.model.variable import Source, Variable

_HOURS = tuple(map(str, range(24)))


def derived_codes(column: Column, variable: Variable) -> np.ndarray:
    """The codes of a variable that has a `source`, from that source's column."""
    source, gaps = variable.source, Gaps(variable.missing)
    assert source is not None
    if source.take == "gap":
        indices, values = factorise(column)
        yes, no = variable.find(True), variable.find(False)
        return look_up(np.where(are_gaps(values, gaps), yes, no), yes, indices)
    if source.take == "key":
        indices, labels = key_codes(column, gaps)
        states = [source.pool_of.get(own, source.otherwise) for own in digests(labels)]
        return look_up(np.array([*map(variable.find, states)], int), MISSING, indices)
    (reading,) = readings(column, [source.format], gaps).values()
    times, is_hour = pd.DatetimeIndex(reading.times), source.take == "hour"
    indices = np.nan_to_num(times.hour if is_hour else times.day_of_week, nan=-1).astype(int)
    codes = np.array([*map(variable.find, _HOURS if is_hour else WEEKDAYS)])
    return np.where(reading.is_stray, UNKNOWN, look_up(codes, MISSING, indices))


def digests(values: Values) -> list[str]:
    """What stands for each label of a key, so that a model need not hold the label."""
    texts = (label_text(value).casefold().encode() for value in listed(values))
    return [blake2b(text, digest_size=6).hexdigest() for text in texts]


def time_variables(name: str, spelling: str) -> tuple[Variable, Variable]:
    return (
        Variable(f"{name} hour", _HOURS, source=Source(name, "hour", spelling)),
        Variable(f"{name} weekday", WEEKDAYS, source=Source(name, "weekday", spelling)),
    )


def gap_variable(name: str) -> Variable:
    return Variable(f"{name} is missing", ("no", "yes"), source=Source(name, "gap"))
