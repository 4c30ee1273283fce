"""A family given as a table: a row of statistics per kind of state, and how many states share it."""

from __future__ import annotations

from functools import cache, cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from solvers.families.family import FACE_TOLERANCE, Family, Moments

_NUMPY_CELLS = 2**17  # up to here, loading JAX costs more than it saves in a whole fit
_BATCH = 128
_BATCH_CELLS = 2**21  # a larger table fills the processor with one θ at a time


def moments_of(theta: Any, columns: Any, log_counts: Any) -> tuple[Any, ...]:
    xp = columns.__array_namespace__()
    log_weights = log_counts - theta @ columns
    peak = log_weights.max()
    weights = xp.exp(log_weights - peak)
    total = weights.sum()
    mean = columns @ weights / total
    centred = columns - mean[:, None]  # centring first keeps tiny variances exact
    return peak + xp.log(total), mean, (centred * weights) @ centred.T / total


@cache
def _compiled(batched: bool) -> Any:
    import jax

    return jax.jit(jax.vmap(moments_of, in_axes=(0, None, None)) if batched else moments_of)


class Table(Family):
    """States with statistics `rows`, each row standing for exp(log_counts) of them."""

    def __init__(self, rows: np.ndarray, log_counts: np.ndarray) -> None:
        self.rows, self.log_counts, self.size = rows, log_counts, rows.shape[1]

    @classmethod
    def of(cls, statistics: ArrayLike, counts: ArrayLike | None = None) -> Table:
        """A checked table from a (states, statistics) matrix and optional counts."""
        rows = np.asarray(statistics, float)
        rows = rows[:, None] if rows.ndim == 1 else rows
        if rows.ndim != 2 or not rows.size or not np.isfinite(rows).all():
            raise ValueError("statistics must be a matrix of finite numbers, with a row per state")
        weights = np.ones(len(rows)) if counts is None else np.asarray(counts, float)
        if weights.shape != (len(rows),) or not (np.isfinite(weights) & (weights >= 0)).all():
            raise ValueError(f"counts must be {len(rows)} finite numbers, one per row, and none negative")
        if not weights.any():
            raise ValueError("every count is zero, so there is no state")
        return cls(rows[weights > 0], np.log(weights[weights > 0]))

    def __getstate__(self) -> dict[str, object]:
        """Device arrays would come back as float32 in another process."""
        return {name: value for name, value in vars(self).items() if name != "_padded"}

    @cached_property
    def _padded(self) -> tuple[Any, Any]:
        """On the device, padded to one of a few lengths, since JAX compiles for each."""
        import jax

        length = len(self.rows)
        padding = max(512, 1 << (length - 1).bit_length()) - length if length < 2**20 else 0
        columns = np.pad(self.rows.T, [(0, 0), (0, padding)], mode="edge")
        log_counts = np.pad(self.log_counts, (0, padding), constant_values=-np.inf)
        return jax.device_put(np.ascontiguousarray(columns)), jax.device_put(log_counts)

    def _on_device(self, theta: np.ndarray) -> tuple[Any, ...]:
        import jax

        with jax.enable_x64(True):
            return _compiled(theta.ndim > 1)(theta, *self._padded)

    @cached_property
    def _columns(self) -> np.ndarray:
        return np.ascontiguousarray(self.rows.T)

    def moments(self, theta: np.ndarray) -> Moments:
        if self.rows.size > _NUMPY_CELLS:
            return Moments(*map(np.array, self._on_device(theta)))
        with np.errstate(all="ignore"):  # a trial step may overflow, and is then rejected
            return Moments(*map(np.array, moments_of(theta, self._columns, self.log_counts)))

    def many_moments(self, thetas: np.ndarray) -> Moments:
        if len(thetas) < 8 or self.rows.size * _BATCH > _BATCH_CELLS:
            return super().many_moments(thetas)
        batches = np.pad(thetas, [(0, -len(thetas) % _BATCH), (0, 0)]).reshape(-1, _BATCH, self.size)
        results = [self._on_device(batch) for batch in batches]
        return Moments(*(np.concatenate(each)[: len(thetas)] for each in zip(*results, strict=True)))

    def lowest(self, direction: np.ndarray) -> np.ndarray:
        return self.rows[np.argmin(self.rows @ direction)]

    def restrict(self, direction: np.ndarray) -> Table:
        kept = minimisers(self.rows, direction)
        return Table(self.rows[kept], self.log_counts[kept])

    @cached_property
    def spread(self) -> tuple[np.ndarray, np.ndarray]:
        centre = self.rows.mean(axis=0)
        centred = self.rows - centre
        return centre, centred.T @ centred / len(centred)

    @cached_property
    def bounds(self) -> tuple[np.ndarray, np.ndarray]:
        return self.rows.min(axis=0), self.rows.max(axis=0)

    @property
    def least_entropy(self) -> float:
        return float(self.log_counts.min())

    def tables(self) -> list[tuple[np.ndarray, np.ndarray, float]]:
        return [(self.rows, self.log_counts, 1.0)]


def minimisers(rows: np.ndarray, direction: np.ndarray) -> np.ndarray:
    """Which rows have the least direction·x, up to rounding."""
    heights = (rows - rows[0]) @ direction
    return heights <= heights.min() + FACE_TOLERANCE * (np.ptp(rows, axis=0) @ abs(direction))
