"""Whether a law is a mixture of a sparse and a dense phase."""

import numpy as np

TROUGH = 0.1
"""The trough in the edge count must be under this share of the smaller peak."""
SHIFT = 0.01
"""The minor phase must move some mean by more than this share."""


OTHER_MODELS = (
    "Try layered=True (Δ, each dimension given the one below), taper=True (which constrains the spread too), "
    "or gw_s_star in place of a count of triangles"
)
_BINS = 24
_STRAYS = 30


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


def sampled_phases(
    edges: np.ndarray, chances: np.ndarray, rows: np.ndarray
) -> tuple[np.ndarray, np.ndarray] | None:
    """The same from weighted draws. Bins are wide, and a few stray draws make no phase."""
    width = max(np.ceil(np.ptp(edges) / _BINS), 1)
    bins = ((edges - edges.min()) // width).astype(int)
    seen = np.bincount(bins)
    bins = bins.clip(
        (np.cumsum(seen) >= _STRAYS).argmax(), len(seen) - 1 - (np.cumsum(seen[::-1]) >= _STRAYS).argmax()
    )
    return split_phases(
        np.bincount(bins, chances), np.array([np.bincount(bins, chances * column) for column in rows.T]).T
    )
