"""A law whose chains run long after the call that made it."""

from contextlib import AbstractContextManager
from functools import cached_property

import numpy as np

from maxent import work
from maxent.engines.montecarlo.law import SampledLaw
from maxent.engines.montecarlo.recomputing import refuse_slow_law
from maxent.engines.montecarlo.samples import Samples
from maxent.models.model import Model


class DeferredLaw(SampledLaw):
    """It keeps that call's options, such as the effort. Those of the call that needs the chains come first."""

    def __init__(self, model: Model, theta: np.ndarray, seed: int) -> None:
        super().__init__(model, theta, seed)
        self._options = work.options()

    def _resumed(self) -> AbstractContextManager[None]:
        return work.settings(**self._options | work.options())

    @cached_property
    def samples(self) -> Samples:
        with self._resumed():
            refuse_slow_law(self.chained, self.theta)
            return super().samples

    @cached_property
    def log_z_with_error(self) -> tuple[float, float]:  # type: ignore[override]
        with self._resumed():
            return super().log_z_with_error
