"""Whether a given distribution is the maximum-entropy one for some terms (Lemmas 1 and 2 of the paper)."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
from scipy.special import entr

from maxent import work
from maxent.api.faces import Fit
from maxent.ensembles.distribution import Distribution
from maxent.estimation.solving import estimate
from maxent.models.model import Model
from maxent.models.problem import Group, Problem
from maxent.reports.report import Report, Reported
from maxent.spaces.listing import MAX_CALLS
from maxent.spaces.space import Space, checked
from observables.complexes.complex import Complex
from observables.errors import InputError, TooLargeError, require
from observables.terms.custom import observable
from observables.terms.statistics import Statistics

_ROUNDING = 1e-11


@dataclass(frozen=True, repr=False)
class Verdict(Reported):
    """True if the distribution has the greatest entropy among those with its means."""

    entropy: float
    missing_entropy: float
    """How far below that maximum it is, which is also its KL divergence from `fit.ensemble`."""
    fit: Fit
    """The maximum-entropy ensemble with the same means."""

    def __bool__(self) -> bool:
        return self.missing_entropy == 0

    def summary(self) -> Report:
        facts = {"Entropy": self.entropy, "Maximum": self.fit.entropy, "Missing": self.missing_entropy}
        return Report.of(f"{'Maximum' if self else 'Not maximum'}-entropy for {self.fit.terms}", facts)


def is_maximum_entropy(
    distribution: Distribution | Mapping[Complex, float] | Callable[[Complex], float],
    terms: Any = None,
    space: Space | None = None,
) -> Verdict:
    """Test a distribution: an ensemble, or probabilities on `space` as a mapping or a function.

    Without `terms`, the one term is −ln P itself, for which every distribution passes (Lemma 1).

    >>> from maxent import Delta
    >>> bool(is_maximum_entropy(Delta(3, [0.6, 0.3]), "f(1) + f(2) + phi(2)"))
    True
    >>> round(is_maximum_entropy(Delta(3, [0.6, 0.3]), "f(1) + f(2)").missing_entropy, 6)
    0.004266
    """
    known = isinstance(distribution, Distribution | Mapping) or callable(distribution)
    require(known, "distribution must be an ensemble (fit.ensemble), a mapping or a function", distribution)
    space = checked(getattr(distribution, "space", None) if space is None else space)
    if isinstance(distribution, Distribution) and space == distribution.space and terms is not None:
        space = distribution.space
        stats = Statistics.of(terms, space.frame)
        mean, entropy = distribution._exact_mean(stats), distribution.entropy
    else:
        support = _support(distribution, space)
        stats = Statistics.of(_surprisal(support) if terms is None else terms, space.frame)
        chances = np.array(list(support.values()))
        mean, entropy = chances @ [stats.value(space.adopt(c)) for c in support], float(entr(chances).sum())
    fit = Fit(
        stats.terms, [estimate(Problem([Group(Model(space, stats))], mean), "exact", None, work.generator(0))]
    )
    missing = fit.entropy - entropy
    return Verdict(entropy, missing if missing > _ROUNDING * (1 + abs(fit.log_z) + entropy) else 0.0, fit)


def _support(distribution: Any, space: Space) -> dict[Complex, float]:
    if isinstance(distribution, Mapping):
        chances = dict(distribution)
        for c in chances:
            if objection := space.objection(c):
                raise InputError(f"{c!r} is not among the {space}: {objection}")
    elif space.size > MAX_CALLS:
        raise TooLargeError(
            f"probabilities are read for at most {MAX_CALLS:,} complexes; there are {space.size:,}"
        )
    else:
        chances = {
            c: _chance(distribution, c) for c in work.tracked(space, space.size, "Reading probabilities")
        }
    for chance in chances.values():
        require(isinstance(chance, Real | np.bool_), "a probability must be a number", chance)
    total = sum(chances.values())
    if not abs(total - 1) < 1e-9 or min(chances.values()) < 0:
        raise InputError(f"probabilities must be 0 or more and sum to 1; these sum to {total:.12g}")
    return {c: chance / total for c, chance in chances.items() if chance > 0}


def _chance(distribution: Any, c: Complex) -> Any:
    if isinstance(distribution, Distribution):  # which may live on fewer vertices than the space in question
        return 0.0 if distribution.space.stranger(c) else distribution.prob(c)
    return distribution(c)


def _surprisal(support: dict[Complex, float]) -> list[Any]:
    """−ln P. Where P is 0 that is infinite, which a second term with mean 0 says instead."""
    return [
        observable(lambda c: c not in support, name="impossible"),
        observable(lambda c: -np.log(support.get(c, 1.0)), name="−ln P"),
    ]
