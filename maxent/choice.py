"""The one place where an engine is chosen, from what the terms and the space offer."""

from maxent.engine import Engine
from maxent.exact.routes import LIMITS, census, exact_engine, is_slow
from maxent.independent.layer import Independent, is_independent
from maxent.space import Space
from maxent.taper import Taper
from observables.errors import TooLargeError, one_of
from observables.model import Model

METHODS = ("auto", "exact", "mcmc")


def choose_engine(
    space: Space, model: Model, method: str | None = None, taper: Taper | None = None
) -> Engine | None:
    """An exact engine, or None where chains must serve."""
    one_of(method, "method", METHODS)
    if method == "mcmc":
        return None
    if method == "exact" or space.where:
        return exact_or_refuse(space, model, taper)
    try:
        return None if is_slow(space, model) else exact_or_refuse(space, model, taper)
    except TooLargeError:
        return None


def exact_or_refuse(space: Space, model: Model, taper: Taper | None = None) -> Engine:
    try:
        if taper and len(taper.pins):
            raise TooLargeError("tapered degrees have no exact sum")
        if taper:
            return census(space, model).tapered(taper)
        return Independent(space, model) if is_independent(space, model) else exact_engine(space, model)
    except TooLargeError as error:
        way_round = "" if space.where else '. Beyond that, use method="mcmc" or layered=True'
        raise TooLargeError(f"{error}. {LIMITS}{way_round}") from None
