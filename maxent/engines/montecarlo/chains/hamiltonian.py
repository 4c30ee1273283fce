"""What a chain samples."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from maxent.models.taper import Taper

_STIFF = 0.3  # a τ above this refuses most moves that change its count


@dataclass(frozen=True, eq=False)
class Hamiltonian:
    """θ, a further cost for each lowest or upper simplex, and a taper."""

    theta: np.ndarray
    taper: Taper | None = None
    lowest: float = 0.0
    upper: float = 0.0
    exchanges: bool = False
    """Whether to add moves that keep the counts, because others are likely to be refused."""

    @property
    def is_stiff(self) -> bool:
        return self.exchanges or bool(self.taper and self.taper.tau.max() > _STIFF)

    @property
    def softening(self) -> float:
        """The factor on the taper that would let chains move freely."""
        taper = self.taper
        return (
            min(_STIFF / max(taper.tau.max(), taper.degrees[:, 0].max(initial=0), 1e-300), 1)
            if taper
            else 1.0
        )

    def energy(self, x: np.ndarray) -> float:
        """H from the statistics, without the taper on vertices."""
        return float(self.theta @ x + (self.taper.penalty(x) if self.taper else 0))

    def gradient(self, x: np.ndarray) -> np.ndarray:
        return self.theta + (2 * self.taper.tau * (x - self.taper.centre) if self.taper else 0)

    def vertex_penalty(self, layers: list[np.ndarray]) -> float:
        if self.taper is None or not len(self.taper.degrees):
            return 0.0
        tau, centre = self.taper.degrees.T
        return float(
            tau @ (np.bincount(layers[1].ravel() if layers[1:] else [], minlength=len(tau)) - centre) ** 2
        )
