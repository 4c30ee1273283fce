"""Monte Carlo errors of a fit's numbers."""

from dataclasses import dataclass
from typing import Any

import pandas as pd


@dataclass(frozen=True)
class Errors:
    """One standard error for each estimate; all zero for an exact fit.

    Index it by a field's name, or by a component's for the error of its θ.
    """

    theta: pd.Series
    mean: pd.Series
    log_z: float = 0.0
    entropy: float = 0.0
    log_likelihood: float = 0.0

    def __getitem__(self, name: str) -> Any:
        return getattr(self, name) if name in vars(self) else self.theta[name]
