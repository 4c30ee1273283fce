"""Whether a target lies on a side of the hull, in a space that cannot be listed."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from math import comb
from typing import TypeVar

import numpy as np

import solvers
from maxent.engines.independent.logistic import Logistic, leaning
from maxent.engines.montecarlo.chains.chain_model import ChainModel, determined
from maxent.engines.montecarlo.chains.facet_chain import chain_model
from maxent.engines.montecarlo.chains.hamiltonian import Hamiltonian
from maxent.engines.montecarlo.chains.moves import COUNT
from maxent.engines.montecarlo.chains.sampler import new_chain, random_layers
from maxent.engines.montecarlo.rivals import Rivals
from maxent.models.model import Model
from maxent.models.problem import Problem
from solvers.errors import ConvergenceError
from solvers.families.samples import Mixture, pooled_table
from solvers.families.table import Table
from solvers.geometry.inequality import Inequality, tidy
from solvers.holding import Held
from solvers.solution import Solution

_ROUNDING = 1e-9  # chains add up changes, so their statistics are only this exact
_PUSHES = 2.0 ** np.arange(-1, 8)
"""Strengths, in nats per unit step, with which a chain is pushed across a supposed side."""
_MOST_PROPOSALS, _CUTS = 30, 100
_REACHED = 0.05  # the share of draws that must lie on a supposed side before it is put to the test
_MOST_SEARCHED = 40  # with more statistics than this, vertex parameters are left to the closed forms

T = TypeVar("T")
States = Sequence[list[np.ndarray]]
"""A complex in each space, as layers."""


class _OnSide(Exception):  # noqa: N818
    """The sides of the hull on which the target lies are not those that were supposed."""


class Hull:
    """The statistics of the complexes seen so far, in each space, less that space's share of the target.

    A side is proposed from these, and accepted if neither chains pushed across it nor rivals can break it.
    """

    def __init__(
        self,
        models: Sequence[ChainModel],
        copies: Sequence[int],
        centres: Sequence[np.ndarray],
        rng: np.random.Generator,
        held: Held,
    ) -> None:
        self.held, self._given = held, len(held.face)
        self.models = [chain_model(Model(each.space, each.stats), sum_out=False) for each in models]
        self.centres, self.rng = centres, rng
        self.target, stats = np.dot(copies, centres), models[0].stats
        self.searched = (~stats.per_vertex | (stats.size <= _MOST_SEARCHED)) & ~held.mask
        self.seen = np.zeros((0, stats.size))
        self._tested: list[np.ndarray] = []
        self.sides = [Inequality.through(direction, self.target) for direction in held.face]
        self.sides += filter(self._can_leave, _counting_sides(models, copies, self.target, held.mask))
        self.sides += _independent_sides(self.models, copies, self.target, self.sides, held.mask)
        self._proven = len(self.sides)
        self.surrounded = not 0 < self.searched.sum() <= _MOST_SEARCHED
        """Whether there is no further side to look for."""

    @classmethod
    def of(cls, problem: Problem, rng: np.random.Generator) -> Hull:
        centres = [
            np.mean([group.model.stats.value(c) for c in group.observed], axis=0)
            if len(problem.groups) > 1
            else problem.target / group.copies
            for group in problem.groups
        ]
        return cls([*map(chain_model, problem.models)], problem.copies, centres, rng, problem.holding)

    def solved(self, solve: Callable[[], T]) -> T:
        """What `solve` finds on the face, begun again whenever `examine` changes that."""
        while True:
            with suppress(_OnSide):
                return solve()

    def examine(
        self, mixtures: Sequence[Mixture], theta: np.ndarray, states: Callable[[], States], slow: bool
    ) -> None:
        if self._drops_side(mixtures) or self._is_on_side(mixtures, theta, states, slow):
            raise _OnSide

    def marked(self, solution: Solution) -> Solution:
        """With the sides, and without the relations that they explain."""
        fixed = determined(self.face, len(self.target))
        dependent = tuple((k, relation) for k, relation in solution.dependent if not fixed[k])
        return replace(solution, sides=tuple(self.sides[self._given :]), face=self.face, dependent=dependent)

    @property
    def face(self) -> tuple[np.ndarray, ...]:
        return tuple(side.direction for side in self.sides)

    def _drops_side(self, mixtures: Sequence[Mixture]) -> bool:
        """Whether draws have broken a side that the search accepted. It goes, with those that rest on it."""
        for index, side in enumerate(self.sides[self._proven :], self._proven):
            for place, mixture in enumerate(mixtures):
                if (_heights(self._gaps(place, rows := mixture.table().rows), side.direction) < 0).any():
                    self._add(place, rows)
                    self.sides, self._tested, self.surrounded = self.sides[:index], [], False
                    return True
        return False

    def _is_on_side(
        self, mixtures: Sequence[Mixture], theta: np.ndarray, states: Callable[[], States], slow: bool
    ) -> bool:
        """Whether draws at θ lead to one more side. They are searched if the fit is `slow` or they obey a relation."""
        if self.surrounded:
            return False
        tables = [mixture.table() for mixture in mixtures]
        relations = self.held.dependencies(pooled_table(mixtures))
        obeyed = [each.direction for each in relations.values() if each.slack(self.target, _ROUNDING) == 0]
        new = [each for each in obeyed if not each[~self.searched].any() and not self._is_explained(each)]
        if not (slow or new):
            return False
        for place, table in enumerate(tables):
            self._add(place, table.rows)
        for direction in new:
            for sign in (1, -1):
                if not (self._heights(sign * direction) < 0).any():
                    self._push(sign * direction, theta, states())
            self._tested.append(direction)
        return self._found_side(theta, states, tables)

    def _can_leave(self, side: Inequality) -> bool:
        """Whether some complex is off the side; if none is, its statistics are just dependent."""
        direction, models = side.direction, self.models
        if not direction[~_lowest(models).lowest_only].any():
            return any(leaning(each.reference.weights, direction).any() for each in models)
        if not self._heights(direction).any():
            states = [
                each.space.margins.layers if each.space.margins else random_layers(each, 0, self.rng)
                for each in models
            ]
            self._push(-direction, 0 * direction, states)
        return bool(self._heights(direction).any())

    def _is_explained(self, direction: np.ndarray) -> bool:
        known = [*self.face, *self._tested]
        return _rank([*known, direction]) == _rank(known)

    def _gaps(self, place: int, rows: np.ndarray) -> np.ndarray:
        centre = self.centres[place]
        return np.where(abs(rows - centre) > _ROUNDING * abs(centre), rows - centre, 0) * ~self.held.mask

    def _add(self, place: int, rows: np.ndarray) -> None:
        gaps = np.concatenate([self.seen, self._gaps(place, rows)])
        self.seen = gaps[np.unique(gaps @ np.sqrt(np.arange(2, gaps.shape[1] + 2)), return_index=True)[1]]

    def _found_side(self, theta: np.ndarray, states: Callable[[], States], tables: Sequence[Table]) -> bool:
        for _ in range(_MOST_PROPOSALS):
            if (direction := self._supporting()) is None:
                self.surrounded = (
                    _rank([*self.seen, *self.face[self._given :], *self._tested]) == (~self.held.mask).sum()
                )
                return False
            reached = [
                _heights(self._gaps(*each), direction) == 0 for each in enumerate(t.rows for t in tables)
            ]
            if min(map(np.mean, reached)) < _REACHED:
                return False
            self._push(direction, theta, states())
            if (heights := self._heights(direction)).min() == 0:
                direction = direction / min(heights[heights > 0].min(), 1)
                self.sides.append(Inequality.through(direction, self.target, noise=_ROUNDING))
                self._tested = []
                return True
        return False

    def _heights(self, direction: np.ndarray) -> np.ndarray:
        return _heights(self.seen, direction)

    def _supporting(self) -> np.ndarray | None:
        """The simplest u with u·(x − target) ≥ 0 on all that was seen, and > 0 somewhere on the present face.

        Rows join the linear programme only when they cut off its answer.
        """
        from scipy.optimize import linprog

        on_face = np.all([self._heights(each) == 0 for each in (0 * self.target, *self.face)], axis=0)
        ranges = np.maximum(abs(self.seen).max(axis=0), 1e-300)
        rows = (self.seen / ranges)[:, self.searched]
        rows /= np.maximum(abs(rows).max(axis=1, keepdims=True), 1e-300)
        rows, cuts = np.hstack([rows, -rows]), self.rng.permutation(len(rows))[:_CUTS]
        total = rows[on_face].sum(axis=0, keepdims=True)
        while (found := linprog(np.ones(rows.shape[1]), -rows[cuts], 0 * cuts, total, [len(rows)])).success:
            broken = np.setdiff1d(np.argsort(rows @ found.x)[:_CUTS], cuts)
            if not (rows[broken] @ found.x < -_ROUNDING).any():
                direction = np.zeros(len(ranges))
                direction[self.searched] = np.subtract(*np.split(found.x, 2)) / ranges[self.searched]
                return tidy(direction, ranges)
            cuts = np.r_[cuts, broken]
        return None

    def _push(self, direction: np.ndarray, theta: np.ndarray, states: States) -> None:
        """Look for complexes with direction·x below the target's, and keep what is seen on the way."""
        unit = direction / abs(direction).max()
        for place, (model, layers) in enumerate(zip(self.models, states, strict=True)):
            for rows in _pushed(model, theta, unit, layers, self.rng):
                self._add(place, rows)
                if self._heights(direction).min() < 0:
                    return


def _pushed(
    model: ChainModel, theta: np.ndarray, unit: np.ndarray, layers: list[np.ndarray], rng: np.random.Generator
) -> Iterator[np.ndarray]:
    """Statistics of complexes ever further along −unit: from a chain, and then from the rivals."""
    chain, size = new_chain(model, layers, rng, local=True), sum(map(len, layers))
    chain.window = (-1, 4 * model.count(layers) + 80)
    # What θ has along `unit` is taken away at first, so that the far side of a relation is seen too.
    level = theta - unit * max(theta @ unit, 0) / (unit @ unit)
    for hamiltonian in [
        Hamiltonian(level),
        *(Hamiltonian(theta + push * unit, exchanges=True) for push in _PUSHES),
    ]:
        chain.tune(hamiltonian)
        draws = 200 if model.is_small and model.compiled else 16
        yield chain.run(hamiltonian, draws, 0.5, chain.work + 1e6 + 200 * size)[:, :COUNT]
    if model.space.margins:
        return
    rivals = Rivals(model, Hamiltonian(_PUSHES[-1] * unit), layers, 0, 1000 + 2 * size, rng).peaks()
    yield np.reshape([each.x for each in rivals if each.layers], (-1, len(unit)))


def _lowest(models: Sequence[ChainModel]) -> ChainModel:
    """Of pooled spaces, one may share more of its skeleton than another."""
    return min(models, key=lambda each: each.lowest)


def _heights(gaps: np.ndarray, direction: np.ndarray) -> np.ndarray:
    heights = gaps @ direction
    return heights * (abs(heights) > 100 * _ROUNDING * (abs(gaps) @ abs(direction)))


def _rank(directions: Sequence[np.ndarray]) -> int:
    return int(np.linalg.matrix_rank(np.array(directions), rtol=1e-7)) if len(directions) else 0


def _independent_sides(
    models: Sequence[ChainModel],
    copies: Sequence[int],
    target: np.ndarray,
    known: list[Inequality],
    held: np.ndarray,
) -> list[Inequality]:
    """Those of the terms that weigh only the lowest free simplices, which can be chosen freely."""
    own, names = _lowest(models).lowest_only & ~held, models[0].stats.names
    if own.sum() < 2:
        return []
    families = [each.reference for each in models]
    columns = np.flatnonzero(own)
    family = Logistic.stacked(
        [Logistic(f.weights[:, columns], f.trials, f.offset[columns]) for f in families], copies
    )
    found, inward = [], np.zeros(len(columns))
    for side in solvers.solve(family, target[own], names=names[own]).sides:
        direction = side.direction
        # A side of a side holds everywhere once enough of the first is added.
        while (leaning(family.weights, direction) * leaning(family.weights, inward) < 0).any():
            direction = direction + inward
        inward, whole = inward + direction, np.zeros(len(own))
        whole[own] = direction
        if not any(np.array_equal(np.sign(whole), np.sign(each.direction)) for each in known):
            found.append(Inequality.through(whole, target))
    return found


def _counting_sides(
    models: Sequence[ChainModel], copies: Sequence[int], target: np.ndarray, held: np.ndarray
) -> list[Inequality]:
    """Those of counts: none is negative, past its number of sets, or above its number of boundaries.

    Raises InfeasibleError if the target violates one.
    """
    model, stats = _lowest(models), models[0].stats
    axes, names = np.eye(stats.size), list(stats.names)
    sides = [
        Inequality(axes[k], 0.0)
        for _, each, place in stats
        if each.nonnegative
        for k in range(place.start, place.stop)
    ]
    counts = {
        (part.dim, part.boundary): axes[place.start] / part.constant
        for _, each, place in stats
        for part in each.weights or ()
        if len(each.weights or ()) == 1
        and part.constant
        and not each.by_complex
        and part.dim - part.boundary >= model.lowest
    }
    if margins := model.space.margins:
        is_constant = stats.by_component(lambda each: each.symmetric and each.on_facets is not None)
        for k in np.flatnonzero(is_constant):
            value = sum(copies) * stats.value(model.space.frame.example)[k]
            if (relation := Inequality(axes[k], value, equality=True)).excludes(target, on_face=False):
                raise relation.refusal(target, names, ())
        ceilings = sum(copies) * margins.ceilings(stats)
        sides += [Inequality(-axes[k], -ceilings[k]) for k in np.flatnonzero(np.isfinite(ceilings))]
    n, checked = max(each.space.n for each in models), []
    for (dim, boundary), axis in counts.items():
        least = 0.0 if boundary else float(np.dot(copies, [each.space.least.f(dim) for each in models]))
        if least:
            sides.append(Inequality(axis, least))
        if dim == model.lowest:
            room = np.dot(copies, [each.capacity * (each.lowest == dim) for each in models])
            sides.append(Inequality(-axis, -least - float(room)))
        checked.append(
            Inequality(-axis, -float(np.dot(copies, [comb(each.space.n, dim + 1) for each in models])))
        )
        if dim and (dim - 1, False) in counts:
            checked.append(Inequality((n - dim) * counts[dim - 1, False] - (dim + 1) * axis, 0.0))
        if not boundary and (dim, True) in counts and not model.space.flag:
            sides.append(Inequality(counts[dim, True] - axis, 0.0))
    for side in (*sides, *checked):
        if side.excludes(target, on_face=False):
            raise side.refusal(target, names, ())
    met = [side for side in sides if side.slack(target) == 0 and not side.direction[held].any()]
    limiting = np.any(
        [side.direction for side in met if np.count_nonzero(side.direction) == 1] or [0 * target], axis=0
    )
    met = [
        side
        for side in met
        if np.count_nonzero(side.direction) == 1 or not limiting[side.direction != 0].all()
    ]
    for side in met:
        if np.count_nonzero(side.direction) > 1 and (
            model.per_top is None or side.direction @ model.per_top >= 0
        ):
            raise ConvergenceError(
                f"the targets require {side.text(names, equality=True)}, so every such boundary is filled, and single "
                "moves cannot keep that. Use Space(..., flag=True), or layered=True"
            )
    return met
