"""What the latest records teach: which of the simplices that were open before them they filled."""

from functools import cached_property

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from maxent.inference.forecasting.history import History
from observables.complexes.groups import Groups
from observables.complexes.rows import locate

HELD_OUT = 0.2
FEWEST_EVENTS = 10
"""With fewer independent closures than this, nothing but their rate is learnt."""
PRECISION = 20.0
"""Of a normal prior on each slope. It is strong, because the next records are never quite like the last."""
_RATE, _RATE_PRECISION = (
    3.0,
    0.1,
)  # a weak prior on θ for f(d), which only counts where nothing or everything closed


class Lesson:
    """`groups` have times, and `now` is their history."""

    def __init__(self, groups: Groups, now: History) -> None:
        times = np.asarray(groups.times)
        moments, counts = np.unique(times, return_counts=True)
        # The cut cannot part records of one time, and leaves some on each side.
        last = abs(np.cumsum(counts)[:-1] - (1 - HELD_OUT) * len(times)).argmin() if len(moments) > 1 else 0
        earlier = groups.until(moments[last])
        self.before, self.earlier, self.later = (
            History(earlier, now.dim),
            len(earlier),
            len(groups) - len(earlier),
        )
        places = locate(now.filled.rows, self.before.open, len(groups.labels))
        self.closed = places >= 0
        firsts = np.full(len(now.filled.rows), len(times))
        np.minimum.at(
            firsts, now.filled.places, np.argsort(np.argsort(times, kind="stable"))[now.filled.records]
        )
        bursts = np.unique(firsts[places[self.closed]], return_counts=True)[1]
        self.events = float(bursts.sum() ** 2 / max((bursts**2).sum(), 1))
        """How many independent closures they are worth, since one large record closes many at once (Kish's size)."""
        self.names = self.before.names if self.events >= FEWEST_EVENTS else self.before.names[:1]

    @property
    def has_rate(self) -> bool:
        """Whether the likelihood has a maximum in the rate of closure."""
        return bool(self.closed.any() and not self.closed.all())

    @cached_property
    def theta(self) -> np.ndarray:
        """For f(d) and then `names`: the posterior mode, about odds in proportion to the harmonic mean."""
        x = np.column_stack([np.ones(len(self.closed)), self.before.weights(self.before.open, self.names)])
        prior = np.r_[_RATE, -1.0, np.zeros(len(self.names) - 1)]
        precision = np.r_[_RATE_PRECISION, np.full(len(self.names), PRECISION)]
        worth = self.events / self.closed.sum() if self.closed.any() else 1.0
        free, target = slice(None) if len(self.names) > 1 else slice(1), x[self.closed].sum(axis=0)

        def whole(values: np.ndarray) -> np.ndarray:
            return np.r_[values, prior[len(values) :]]

        def loss(values: np.ndarray) -> tuple[float, np.ndarray]:
            theta = whole(values)
            energy, pull = x @ theta, precision * (theta - prior)
            value = worth * (np.logaddexp(0, -energy).sum() + theta @ target) + pull @ (theta - prior) / 2
            return value, (worth * (target - expit(-energy) @ x) + pull)[free]

        def curvature(values: np.ndarray) -> np.ndarray:
            chances = expit(-(x @ whole(values)))
            return (worth * (x.T * (chances * (1 - chances))) @ x + np.diag(precision))[free, free]

        return whole(minimize(loss, prior[free], jac=True, hess=curvature, method="trust-exact").x)
