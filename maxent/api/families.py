"""An exponential family on a space, as JAX functions for use in other models."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd

from maxent import work
from maxent.engines.differentiable import Differentiable
from maxent.models.assignment import refuse_decays
from maxent.models.model import Model
from maxent.spaces.space import Space, checked
from observables.complexes.complex import Complex
from observables.errors import InputError
from observables.terms.statistics import Statistics


class ExactFamily:
    """P(C) = exp(−θ·x(C)) / Z for every θ. Vectors follow the order of `names`.

    `log_z`, `mean` and `theta` are pure functions that work under `jit`, `grad`, `vmap` and `hessian`,
    in the precision that is in force at each call.
    """

    def __init__(self, space: Space, stats: Statistics) -> None:
        self.space, self.terms, self.names = space, stats.terms, list(stats.names)
        self._stats, self._sums = stats, Differentiable(Model(space, stats))

    def statistics(self, c: Complex) -> np.ndarray:
        """x(C) for a complex in the space, once cut to its highest dimension."""
        if objection := self.space.stranger(c) or self.space.objection(c := self.space.cut(c)):
            raise InputError(f"the complex is not in the space: {objection}")
        return self._stats.value(self.space.adopt(c))

    def log_z(self, theta: Any) -> jax.Array:
        return self._sums.log_z(self._vector(theta, "theta"))

    def mean(self, theta: Any) -> jax.Array:
        """The mean of x, which is −∇ ln Z."""
        return self._sums.mean(self._vector(theta, "theta"))

    def theta(self, target: Any) -> jax.Array:
        """The θ with this mean; NaN if the target is infeasible, or on the boundary, where θ is infinite.

        A term that earlier ones determine gets θ = 0.
        """
        return self._sums.theta(self._vector(target, "target"))

    def _vector(self, values: Any, what: str) -> jax.Array:
        expected = f"{what} must be {len(self.names)} numbers, one for each component of {self.terms}"
        if isinstance(values, pd.Series):
            if len(values) != len(self.names) or set(values.index) != set(self.names):
                raise InputError(f"{expected}; got labels {values.index.tolist()}")
            values = values[self.names].to_numpy()
        try:
            vector = jnp.asarray(values, float)
        except (TypeError, ValueError):
            raise InputError(f"{expected}; got {values!r}") from None
        if vector.shape != (len(self.names),):
            raise InputError(f"{expected}; got shape {vector.shape}. For a batch, use jax.vmap")
        return vector

    def __repr__(self) -> str:
        return f"<Family of {self.terms} on {self.space}>"


def family(
    space: Space, terms: Any, *, n_jobs: int | None = None, progress: bool | None = None
) -> ExactFamily:
    """ln Z, the means and their inverse as JAX functions. A space that needs chains raises TooLargeError.

    >>> triangles = family(Space(3), "f(1) + f(2)")
    >>> round(float(jnp.exp(triangles.log_z([0, 0]))))
    9
    """
    refuse_decays(terms)
    with work.settings(n_jobs, progress):
        return ExactFamily(space, Statistics.of(terms, checked(space).frame))
