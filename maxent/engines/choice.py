"""The one place where an engine is chosen, from what the terms and the space offer."""

from collections.abc import Sequence
from typing import Any

from maxent.engines.exact.engine import LIMITS, ExactEngine
from maxent.engines.independent.engine import IndependentEngine
from maxent.engines.interface import Engine
from maxent.engines.montecarlo.engine import ConfigurationEngine, MonteCarloEngine
from maxent.models.model import Model
from observables.errors import TooLargeError, one_of

ENGINES: list[type[Engine]] = [IndependentEngine, ExactEngine, MonteCarloEngine, ConfigurationEngine]
"""The first that suits a model, and reaches it, is used."""


def methods() -> list[str]:
    return ["auto", *dict.fromkeys(kind.method for kind in ENGINES)]


def choose_engine(model: Model, method: str | None = None) -> Any:
    one_of(method, "method", methods())
    refusals = []
    for kind in ENGINES:
        try:
            if method in (None, "auto", kind.method) and kind.suits(model, method == kind.method):
                return kind(model)
        except TooLargeError as error:
            refusals.append(error)
    if model.space.margins and refusals:
        raise TooLargeError(f'{refusals[0]}. Use method="mcmc"')
    way_round = "" if model.space.where else '. Beyond that, use method="mcmc" or layered=True'
    raise TooLargeError(f"{refusals[0] if refusals else f'{method} does not apply'}. {LIMITS}{way_round}")


def choose_engines(models: Sequence[Model], method: str | None) -> list[Engine]:
    """For models that share θ. If they need different methods, the most general serves them all."""
    engines = [choose_engine(model, method) for model in models]
    last = max((each.method for each in engines), key=methods().index)
    return [each if each.method == last else choose_engine(each.model, last) for each in engines]
