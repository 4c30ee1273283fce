"""Whether a law is a mixture of a sparse and a dense phase."""

import numpy as np

TROUGH = 0.1
"""The trough in the edge count must be under this share of the smaller peak."""
SHIFT = 0.01
"""The minor phase must move some mean by more than this share."""


def matters(weights: np.ndarray, means: np.ndarray) -> bool:
    overall = weights @ means
    return bool(
        (abs(overall - means[weights.argmax()]) > SHIFT * abs(overall) + 1e-9 * abs(means).max(axis=0)).any()
    )


def split_phases(chances: np.ndarray, shares: np.ndarray) -> tuple[np.ndarray, np.ndarray] | None:
    """The weights and means of two phases, from each edge count's probability and share of the means."""
    peaks = np.minimum(np.maximum.accumulate(chances), np.maximum.accumulate(chances[::-1])[::-1])
    troughs = np.flatnonzero(chances < TROUGH * peaks)
    for cut in troughs[np.argsort(chances[troughs] / peaks[troughs], kind="stable")]:
        weights = np.add.reduceat(chances, [0, cut])
        means = np.add.reduceat(shares, [0, cut]) / weights[:, None]
        if matters(weights, means):
            return weights, means
    return None
