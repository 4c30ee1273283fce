"""The configuration space: the complexes with given facet sizes and a given number of facets at each vertex."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from functools import cached_property
from itertools import combinations
from math import comb

import numpy as np
from scipy.special import gammaln

from observables.complexes.complex import Complex
from observables.complexes.rows import VERTEX
from observables.errors import TooLargeError
from observables.terms.statistics import Statistics
from observables.terms.term import Statistic

MAX_MEMBERS = 20_000
_MOST_TRIES = 400_000  # facets tried in a listing, which takes about a second
_MOST_FACETS, _HOPELESS = 60, 16.0  # and the estimated ln of a size at which listing is not begun

Layers = list[np.ndarray]


class Margins:
    """Those of one complex. An isolated vertex is a facet of size 1."""

    def __init__(self, c: Complex) -> None:
        self.n, self.layers = len(c.labels), c.facet_layers()
        self.sizes = {rows.shape[1]: len(rows) for rows in self.layers}
        self.degrees = np.bincount(np.concatenate([rows.ravel() for rows in self.layers]), minlength=self.n)
        self.count, self.key = sum(self.sizes.values()), (*self.sizes.items(), self.degrees.tobytes())

    def objection(self, c: Complex) -> str | None:
        """For a complex on the same vertices."""
        own = Margins(c)
        for size in sorted(own.sizes | self.sizes):
            if (found := own.sizes.get(size, 0)) != (wanted := self.sizes.get(size, 0)):
                return f"it has {found:,} facets of size {size}, and the space has {wanted:,}"
        for v in np.flatnonzero(own.degrees != self.degrees)[:1]:
            return f"vertex {c.vertices[v]!r} is in {own.degrees[v]:,} facets, not {self.degrees[v]:,}"
        return None

    def most_faces(self, dim: int) -> int:
        """f_d if no facets overlapped."""
        return sum(count * comb(size, dim + 1) for size, count in self.sizes.items())

    def ceilings(self, stats: Statistics) -> np.ndarray:
        """A bound on each component that counts faces or facets; inf for the others."""

        def ceiling(statistic: Statistic) -> float:
            if (part := statistic.count) and part.dim and part.constant and part.constant > 0:
                return part.constant * self.most_faces(part.dim)
            return self.count * statistic.factor if statistic.on_facets and statistic.factor > 0 else np.inf

        return stats.by_component(ceiling)

    @cached_property
    def _members(self) -> list[tuple[tuple[int, ...], ...]] | None:
        """Each as its facets; None if there are too many."""
        if self.count > _MOST_FACETS or self._rough_log_size > _HOPELESS:
            return None
        found, search = [], _Search(self.sizes, self.degrees.tolist())
        for member in search.members():
            found.append(member)
            if len(found) > MAX_MEMBERS:
                return None
        return found if search.tries <= _MOST_TRIES else None

    @property
    def _rough_log_size(self) -> float:
        """The ways to match vertices with places, less the chance that a facet repeats one."""
        sizes, counts = np.array([*self.sizes.items()]).T
        total = self.degrees.sum()
        repeats = self.degrees @ (self.degrees - 1) * (counts @ (sizes * (sizes - 1))) / (2 * total**2)
        ways = gammaln(total + 1) - gammaln(self.degrees + 1).sum() - counts @ gammaln(sizes + 1)
        return float(ways - gammaln(counts + 1).sum() - 2 * repeats)

    @property
    def known_size(self) -> int | None:
        return self._members and len(self._members)  # type: ignore[return-value]

    def members(self) -> list[tuple[tuple[int, ...], ...]]:
        if self._members is None:
            raise TooLargeError(
                f"these facets have too many arrangements to list or count; the limit is {MAX_MEMBERS:,} members"
            )
        return self._members

    def layers_of(self, member: tuple[tuple[int, ...], ...]) -> Layers:
        return [np.array(sorted(each for each in member if len(each) == size), VERTEX) for size in self.sizes]


class _Search:
    """Each facet in turn holds the first vertex that still needs one, so that no member is met twice."""

    def __init__(self, sizes: dict[int, int], degrees: list[int]) -> None:
        self.sizes, self.needs, self.tries = Counter(sizes), degrees, 0
        self.facets: list[tuple[int, ...]] = []
        self.masks: list[int] = []

    def members(self) -> Iterator[tuple[tuple[int, ...], ...]]:
        left, needs = self.sizes.total(), self.needs
        if not left:
            yield tuple(self.facets)
        if not left or max(needs) > left:
            return
        first, *later = (v for v, need in enumerate(needs) if need)
        forced = [v for v in later if needs[v] == left]
        free, last = [v for v in later if needs[v] < left], self.facets[-1] if self.facets else ()
        for size in [size for size, count in self.sizes.items() if count and size > len(forced)]:
            for chosen in combinations(free, size - 1 - len(forced)):
                self.tries += 1
                if self.tries > _MOST_TRIES:
                    return
                if (facet := (first, *sorted((*forced, *chosen)))) > last:
                    yield from self._with(facet)

    def _with(self, facet: tuple[int, ...]) -> Iterator[tuple[tuple[int, ...], ...]]:
        mask = sum(1 << v for v in facet)
        if any(mask & other in (mask, other) for other in self.masks):
            return
        self._count(facet, -1)
        self.facets.append(facet)
        self.masks.append(mask)
        yield from self.members()
        del self.facets[-1], self.masks[-1]
        self._count(facet, 1)

    def _count(self, facet: tuple[int, ...], step: int) -> None:
        self.sizes[len(facet)] += step
        for v in facet:
            self.needs[v] += step
