"""Weights on simplices at n = 7, where the complexes cannot be listed.

A complex is its deletion D (without the last vertex) and that vertex's link L ⊆ D, so
Z = Σ_D w(D) (absent + Σ_{L ⊆ D} w′(L)), and the inner sums are one zeta transform.

Simplices are numbered by their vertex subsets. Subset 0 is always present and the extra number `never`
never is, so every face of the hull is a set of ties "present together or not at all" between numbers.
"""

from __future__ import annotations

from functools import cache, cached_property, partial
from itertools import chain, product
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import shortest_path

from maxent import work
from maxent.engines.exact.indicators import IndicatorFamily, unions
from maxent.engines.exact.zeta import zeta_of
from maxent.engines.summed import Draws, Sums
from maxent.models.model import Face
from maxent.spaces.count_table import pick
from maxent.spaces.layout import WORD, layout_of, mask_totals, weighted_counts
from maxent.spaces.space import Space
from observables.compiled import kernel
from observables.complexes.complex import Complex
from observables.complexes.rows import subsets
from observables.errors import TooLargeError
from observables.terms.statistics import Statistics


def can_link(space: Space, stats: Statistics) -> bool:
    plain = not (space.where or space.flag or space.bounds or space.fixed_dim > 0)
    return plain and stats.linear and not any(part.boundary for part, _ in stats.weights)


class _Weights(NamedTuple):
    """Unnormalised weights by word: of D with the last vertex, of D without it, and of L."""

    deletion: np.ndarray
    alone: np.ndarray
    link: np.ndarray
    log_scale: float


class LinkFamily(IndicatorFamily):
    def __init__(self, n: int, matrix: np.ndarray, ties: frozenset[tuple[int, int]]) -> None:
        super().__init__(matrix)
        self.n, self.ties = n, ties
        self.last, self.never = 2 ** (n - 1), 2**n
        self.zeta = zeta_of(layout_of(Space(n - 1, all_vertices=False)))
        self.masks = np.array(
            [0, *(int(need) | 1 << bit for bit, need in enumerate(self.zeta.layout.needs))], WORD
        )
        self.order = [(s & ~(1 << v), s) for s in range(self.never) for v in range(n) if s >> v & 1]
        self.order += [(s, self.never) for s in range(1, self.never)]
        """Pairs (smaller, larger) where the larger needs the smaller; a tie makes that mutual."""

    def _totals(self, weights: np.ndarray) -> np.ndarray:
        return weighted_counts(self.zeta.words, self.masks, sparse.csr_array(weights[:, None]))[0]

    @cached_property
    def _allowed(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, int]:
        """The words that keep every tie, as D, as D alone and as L; and the bits on which L must equal D."""
        broken, frozen = np.zeros((3, self.last)), 0  # each counts the ties that a word breaks
        for smaller, larger in self.ties:
            if smaller >= self.last:
                broken[2, smaller - self.last] += 1
                broken[2, larger % self.last] -= larger != self.never
            elif self.last <= larger < self.never:
                broken[1, smaller] += 1
                frozen |= (1 << smaller) >> 1
            else:
                broken[:2, smaller] += 1
                broken[:2, larger % self.last] -= larger != self.never
        deletion, alone, link = (self._totals(row) == 0 for row in broken)
        return deletion, alone, link, frozen

    def weights(self, energies: np.ndarray) -> _Weights:
        deletion, alone, link, _ = self._allowed
        own, cone = self._totals(energies[: self.last]), self._totals(energies[self.last :])
        own_low = own.min(where=deletion, initial=np.inf)
        cone_low = cone.min(where=link, initial=0.0 if alone.any() else np.inf)
        own = np.exp(own_low - own, out=np.zeros_like(own), where=deletion)
        cone = np.exp(cone_low - cone, out=np.zeros_like(cone), where=link)
        return _Weights(own, own * alone * np.exp(min(cone_low, 0)), cone, -own_low - cone_low)

    def below(self, values: np.ndarray) -> np.ndarray:
        return self.zeta.below(values, self._allowed[3])

    def above(self, values: np.ndarray) -> np.ndarray:
        return self.zeta.above(values, self._allowed[3])

    def held(self, weights: np.ndarray, groups: np.ndarray) -> np.ndarray:
        """By group, the total weight of the words that hold each subset."""
        return mask_totals(self.zeta.words, weights, groups, self.masks)

    def log_z_and_mean(self, theta: np.ndarray) -> tuple[float, np.ndarray]:
        if np.isnan((found := super().log_z_and_mean(theta))[0]):
            raise TooLargeError("θ is too large for the exact sum at n = 7, whose weights underflow")
        return found

    def joint(self, energies: np.ndarray, order: int) -> list[Any]:
        w = self.weights(energies)
        deletions = w.deletion * self.below(w.link.copy()) + w.alone
        if (total := deletions.sum()) < 1e-250:
            return [np.full(energies.shape * j, np.nan) for j in range(order + 1)]
        found, totals = [np.log(total) + w.log_scale], cache(partial(self._together, w, deletions))
        for count in range(1, order + 1):
            found.append(np.empty((2, self.last) * count))
            for sides in product((0, 1), repeat=count):  # whether each simplex holds the last vertex
                axes = np.argsort(np.argsort(sides, kind="stable"))
                place = tuple(chain(*((side, slice(None)) for side in sides)))
                found[-1][place] = totals(count - sum(sides), sum(sides)).transpose(axes) / total
            found[-1] = found[-1].reshape(energies.shape * count)
        return found

    def _together(self, w: _Weights, deletions: np.ndarray, in_deletion: int, in_link: int) -> np.ndarray:
        """The weight on which so many subsets lie in D, and so many in L, with an axis for each; D's come first."""
        words, (own, linked) = self.zeta.words, (unions(self.masks, each) for each in (in_deletion, in_link))
        if not in_link:
            return self.zeta.holding(deletions.copy(), own)

        def given_link(mask: np.uint64) -> np.ndarray:
            return self.zeta.holding(w.deletion * self.below(w.link * (words & mask == mask)), own)

        def given_deletion(mask: np.uint64) -> np.ndarray:
            return self.zeta.holding(w.link * self.above(w.deletion * (words & mask == mask)), linked)

        fewer, task = (linked, given_link) if in_link <= in_deletion else (own, given_deletion)
        masks, which = np.unique(fewer, return_inverse=True)
        totals = np.array([*work.parallel(task, list(masks), "Summing over links")])[which.ravel()]
        totals = totals.reshape(len(totals), -1)
        return (totals.T if fewer is linked else totals).reshape(own.shape + linked.shape)

    def _programme(self, direction: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The lowest complex as 0s and 1s, and the price of each pair in `order`."""
        from scipy.optimize import linprog

        pairs = np.array([*self.order, *(tie[::-1] for tie in self.ties)])
        axes = np.eye(self.never + 1)
        cost = np.append(self.matrix @ direction, 0)
        bounds = [(1, 1), *[(None, None)] * (self.never - 1), (0, 0)]
        rules = axes[pairs[:, 1]] - axes[pairs[:, 0]]
        found = linprog(cost / max(abs(cost).max(), 1e-300), rules, np.zeros(len(rules)), bounds=bounds)
        return found.x[:-1].round(), abs(found.ineqlin.marginals[: len(self.order)])

    def lowest(self, direction: np.ndarray) -> np.ndarray:
        return self._programme(direction)[0] @ self.matrix

    def restrict(self, direction: np.ndarray) -> LinkFamily:
        prices = self._programme(direction)[1]  # every minimiser is tight on each pair that has a price
        return LinkFamily(
            self.n, self.matrix, self.ties | {self.order[i] for i in np.flatnonzero(prices > 1e-9)}
        )

    @cached_property
    def spread(self) -> tuple[np.ndarray, np.ndarray]:
        """From the smallest complex that holds each simplex: these span the face."""
        needs = np.zeros((self.never + 1, self.never + 1))
        for needed, needing in (*self.order, *(tie[::-1] for tie in self.ties)):
            needs[needing, needed] = 1
        smallest = np.isfinite(shortest_path(needs))
        rows = smallest[~smallest[:, -1], :-1] @ self.matrix
        return rows.mean(axis=0), np.atleast_2d(np.cov(rows.T, bias=True))

    @property
    def follows(self) -> np.ndarray:
        sets = np.arange(self.never)
        return sets[:, None] & sets == sets[:, None]


class Links(Sums):
    description = "exact, summed over deletions and links"
    family: LinkFamily

    def __init__(self, space: Space, stats: Statistics) -> None:
        self.space, n = space, space.n
        self.layers = [subsets(n, size) for size in range(1, space.max_dim + 2)]
        self.numbers = [(1 << rows).sum(axis=1) for rows in self.layers]
        matrix = np.zeros((2**n, stats.size))
        for rows, numbers in zip(self.layers, self.numbers, strict=True):
            matrix[numbers] = stats.weight_matrix(rows).toarray()
        ties = {(s, 2**n) for s in range(2**n) if s.bit_count() > space.max_dim + 1}
        ties |= {(0, 1 << vertex) for vertex in range(n) if space.all_vertices}
        self.family = LinkFamily(n, matrix, frozenset(ties))

    def sampler(self, theta: np.ndarray, face: Face) -> Draws:
        family = self.family.on(face)
        w, words, frozen = family.weights(family.matrix @ theta), family.zeta.words, WORD(family._allowed[3])
        inner = family.below(w.link.copy())
        chances = np.r_[w.deletion * inner, w.alone]

        def draw(count: int, rng: np.random.Generator) -> list[Complex]:
            drawn = []
            for choice in work.tracked(pick(chances, rng, count), count, "Drawing"):
                alone, position = divmod(choice, len(words))
                present = 2 * int(words[position])
                if not alone:
                    link = _pick_link(words, w.link, position, frozen, rng.random() * inner[position])
                    present |= (2 * int(link) + 1) << family.last
                kept = [[present >> s & 1 == 1 for s in numbers.tolist()] for numbers in self.numbers]
                layers = [rows[mask] for rows, mask in zip(self.layers, kept, strict=True)]
                drawn.append(Complex.from_rows(self.space.base.labels, layers, self.space.base.attributes))
            return drawn

        return draw

    def by_edges(self, theta: np.ndarray, face: Face) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        family = self.family.on(face)
        w, last = family.weights(family.matrix @ theta), family.last
        sizes = np.bitwise_count(np.arange(last))
        spokes, edges = (family._totals(1.0 * (sizes == size)).astype(np.uint8) for size in (1, 2))
        held = np.zeros((int(edges.max()) + family.n, 2 * last))
        held[: edges.max() + 1, :last] = family.held(w.alone, edges)
        for j in range(family.n):
            held[j : j + edges.max() + 1, :last] += family.held(
                w.deletion * family.below(w.link * (spokes == j)), edges
            )
        for e in range(edges.max() + 1):
            held[e : e + family.n, last:] += family.held(
                w.link * family.above(w.deletion * (edges == e)), spokes
            )
        values = np.flatnonzero(held[:, 0])
        held = held[values] / held[:, 0].sum()
        return values, held[:, 0], held @ family.matrix


@kernel
def _pick_link(
    words: np.ndarray, weights: np.ndarray, position: int, frozen: np.uint64, threshold: float
) -> np.uint64:
    """The subcomplex of words[position] at which the running total of weights passes the threshold."""
    deletion = chosen = words[position]
    for i in range(position + 1):
        if words[i] & (~deletion | frozen) == deletion & frozen and weights[i] > 0:
            chosen = words[i]
            threshold -= weights[i]
            if threshold < 0:
                break
    return chosen
