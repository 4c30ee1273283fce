"""What an exact engine offers for one model on one space."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence

import numpy as np

from observables.complex import Complex
from solvers.family import Family

Face = Sequence[np.ndarray]
Sampler = Callable[[int, np.random.Generator], list[Complex]]


class Engine(ABC):
    """A family for the solver, and a way back from its θ to complexes."""

    method: str
    """How the sums are done, for summaries."""
    family: Family

    @abstractmethod
    def sampler(self, theta: np.ndarray, face: Face) -> Sampler:
        """Independent draws from the law with this θ on this face."""

    def totals(self, theta: np.ndarray, face: Face) -> tuple[float, np.ndarray]:
        """ln Z and the means."""
        return self.family.on(face).log_z_and_mean(theta)

    def by_edges(self, theta: np.ndarray, face: Face) -> tuple[np.ndarray, np.ndarray, np.ndarray] | None:
        """The possible edge counts, their probabilities, and each one's share of the means.

        None where the engine knows that the edge count has a single peak.
        """
        return None
