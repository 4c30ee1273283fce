"""Whether a law is a mixture of phases."""

from collections.abc import Sequence

import numpy as np

TROUGH = 0.1
"""The trough in the edge count must be under this share of the smaller peak."""
SHIFT = 0.01
"""The minor phase must move some mean by more than this share."""


_BINS = 24
_STRAYS = 30


def matters(weights: np.ndarray, means: np.ndarray, rounding: float = 1e-9) -> bool:
    overall = weights @ means
    return bool(
        (
            abs(overall - means[weights.argmax()]) > SHIFT * abs(overall) + rounding * abs(means).max(axis=0)
        ).any()
    )


def _trough(chances: np.ndarray, shares: np.ndarray, rounding: float = 1e-9) -> int | None:
    """Where to cut a histogram, given each bin's probability and share of the means."""
    peaks = np.minimum(np.maximum.accumulate(chances), np.maximum.accumulate(chances[::-1])[::-1])
    troughs = np.flatnonzero(chances < TROUGH * peaks)
    for cut in troughs[np.argsort(chances[troughs] / peaks[troughs], kind="stable")]:
        weights = np.add.reduceat(chances, [0, cut])
        if matters(weights / weights.sum(), np.add.reduceat(shares, [0, cut]) / weights[:, None], rounding):
            return int(cut)
    return None


def split_phases(chances: np.ndarray, shares: np.ndarray) -> tuple[np.ndarray, np.ndarray] | None:
    """The weights and means of two phases, from each edge count's probability and share of the means."""
    if (cut := _trough(chances, shares)) is None:
        return None
    weights = np.add.reduceat(chances, [0, cut])
    return weights, np.add.reduceat(shares, [0, cut]) / weights[:, None]


def phase_labels(
    known: np.ndarray, keys: Sequence[np.ndarray], chances: np.ndarray, rows: np.ndarray
) -> np.ndarray:
    """A number for each weighted draw, sparsest phase first. The `known` classes are cut at troughs in each key."""
    left, parts, mean = [np.flatnonzero(known == each) for each in np.unique(known)], [], chances @ rows
    while left:
        part = left.pop()
        cuts = (_beyond_trough(key[part], chances[part], rows[part]) for key in keys)
        if (beyond := next((each for each in cuts if each is not None), None)) is None:
            parts.append(part)
        else:
            left += [part[beyond], part[~beyond]]
    major = max(parts, key=lambda part: chances[part].sum())
    # A phase that moves no mean is counted with the major one.
    moves = [abs(chances[part] @ (rows[part] - np.average(rows[major], 0, chances[major]))) for part in parts]
    shown = [
        part
        for part, move in zip(parts, moves, strict=True)
        if part is major
        or (move > SHIFT * abs(mean) + 1e-9 * chances[part].sum() * abs(rows).max(axis=0)).any()
    ]
    shown.sort(key=lambda part: np.average(keys[-1][part], weights=chances[part]))
    labels = np.full(len(chances), next(i for i, part in enumerate(shown) if part is major))
    for label, part in enumerate(shown):
        labels[part] = label
    return labels


def _beyond_trough(key: np.ndarray, chances: np.ndarray, rows: np.ndarray) -> np.ndarray | None:
    """Bins are wide, and a few stray draws make no phase."""
    if len(key) < 2 * _STRAYS or not chances.any():
        return None
    bins = ((key - key.min()) // max(np.ceil(np.ptp(key) / _BINS), 1)).astype(int)
    seen = np.bincount(bins)
    bins = bins.clip(
        (np.cumsum(seen) >= _STRAYS).argmax(), len(seen) - 1 - (np.cumsum(seen[::-1]) >= _STRAYS).argmax()
    )
    cut = _trough(
        np.bincount(bins, chances), np.array([np.bincount(bins, chances * column) for column in rows.T]).T, 0
    )
    return None if cut is None else bins >= cut
