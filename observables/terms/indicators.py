"""Terms for single simplices: a_σ, and b_σ for its boundary."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import replace
from itertools import combinations
from math import comb

import numpy as np
from scipy import sparse

from observables.complexes.complex import Complex, Simplex
from observables.complexes.labels import label_array, number
from observables.complexes.rows import locate, subsets
from observables.errors import InputError, TooLargeError, whole_number
from observables.terms.term import Frame, Statistic, Term, Weights, call_text

MAX_INDICATORS = 1_000_000


def a(*vertices: Hashable, dim: int | None = None) -> Term:
    """a_σ: 1 if the simplex is present. `a()` is one for every simplex, `a(dim=1)` for every edge."""
    return _indicator("a", vertices, dim)


def b(*vertices: Hashable, dim: int | None = None) -> Term:
    """b_σ: 1 if the simplex's whole boundary is present. `b()` is one for every simplex above a vertex."""
    return _indicator("b", vertices, dim)


def _indicator(letter: str, vertices: Sequence[Hashable], dim: int | None) -> Term:
    if not vertices:
        return _every(letter, dim)
    if dim is not None:
        raise InputError(f"{letter}() takes vertices or dim=, not both")
    simplex = tuple(number(label_array(vertices))[0].tolist())
    name, boundary = call_text(letter, *simplex), letter == "b"
    if len(simplex) < len(vertices):
        raise InputError(f"{call_text(letter, *vertices)} repeats a vertex")
    if boundary and len(simplex) == 1:
        raise InputError(f"{name}: a vertex has no boundary; b takes two or more vertices")

    def expand(frame: Frame) -> Statistic:
        row = frame.index.get_indexer(label_array(simplex))
        if frame.exhaustive and (row < 0).any():
            raise InputError(
                f"{name}: there is no vertex {simplex[row.argmin()]!r}; "
                f"the vertices begin {frame.labels[:5].tolist()}"
            )
        weights = _one_each(np.sort(row)[None], 0, 1, len(frame.labels), boundary)
        return replace(
            Statistic.linear([name], frame, [weights]),
            value=lambda c: np.array([_holds(c, simplex, boundary)], float),
        )

    return Term(name, len(simplex) - 1 - boundary, expand)


def presence(rows: np.ndarray) -> Term:
    """a_σ for each of these distinct, sorted rows of a frame."""

    def expand(frame: Frame) -> Statistic:
        names = [call_text("a", *simplex) for simplex in frame.example.named(rows)]
        weights = _one_each(rows, 0, len(rows), len(frame.labels), False)
        return replace(Statistic.linear(names, frame, [weights]), symmetric=False)

    return Term("presence", rows.shape[1] - 1, expand, source=expand)


def _holds(c: Complex, simplex: Simplex, boundary: bool) -> bool:
    return all(face in c for face in combinations(simplex, len(simplex) - boundary))


def _every(letter: str, dim: int | None) -> Term:
    boundary = letter == "b"
    name = f"{letter}()" if dim is None else f"{letter}(dim={whole_number(dim, 'dim', boundary)})"

    def expand(frame: Frame) -> Statistic:
        n = len(frame.labels)
        dims = range(boundary, frame.max_dim + 1) if dim is None else [dim]
        total = _count(name, n, dims)
        names: list[str] = []
        weights = []
        for rows in (subsets(n, d + 1) for d in dims):
            weights.append(_one_each(rows, len(names), total, n, boundary))
            names += [call_text(letter, *simplex) for simplex in frame.example.named(rows)]
        return replace(Statistic.linear(names, frame, weights), symmetric=False)

    if dim is None:
        return Term(name, None, expand, by_layer=lambda d: _every(letter, d + boundary))
    return Term(name, dim - boundary, expand)


def _count(name: str, n: int, dims: Iterable[int]) -> int:
    total = 0
    for d in dims:
        total += comb(n, d + 1)
        if total > MAX_INDICATORS:
            raise TooLargeError(
                f"{name} on {n:,} vertices passes the limit of {MAX_INDICATORS:,} parameters; "
                "name the simplices that matter, or count them with f(d)"
            )
    return total


def _one_each(simplices: np.ndarray, first: int, components: int, n: int, boundary: bool) -> Weights:
    """Weight 1 on each of these simplices, in consecutive components from `first`."""

    def of(rows: np.ndarray) -> sparse.csr_array:
        positions = locate(simplices, rows, n)
        hits = np.flatnonzero(positions >= 0)
        return sparse.csr_array(
            (np.ones(len(hits)), (hits, first + positions[hits])), (len(rows), components)
        )

    return Weights(simplices.shape[1] - 1, of, boundary, support=simplices)
