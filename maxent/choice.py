"""The one place where an engine is chosen, from what the terms and the space offer."""

from maxent.engine import Engine
from maxent.exact.routes import LIMITS, exact_engine
from maxent.independent.layer import Independent, is_independent
from maxent.space import Space
from observables.errors import InputError, TooLargeError
from observables.model import Model

METHODS = ("auto", "exact")


def choose_engine(space: Space, model: Model, method: str | None = None) -> Engine:
    if method not in (None, *METHODS):
        raise InputError(f"method must be one of {', '.join(METHODS)}; got {method!r}")
    if is_independent(space, model):
        return Independent(space, model)
    try:
        return exact_engine(space, model)
    except TooLargeError as error:
        raise TooLargeError(f"{error}. {LIMITS}. Layered fits (layered=True) work at any size") from None
