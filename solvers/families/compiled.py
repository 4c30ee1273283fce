"""Moments for the solvers: numpy in and out, with JAX's compiled derivatives between, in a local float64 scope.

JAX compiles again for each shape, so arrays are padded to a few.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from solvers.families import partition

_BATCH = 128
_BATCH_CELLS = 2**21  # a larger table fills the processor with one θ at a time
_STACK = 64
_BLOCK = 2**16  # choices are taken this many at a time


@contextmanager
def _own_settings() -> Iterator[None]:
    """Float64 and real numbers, even while a user's function is traced; a trial step that overflows is no bug."""
    with jax.enable_x64(True), jax.core.eval_context(), jax.debug_nans(False), jax.debug_infs(False):
        yield


def _length(count: int) -> int:
    """Coarse where padding costs microseconds, finer where it would show, and none where it would cost memory."""
    if count <= 2048:
        return next(length for length in (128, 512, 2048) if count <= length)
    quarter = 1 << (count - 1).bit_length() - 2
    return count + -count % quarter if count < 2**20 else count


class PaddedTable:
    """A table on the device, with further rows of no weight and further statistics that are always 0."""

    def __init__(self, rows: np.ndarray, log_counts: np.ndarray) -> None:
        count, self.size = rows.shape
        length = _length(count)
        self.width = self.size + (-self.size % 4 if length <= 2048 else 0)
        columns, weights = np.zeros((self.width, length)), np.full(length, -np.inf)
        columns[: self.size, :count], columns[: self.size, count:] = rows.T, rows[-1, :, None]
        weights[:count] = log_counts
        self.is_batched = columns.size * _BATCH <= _BATCH_CELLS
        with _own_settings():
            self.arrays = jax.device_put((columns, weights))

    def moments(self, thetas: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For a row of θ each."""
        count, size = thetas.shape
        batch = _BATCH if self.is_batched and count >= 8 else 1
        padded = np.zeros((count + -count % batch, self.width))
        padded[:count, :size] = thetas
        with _own_settings():
            found = [_of_table(*self.arrays, each) for each in padded.reshape(-1, batch, self.width)]
        log_z, mean, covariance = (np.concatenate(each)[:count] for each in zip(*found, strict=True))
        return log_z, mean[:, :size], covariance[:, :size, :size]


class StackedTables:
    """Many small tables of one padded shape, whose weighted moments are summed in a few calls."""

    def __init__(self, tables: Sequence[PaddedTable], copies: Sequence[float]) -> None:
        self.size, self.width, spare = tables[0].size, tables[0].width, -len(tables) % _STACK
        columns, log_counts = (
            np.array([each.arrays[part] for each in [*tables, *[tables[0]] * spare]]) for part in (0, 1)
        )
        parts = (
            np.split(each, len(each) // _STACK)
            for each in (columns, log_counts, np.pad(copies, (0, spare)) * 1.0)
        )
        with _own_settings():
            self.stacks = jax.device_put([*zip(*parts, strict=True)])

    def moments(self, theta: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        with _own_settings():
            found = [_of_stack(*stack, np.pad(theta, (0, self.width - self.size))) for stack in self.stacks]
        log_z, mean, covariance = (np.sum(each, axis=0) for each in zip(*found, strict=True))
        return log_z, mean[: self.size], covariance[: self.size, : self.size]


@jax.jit
def _of_stack(columns: jax.Array, log_counts: jax.Array, copies: jax.Array, theta: jax.Array) -> Any:
    each = jax.vmap(partition.of_table, (0, 0, None))
    return partition.moments(lambda at: copies @ each(columns, log_counts, at), theta)


@jax.jit
def _of_table(columns: jax.Array, log_counts: jax.Array, thetas: jax.Array) -> Any:
    return jax.vmap(partial(partition.moments, partial(partition.of_table, columns, log_counts)))(thetas)


def choices(trials: np.ndarray, energy: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
    """ln Z of independent choices, with the mean and variance of the number filled of each kind."""
    count = len(trials)
    block = min(_length(count), _BLOCK)
    padded = np.zeros((2, max(count + -count % block, block)))
    padded[:, :count] = trials, energy
    with _own_settings():
        found = [_of_choices(*padded[:, start : start + block]) for start in range(0, padded.shape[1], block)]
    log_z, mean, variance = (np.concatenate(each) for each in zip(*found, strict=True))
    return float(log_z.sum()), mean[:count], variance[:count]


@jax.jit
def _of_choices(trials: jax.Array, energy: jax.Array) -> Any:
    """The Hessian in the energies is diagonal, so one tangent gives it all."""
    derived = jax.value_and_grad(partial(partition.of_choices, trials))
    (value, slope), (_, curvature) = jax.jvp(derived, (energy,), (jnp.ones_like(energy),))
    return value[None], 0.0 - slope, curvature


def moments(log_z: partition.LogZ, theta: np.ndarray) -> list[np.ndarray]:
    """Uncompiled, for a ln Z whose own sums take nearly all the time."""
    with _own_settings():
        return [*map(np.array, partition.moments(partition.fresh(log_z), jnp.asarray(theta)))]


def log_z_and_mean(log_z: partition.LogZ, theta: np.ndarray) -> tuple[float, np.ndarray]:
    """Likewise."""
    with _own_settings():
        value, slope = jax.value_and_grad(partition.fresh(log_z))(jnp.asarray(theta))
        return float(value), 0.0 - np.array(slope)
