"""Minimise ln Z(θ) + θ·x̄ with any optax optimiser."""

from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax

from solvers.families.partition import LogZ, fresh
from solvers.newton import Newton, inverse_root

_STEPS = 100
_ROUNDS = 200
_CLOSE = 1e-5  # in standard deviations; nearer than this, rounding hides the objective's fall

NAMED = {"lbfgs": optax.lbfgs(), "adam": optax.adam(optax.exponential_decay(0.2, _STEPS, 0.05))}


def minimise(problem: Newton, target: np.ndarray, start: np.ndarray, solver: Any) -> tuple[np.ndarray, bool]:
    """The best θ found, and whether it is within `_CLOSE` of the minimum.

    The optimiser runs in rounds. Each restarts it in coordinates where the statistics are uncorrelated
    and the minimum is about one unit away, so one learning rate serves for terms of any scale.
    """
    optimiser = NAMED[solver] if isinstance(solver, str) else solver
    log_z, lift = fresh(problem.family.log_z), np.eye(problem.family.size)[:, problem.free]
    theta, trust = start, 1.0
    for _ in range(_ROUNDS):
        point = problem.at(theta[None])
        basis = inverse_root(point.covariance[0])
        distance = float(np.linalg.norm(basis.T @ (point.mean[0] - target)))
        if distance < _CLOSE:
            return theta, True
        unit = trust * min(distance, 1.0)
        basis *= np.minimum(unit, 100 / (problem.range @ abs(basis)))
        with jax.enable_x64(True):
            moved = np.array(_round(optimiser, log_z, lift @ theta, lift @ basis, unit, lift @ target))
        if not moved.any():
            trust /= 10
        if trust < 1e-6 or point.log_z[0] + theta @ target < problem.family.least_entropy - 1e-3:
            break
        theta = theta + basis @ moved
    return theta, False


@partial(jax.jit, static_argnums=0)
def _round(
    optimiser: Any, log_z: LogZ, theta: jax.Array, basis: jax.Array, unit: jax.Array, target: jax.Array
) -> jax.Array:
    def objective(position: jax.Array) -> jax.Array:
        trial = theta + basis @ position
        return (log_z(trial) + trial @ target) / unit**2

    def step(carry: Any) -> Any:
        count, position, state, best, lowest, _ = carry
        value, grad = jax.value_and_grad(objective)(position)
        best, lowest = jnp.where(value < lowest, position, best), jnp.fmin(value, lowest)
        update, state = optimiser.update(grad, state, position, value=value, grad=grad, value_fn=objective)
        return count + 1, optax.apply_updates(position, update), state, best, lowest, jnp.linalg.norm(grad)

    optimiser = optax.with_extra_args_support(optimiser)
    origin = jnp.zeros(basis.shape[1])
    start = (0, origin, optimiser.init(origin), origin, jnp.inf, jnp.inf)
    return jax.lax.while_loop(lambda carry: (carry[0] < _STEPS) & (carry[-1] > 1e-3), step, start)[3]
