"""`inference.questions` for a network with continuous variables."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np

from pgm_engine import inference
from pgm_engine.errors import DataError, NetworkError, listing
from pgm_engine.inference.gaussian.engine import MixedEngine, Told
from pgm_engine.inference.gaussian.posterior import Posterior
from pgm_engine.inference.gaussian.sampled import Sampled
from pgm_engine.inference.limits import MemoryLimit, memory_bytes
from pgm_engine.model.arguments import checked_seed, whole_number
from pgm_engine.results.mixture import MixedMarginals

if TYPE_CHECKING:
    import pandas as pd

resolve = MixedEngine.told


def query(
    mixed: MixedEngine,
    told: Told,
    target: Any,
    method: str,
    samples: int | None,
    seed: int | None,
    memory_limit: MemoryLimit = None,
) -> Any:
    names = [mixed.model.names[number] for number in mixed.model.select(target)]
    if names[1:] and (continuous := [name for name in names if name in mixed.numbers]):
        raise DataError(
            f"A joint posterior is for discrete variables. Ask for {listing(continuous)} one at a "
            "time, or use sample() to see how they vary together."
        )
    posterior = _posterior(mixed, told, method, samples, seed, memory_limit)
    if (place := mixed.numbers.get(names[0])) is None:
        return posterior.distribution(names)
    return posterior.mixtures([place])[0]


def marginals(
    mixed: MixedEngine,
    told: Told,
    method: str,
    samples: int | None,
    seed: int | None,
    memory_limit: MemoryLimit = None,
) -> MixedMarginals:
    posterior = _posterior(mixed, told, method, samples, seed, memory_limit)
    mixtures = posterior.mixtures(range(len(mixed.variables)))
    answers: dict[str, Any] = dict(zip(mixed.numbers, mixtures, strict=True))
    if mixed.discrete:
        answers.update(posterior.distributions())
        answers = {name: answers[name] for name in mixed.model.names}
    return MixedMarginals(answers)


def log_probability(mixed: MixedEngine, told: Told, memory_limit: MemoryLimit = None) -> float:
    log_density = Posterior(mixed, _within(told, memory_limit)).log_density()
    return log_density + float(mixed.log_jacobian(told.numbers, told))


def most_probable(
    mixed: MixedEngine,
    told: Told,
    variables: Any,
    top: int | None,
    memory_limit: MemoryLimit = None,
) -> Any:
    if variables is None:
        asked = [
            v.name
            for v, number in zip(mixed.variables, told.numbers, strict=True)
            if np.isnan(number)
        ]
    else:
        asked = [mixed.model.names[number] for number in mixed.model.select(variables)]
    if (continuous := [name for name in asked if name in mixed.numbers]) or not mixed.discrete:
        raise DataError(
            f"{listing(continuous or mixed.numbers)} is continuous, and has no most probable "
            f"state. Name "
            "discrete variables with variables=, which integrates the numbers out, or use query()."
        )
    engine = Posterior(mixed, _within(told, memory_limit)).checked().engine
    return inference.questions.most_probable(
        engine, told.findings, asked or None, top, memory_limit
    )


def sample(
    mixed: MixedEngine, told: Told, n: int, seed: int | None, memory_limit: MemoryLimit = None
) -> pd.DataFrame:
    import pandas as pd

    posterior = Posterior(mixed, _within(told, memory_limit)).checked()
    codes, numbers = posterior.draw(whole_number("n", n), checked_seed(seed))
    numbers[mixed.logged] = np.exp(numbers[mixed.logged])
    columns = {
        name: numbers[mixed.places[number]]
        if name in mixed.numbers
        else pd.Categorical.from_codes(
            codes[mixed.places[number]], dtype=mixed.engine.dtypes[mixed.places[number]]
        )
        for name, number in mixed.model.numbers.items()
    }
    return pd.DataFrame(columns, copy=False)


def plan(mixed: MixedEngine, *_: Any) -> NoReturn:
    raise NetworkError(
        f"A plan shows the elimination of tables, and {listing(mixed.numbers)} is continuous. "
        "query() still checks its cost before it starts."
    )


def _within(told: Told, memory_limit: MemoryLimit) -> Told:
    return told if memory_limit is None else told._replace(memory_limit=memory_bytes(memory_limit))


def _posterior(
    mixed: MixedEngine,
    told: Told,
    method: str,
    samples: int | None,
    seed: int | None,
    memory_limit: MemoryLimit,
) -> Posterior | Sampled:
    told = _within(told, memory_limit)
    if method != "elimination" or samples is not None:
        inference.questions.check_method(method, samples, ("elimination", "sampling"))
        if mixed.discrete:  # otherwise there is nothing to draw
            return Sampled(mixed, told, samples, checked_seed(seed))
    return Posterior(mixed, told).checked()
