"""Maximum likelihood where some simplices were not observed.

At the answer, the model's means equal their means over the completions. So ordinary fits to such a target do the work
of finding a face and a nearby θ, and `solvers.ratio` takes the last step from there.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from maxent import work
from maxent.engines.choice import choose_engine
from maxent.engines.interface import Engine, Law, Solved
from maxent.estimation.incomplete import GapEstimate, SolvedWithGaps
from maxent.models.model import Model
from maxent.models.problem import Group, Problem
from maxent.spaces.bounds import Bounds
from maxent.spaces.completions import completions, imputed
from observables.complexes.complex import Complex
from solvers.errors import ConvergenceError
from solvers.families.family import Moments
from solvers.ratio import FLAT, Point, ascended

_ROUNDS = 20
_IMPUTATIONS = 8
_STARTS, _FEW = 6, 12  # the likelihood of a few coupled terms is climbed from several places
_NEAR = 1.0  # standard errors, from which reweighting is tried
_LEAST_SHARE = 0.08  # of the information; chains cannot tell less from none
_PRECISION = 0.3  # completions vary less than whole complexes, so fewer draws of them are needed
_RARE = 0.02  # a count that chains expect so seldom, and ever less, is taken to be 0


def estimate_with_gaps(
    problem: Problem, engines: Sequence[Engine], method: str | None, solver: Any, rng: np.random.Generator
) -> GapEstimate:
    reduced = problem.reduced
    cases = [_Case(model, c, method, rng) for model, observed in reduced.groups for c in observed]
    guesses = iter(case.example for case in cases)
    groups = [Group(model, [next(guesses) for _ in observed]) for model, observed in reduced.groups]
    aim = _aimed(replace(reduced, groups=groups), [case.first_mean for case in cases], reduced.start)
    if open_models := [case.engine.model for case in cases if case.engine]:
        aim = engines[0].completing(open_models, aim, rng)
    for _ in range(_ROUNDS):
        solved = engines[0].solve(engines, aim, solver, rng)
        work.status("Filling in the missing simplices")
        ratio = _Ratio(solved, reduced.copies, cases, rng)
        if ratio.is_exact:
            point, away = ratio.highest(rng)
            if away is None:
                return GapEstimate(problem, ratio.solved(point))
            # So far along, the completions are on a face to within rounding, and the next fit finds it.
            means = [mean * (abs(mean) > 1e-15) for mean in ratio.means(point.step + 30 * away)]
            aim = _aimed(aim, means, None)
        elif final := ratio.by_reweighting():
            return GapEstimate(problem, ratio.solved(final))
        else:
            aim = _aimed(aim, *ratio.next_aim(aim.target))
    raise ConvergenceError(
        f"θ and the missing simplices did not settle together in {_ROUNDS} fits. What was seen may say too little "
        "about some term; try fewer of them"
    )


class _Case:
    """One observed complex, and an engine for its completions if it has several."""

    def __init__(self, model: Model, c: Complex, method: str | None, rng: np.random.Generator) -> None:
        space, self.x = completions(c, model.space), model.stats.value(c)
        self.engine, self.example, self.first_mean = None, c, self.x
        if not space.free_dims:
            return
        self.engine = choose_engine(replace(model, space=space), method)
        dims = range(min(space.max_dim, max(space.bounds.listed)) + 1)
        densities = np.array(
            [_density(c, model, space.bounds.above(c.rows(dim - 1), dim), dim) if dim else 1 for dim in dims]
        )
        usual, even = (
            [imputed(space, p, rng) for _ in range(_IMPUTATIONS)] for p in (densities, 0 * densities + 0.5)
        )
        typical, spread = (np.mean([*map(model.stats.value, each)], axis=0) for each in (usual, even))
        if self.engine.method == "exact":
            spread = self.engine.law(0 * self.x).mean
        # A little of every completion keeps the first fit off any face that only some of them are on.
        self.example = usual[0]
        self.first_mean = typical + (spread - typical) / (1 + sum(map(len, space.bounds.listed.values())))

    def law(self, whole: Law, rng: np.random.Generator) -> Law | None:
        if self.engine is None:
            return None
        law = self.engine.on(whole.model.face).law(whole.theta, int(rng.integers(2**63)))
        law.precision = _PRECISION if whole.method != "exact" else 1
        return law


def _density(c: Complex, model: Model, unknown: Bounds, dim: int) -> float:
    """The share of the observed candidates that are filled."""
    observed = model.space.bounds.count(c.rows(dim - 1)) - len(unknown.listed.get(dim, ()))
    return (len(model.space.bounds.free(c.rows(dim))) + 0.5) / (observed + 1)


def _aimed(problem: Problem, means: Sequence[np.ndarray], start: np.ndarray | None) -> Problem:
    """The problem of complete data with these statistics, a row for each complex."""
    centres = [own.mean(axis=0) for own in np.split(np.array(means), np.cumsum(problem.copies)[:-1])]
    return replace(problem, target=np.sum(means, axis=0), start=start, given_centres=centres)


class _Ratio:
    """The likelihood near the θ of one such fit."""

    def __init__(
        self, solved: Solved, copies: Sequence[int], cases: Sequence[_Case], rng: np.random.Generator
    ) -> None:
        self.base, self.copies, self.cases = solved, copies, cases
        self.seen = [case.law(solved.laws[0], rng) for case in cases]
        self.laws = [*solved.laws, *filter(None, self.seen)]
        self.is_exact, self.origin = all(law.method == "exact" for law in self.laws), 0 * solved.solution.mean

    def _seen(self, step: np.ndarray) -> list[Moments]:
        return [
            law.moments(step) if law else Moments(-step @ case.x, case.x, np.zeros((len(step),) * 2))
            for case, law in zip(self.cases, self.seen, strict=True)
        ]

    def at(self, step: np.ndarray) -> Point:
        whole = (
            np.tensordot(self.copies, each, 1)
            for each in zip(*(law.moments(step) for law in self.base.laws), strict=True)
        )
        seen = (np.sum(each, axis=0) for each in zip(*self._seen(step), strict=True))
        return Point(step, Moments(*whole), Moments(*seen), self.base.solution.free)

    def means(self, step: np.ndarray) -> list[np.ndarray]:
        return [each.mean for each in self._seen(step)]

    def highest(self, rng: np.random.Generator) -> tuple[Point, np.ndarray | None]:
        best, free = ascended(self.at, self.origin), self.base.solution.free
        for _ in range(_STARTS * (self.base.may_have_phases and 0 < len(free) <= _FEW)):
            try:
                other = ascended(
                    self.at, rng.normal(0, 1.5, len(self.origin)) * np.isin(range(len(self.origin)), free)
                )
            except (ConvergenceError, np.linalg.LinAlgError):
                continue
            best = other if other[0].value > best[0].value + 1e-6 else best
        return best

    def by_reweighting(self) -> Point | None:
        """The maximum, if the draws at hand reach it."""
        if (first := self.at(self.origin)).move(_LEAST_SHARE)[1] > _NEAR:
            return None
        _require_informed(first, self.base.laws[0].model)
        try:
            point, away = ascended(self.at, self.origin)
        except ConvergenceError:
            return None
        return point if away is None and all(law.reaches(point.step) for law in self.laws) else None

    def next_aim(self, before: np.ndarray) -> tuple[list[np.ndarray], np.ndarray]:
        """The completions' means after Newton's step, taken with care, and the θ there."""
        move, seen = self.at(self.origin).move(0.3)[0], self._seen(self.origin)
        now, shifts = (
            np.array([each.mean for each in seen]),
            np.array([each.covariance @ move for each in seen]),
        )
        known = np.array([case.x for case in self.cases])
        # No mean goes more than most of the way to that of the least completion, beyond which it might not exist.
        towards = shifts * (now - known) > 0
        share = min(1, 0.8 * (abs(now - known)[towards] / abs(shifts[towards])).min(initial=np.inf))
        means = now - share * shifts
        counts = self.base.laws[0].model.stats.by_component(lambda each: each.nonnegative)
        vanishing = counts & ~known.any(axis=0) & (means.sum(axis=0) < np.minimum(_RARE, before))
        return [*(means * ~vanishing)], self.base.laws[0].theta + share * move

    def solved(self, point: Point) -> SolvedWithGaps:
        if point.spectrum[0].min(initial=1) < -FLAT:
            raise ConvergenceError(
                "the likelihood of what was seen has a saddle here, and no higher point was found"
            )
        if not self.is_exact:
            _require_informed(point, self.base.laws[0].model)
        blind, solution = point.blind, self.base.solution
        if len(blind):
            point = self._pinned(point)
        (shares, directions), free = point.spectrum, point.free
        covariance = directions / shares @ directions.T
        solution = replace(
            solution,
            finite_theta=solution.finite_theta + point.step,
            mean=point.whole.mean,
            theta_covariance=covariance[np.ix_(free, free)],
            free=free,
        )
        return SolvedWithGaps(
            solution,
            [law.moved(point.step) for law in self.base.laws],
            self.base.description,
            self.base,
            self.copies,
            [law.moved(point.step) for law in self.seen if law],
            point.seen.mean,
            sum((case.x for case in self.cases if not case.engine), self.origin),
            covariance,
            blind,
        )

    def _pinned(self, point: Point) -> Point:
        """The same likelihood with θ = 0 on the last component of each direction that it ignores."""
        step, theta, free = point.step, self.base.solution.finite_theta, point.free
        for direction in point.blind:
            last = np.flatnonzero(direction)[-1]
            step, free = step - (theta + step)[last] * direction, free[free != last]
        found, away = ascended(lambda step: replace(self.at(step), free=free), step)
        if away is not None or found.value < point.value - 1e-8 or len(found.blind):
            name = self.base.laws[0].model.stats.names[last]
            raise ConvergenceError(f"what was seen cannot tell {name} from the other terms; leave it out")
        return found


def _require_informed(point: Point, model: Model) -> None:
    shares, directions = point.spectrum
    if shares.min(initial=1) < _LEAST_SHARE:
        name = model.stats.names[(abs(directions[:, 0]) * np.sqrt(np.diag(point.whole.covariance))).argmax()]
        raise ConvergenceError(
            f"what was seen holds about {max(shares[0], 0):.0%} of the information on {name}, which chains cannot tell "
            "from none. Leave that term out, or give its θ with fixed="
        )
