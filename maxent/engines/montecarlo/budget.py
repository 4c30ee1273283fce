"""The work that one call may do."""

from __future__ import annotations

from dataclasses import dataclass

from maxent.engines.montecarlo.chains.settings import EFFORT


@dataclass
class Budget:
    """In simple moves."""

    limit: float
    spent: float = 0

    @classmethod
    def for_size(cls, simplices: float) -> Budget:
        return cls(EFFORT.fixed + EFFORT.per_simplex * simplices)

    @property
    def left(self) -> float:
        return self.limit - self.spent
