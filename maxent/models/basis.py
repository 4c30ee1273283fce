"""The same model in coordinates that no covariate's unit or origin can upset. Engines see only these."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby
from typing import Any

import numpy as np
from scipy import sparse

from maxent.models.conditioning import Setting, Step, natural_units, steps_for
from observables.chain.mutable import MAX_DIM
from observables.chain.stepped import stepped
from observables.complexes.complex import Complex
from observables.complexes.labels import joint_codes
from observables.terms.statistics import Statistics
from observables.terms.term import Statistic, Term, Weights
from solvers.errors import InfeasibleError
from solvers.geometry.inequality import Inequality
from solvers.solution import Solution

_CANCELLED = 1e-14  # a sum this much smaller than its parts is 0


@dataclass(frozen=True, eq=False)
class Basis:
    """y = x @ forward − shift: each scaled term without its factor, and then the steps in turn.

    So the θ of x is forward @ the θ of y.
    """

    factors: np.ndarray
    steps: Sequence[Step]

    @classmethod
    def of(cls, settings: Sequence[Setting], tapered: np.ndarray, held: Any = False) -> Basis | None:
        """None where the model is fine as it is."""
        stats, steps = settings[0][1], []
        if stats.has_unit.any():
            steps = steps_for(
                [(space, _unscaled(own)) for space, own in settings],
                tapered,
                held | np.zeros(stats.size, bool),
            )
        return cls(stats.factors, steps) if steps or (stats.factors != 1).any() else None

    @cached_property
    def _maps(self) -> tuple[sparse.csr_array, sparse.csr_array, np.ndarray]:
        forward, back, shift = _diagonal(1 / self.factors), _diagonal(self.factors), 0 * self.factors
        for k, against, origin, unit in self.steps:
            axis = np.eye(1, len(shift), k)[0]
            others = sparse.csr_array(against[:, None]) @ sparse.csr_array(axis[None])
            forward = forward @ (_diagonal(np.where(axis, 1 / unit, 1)) - others / unit)
            back = (_diagonal(np.where(axis, unit, 1)) + others) @ back
            shift[k] = (shift[k] - shift @ against + origin) / unit
        return forward, back, shift

    forward = property(lambda self: self._maps[0])
    back = property(lambda self: self._maps[1])
    shift = property(lambda self: self._maps[2])

    def inner(self, x: np.ndarray, copies: float = 1) -> np.ndarray:
        """y, for x summed over this many complexes."""
        return x @ self.forward - copies * self.shift

    def outer(self, y: np.ndarray, copies: float = 1) -> np.ndarray:
        return (y + copies * self.shift) @ self.back

    def inner_direction(self, direction: np.ndarray) -> np.ndarray:
        return _direction(self.back, direction)[0]

    def outer_direction(self, direction: np.ndarray) -> np.ndarray:
        return _direction(self.forward, direction)[0]

    def stats(self, stats: Statistics) -> Statistics:
        stats = _unscaled(stats)
        owner = np.repeat(range(len(stats.slices)), [len(each.names) for each in stats.by_term])
        for index, group in groupby(self.steps, lambda step: owner[step.k]):
            statistic, steps = stats.by_term[index], list(group)
            if statistic.weights:
                for step in steps:
                    statistic = _stepped_weights(statistic, step, stats)
            else:
                statistic = _stepped_function(statistic, stats.slices[index], steps, stats)
            statistic = replace(statistic, names=[f"{name}, standardised" for name in statistic.names])
            terms, statistics = list(stats.terms), list(stats.by_term)
            used = {index, *owner[np.any([step.against for step in steps], axis=0)]}
            reads = [dim for each in used if (dim := terms[each].reads) is not None]
            terms[index] = statistic.as_term(max(reads) if len(reads) == len(used) else None)
            statistics[index] = statistic
            stats = Statistics(terms, statistics, stats.frame)
        return stats

    def relation(self, relation: Inequality, copies: float = 1) -> Inequality:
        direction, divisor = _direction(self.forward, relation.direction)
        bound = (relation.bound + copies * self.shift @ relation.direction) / divisor
        return Inequality(direction, bound, relation.equality)

    def reported(self, solution: Solution) -> np.ndarray:
        """The matrix from the solver's θ to the one shown, in which a redundant term still has 0."""
        matrix = self.forward.toarray()
        for k, relation in reversed(solution.dependent):
            if (null := self.outer_direction(relation.direction))[k] and matrix[k, solution.free].any():
                matrix -= np.outer(null / null[k], matrix[k])
        return matrix

    def solution(self, solution: Solution, copies: float = 1) -> Solution:
        """The solution for y, as one for x."""
        matrix, free = self.reported(solution), solution.free
        theta, mean = matrix @ solution.finite_theta, self.outer(solution.mean, copies)
        return replace(
            solution,
            finite_theta=theta,
            log_z=solution.log_z - copies * self.shift @ solution.finite_theta,
            mean=mean,
            theta_covariance=(own := matrix[np.ix_(free, free)]) @ solution.theta_covariance @ own.T,
            sides=tuple(self.relation(side, copies) for side in solution.sides),
            face=tuple(map(self.outer_direction, solution.face)),
            dependent=tuple((k, self.relation(each, copies)) for k, each in solution.dependent),
        )

    def refusal(self, error: InfeasibleError, target: np.ndarray, stats: Statistics) -> InfeasibleError:
        """The same refusal in the user's own units."""
        if (broken := getattr(error, "relations", None)) is None:
            return error
        side, *face = map(self.relation, broken)
        return side.refusal(target, stats.names, face)


def units(settings: Sequence[Setting]) -> np.ndarray:
    """What is to each statistic as 1 is to a count."""
    return abs(settings[0][1].factors) * natural_units([(space, _unscaled(own)) for space, own in settings])


def _diagonal(values: np.ndarray) -> sparse.csr_array:
    places = np.arange(len(values) + 1)
    return sparse.csr_array((values, places[:-1], places), (len(values), len(values)))


def _direction(matrix: sparse.csr_array, direction: np.ndarray) -> tuple[np.ndarray, float]:
    """Its image, divided so that the least entry is 1; and the divisor."""
    image = matrix @ direction
    image *= abs(image) > _CANCELLED * (abs(matrix) @ abs(direction))
    least = abs(image[image != 0]).min() if image.any() else 1.0
    return image / least, least


def _unscaled(stats: Statistics) -> Statistics:
    def plain(term: Term, statistic: Statistic) -> tuple[Term, Statistic]:
        if statistic.unscaled is None:
            return term, statistic
        name = f"({term.name}) / {statistic.factor:.15g}"
        own = replace(term, name=name, expand=lambda frame: (again := term.expand(frame)).unscaled or again)
        return own, replace(statistic.unscaled, has_unit=statistic.has_unit)

    if not any(each.unscaled for each in stats.by_term):
        return stats
    terms, statistics = zip(*map(plain, stats.terms, stats.by_term), strict=True)
    return Statistics(terms, statistics, stats.frame)


def _involved(stats: Statistics, steps: Sequence[Step]) -> list[tuple[Statistic, slice]]:
    return [(each, place) for _, each, place in stats if any(step.against[place].any() for step in steps)]


def _per_simplex(stats: Statistics, step: Step) -> np.ndarray | None:
    """What the step takes from a simplex of each dimension, if that is the same for all of them."""
    found = np.zeros(MAX_DIM + 1)
    for statistic, place in _involved(stats, [step]):
        if not (count := statistic.count) or count.dim > MAX_DIM:
            return None
        found[count.dim] += step.against[place.start] * (count.row_sum or 0)
    return found


def _stepped_weights(statistic: Statistic, step: Step, stats: Statistics) -> Statistic:
    """The step is taken on each simplex's weight, before any sum can round it away."""
    part, *_ = statistic.weights or ()
    taken = _per_simplex(stats, step)
    if step.against.any() and taken is not None and part.less:
        part = part.less(taken[part.dim])
    elif step.against.any():
        parts = [part]
        parts += [
            each.combined(-step.against[place])
            for other, place in _involved(stats, [step])
            for each in other.weights or ()
        ]
        types = [each.types for each in parts if each.constant is None]
        known = [each for each in types if each is not None]
        part = Weights(
            part.dim,
            lambda rows: sum((each.of(rows) for each in parts[1:]), parts[0].of(rows)),
            constant=None if types else sum(each.constant or 0.0 for each in parts),
            types=joint_codes(known) if known and len(known) == len(types) else None,
        )
    nonnegative = statistic.nonnegative and not step.against.any()
    found = Statistic.linear(statistic.names, stats.frame, [part.scaled(1 / step.unit)], nonnegative)
    return replace(found, by_complex=statistic.by_complex)


def _stepped_function(statistic: Statistic, place: slice, steps: list[Step], stats: Statistics) -> Statistic:
    needed = [(statistic, place), *(each for each in _involved(stats, steps) if each[1] != place)]

    def value(c: Complex) -> np.ndarray:
        x = np.zeros(stats.size)
        for each, own in needed:
            x[own] = each.value(c)
        for k, against, origin, unit in steps:
            x[k] = (x[k] - x @ against - origin) / unit
        return x[place]

    simple = [
        (step.k - place.start, step.unit, taken)
        for step in steps
        if (taken := _per_simplex(stats, step)) is not None
    ]
    change = stepped(statistic.change, simple) if statistic.change and len(simple) == len(steps) else None
    return Statistic(statistic.names, value, all(each.symmetric for each, _ in needed), change=change)
