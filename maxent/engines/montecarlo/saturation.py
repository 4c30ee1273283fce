"""Terms that are ill posed for the data, as their change statistics show without any chain.

A term is saturated if nearly every move changes it just as the counts would, in the data and among independent
simplices alike. That is harmless while the data's value is one that such simplices give. Otherwise θ must be vast
to have any effect, and then it drives chains to complexes where the term is not saturated, from which they do
not return.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from maxent import work
from maxent.engines.independent.engine import Independent
from maxent.engines.montecarlo.chains.chain_model import ChainModel
from maxent.engines.montecarlo.chains.sampler import survey
from maxent.engines.montecarlo.chains.settings import STEERING
from maxent.engines.montecarlo.initial_theta import independent_theta
from maxent.models.problem import Problem
from observables.complexes.complex import Complex
from observables.terms.term import Term
from solvers.errors import ConvergenceError

FLAT = 0.3
"""A term is saturated where its changes spread by less than this share of their spread on sparser complexes."""
UNUSUAL = 10
"""Standard deviations between the data and independent simplices. Their tail is long, so chance gives several."""
HOPELESS, HOPELESS_IN_COMPANY = 1e3, 1e6
"""What Newton's first step would make a move on a sparser complex worth, in nats. Where a term counts rare events,
that is about how many times too rare they are, and chains fit up to some tens. Another coupled term may make them
common by itself: such models have been fitted at a few thousand."""
SHARED = 0.2
"""Another term whose changes have this correlation with the saturated one's may explain the data in its place."""
_DRAWS = 24  # give a standard deviation to about 15%
_MOVES, _PYTHON_MOVES = 4000, 100  # in one survey
_ROUNDING, _TIE = 1e-9, 1e-14  # relative: of a change that sums many parts, and between equal values

Layers = list[np.ndarray]


class Saturated(NamedTuple):
    term: Term
    evidence: str
    is_hopeless: bool


def refuse_ill_posed(problem: Problem) -> None:
    """More effort than usual asks for the chains to be tried all the same."""
    found = saturated(problem) if work.effort() <= 1 else []
    if any(each.is_hopeless for each in found):
        raise ConvergenceError(
            f"the model looks ill posed for these data: {'; '.join(each.evidence for each in found)}. "
            f"{remedy(problem, found)}. To run chains all the same, pass effort=2"
        )


def remedy(problem: Problem, found: Sequence[Saturated]) -> str:
    model, dropped = problem.stated.model, [each.term for each in found]
    kept = [(term, statistic) for term, statistic, _ in model.stats if term not in dropped]
    text = f"Leave out {' and '.join(term.name for term in dropped)}"
    if model.space.fixed_dim == 0 and not model.space.flag and not any(term.source for term, _ in kept):
        # The data are still clustered, which a coupled term seldom fits without a taper.
        coupled = not all(each.weights and all(part.dim == 1 for part in each.weights) for _, each in kept)
        text += f", as in maxent.fit(data, {' + '.join(term.name for term, _ in kept)!r}{', taper=True' * coupled})"
    return f"{text}; or use a term that still varies on these data, such as one with a larger decay"


def saturated(problem: Problem) -> list[Saturated]:
    """For data on one space with one free dimension. Many parameters, such as degrees, explain too much to judge."""
    problem = problem.stated
    (group, *others), stats = problem.groups, problem.model.stats
    if (
        others
        or problem.model.space.bounds
        or problem.holding.mask.any()
        or problem.decays
        or not group.observed
        or stats.size > STEERING.many
        or stats.per_vertex.any()
        or stats.linear
    ):
        return []
    model = ChainModel(group.model)
    if len(model.dims) > 1 or not model.lowest or model.is_small or not model.lowest_only.any():
        return []
    return list(_Comparison(model, group.observed, problem.target / group.copies).saturated())


class _Comparison:
    """The data beside independent simplices with the same counts. Its seed is fixed, so a verdict never varies."""

    def __init__(self, model: ChainModel, observed: Sequence[Complex], target: np.ndarray) -> None:
        self.model, self.observed, self.target = model, observed, target
        self.rng, self.counts = np.random.default_rng(0), np.flatnonzero(model.lowest_only)

    def saturated(self) -> Iterator[Saturated]:
        model = self.model
        data = model.layers_of(self.observed[0])
        sparser = [self._thinned(data, 0.5**k) for k in range(1, self._halvings(data) + 1)]
        if not sparser:
            return
        changes, slopes = self._residual_changes(data)
        spread, usual = (
            _size(changes),
            np.max([_size(self._residual_changes(each)[0]) for each in sparser], axis=0),
        )
        flat = (spread < FLAT * usual) & ~model.lowest_only
        if flat.any():
            flat &= _size(self._residual_changes(self._independent[0])[0]) < FLAT * usual
        company = ~flat & ~model.lowest_only
        hopeless = HOPELESS_IN_COMPANY if company.any() else HOPELESS
        for term, _, place in model.stats:
            for k in place.start + np.flatnonzero(flat[place]):
                gap, deviation = self._gap(k)
                if abs(gap) <= UNUSUAL * deviation:
                    continue
                shared = abs(changes[:, k] @ changes[:, company]) > SHARED * spread[k] * spread[company]
                evidence = (
                    f"{model.stats.names[k]} is {self._likeness(slopes[:, k], usual[k])} here (its change statistic "
                    f"spreads by {spread[k]:.2g}, against {usual[k]:.2g} on sparser complexes), yet the data lie "
                    f"{abs(gap):.3g} from its value among independent simplices, where chance gives {deviation:.1g}"
                )
                yield Saturated(
                    term, evidence, abs(gap) * usual[k] > hopeless * deviation**2 and not shared.any()
                )
                break

    def _halvings(self, layers: Layers) -> int:
        """Until each simplex one dimension down is in about one of those that are free."""
        cofaces = (self.model.lowest + 1) * self.model.count(layers) / len(self.model.base[-1])
        return int(np.log2(max(cofaces, 1)))

    def _thinned(self, layers: Layers, share: float) -> Layers:
        rows = layers[self.model.lowest]
        return [*self.model.base, rows[self.rng.random(len(rows)) < share]]

    @cached_property
    def _independent(self) -> list[Layers]:
        model = self.model
        theta = np.pad(independent_theta([model], [1], self.target), (0, model.inner.size - model.stats.size))
        free = Independent(model.lowest_layer, model.inner)
        draws = free.sampler(theta, ())(_DRAWS + len(self.counts), self.rng)
        return [[*model.base, model.stats.frame.numbered(c, c.rows(model.lowest))] for c in draws]

    def _residual_changes(self, layers: Layers) -> tuple[np.ndarray, np.ndarray]:
        """Moves' changes less what the counts explain, weighted so that their squares sum to a mean; and the slopes."""
        model = self.model
        changes, present, stands_for = survey(
            model, layers, _MOVES if model.compiled else _PYTHON_MOVES, self.rng
        )
        density = (model.count(layers) + 0.5) / (model.capacity + 1)
        weights = stands_for * np.where(
            present, 1 - density, density
        )  # removals and additions weigh the same
        changes = changes[:, : model.stats.size] * np.sqrt(weights / weights.sum())[:, None]
        residuals, slopes = _regressed(changes, changes[:, self.counts])
        return residuals * (_size(residuals) > _ROUNDING * _size(changes)), slopes

    def _gap(self, k: int) -> tuple[float, float]:
        """How far the data lie from what the counts predict for a component, and how far independent draws do."""
        x, data = self._values
        residuals, slopes = _regressed(x[:, k], x[:, self.counts])
        deviation, rounding = _size(residuals) / _DRAWS**0.5, _ROUNDING * abs(self.target[k])
        if (np.diff(np.sort(residuals)) <= _TIE * abs(self.target[k])).mean() > 0.5 or np.median(
            np.diff(np.sort(x[:, k]))
        ) == 0:
            # Draws that tie say little of how rare other values are, so sparser ones give a bound.
            deviation = max(deviation, self._sparser_deviations[k])
        return data[k] - data[self.counts] @ slopes, max(deviation, rounding)

    def _measured(self, draws: Sequence[Layers]) -> np.ndarray:
        return np.array([self.model.value(each)[: self.model.stats.size] for each in draws])

    @cached_property
    def _values(self) -> tuple[np.ndarray, np.ndarray]:
        """Of the independent draws and of the data, about the mean of the draws."""
        x = self._measured(self._independent)
        return x - x.mean(axis=0), self.target - x.mean(axis=0)

    @cached_property
    def _sparser_deviations(self) -> np.ndarray:
        x = self._measured([self._thinned(each, 0.5) for each in self._independent])
        x -= x.mean(axis=0)
        return _size(_regressed(x, x[:, self.counts])[0]) / _DRAWS**0.5

    def _likeness(self, slopes: np.ndarray, usual: float) -> str:
        names = self.model.stats.names[self.counts[abs(slopes) > FLAT * usual]]
        return f"almost a multiple of {' and '.join(names)}" if len(names) else "nearly constant"


def _regressed(values: np.ndarray, against: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The residuals and the slopes."""
    units = np.maximum(_size(against), 1e-300)
    slopes = (np.linalg.lstsq(against / units, values, rcond=None)[0].T / units).T
    return values - against @ slopes, slopes


def _size(columns: np.ndarray) -> np.ndarray:
    return np.linalg.norm(columns, axis=0)
