"""Stochastic approximation: move θ while one chain keeps running."""

from collections.abc import Callable

import numpy as np
import optax


def approximate(
    advance: Callable[[np.ndarray], np.ndarray],
    target: np.ndarray,
    start: np.ndarray,
    response: np.ndarray,
    rounds: int,
) -> np.ndarray:
    """Robbins–Monro steps θ += rate · response @ (x − x̄), averaged over the last third.

    `advance(θ)` runs the chain a little and returns its statistics; `response` is roughly their inverse covariance.
    No component moves by more than 0.5 or its standard error in a round.
    """
    import jax

    with jax.enable_x64(True):
        rates = np.array(optax.cosine_decay_schedule(0.3, rounds, alpha=0.1)(np.arange(rounds)))
    path = [start]
    for rate in rates:
        step = rate * response @ (advance(path[-1]) - target)
        path.append(path[-1] + step / max(1, (abs(step) / np.maximum(np.sqrt(np.diag(response)), 0.5)).max()))
    return np.mean(path[-rounds // 3 :], axis=0)
