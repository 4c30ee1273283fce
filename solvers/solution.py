"""What a solver returns."""

from dataclasses import dataclass

import numpy as np

from solvers.geometry.inequality import Inequality


@dataclass(frozen=True, eq=False)
class Solution:
    """The maximum-entropy law for one target: a face of the hull, and a finite θ on it."""

    finite_theta: np.ndarray
    """θ on the face; 0 for a statistic that the others determine there."""
    log_z: float
    mean: np.ndarray
    theta_covariance: np.ndarray
    """The inverse of the statistics' covariance, over the `free` ones."""
    free: np.ndarray
    sides: tuple[Inequality, ...] = ()
    """The sides of the hull that the target lies on, in the order taken; none inside it."""
    face: tuple[np.ndarray, ...] = ()
    """Directions that lead to those sides: θ runs to infinity along each in turn."""
    dependent: tuple[tuple[int, Inequality], ...] = ()
    """Statistics that are constant, or combinations of earlier ones, on the whole space."""
    iterations: int = 0
    solver: str = "newton"

    @property
    def status(self) -> str:
        return "boundary" if self.sides else "converged"

    @property
    def theta(self) -> np.ndarray:
        """θ for display: ±inf along the face's directions, and NaN where it is not identified."""
        theta = np.full(len(self.mean), np.nan)
        theta[self.free] = self.finite_theta[self.free]
        for side in reversed(self.sides):
            theta = np.where(side.direction == 0, theta, np.copysign(np.inf, side.direction))
        theta[[k for k, _ in self.dependent]] = np.nan
        return theta

    @property
    def stderr(self) -> np.ndarray:
        """Standard errors of θ, were the target one observation."""
        stderr = np.full(len(self.mean), np.nan)
        stderr[self.free] = np.sqrt(np.diag(self.theta_covariance))
        return np.where(np.isfinite(self.theta), stderr, np.nan)

    @property
    def entropy(self) -> float:
        return float(self.log_z + self.finite_theta @ self.mean)
