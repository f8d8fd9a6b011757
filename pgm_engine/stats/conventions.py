"""scikit-learn's conventions for an estimator and its `sample_weight`, without scikit-learn."""

from __future__ import annotations

import inspect
import sys
from typing import Any, Self

import numpy as np

from pgm_engine.errors import DataError, PGMError, check_choice
from pgm_engine.model.holder import Advising


class Estimator(Advising):
    """The constructor stores its arguments untouched; `fit` checks them."""

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The constructor's arguments, by name."""
        return {name: getattr(self, name) for name in inspect.signature(type(self)).parameters}

    def set_params(self, **parameters: Any) -> Self:
        """Change some of the constructor's arguments. They take effect at the next `fit`."""
        known = self.get_params()
        for name, value in parameters.items():
            check_choice("parameter", name, known)
            setattr(self, name, value)
        return self

    def __repr__(self) -> str:
        defaults = inspect.signature(type(self)).parameters
        changed = (
            f"{name}={value!r}"
            for name, value in self.get_params().items()
            if repr(value) != repr(defaults[name].default)
        )
        return f"{type(self).__name__}({', '.join(changed)})"

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "n_features_in_")

    def __sklearn_tags__(self) -> Any:
        # Only scikit-learn calls this, so it is installed.
        from sklearn.utils import Tags, TargetTags

        return Tags(estimator_type=None, target_tags=TargetTags(required=False))

    def _check_fitted(self) -> None:
        if not self.__sklearn_is_fitted__():
            raise _not_fitted(f"This {type(self).__name__} is not fitted yet. Call fit() first.")


def _not_fitted(message: str) -> PGMError:
    """An error that scikit-learn, if it is in use, also recognises as its own."""
    exceptions = sys.modules.get("sklearn.exceptions")
    if exceptions is None:
        return DataError(message)
    members = {"__reduce__": lambda error: (_not_fitted, error.args)}
    return type("NotFittedError", (DataError, exceptions.NotFittedError), members)(message)


def check_weights(weights: Any, rows: int) -> np.ndarray | None:
    """A `sample_weight` argument as a new array, matched to the rows by position."""
    if weights is None:
        return None
    try:
        values = np.array(np.asarray(weights), dtype=float)
    except (TypeError, ValueError) as error:
        raise DataError(f"The weights must be numbers ({error}).") from None
    if values.shape != (rows,):
        raise DataError(f"There are {rows:,} rows, but the weights have the shape {values.shape}.")
    if not (usable := (values >= 0) & (values < 1e150)).all():
        row = int(usable.argmin())
        raise DataError(
            f"The weight at position {row} is {values[row]}; it must be finite and not negative."
        )
    if not values.any():
        raise DataError("Every weight is zero, so there is nothing to learn from.")
    return values
