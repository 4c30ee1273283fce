"""ln Z in JAX, for each kind of family. Means and covariances are its derivatives.

A family binds its arrays to one of these functions with `Partial`. They stay arguments of the compiled code, so
families of one shape share it, and they take the precision that is in force at each call.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from itertools import pairwise
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.tree_util import Partial as Partial

LogZ = Callable[[Any], jax.Array]
Joint = Callable[[np.ndarray, int], Sequence[Any]]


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


def of_indicators(joint: Joint, matrix: Any, theta: jax.Array) -> jax.Array:
    """x is `matrix` summed over the indicators that hold, on a space whose totals come from outside JAX.

    `joint(energies, k)` gives ln Z and then, for each j up to k, the probability that any j indicators hold together.
    Each of those has its derivative in the next, so a Hessian takes one pass over the space, where automatic
    differentiation would take one for each component.
    """
    return _joint(joint, 0, matrix @ theta)[0]


@partial(jax.custom_jvp, nondiff_argnums=(0, 1))
def _joint(joint: Joint, order: int, energies: jax.Array) -> tuple[jax.Array, ...]:
    dtype, shapes = energies.dtype, [energies.shape * j for j in range(order + 1)]

    def totals(at: np.ndarray) -> list[np.ndarray]:
        found = joint(at.astype(float), order) if np.isfinite(at).all() else map(_unknown, shapes)
        return [np.array(each, dtype, order="C") for each in found]

    if not isinstance(energies, jax.core.Tracer):  # in this thread, where progress and Ctrl-C work
        return tuple(map(jnp.asarray, totals(np.array(energies))))

    def as_bytes(raw: Any) -> list[np.ndarray]:  # JAX may call from a thread that has no float64
        return [each[..., None].view(np.uint8) for each in totals(np.array(raw).view(dtype)[:, 0])]

    results = [jax.ShapeDtypeStruct((*shape, dtype.itemsize), np.uint8) for shape in shapes]
    cast = jax.lax.bitcast_convert_type
    found = jax.pure_callback(as_bytes, results, cast(energies, np.uint8), vmap_method="sequential")
    return tuple(cast(each, dtype) for each in found)


@_joint.defjvp
def _joint_slope(joint: Joint, order: int, primals: Any, tangents: Any) -> Any:
    log_z, *held = _joint(joint, order + 1, *primals)
    slopes = (((fewer[..., None] * held[0] - more) @ tangents[0]) for fewer, more in pairwise(held))
    return (log_z, *held[:-1]), (-held[0] @ tangents[0], *slopes)


def _unknown(shape: tuple[int, ...]) -> np.ndarray:
    return np.full(shape, np.nan)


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
