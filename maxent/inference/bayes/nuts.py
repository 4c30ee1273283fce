"""BlackJAX's No-U-Turn sampler, in coordinates where the posterior is nearly a standard normal."""

from __future__ import annotations

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from blackjax.adaptation.step_size import dual_averaging_adaptation
from blackjax.mcmc import nuts
from scipy.optimize import minimize

from maxent import work
from maxent.inference.bayes.density import Density
from maxent.inference.bayes.unknowns import Unknowns
from maxent.inference.bayes.walking import CHAINS, LEAST_STEPS, Shape, converged
from solvers.errors import ConvergenceError

_CHUNK = 125  # steps in a compiled call, between which Python sees Ctrl-C
_ACCEPTED = 0.9  # above the usual 0.8, since a posterior near a side of the hull ends in a steep wall
_STAGES = 3  # of the warm-up; the last tunes only the step
_HALVINGS = 5  # of the step, after a divergence
_PATIENCE = 16  # times the least run


class _Diverged(Exception):  # noqa: N818
    """A trajectory met a curvature that its step could not follow, so the draws may miss a region."""


def nuts_draws(unknowns: Unknowns, density: Density, length: int, rng: np.random.Generator) -> np.ndarray:
    """The unknowns, shaped (chains, length, unknowns)."""
    walk = _Walk(unknowns, density, rng)
    walk.warm_up()
    for _ in range(_HALVINGS + 1):
        try:
            return converged(
                walk.advance, unknowns, length, _PATIENCE * work.effort() * max(length, LEAST_STEPS)
            )
        except _Diverged:
            walk.step /= 2
    raise ConvergenceError(
        f"NUTS diverges even with a step {2**_HALVINGS} times shorter than it was tuned to, so its draws may miss "
        "part of the posterior. The prior must be proper and smooth, with no hard limit; a narrower one may help"
    )


class _Walk:
    def __init__(self, unknowns: Unknowns, density: Density, rng: np.random.Generator) -> None:
        self.density, self.target, self.rng, self.step = density, unknowns.target, rng, 0.5
        self.shape = self._laplace(unknowns.start)
        self.points = self.shape.points(rng.uniform(-2, 2, (CHAINS, len(unknowns.start))))

    def _laplace(self, start: np.ndarray) -> Shape:
        def loss(u: np.ndarray) -> tuple[float, np.ndarray]:
            value, slope, _ = self.density.derivatives(u)
            return self.target @ u - value, self.target - slope

        def precision(u: np.ndarray) -> np.ndarray:
            return -self.density.derivatives(u)[2]

        work.status("Finding the posterior's mode")
        mode = minimize(
            loss, start, jac=True, hess=precision, method="trust-exact", options={"maxiter": 100}
        ).x
        return Shape.of(mode, precision(mode))

    def warm_up(self) -> None:
        work.status("Warming up")
        for stage in range(1, _STAGES + 1):
            draws, _, steps = self._chunk(tune=True)
            self.step = float(np.median(steps))
            if stage < _STAGES:
                self.shape = self.shape.refined(draws[:, _CHUNK // 5 :])

    def advance(self, steps: int) -> np.ndarray:
        found = []
        for _ in range(0, steps, _CHUNK):
            work.status("Drawing from the posterior")
            draws, diverged, _ = self._chunk(tune=False)
            if diverged.any():
                raise _Diverged
            found.append(draws)
        return np.concatenate(found, axis=1)

    def _chunk(self, tune: bool) -> tuple[np.ndarray, ...]:
        starts, seeds = self.shape.standard(self.points), self.rng.integers(2**63, size=CHAINS)
        z, diverged, steps = map(
            np.array, _run(self.density, self.target, self.shape, self.step, tune, starts, seeds)
        )
        draws = self.shape.points(z)
        self.points = draws[:, -1]
        return draws, diverged, steps


@jax.jit
def _run(density: Density, target: Any, shape: Shape, step: Any, tune: Any, starts: Any, seeds: Any) -> Any:
    """Each chain's draws, divergences and tuned step. Warm-up and sampling share it, so NUTS is compiled once."""
    kernel, (begin, adapt, tuned) = nuts.build_kernel(), dual_averaging_adaptation(_ACCEPTED)

    def log_posterior(z: Any) -> jax.Array:
        return density.at(shape.points(z)) - target @ shape.scale @ z

    def transition(carried: Any, key: jax.Array) -> Any:
        state, tuning = carried
        size = jnp.where(tune, jnp.exp(tuning.log_step_size), step)
        state, info = kernel(key, state, log_posterior, size, jnp.ones(len(target)))
        return (state, adapt(tuning, info.acceptance_rate)), (state.position, info.is_divergent)

    def chain(own: Any) -> Any:
        start, seed = own
        carried = nuts.init(start, log_posterior), begin(step)
        (_, tuning), found = jax.lax.scan(transition, carried, jax.random.split(jax.random.key(seed), _CHUNK))
        return *found, tuned(tuning)

    return jax.lax.map(chain, (starts, seeds))
