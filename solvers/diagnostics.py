"""How far draws from Markov chains can be trusted. Arrays are shaped (chains, draws, statistics)."""

import numpy as np

_AXES = {"chain_axis": 0, "draw_axis": 1}


def varies(draws: np.ndarray) -> np.ndarray:
    return np.ptp(draws, axis=(0, 1)) > 1e-10 * abs(draws).max(axis=(0, 1))


def _by_arviz(name: str, draws: np.ndarray, method: str) -> np.ndarray:
    from arviz_stats.base import array_stats

    found, moving = np.full(draws.shape[-1], np.nan), varies(draws)
    if moving.any():
        standard = draws[..., moving] - draws[..., moving].mean(axis=(0, 1))
        with np.errstate(divide="ignore", invalid="ignore"):
            found[moving] = getattr(array_stats, name)(
                standard / abs(standard).max(axis=(0, 1)), method=method, **_AXES
            )
    return found


def effective_size(draws: np.ndarray) -> np.ndarray:
    """For each statistic's mean; NaN for one that never moved, which verifies nothing."""
    return np.minimum(_by_arviz("ess", draws, "mean"), draws[..., 0].size)


def r_hat(draws: np.ndarray) -> np.ndarray:
    """Split R-hat: NaN for a statistic that never moved, and infinite where chains froze apart."""
    found = _by_arviz("rhat", draws, "split")
    return np.where(np.isnan(found) & varies(draws), np.inf, found)


def mean_variance(draws: np.ndarray) -> np.ndarray:
    """The variance of each statistic's mean."""
    return np.nan_to_num(draws.var(axis=(0, 1)) / effective_size(draws))
