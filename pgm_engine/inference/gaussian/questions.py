"""`inference.questions` for a network with continuous variables."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np

from pgm_engine import inference
from pgm_engine.errors import DataError, NetworkError, listing
from pgm_engine.inference.gaussian.engine import MixedEngine, Told
from pgm_engine.inference.gaussian.posterior import Posterior
from pgm_engine.inference.gaussian.sampled import Sampled
from pgm_engine.model.arguments import checked_seed, whole_number
from pgm_engine.results.mixture import MixedMarginals

if TYPE_CHECKING:
    import pandas as pd

resolve = MixedEngine.told


def query(
    mixed: MixedEngine, told: Told, target: Any, method: str, samples: int | None, seed: int | None
) -> Any:
    names = [mixed.model.names[number] for number in mixed.model.select(target)]
    if names[1:] and (continuous := [name for name in names if name in mixed.numbers]):
        raise DataError(
            f"A joint posterior is for discrete variables. Ask for {listing(continuous)} one at a "
            "time, or use sample() to see how they vary together."
        )
    posterior = _posterior(mixed, told, method, samples, seed)
    if (place := mixed.numbers.get(names[0])) is None:
        return posterior.distribution(names)
    return posterior.mixtures([place])[0]


def marginals(
    mixed: MixedEngine, told: Told, method: str, samples: int | None, seed: int | None
) -> MixedMarginals:
    posterior = _posterior(mixed, told, method, samples, seed)
    answers: dict[str, Any] = dict(zip(mixed.numbers, posterior.mixtures(), strict=True))
    if mixed.discrete:
        answers.update(posterior.distributions())
        answers = {name: answers[name] for name in mixed.model.names}
    return MixedMarginals(answers)


def log_probability(mixed: MixedEngine, told: Told) -> float:
    return Posterior(mixed, told).log_density() + float(mixed.log_jacobian(told.numbers, told))


def most_probable(mixed: MixedEngine, told: Told, variables: Any, top: int | None) -> Any:
    if variables is None:
        asked = [name for name, place in mixed.numbers.items() if np.isnan(told.numbers[place])]
    else:
        asked = [mixed.model.names[number] for number in mixed.model.select(variables)]
    if (continuous := [name for name in asked if name in mixed.numbers]) or not mixed.discrete:
        raise DataError(
            f"{listing(continuous or mixed.numbers)} is continuous, and has no most probable "
            "state. Name discrete variables with variables=, which integrates the numbers out, or "
            "use query()."
        )
    engine = Posterior(mixed, told).checked().engine
    return inference.questions.most_probable(engine, told.findings, asked or None, top)


def sample(mixed: MixedEngine, told: Told, n: int, seed: int | None) -> pd.DataFrame:
    import pandas as pd

    codes, numbers = Posterior(mixed, told).checked().draw(whole_number("n", n), checked_seed(seed))
    numbers[mixed.logged] = np.exp(numbers[mixed.logged])
    columns: dict[str, Any] = {}
    for number, variable in enumerate(mixed.model.variables):
        place, states = mixed.places[number], variable.states
        cells = pd.Categorical.from_codes(codes[place], states) if states else numbers[place]
        columns[variable.name] = cells
    return pd.DataFrame(columns, copy=False)


def plan(mixed: MixedEngine, *_: Any) -> NoReturn:
    raise NetworkError(
        f"A plan shows the elimination of tables, and {listing(mixed.numbers)} is continuous. "
        "query() still checks its cost before it starts."
    )


def _posterior(
    mixed: MixedEngine, told: Told, method: str, samples: int | None, seed: int | None
) -> Posterior | Sampled:
    if method != "elimination" or samples is not None:
        inference.questions.check_method(method, samples, ("elimination", "sampling"))
        if mixed.discrete:  # otherwise there is nothing to draw
            return Sampled(mixed, told, samples, checked_seed(seed))
    return Posterior(mixed, told).checked()
