"""Equal rows of statistics, found by their hashes."""

from __future__ import annotations

import numpy as np
import pandas as pd

from observables.compiled import kernel, mix


@kernel
def fingerprints(columns: np.ndarray) -> np.ndarray:
    """A 64-bit hash of each row of statistics, from a (components, rows) array."""
    hashes = np.zeros(columns.shape[1], np.uint64)
    for column in columns:
        bits = (column + 0.0).view(np.uint64)  # adding 0 turns -0.0 into 0.0
        for i in range(len(hashes)):
            hashes[i] = mix(hashes[i] + np.uint64(1)) ^ mix(bits[i])
    return hashes


def merged(hashes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A number for each hash, equal for equal ones; and one position for each number."""
    which, distinct = pd.factorize(hashes)
    examples = np.empty(len(distinct), np.int64)
    examples[which] = np.arange(len(which))
    return which, examples


@kernel
def sparse_fingerprints(starts: np.ndarray, columns: np.ndarray, values: np.ndarray) -> np.ndarray:
    """A 64-bit hash of each row, in which the smallest weight counts as much as the largest."""
    hashes, bits = np.zeros(len(starts) - 1, np.uint64), values.view(np.uint64)
    for row in range(len(hashes)):
        for i in range(starts[row], starts[row + 1]):
            hashes[row] += mix(mix(np.uint64(columns[i] + 1)) ^ bits[i])
    return hashes
