"""The terms of the log posterior that have a formula, in JAX. Call all of it in a float64 scope."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.tree_util import Partial

from maxent.engines.differentiable import Differentiable
from maxent.inference.bayes.unknowns import Affine, Part
from observables.errors import InputError
from solvers.families.partition import LogZ, fresh

_BATCH = 16  # columns of a Hessian at a time, which bounds its memory


class Density(NamedTuple):
    """ln prior − Σ copies ln Z. Its arrays are arguments of the compiled code, which other data then reuse."""

    log_prior: Callable[[Any], Any]
    theta: Affine
    exact: Sequence[tuple[LogZ, Affine, float]]

    def at(self, u: Any) -> jax.Array:
        total = self.log_prior(self.theta(u))
        return total - sum(copies * log_z(theta(u)) for log_z, theta, copies in self.exact)

    def values(self, points: np.ndarray) -> np.ndarray:
        return np.array(_values(self, points))

    def derivatives(self, u: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
        value, slope, curvature = map(np.array, _derivatives(self, u))
        if not (np.isfinite(value) and np.isfinite(slope).all() and np.isfinite(curvature).all()):
            raise InputError(
                f"log_prior and its first two derivatives must be finite everywhere, but are not at θ = "
                f"{np.array2string(np.array(self.theta(u)), precision=3, threshold=8)}"
            )
        return float(value), slope, curvature


@jax.jit
def _values(density: Density, points: jax.Array) -> jax.Array:
    return jax.vmap(density.at)(points)


@jax.jit
def _derivatives(density: Density, u: jax.Array) -> tuple[jax.Array, ...]:
    (value, slope), along = jax.linearize(jax.value_and_grad(density.at), u)
    return value, slope, jax.lax.map(lambda axis: along(axis)[1], jnp.eye(len(u)), batch_size=_BATCH)


def exact_factor(part: Part) -> tuple[LogZ, Affine, float]:
    """Raises TooLargeError if the part needs chains."""
    sums = Differentiable(part.group.model)
    log_z = Partial(sums.log_z) if sums.basis else fresh(sums.family.log_z)
    return log_z, part.theta, float(part.sign * part.group.copies)


def normal_prior(sd: np.ndarray) -> Callable[[Any], Any]:
    return Partial(_normal, sd)


def _normal(sd: jax.Array, theta: jax.Array) -> jax.Array:
    return -((theta / sd) ** 2).sum() / 2


def own_prior(log_prior: Callable[[Any], Any], size: int) -> Callable[[Any], Any]:
    """Wrapped afresh, since compiled code would remember what the function read when it was last used."""
    wrapped = Partial(partial(_as_float, log_prior))
    rule = f"log_prior must take θ, an array of length {size}, and return one number by way of jax.numpy"
    try:
        shape = jax.eval_shape(wrapped, np.zeros(size)).shape
    except (TypeError, ValueError, IndexError) as error:
        raise InputError(f"{rule}; it raised {type(error).__name__}: {str(error).splitlines()[0]}") from error
    if shape:
        raise InputError(f"{rule}; it returned the shape {shape}")
    return wrapped


def _as_float(log_prior: Callable[[Any], Any], theta: jax.Array) -> jax.Array:
    return jnp.asarray(log_prior(theta), float)
