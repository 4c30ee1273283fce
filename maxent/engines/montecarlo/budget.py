"""The work that one call may do."""

from __future__ import annotations

from maxent import work
from maxent.engines.montecarlo.chains.settings import EFFORT
from solvers.errors import ConvergenceError


class Budget:
    """In simple moves. Spending it moves the status line on."""

    def __init__(self, limit: float, spent: float = 0) -> None:
        self.limit, self._spent = limit, spent

    @classmethod
    def for_size(cls, simplices: float) -> Budget:
        return cls(work.effort() * (EFFORT.fixed + EFFORT.per_simplex * simplices))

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
