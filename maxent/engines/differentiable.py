"""A model's ln Z, and the θ for a target, as JAX functions in the model's own coordinates."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import Any

import jax
import jax.numpy as jnp

from maxent.engines.choice import ENGINES
from maxent.engines.exact.engine import LIMITS
from maxent.engines.summed import SummedEngine, Sums
from maxent.models.model import Model, standardised
from observables.errors import TooLargeError
from solvers.families.partition import LogZ, Partial, fresh
from solvers.implicit import theta_function


class Differentiable:
    """The exact sums of a model, seen through its basis. No vertices are tied, since θ may tell any apart."""

    def __init__(self, model: Model) -> None:
        (model,) = standardised([replace(model, ties=None, basis=None)])
        self.basis, self.family = model.basis, _sums(model.reduced).family.on(model.reduced.face)
        self._log_z = self.family.log_z
        if self.basis:
            self._log_z = Partial(_in_basis, self._log_z, self.basis.back.toarray(), self.basis.shift)

    def log_z(self, theta: Any) -> jax.Array:
        return _value(fresh(self._log_z), jnp.asarray(theta, float))

    def mean(self, theta: Any) -> jax.Array:
        return _mean(fresh(self._log_z), jnp.asarray(theta, float))

    @cached_property
    def theta(self) -> Callable[[Any], jax.Array]:
        inner, basis = theta_function(self.family), self.basis

        def outer(target: jax.Array) -> jax.Array:
            if basis is None:
                return inner(target)
            forward = basis.forward.toarray()
            return forward @ inner(target @ forward - fresh(basis.shift))

        return jax.jit(outer)


@jax.jit
def _value(log_z: LogZ, theta: jax.Array) -> jax.Array:
    return log_z(theta)


@jax.jit
def _mean(log_z: LogZ, theta: jax.Array) -> jax.Array:
    return 0.0 - jax.grad(log_z)(theta)


def _in_basis(log_z: LogZ, back: Any, shift: Any, theta: jax.Array) -> jax.Array:
    inner = back @ theta
    return log_z(inner) - shift @ inner


def _sums(model: Model) -> Sums:
    reasons = []
    for kind in ENGINES:
        try:
            if issubclass(kind, SummedEngine) and kind.suits(model, False):
                return kind(model).sums
        except TooLargeError as error:
            reasons.append(str(error))
    reason = reasons[0] if reasons else "its terms would be called on too many complexes"
    raise TooLargeError(f"this model needs chains, which give no differentiable ln Z: {reason}. {LIMITS}")
