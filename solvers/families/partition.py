"""ln Z in JAX, for each kind of family. Means and covariances are its derivatives.

A family binds its arrays to one of these functions with `Partial`. They stay arguments of the compiled code, so
families of one shape share it, and they take the precision that is in force at each call.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.tree_util import Partial as Partial

LogZ = Callable[[Any], jax.Array]


def of_table(columns: Any, log_counts: Any, theta: jax.Array) -> jax.Array:
    """ln Σ count · exp(−θ·x). With x measured from the likeliest row, the derivatives keep tiny variances exact."""
    columns, log_counts = jnp.asarray(columns), jnp.asarray(log_counts)
    peak = jnp.argmax(log_counts - theta @ columns)
    log_weights = log_counts - log_counts[peak] - theta @ (columns - columns[:, peak, None])
    return log_counts[peak] - theta @ columns[:, peak] + jnp.log(jnp.exp(log_weights).sum())


def of_choices(trials: Any, energy: jax.Array) -> jax.Array:
    """Σ trials · ln(1 + exp(−energy)), likewise measured from the likelier outcome of each choice."""
    filled = energy < 0
    each = jnp.log1p(jnp.exp(jnp.where(filled, energy, -energy))) - jnp.where(filled, energy, 0)
    return (trials * each).sum()


def of_layer(rows: Any, columns: Any, values: Any, trials: Any, offset: Any, theta: jax.Array) -> jax.Array:
    """Independent choices, whose weights are a sparse matrix with these entries."""
    energy = jax.ops.segment_sum(values * theta[columns], rows, len(trials))
    return of_choices(trials, energy) - theta @ offset


def of_parts(parts: Sequence[LogZ], copies: Any, theta: jax.Array) -> jax.Array:
    """Independent draws from several families under one θ."""
    return jnp.stack([part(theta) for part in parts]) @ jnp.asarray(copies, float)


def of_host(first: Callable[..., Any], second: Callable[..., Any]) -> LogZ:
    """Sums that are done outside JAX, twice differentiable: `first` gives ln Z and the mean, `second` the moments."""

    @jax.custom_jvp
    def log_z_and_mean(theta: jax.Array) -> Any:
        return _called(first, 2, theta)

    @log_z_and_mean.defjvp
    def _(primals: Any, tangents: Any) -> Any:
        value, mean, covariance = _called(second, 3, *primals)
        return (value, mean), (-mean @ tangents[0], -covariance @ tangents[0])

    @jax.custom_jvp
    def log_z(theta: jax.Array) -> jax.Array:
        return log_z_and_mean(theta)[0]

    @log_z.defjvp
    def _(primals: Any, tangents: Any) -> Any:  # so that a gradient does not pay for the covariance
        value, mean = log_z_and_mean(*primals)
        return value, -mean @ tangents[0]

    return Partial(log_z)


def _called(function: Callable[..., Any], count: int, theta: jax.Array) -> tuple[jax.Array, ...]:
    """The first `count` moments. They travel as bytes, since JAX may call from a thread that has no float64."""
    dtype, shapes = theta.dtype, [theta.shape * order for order in range(count)]

    def call(raw: Any) -> list[np.ndarray]:
        at = np.array(raw).view(dtype)[:, 0].astype(float)
        found = function(at) if np.isfinite(at).all() else [np.full(shape, np.nan) for shape in shapes]
        return [np.array(each, dtype, order="C")[..., None].view(np.uint8) for each in found]

    results = [jax.ShapeDtypeStruct((*shape, dtype.itemsize), np.uint8) for shape in shapes]
    cast = jax.lax.bitcast_convert_type
    found = jax.pure_callback(call, results, cast(theta, np.uint8), vmap_method="sequential")
    return tuple(cast(each, dtype) for each in found)


def fresh(arrays: Any) -> Any:
    """New views of a tree's arrays. JAX remembers what an array became in float32, and would reuse it in float64."""
    return jax.tree.map(lambda each: each.view(), arrays)


def moments(log_z: LogZ, theta: jax.Array) -> tuple[jax.Array, jax.Array, jax.Array]:
    """ln Z, the mean −∇ ln Z, and the covariance ∇² ln Z."""

    def gradient(at: jax.Array) -> Any:
        value, slope = jax.value_and_grad(log_z)(at)
        return slope, (value, slope)

    curvature, (value, slope) = jax.jacfwd(gradient, has_aux=True)(theta)
    return value, 0.0 - slope, (curvature + curvature.T) / 2
