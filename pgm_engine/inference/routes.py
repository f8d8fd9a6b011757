"""Which engine serves a network: the discrete one, or the Gaussian one in front of it."""

from __future__ import annotations

from typing import Any

from pgm_engine import inference
from pgm_engine.model.markov import MarkovModel
from pgm_engine.model.model import Model


def route(model: Model | MarkovModel) -> tuple[Any, Any]:
    """A module with the functions of `inference.questions`, and the engine that they take."""
    if isinstance(model, MarkovModel) or model.is_discrete:
        return inference.questions, inference.engine.engine_of(model)
    from pgm_engine.inference.gaussian import engine, questions

    return questions, engine.engine_of(model)
