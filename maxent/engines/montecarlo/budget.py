"""The work that one call may do."""

from __future__ import annotations

from maxent import work
from maxent.engines.montecarlo.chains.settings import EFFORT
from solvers.errors import ConvergenceError


class Budget:
    """In simple moves. Spending it moves the status line on."""

    def __init__(self, limit: float, spent: float = 0, spaces: int = 1, precision: float = 1) -> None:
        self.limit, self._spent = limit, spent
        self.spaces = spaces
        """How many pooled spaces share the work that is spent for being cheap."""
        self.precision = precision
        """The share of the usual effective size that is wanted."""

    @classmethod
    def for_size(cls, simplices: float, spaces: int = 1, precision: float = 1) -> Budget:
        return cls(work.effort() * (EFFORT.fixed + EFFORT.per_simplex * simplices), 0, spaces, precision)

    @property
    def spent(self) -> float:
        return self._spent

    @spent.setter
    def spent(self, total: float) -> None:
        self._spent = total
        work.status(share=total / self.limit if self.limit > 0 else 1)

    @property
    def left(self) -> float:
        return self.limit - self.spent


class OutOfWork(ConvergenceError):  # noqa: N818
    """More effort might give an answer."""
