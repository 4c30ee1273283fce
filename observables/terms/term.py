"""What a term is, and what it may offer an engine besides its value."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from functools import cached_property, singledispatch
from itertools import chain
from math import isfinite
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from observables.chain.change import Change
from observables.complexes.complex import Complex
from observables.complexes.labels import label_array, label_index
from observables.errors import InputError, is_collection, require


@dataclass(frozen=True, eq=False)
class Frame:
    """What a term expands against: vertices, their attributes, and the highest dimension.

    `example` holds every vertex. A user's function is tried on it, to learn how many values it gives.
    """

    example: Complex
    max_dim: int
    exhaustive: bool = True
    """Whether there are no other vertices, so that naming one is a mistake."""

    @property
    def labels(self) -> np.ndarray:
        return self.example.labels

    @cached_property
    def index(self) -> pd.Index:
        return label_index(self.labels)

    @cached_property
    def attributes(self) -> pd.DataFrame | None:
        return self.example.attributes

    def attribute(self, name: str, term: str) -> pd.Series:
        """An attribute that every vertex must have."""
        known = [] if self.attributes is None else [str(column) for column in self.attributes]
        if self.attributes is None or name not in known:
            guess = "".join(
                f" Did you mean {close!r}?" for close in get_close_matches(name.lower(), known, 1, 0.5)
            )
            offer = (
                f"They have {', '.join(map(repr, known))}." if known else "Give them some with attributes=."
            )
            raise InputError(f"{term}: the vertices have no attribute {name!r}.{guess} {offer}")
        values = self.attributes.iloc[:, known.index(name)]
        if len(missing := self.labels[values.isna().to_numpy()]):
            raise InputError(
                f"{term}: the attribute {name!r} is missing for {len(missing):,} of the vertices, "
                f"such as {missing[:5].tolist()}; fill it in, or leave them out"
            )
        return values

    def numbered(self, c: Complex, rows: np.ndarray) -> np.ndarray:
        """Rows of a complex on some of these vertices, as positions among all of them."""
        return rows if len(c.labels) == len(self.labels) else self.index.get_indexer(c.labels)[rows]


@dataclass(frozen=True, eq=False)
class Weights:
    """Σ w(σ) a_σ over the simplices of one dimension, or Σ w(σ) b_σ if `boundary`.

    `of` maps m rows to a sparse (m, components) matrix. `constant` is w, where no simplex differs.
    """

    dim: int
    of: Callable[[np.ndarray], sparse.csr_array]
    boundary: bool = False
    constant: float | None = None
    support: np.ndarray | None = None
    """The only rows that have a weight, if they are few."""
    types: np.ndarray | None = None
    """A number for each vertex, if w depends on the vertices only through these."""
    change: Change | None = None
    """w as a kernel. Without one, a chain tabulates `of`."""
    row_sum: float | None = None
    """What every simplex's weights add up to, if that is the same for all."""
    less: Callable[[float], Weights] | None = None
    """From an origin, w − origin with its kernel and without rounding."""

    @classmethod
    def uniform(cls, dim: int, weight: float = 1.0, boundary: bool = False) -> Weights:
        def of(rows: np.ndarray) -> sparse.csr_array:
            return sparse.csr_array(np.full((len(rows), 1), weight))

        return cls(dim, of, boundary, weight, row_sum=weight)

    def total(self, c: Complex, frame: Frame) -> np.ndarray:
        if self.constant is not None:
            return np.array([self.constant * (c.phi(self.dim) if self.boundary else c.f(self.dim))])
        rows = c.candidates(self.dim) if self.boundary else c.rows(self.dim)
        weights = self.of(frame.numbered(c, rows))
        return np.bincount(weights.indices, weights.data, weights.shape[1]).astype(float)

    def combined(self, coefficients: np.ndarray) -> Weights:
        """One component: the sum of these, each times its coefficient."""
        constant = None if self.constant is None else coefficients[0] * self.constant
        column = sparse.csr_array(coefficients[:, None])
        return Weights(
            self.dim, lambda rows: self.of(rows) @ column, self.boundary, constant, self.support, self.types
        )

    def scaled(self, factor: float) -> Weights:
        less = self.less if factor else None
        return replace(
            self,
            of=lambda rows: factor * self.of(rows),
            constant=self.constant and factor * self.constant,
            change=self.change and replace(self.change, scale=factor * self.change.scale),
            row_sum=self.row_sum and factor * self.row_sum,
            less=less and (lambda origin: less(origin / factor).scaled(factor)),
        )


@dataclass(frozen=True, eq=False)
class Statistic:
    """A term expanded on a frame: its named components, their value, and what else it offers."""

    names: Sequence[str]
    value: Callable[[Complex], np.ndarray]
    symmetric: bool = False
    """Whether relabelling the vertices leaves the value unchanged."""
    weights: tuple[Weights, ...] | None = None
    """The value as a weighted count of simplices and boundaries, if it is one."""
    change: Change | None = None
    """For other terms, a compiled change statistic. Without one, a chain recomputes the value."""
    on_facets: Change | None = None
    """For a sum over the facets, the kernel for one facet's weight."""
    per_vertex: bool = False
    """Whether its components belong to vertices, or to classes of them."""
    by_class: Callable[[np.ndarray, Sequence[str]], Statistic] | None = None
    """For a component per vertex: from each vertex's class and the classes' names, the sums over classes."""
    decay: float | None = None
    """For a decay that is to be fitted, where it now stands. The second component is the first one's derivative."""
    by_complex: bool = False
    """Whether its weights differ between pooled complexes, so that one's say nothing of another's."""
    homology: int | None = None
    """For a Betti number, its dimension."""
    nonnegative: bool = False
    """Whether no component is ever below 0, so that a target of 0 is known to be on the boundary."""
    has_unit: bool = False
    """Whether its size and origin are the user's choice, where a count's changes are of order 1."""
    unscaled: Statistic | None = None
    factor: float = 1.0
    """It is `factor` times `unscaled`, if there is one."""

    @property
    def count(self) -> Weights | None:
        """Its weights, if its components add up to a multiple of some f_d."""
        part, *others = self.weights or [None]
        return part if part and part.row_sum and not part.boundary and not others else None

    def as_term(self, reads: int | None = None) -> Term:
        """A term for a statistic that was made for one frame."""
        return Term(self.names[0], reads, lambda _: self, source=self)

    @classmethod
    def linear(
        cls, names: Sequence[str], frame: Frame, weights: Sequence[Weights], nonnegative: bool = True
    ) -> Statistic:
        def value(c: Complex) -> np.ndarray:
            parts = (part.total(c, frame) for part in weights if part.dim <= c.dim + 1)
            return sum(parts, np.zeros(len(names)))

        return cls(
            names,
            value,
            all(part.constant is not None for part in weights),
            tuple(weights),
            nonnegative=nonnegative,
        )

    def scaled(self, factor: float) -> Statistic:
        by_class = self.by_class
        return replace(
            self,
            names=[f"{factor:.15g} * {name}" for name in self.names],
            value=lambda c: factor * self.value(c),
            weights=self.weights and tuple(part.scaled(factor) for part in self.weights),
            change=self.change and replace(self.change, scale=factor * self.change.scale),
            on_facets=self.on_facets and replace(self.on_facets, scale=factor * self.on_facets.scale),
            by_class=by_class
            and (lambda classes, names: replace(by_class(classes, names).scaled(factor), names=names)),
            nonnegative=self.nonnegative and factor > 0,
            unscaled=(self.unscaled or self) if factor * self.factor else None,
            factor=factor * self.factor,
        )


@dataclass(frozen=True, repr=False)
class Term:
    """An observable. Join terms with `+`, scale one with `*`, or call it on a complex."""

    name: str
    reads: int | None
    """The highest dimension that the value depends on; None for all of them."""
    expand: Callable[[Frame], Statistic] = field(compare=False)
    source: Hashable = None
    """The user's function behind the term, if any. Built-in terms are known by name alone."""
    by_layer: Callable[[int], Term] | None = field(default=None, compare=False)
    """For a term with separate components in each dimension, those that read one dimension."""
    check: Callable[[pd.Index], None] | None = field(default=None, compare=False)
    """For a term that lists vertices but can do without some: it refuses any that are not among these."""
    at_decay: Callable[[float], Term] | None = field(default=None, compare=False)
    """For a term whose decay is to be fitted, the same at another decay."""
    by_level: Callable[[list[Frame]], list[Term]] | None = field(default=None, compare=False)
    """For a term with a covariate of whole complexes: what it comes to on these, which may be a term per level."""
    covariates: tuple[str, ...] = ()
    """The names of those covariates."""

    def __call__(self, c: Complex) -> float | pd.Series:
        require(isinstance(c, Complex), f"{self.name} is called on a Complex", c)
        statistic = self.expand(Frame(c, max(c.dim, self.reads or 0), exhaustive=False))
        value = statistic.value(c)
        return float(value[0]) if list(statistic.names) == [self.name] else pd.Series(value, statistic.names)

    def __add__(self, other: Any) -> Terms:
        return Terms((self,)) + other

    def __radd__(self, other: Any) -> Terms:
        return other + Terms((self,))

    def __mul__(self, factor: float) -> Term:
        if not isinstance(factor, Real) or not isfinite(factor):
            raise InputError(f"{self.name} can only be multiplied by a finite number; got {factor!r}")
        if self.at_decay:
            raise InputError(f"{self.name} cannot be multiplied; its θ sets the scale")
        scale, by_level = float(factor), self.by_level
        name = f"{scale:.15g} * {self.name}"
        return replace(
            self,
            name=name,
            expand=lambda frame: self.expand(frame).scaled(scale),
            by_layer=None,
            by_level=by_level and (lambda frames: [scale * each for each in by_level(frames)]),
        )

    __rmul__ = __mul__

    def __repr__(self) -> str:
        return self.name


@dataclass(frozen=True, repr=False)
class Terms:
    """Terms in the order written."""

    terms: tuple[Term, ...]

    def __iter__(self) -> Iterator[Term]:
        return iter(self.terms)

    def __len__(self) -> int:
        return len(self.terms)

    def among(self, vertices: Sequence[np.ndarray] | None) -> Terms:
        """For pooled complexes with these labels: a vertex that a term lists need be in only one of them.

        The terms come back with nothing left to check; `None` waives the check.
        """
        for term in self:
            if term.check and vertices:
                term.check(label_index(label_array(dict.fromkeys(chain(*vertices)))))
        return Terms(tuple(replace(term, check=None) if term.check else term for term in self))

    def by_level(self, frames: list[Frame]) -> Terms:
        return Terms(
            tuple(each for term in self for each in (term.by_level(frames) if term.by_level else [term]))
        )

    def __add__(self, other: Any) -> Terms:
        return Terms((*self, *as_terms(other)))

    def __radd__(self, other: Any) -> Terms:
        return self if other == 0 else Terms(()) + other + self  # sum() starts from 0

    def __repr__(self) -> str:
        return " + ".join(term.name for term in self)


@singledispatch
def as_terms(terms: Any) -> Terms:
    """Terms from text, a term, a function of a complex, or a list of these. `parsing` adds two of those cases."""
    if is_collection(terms) and (found := [term for part in terms for term in as_terms(part)]):
        return Terms(tuple(found))
    raise InputError(f'expected terms, such as "f(1) + f(2)" or a function of a complex; got {terms!r}')


as_terms.register(Terms, lambda terms: terms)
as_terms.register(Term, lambda term: Terms((term,)))


def call_text(function: str, *arguments: Any) -> str:
    """A term's name, as the text that parses back to it."""

    def literal(value: Any) -> str:
        text = repr(value)
        return f'"{text[1:-1]}"' if isinstance(value, str) and '"' not in value else text

    return f"{function}({', '.join(map(literal, arguments))})"
