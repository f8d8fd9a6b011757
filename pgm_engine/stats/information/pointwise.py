"""The formula of mutual information, for compiled loops and for arrays alike."""

from __future__ import annotations

from typing import Any

import numpy as np

from pgm_engine.jit import subroutine

_ROUNDING = 1e-13


@subroutine
def cell_information(cell: Any, row: Any, column: Any, total: Any) -> Any:
    """A positive cell times its pointwise information in nats, from the totals that it is in.

    Independent variables share exactly 0, not some 1e-17.
    """
    gain = np.log(cell / row) - np.log(column / total)
    return cell * gain * (abs(gain) > _ROUNDING)


def table_information(counts: np.ndarray) -> float:
    """The information between a table's rows and its columns, times its total."""
    rows, columns = np.nonzero(counts)
    totals = counts.sum(axis=1)[rows], counts.sum(axis=0)[columns], counts.sum()
    return float(cell_information(counts[rows, columns], *totals).sum())
