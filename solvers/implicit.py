"""θ as a JAX function of the target, differentiable by the implicit function theorem."""

from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from solvers.families import partition
from solvers.families.family import Family
from solvers.geometry import hull
from solvers.newton import MAX_ITERATIONS, Iterate, Newton, inverse, precision

jax.tree_util.register_dataclass(Iterate)


class _Traced(Newton):
    """The same steps, in a loop that JAX compiles."""

    def __init__(self, family: Family, free: np.ndarray) -> None:
        super().__init__(family, free)
        self.range = family.strides[free]  # measured over a whole layer, steps would vanish in float32

    def log_z(self, theta: jax.Array) -> jax.Array:
        return partition.fresh(self.family.log_z)(jnp.zeros(self.family.size).at[self.free].set(theta))

    def at(self, theta: Any) -> Iterate:
        found: Any = partition.moments(self.log_z, theta[0])
        return Iterate(theta, *(each[None] for each in found))

    def root(self, target: Any) -> jax.Array:
        """θ, or NaN unless it meets the target and the target is provably inside the hull."""
        targets = target[None]

        def advance(carry: Any) -> Any:
            count, point, radius, cautious, _ = carry
            trial, better, *rest = self.advance(point, targets, radius, cautious)
            return (
                count + 1,
                jax.tree.map(lambda new, old: jnp.where(better[0], new, old), trial, point),
                *rest,
            )

        hopeful = ((self.low < targets) & (targets < self.high)).all(axis=1)
        start = (
            0,
            self.at(jnp.zeros_like(targets)),
            jnp.full(1, self.RADIUS, float),
            jnp.zeros(1, bool),
            hopeful,
        )
        point = jax.lax.while_loop(lambda carry: (carry[0] < MAX_ITERATIONS) & carry[-1][0], advance, start)[
            1
        ]
        # With no search of the hull to fall back on, the bound must be a close one.
        return jnp.where(hopeful & self.is_interior(point, targets, margin=1), point.theta[0], jnp.nan)


def theta_function(family: Family) -> Callable[[Any], jax.Array]:
    """From a target to its θ, which is NaN unless the target lies strictly inside the hull.

    A statistic that earlier ones determine gets θ = 0, and its target must agree with theirs.
    """
    relations = hull.dependencies(family)

    def theta(target: jax.Array) -> jax.Array:
        # Constants are made anew for each trace, which has its own precision.
        problem = _Traced(family, np.setdiff1d(np.arange(family.size), list(relations)))
        found = jnp.zeros_like(target)
        if len(problem.free):
            found = found.at[problem.free].set(_root(problem, target[problem.free]))
        directions = np.reshape([each.direction for each in relations.values()], (-1, family.size))
        bounds = np.array([each.bound for each in relations.values()], float)
        allowed = 10 * precision(target).rounding * (abs(directions) @ abs(target) + abs(bounds))
        agrees = (abs(directions @ target - bounds) <= allowed).all() & jnp.isfinite(found + target).all()
        return found * jnp.where(agrees, 1, jnp.nan)  # a product, so that derivatives are NaN too

    return theta


@partial(jax.custom_jvp, nondiff_argnums=(0,))
def _root(problem: _Traced, target: jax.Array) -> jax.Array:
    return problem.root(target)


@_root.defjvp
def _root_slope(problem: _Traced, primals: Any, tangents: Any) -> Any:
    """The mean has slope −covariance in θ, so θ has the inverse of that in the target."""
    theta = _root(problem, *primals)
    return theta, -inverse(partition.moments(problem.log_z, theta)[2]) @ tangents[0]
