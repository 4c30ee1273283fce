"""A probability for each simplex, given as a function or a mapping, as layers to draw."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from math import comb
from numbers import Real
from typing import Any

import numpy as np

from observables.complexes.complex import Complex, Simplex
from observables.complexes.filling import candidates, face_positions
from observables.complexes.labels import label_array
from observables.complexes.rows import VERTEX, keys, locate, no_rows, subsets
from observables.errors import InputError, require
from observables.terms.term import Frame

_TABULATED = 2**15  # a function is tabulated up to this many sets, and else called on each draw's candidates


@dataclass(frozen=True, eq=False)
class SimplexLayer:
    """Each candidate of one dimension is filled with its own probability."""

    dim: int
    frame: Frame
    function: Callable[[Simplex], Any] | None = None
    listed: tuple[np.ndarray, np.ndarray] | None = None
    """Rows and their probabilities; any other simplex has probability 0."""

    @cached_property
    def table(self) -> tuple[np.ndarray, np.ndarray] | None:
        n = len(self.frame.labels)
        if self.listed is None and comb(n, self.dim + 1) <= _TABULATED:
            rows = subsets(n, self.dim + 1)
            return rows, self._called(rows)
        return self.listed

    def _called(self, rows: np.ndarray) -> np.ndarray:
        assert self.function is not None
        return np.array([_checked(self.function(each), each) for each in self.frame.example.named(rows)])

    def chances(self, rows: np.ndarray) -> np.ndarray:
        if self.table is None:
            return self._called(rows)
        known, p = self.table
        return np.append(p, 0.0)[locate(known, rows, len(self.frame.labels))]

    def draw(self, lower: list[np.ndarray], rng: np.random.Generator) -> np.ndarray:
        n = len(self.frame.labels)
        if self.table is None:
            rows = candidates(lower[-1], n) if lower else self.frame.example.rows(0)
            return rows[rng.random(len(rows)) < self._called(rows)]
        known, p = self.table
        rows = known[rng.random(len(p)) < p]
        return rows[(face_positions(lower[-1], rows, n) >= 0).all(axis=1)] if lower and len(rows) else rows

    def log_prob(self, c: Complex) -> float:
        n, filled = len(self.frame.labels), self.frame.numbered(c, c.rows(self.dim))
        if self.listed is None or not self.dim:
            possible = (
                self.frame.numbered(c, c.candidates(self.dim)) if self.dim else self.frame.example.rows(0)
            )
        else:
            lower, possible = self.frame.numbered(c, c.rows(self.dim - 1)), self.listed[0]
            possible = possible[(face_positions(lower, possible, n) >= 0).all(axis=1)]
        hollow = possible[locate(filled, possible, n) < 0]
        with np.errstate(divide="ignore"):
            return float(np.log(self.chances(filled)).sum() + np.log1p(-self.chances(hollow)).sum())


def layers_of_mapping(p: Mapping[Any, Any], frame: Frame) -> list[SimplexLayer]:
    """Simplices that are not listed never appear; but every face of a listed one must be listed."""
    n, by_dim = len(frame.labels), defaultdict(list)
    for key, chance in p.items():
        simplex = tuple(key) if isinstance(key, Iterable) and not isinstance(key, str) else (key,)
        require(simplex, "in p, a simplex needs a vertex", key)
        by_dim[len(simplex) - 1].append((simplex, _checked(chance, simplex)))
    layers: list[SimplexLayer] = []
    for dim in range(max(by_dim, default=0) + 1):
        simplices, chances = zip(*by_dim[dim], strict=True) if by_dim[dim] else ((), ())
        members = frame.index.get_indexer(label_array(vertex for each in simplices for vertex in each))
        rows = np.sort(members.reshape(-1, dim + 1), axis=1).astype(VERTEX) if simplices else no_rows(dim)
        _refuse(simplices, (rows < 0).any(axis=1), "has a vertex that is not in the space")
        _refuse(simplices, (np.diff(rows) == 0).any(axis=1), "repeats a vertex")
        order = np.argsort(keys(rows, n), kind="stable")
        _refuse(simplices, locate(rows[order], rows, n) != np.argsort(order), "is listed twice")
        if dim and (below := layers[-1].listed):
            orphans = (face_positions(below[0], rows, n) < 0).any(axis=1) & (np.array(chances) > 0)
            _refuse(simplices, orphans, "has a face with no probability; list every face, vertices too")
        layers.append(SimplexLayer(dim, frame, listed=(rows[order], np.array(chances, float)[order])))
    return layers


def _refuse(simplices: tuple[Simplex, ...], faulty: Any, fault: str) -> None:
    if faulty.any():
        raise InputError(f"in p, the simplex {simplices[faulty.argmax()]} {fault}")


def _checked(chance: Any, simplex: Simplex) -> float:
    if not isinstance(chance, Real | np.bool_) or not 0 <= float(chance) <= 1:
        raise InputError(f"p of the simplex {simplex} must be a probability from 0 to 1; got {chance!r}")
    return float(chance)
