"""Families of ordered graphs, such as cliques and hubs: the shapes that a missed phase tends to have."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from math import comb, lgamma

import numpy as np
import pandas as pd

from maxent.engines.independent.kinds import Blocks, vertex_types
from maxent.engines.montecarlo.chains.chain_model import ChainModel
from observables.complexes.filling import candidates
from observables.complexes.labels import joint_codes
from observables.complexes.rows import VERTEX, unique_rows

_MOST_LEVELS = 8
"""Of an attribute with more levels, only the largest are tried, and the two ends of its order."""
_MOST_TYPES, _MOST_STEPS = 3200, 300  # of vertices, for a table of what each pair costs; and to add in turn
_PARTS = (2, 3, 4, 6)


@dataclass(frozen=True)
class Motif:
    rows: np.ndarray
    """Its edges; or, on a given skeleton, the lowest free simplices."""
    arrangements: float = 0.0
    """ln of the number of its relabellings that the model cannot tell from it."""
    entropy: float = 0.0
    """For a random motif, ln of the number that it was drawn from."""


@dataclass(frozen=True)
class Ladder:
    """One kind of motif at growing sizes."""

    build: Callable[[int], Motif]
    sizes: list[int]
    describe: Callable[[int], str]
    polynomial: bool = True
    """Whether counts grow as polynomials in the size, so that large rungs can be forecast."""
    local: bool = False
    """Whether it can be planted in another complex."""


def log_choose(total: float, chosen: float) -> float:
    return lgamma(total + 1) - lgamma(chosen + 1) - lgamma(total - chosen + 1)


def _sizes(least: int, most: int, ratio: float = 2**0.5) -> list[int]:
    rungs = least * ratio ** np.arange(np.log(max(most / least, 1)) / np.log(ratio))
    return sorted({*rungs.round().astype(int).tolist(), most}) if most >= least else []


class Motifs:
    """The ladders for one model. Motifs take the vertices of highest degree in `typical` first."""

    def __init__(
        self, model: ChainModel, theta: np.ndarray, typical: list[np.ndarray], rng: np.random.Generator
    ) -> None:
        self.model, self.theta, self.rng, self.n = model, theta, rng, len(model.stats.frame.labels)
        self.dim = max(model.lowest, 1)
        rows = typical[self.dim] if self.dim < len(typical) else np.zeros(0, int)
        self.order = np.argsort(-np.bincount(rows.ravel(), minlength=self.n), kind="stable")
        is_listed = self.dim > 1 or 1 in model.bounds.listed
        self.candidates = model.bounds.choices(model.base[-1]) if is_listed else None

    def __iter__(self) -> Iterator[Ladder]:
        n, order = self.n, self.order

        def on(size: int) -> str:
            return f"all {n:,} vertices" if size == n else f"{size:,} vertices"

        yield Ladder(
            partial(self._cliques, order, 1), _sizes(2, n), lambda k: f"a clique on {on(k)}", local=True
        )
        yield Ladder(
            self._hubs,
            _sizes(1, n // 2),
            lambda k: f"{'one hub' if k == 1 else f'{k:,} hubs'} joined to all other vertices",
            local=True,
        )
        yield Ladder(
            lambda k: self._cliques(order, n // k, k),
            _sizes(2, n // 2),
            lambda k: f"{n // k:,} separate cliques of {k:,} vertices",
            polynomial=False,
        )
        for parts in _PARTS:
            yield Ladder(
                partial(self._multipartite, parts),
                [size for size in _sizes(2 * parts, n, 2) if size > parts],
                lambda k, parts=parts: f"a complete {parts}-partite graph on {on(k)}",  # type: ignore[misc]
            )
        most = self.model.capacity if self.model.lowest else comb(n, 2)
        yield Ladder(
            partial(self._random, most),
            sorted({0, *_sizes(max(min(n, most) // 8, 1), most // 2, 2), int(0.7 * most), int(0.9 * most)}),
            lambda k: f"about {k:,} {'edges' if self.dim == 1 else f'{self.dim}-simplices'} at random",
            polynomial=False,
        )
        for order, sizes in self._cheapest():
            first = self.model.stats.frame.labels[order[:1]].tolist()[0]
            yield Ladder(
                partial(self._cliques, order, 1),
                sorted({*sizes, *_sizes(3, n, 2)}),
                lambda k, first=first: f"a clique on {k:,} vertices that are like vertex {first!r}",  # type: ignore[misc]
            )
        for values in self._attributes():
            yield from self._blocks(values)

    def _cheapest(self) -> Iterator[tuple[np.ndarray, list[int]]]:
        """Orders in which cliques grow cheaply under the weights on edges, with the sizes after which that ends."""
        stats = self.model.inner
        types = vertex_types(stats, 1)
        types = np.arange(self.n) if types is None else types
        if self.dim > 1 or not 0 < types.max() < _MOST_TYPES:
            return
        blocks, counts = Blocks(types), np.bincount(types)
        costs = np.zeros((len(counts),) * 2)
        costs[tuple(blocks.pairs.T)] = costs[tuple(blocks.pairs.T[::-1])] = (
            stats.weight_matrix(blocks.examples) @ self.theta
        )
        # For each size, the seed is the type with the cheapest neighbourhood of that size.
        ranks = np.argsort(costs, axis=1)
        room, ordered = (
            (counts - np.eye(len(counts)))[np.arange(len(counts))[:, None], ranks],
            np.sort(costs, axis=1),
        )
        before = np.cumsum(room, axis=1) - room
        for seed in {
            ((size - before).clip(0, room) * ordered).sum(axis=1).argmin() for size in _sizes(2, self.n, 2)
        }:
            chosen, total, rises = [seed], costs[seed] * counts[seed], []
            while len(chosen) < min(len(counts), _MOST_STEPS):
                total[chosen[-1]] = np.inf
                chosen.append(total.argmin())
                rises.append(total.min() / counts[chosen[:-1]].sum())
                total += costs[chosen[-1]] * counts[chosen[-1]]
            rank = np.full(len(counts), len(counts))
            rank[chosen] = range(len(chosen))
            jumps = np.argsort(-np.diff(rises, prepend=costs[seed, seed] if counts[seed] > 1 else rises[0]))[
                :2
            ]
            yield (
                np.argsort(rank[types], kind="stable"),
                [int(k) for k in np.cumsum(counts[chosen])[jumps] if k > 2],
            )

    def _attributes(self) -> list[np.ndarray]:
        """What tells vertices apart: the terms' own types, or every attribute where a term does not say."""
        stats, table = self.model.stats, self.model.stats.frame.attributes
        found = [
            part.types
            for _, each, _ in stats
            for part in each.weights or ()
            if part.types is not None and (part.dim > 1 or not each.per_vertex)
        ]
        if table is not None and any(each.weights is None and not each.symmetric for each in stats.by_term):
            found += [pd.factorize(column.astype(str))[0] for _, column in table.items()]
        found += [joint_codes(found)] if len(found) > 1 else []
        return list({each.tobytes(): each for each in found}.values())

    def _blocks(self, values: np.ndarray) -> Iterator[Ladder]:
        levels, codes, counts = np.unique(values, return_inverse=True, return_counts=True)
        largest = np.argsort(-counts, kind="stable")[:_MOST_LEVELS]
        groups = [self.order[codes[self.order] == level] for level in largest if counts[level] > 2]
        ranked = np.argsort(values, kind="stable")
        # Weights on edges alone have had their cliques from `_cheapest`.
        others = any(
            not each.symmetric and {part.dim for part in each.weights or ()} != {1}
            for each in self.model.stats.by_term
        )
        for members in (
            groups + [ranked, ranked[::-1]] * (len(levels) > 2) if others or self.n > _MOST_TYPES else ()
        ):
            first = self.model.stats.frame.labels[members[:1]].tolist()[0]
            yield Ladder(
                partial(self._cliques, members, 1),
                _sizes(3, len(members), 2),
                lambda k, first=first: f"a clique on {k:,} vertices that are like vertex {first!r}",  # type: ignore[misc]
            )
        for within in (True, False) if 1 < len(levels) < self.n else ():
            yield Ladder(
                partial(self._by_level, codes, within, self.rng.permutation(self.n)),
                _sizes(4, self.n, 2),
                lambda k, within=within: (  # type: ignore[misc]
                    f"every {'like' if within else 'unlike'} pair joined, among {k:,} vertices"
                ),
            )

    def _motif(self, roles: np.ndarray, joined: Callable[[np.ndarray], np.ndarray], alike: int = 1) -> Motif:
        """The simplices among vertices with a role that are `joined`; `alike` roles can trade places."""
        rows = self.candidates
        if rows is None:
            rows = candidates(np.flatnonzero(roles).astype(VERTEX)[:, None], self.n)
        own = np.sort(roles[rows], axis=1)
        return Motif(rows[(own[:, 0] > 0) & joined(own)], self._arrangements(roles, alike))

    def _arrangements(self, roles: np.ndarray, alike: int = 1) -> float:
        return max(self.model.symmetry.log_arrangements(roles) - lgamma(alike + 1), 0)

    def _roles(self, members: np.ndarray, roles: np.ndarray | int) -> np.ndarray:
        found = np.zeros(self.n, int)
        found[members] = roles
        return found

    def _cliques(self, order: np.ndarray, count: int, size: int) -> Motif:
        roles = self._roles(order[: count * size], 1 + np.arange(count * size) // size)
        if self.candidates is not None:
            return self._motif(roles, _same)
        pairs = order[: count * size].reshape(count, size)[:, np.column_stack(np.triu_indices(size, 1))]
        return Motif(self._edges(pairs), self._arrangements(roles, count))

    def _hubs(self, count: int) -> Motif:
        roles = 1 + self._roles(self.order[:count], 1)
        if self.candidates is not None:
            return self._motif(roles, lambda own: own[:, -1] == 2)
        pairs = np.stack(np.broadcast_arrays(self.order[:count, None], np.arange(self.n)), axis=-1)
        return Motif(self._edges(pairs[pairs[..., 0] != pairs[..., 1]]), self._arrangements(roles))

    def _multipartite(self, parts: int, size: int) -> Motif:
        return self._motif(self._roles(self.order[:size], 1 + np.arange(size) % parts), _different, parts)

    def _by_level(self, codes: np.ndarray, within: bool, order: np.ndarray, size: int) -> Motif:
        roles = self._roles(order[:size], 1 + codes[order[:size]])
        return Motif(self._motif(roles, _same if within else _different).rows)

    def _random(self, most: int, count: int) -> Motif:
        lower = self.model.base[-1] if self.dim > 1 else np.arange(self.n, dtype=VERTEX)[:, None]
        rows = self.model.bounds.choices(lower, count / max(most, 1), self.rng)
        return Motif(rows, entropy=log_choose(most, len(rows)))

    def _edges(self, pairs: np.ndarray) -> np.ndarray:
        return unique_rows(np.sort(pairs.reshape(-1, 2), axis=1).astype(VERTEX), self.n)


def _same(roles: np.ndarray) -> np.ndarray:
    return roles[:, 0] == roles[:, -1]


def _different(roles: np.ndarray) -> np.ndarray:
    return np.diff(roles, axis=1).min(axis=1) > 0
