"""The first-order (Cox–Snell) bias of a logistic fit, which a parameter per vertex makes large."""

import numpy as np
from scipy import sparse
from scipy.special import expit

from maxent.engines.independent.logistic import Choices, Logistic, entries
from observables.compiled import kernel
from solvers.solution import Solution


def bias_and_contrast(
    family: Choices, solution: Solution, sizes: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The bias of θ, and the further variance of one vertex's θ about that of its class.

    A component that ties `size` vertices hides size − 1 parameters: their differences. These add to each
    candidate's leverage just as the others do.
    """
    family, theta = family.on(solution.face), solution.finite_theta
    covariance = np.zeros((family.size, family.size))
    covariance[np.ix_(solution.free, solution.free)] = solution.theta_covariance
    information = sum(block.variances(theta) @ _contrasts(block.weights, sizes) for block in family.blocks())
    per_contrast = np.divide(sizes - 1, information, out=np.zeros(family.size), where=information > 0)

    def pull(block: Logistic) -> np.ndarray:
        weights = block.weights
        leverage = _quadratic(*entries(weights), covariance) + _contrasts(weights, sizes) @ per_contrast
        return (block.variances(theta) * leverage * (0.5 - expit(-(weights @ theta)))) @ weights

    return covariance @ sum(map(pull, family.blocks())), per_contrast * (1 - 1 / sizes)


def _contrasts(weights: sparse.csr_array, sizes: np.ndarray) -> sparse.csr_array:
    size = sizes[weights.indices]
    values = (weights.data - weights.data**2 / size) * (size > 1)
    return sparse.csr_array((values, weights.indices, weights.indptr), weights.shape)


@kernel
def _quadratic(starts: np.ndarray, columns: np.ndarray, values: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """wᵀ matrix w for each row."""
    out = np.zeros(len(starts) - 1)
    for row in range(len(out)):
        for i in range(starts[row], starts[row + 1]):
            for j in range(starts[row], starts[row + 1]):
                out[row] += values[i] * values[j] * matrix[columns[i], columns[j]]
    return out
