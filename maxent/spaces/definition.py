"""The rules that make a complex a member of a space."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Mapping
from functools import cached_property
from math import comb
from typing import Any, Self

import numpy as np
import pandas as pd

from maxent.console import printable
from maxent.spaces.bounds import Bounds
from maxent.spaces.margins import Margins
from observables.complexes.complex import Complex
from observables.complexes.labels import label_array, overlaid
from observables.complexes.rows import no_rows
from observables.complexes.sets import without
from observables.errors import InputError, TooLargeError, is_collection, require, whole_number, yes_or_no
from observables.terms.term import Frame, Term, as_terms

MAX_VERTICES = 100_000_000


class Definition:
    """Which complexes a space holds. `Space` adds what takes enumeration."""

    base: Complex
    """The vertices, with the skeleton that every member shares."""
    fixed_dim: int
    """The dimension up to which members agree with `base`: -1 if even vertices may be absent."""
    bounds: Bounds
    """Above that skeleton, the simplices that members must have and those that they may."""
    margins: Margins | None = None
    """In a configuration space, what the members' facets have in common."""
    states_attributes = False
    """Whether `attributes=` gave them, so that data must agree; a given skeleton only brings its own along."""

    def __init__(
        self,
        vertices: int | Iterable[Hashable],
        max_dim: int | None = None,
        *,
        all_vertices: bool = True,
        flag: bool = False,
        where: Callable[[Complex], Any] | None = None,
        attributes: pd.DataFrame | Mapping[str, Any] | None = None,
    ) -> None:
        if not is_collection(vertices):
            if (n := whole_number(vertices, "the number of vertices", 1)) > MAX_VERTICES:
                raise TooLargeError(f"a space is limited to {MAX_VERTICES:,} vertices; got {n:,}")
            vertices = range(1, n + 1)
        labels = label_array(vertices)  # type: ignore[arg-type]
        base = Complex((), labels, attributes=attributes)
        if len(base.labels) < len(labels):
            raise InputError(f"the vertices repeat the label {pd.Series(labels).mode()[0]!r}")
        self._hold(
            base,
            0 if yes_or_no(all_vertices, "all_vertices") else -1,
            max_dim,
            yes_or_no(flag, "flag"),
            where,
        )
        self.states_attributes = attributes is not None

    @classmethod
    def given(cls, c: Complex, dim: int, max_dim: int | None = None) -> Self:
        """The complexes between the `dim`-skeleton of `c` and all that it can hold. On a full skeleton this is 𝒴_d."""
        if not isinstance(c, Complex):
            raise InputError(f"Space.given takes a Complex; got {type(c).__name__}")
        if max_dim is not None:
            whole_number(max_dim, "max_dim", whole_number(dim, "dim"))
        return cls.around(c.skeleton(dim), dim, max_dim)

    @classmethod
    def between(cls, lower: Complex | None, upper: Complex | None, max_dim: int | None = None) -> Self:
        """The complexes that hold `lower` and lie in `upper`; either may be None. Each has all the vertices.

        Both are cut to `max_dim`, which is by default the dimension of `upper`.
        """
        given = [c for c in (upper, lower) if c is not None]
        for c in given or [None]:
            require(isinstance(c, Complex), "Space.between takes two complexes, or one and None", c)
        everyone, n = given[0].labels, len(given[0].labels)
        if not n:
            raise InputError("a space needs at least one vertex")
        top = (upper.dim if upper else n - 1) if max_dim is None else whole_number(max_dim, "max_dim")
        least = (Complex() if lower is None else lower.skeleton(top)).with_vertices(everyone)
        if len(least.labels) > n:
            stray = Frame(given[0], 0).index.get_indexer(least.labels).argmin()
            raise InputError(f"lower must lie in upper, which lacks its vertex {least.vertices[stray]!r}")
        listed = {}
        for dim in range(1, min(top, upper.dim + 1) + 1) if upper else ():
            for simplex in least.named(without(least.rows(dim), given[0].rows(dim), n)[:1]):
                raise InputError(f"lower must lie in upper, which lacks its simplex {simplex}")
            if given[0].f(dim) < given[0].phi(dim):
                listed[dim] = without(given[0].rows(dim), least.rows(dim), n)
        tables = [c.attributes for c in given[::-1] if c.dim >= 0 and c.attributes is not None]
        return cls.above_least(
            least.with_attributes(overlaid(tables, everyone) if tables else None), listed, top
        )

    @classmethod
    def above_least(
        cls, least: Complex, listed: Mapping[int, np.ndarray], max_dim: int, flag: bool = False
    ) -> Self:
        """The complexes that hold `least`, and add only the `listed` rows in the dimensions that have a list."""
        top = min(max_dim, 1) if flag else max_dim
        bounds = Bounds(len(least.labels), dict(enumerate(least.layers(top))), listed)
        choosing = (dim for dim in range(min(top, least.dim + 1)) if bounds.count(least.rows(dim)))
        fixed_dim = next(choosing, max_dim)
        return cls.around(
            least.skeleton(fixed_dim),
            fixed_dim,
            max_dim,
            flag,
            None,
            bounds.above(least.rows(fixed_dim), top),
        )

    @classmethod
    def configuration(cls, c: Complex) -> Self:
        """The complexes with the facet sizes of `c`, in which each vertex is in as many facets as it is in `c`."""
        if not isinstance(c, Complex):
            raise InputError(f"Space.configuration takes a Complex; got {type(c).__name__}")
        space = cls.around(c.skeleton(0), 0, max(c.dim, 0))
        space.margins = Margins(c)
        return space

    @classmethod
    def around(
        cls,
        base: Complex,
        fixed_dim: int,
        max_dim: int | None,
        flag: bool = False,
        where: Any = None,
        bounds: Bounds | None = None,
    ) -> Self:
        """A space from its parts; `base` must already be cut to `fixed_dim`."""
        space = cls.__new__(cls)
        space._hold(base, fixed_dim, max_dim, flag, where)
        space.bounds = bounds or space.bounds
        return space

    def above(self, c: Complex, dim: int, top: int) -> Self:
        """The members that share the `dim`-skeleton of the member `c`, cut to dimension `top`."""
        if dim < 0:
            return self.around(self.base, -1, top)
        forced, listed = dict(self.bounds.forced), dict(self.bounds.listed)
        for shared in range(dim + 1, min(self.fixed_dim, top) + 1):
            forced[shared], listed[shared] = self.base.rows(shared), no_rows(shared)
        bounds = Bounds(self.n, forced, listed).above(c.rows(dim), top)
        return self.around(c.skeleton(dim), dim, top, bounds=bounds)

    def _hold(self, base: Complex, fixed_dim: int, max_dim: int | None, flag: bool, where: Any) -> None:
        self.base, self.n, self.bounds = base, len(base.labels), Bounds(len(base.labels))
        if not self.n:
            raise InputError("a space needs at least one vertex")
        if where is not None and not callable(where):
            raise InputError(f"where must be a function of a complex; got {where!r}")
        self.max_dim = self.n - 1 if max_dim is None else min(whole_number(max_dim, "max_dim"), self.n - 1)
        self.fixed_dim = min(fixed_dim, self.max_dim)
        self.flag = bool(flag) and self.max_dim > 1
        self.where: Term | None = None if where is None else as_terms(where).terms[0]

    @property
    def vertices(self) -> tuple[Hashable, ...]:
        return self.base.vertices

    @property
    def all_vertices(self) -> bool:
        return self.fixed_dim >= 0

    @property
    def free_dims(self) -> range:
        """The dimensions in which members choose their simplices."""
        return range(self.fixed_dim + 1, (1 if self.flag else self.max_dim) + 1)

    @property
    def symmetric(self) -> bool:
        """Whether relabelling a member gives a member, leaving `where` aside."""
        if self.margins or self.bounds:
            return False
        return self.fixed_dim < 1 or self.base.f(self.fixed_dim) == comb(self.n, self.fixed_dim + 1)

    @cached_property
    def capacity(self) -> int:
        """How many simplices of the lowest free dimension may come and go."""
        if not self.free_dims:
            return 0
        return (
            self.bounds.count(self.base.rows(self.fixed_dim))
            if self.bounds
            else self.base.phi(self.fixed_dim + 1)
        )

    @cached_property
    def least(self) -> Complex:
        """The member that lies in all the others."""
        if not self.bounds.forced:
            return self.base if self.all_vertices else Complex()
        layers = self.bounds.raised(self.base.layers())
        return self.completed(Complex.from_rows(self.base.labels, layers, self._attributes))

    @cached_property
    def frame(self) -> Frame:
        return Frame(self.arranged(self.margins.layers) if self.margins else self.base, self.max_dim)

    def arranged(self, facets: list[np.ndarray]) -> Complex:
        return Complex.from_facets(self.base.labels, facets, self._attributes)

    @cached_property
    def _attributes(self) -> pd.DataFrame | None:
        return self.base.attributes

    def require_choice(self) -> None:
        if self.margins and self.margins.known_size == 1:
            raise InputError(
                "this complex is the only one with its facet sizes and its facets per vertex, so the configuration "
                "space has one member, and there is nothing to fit or to test against"
            )

    def cut(self, c: Complex) -> Complex:
        """Data as far as the space describes them."""
        return c if self.margins else c.skeleton(self.max_dim)

    def completed(self, c: Complex) -> Complex:
        """`c` with the simplices that the space forces on it: its cliques, in a flag space."""
        return c.with_cliques(self.max_dim) if self.flag else c

    def with_attributes(self, attributes: pd.DataFrame | None) -> Self:
        base = self.base.with_attributes(attributes)
        space = self.around(base, self.fixed_dim, self.max_dim, self.flag, self.where, self.bounds)
        space.margins = self.margins
        return space

    @cached_property
    def attributes_key(self) -> str:
        """The same for two spaces on the same vertices only if their attributes are."""
        table = self.base.attributes
        return "" if table is None else repr(table.to_dict("list"))

    def adopt(self, c: Complex) -> Complex:
        """A member as the space's terms expect it: with the space's attributes."""
        attributes = self.base.attributes
        return c if attributes is None or c.dim < 0 else c.with_attributes(attributes)

    def stranger(self, c: Complex) -> str | None:
        """Words for a vertex of `c` that the space does not have, if there is one."""
        if not isinstance(c, Complex):
            raise InputError(f"expected a Complex; got {type(c).__name__}")
        for label in c.labels[self.frame.index.get_indexer(c.labels) < 0][:1].tolist():
            return f"the space has no vertex {label!r}; its vertices begin {self.base.labels[:5].tolist()}"
        return None

    def objection(self, c: Complex) -> str | None:
        """Why `c` is not a member, or None if it is."""
        if stranger := self.stranger(c):
            return stranger
        if self.all_vertices and len(c.labels) < self.n:
            return f"it has {len(c.labels)} of the {self.n} vertices; give isolated ones with vertices="
        if self.margins:
            return self.margins.objection(c)
        if c.dim > self.max_dim:
            return f"its dimension is {c.dim}, above max_dim={self.max_dim}"
        if self.fixed_dim > 0 and c.skeleton(self.fixed_dim) != self.base:
            return f"its {self.fixed_dim}-skeleton is not the given one"
        if objection := self.bounds.objection(c):
            return objection
        if self.flag and any(c.f(d) != c.phi(d) for d in range(2, min(c.dim + 1, self.max_dim) + 1)):
            return "it is not a flag complex: some clique is hollow"
        if self.where and not self.where.expand(self.frame).value(self.adopt(c)).all():
            return f"it fails the condition {self.where.name}"
        return None

    def __contains__(self, c: Complex) -> bool:
        return self.objection(c) is None

    @cached_property
    def _key(self) -> tuple[Hashable, ...]:
        return (
            self.base,
            self.fixed_dim,
            self.max_dim,
            self.flag,
            self.where,
            self.bounds.key,
            self.margins and self.margins.key,
        )

    def __eq__(self, other: object) -> bool:
        """The same complexes, built the same way; attributes are not compared."""
        return self._key == other._key if isinstance(other, Definition) else NotImplemented

    def __hash__(self) -> int:
        return hash(self._key)

    def __str__(self) -> str:
        if self.margins:
            facets = f"{self.margins.count:,} facets of given sizes"
            return f"complexes on {self.n:,} vertices with {facets}, and a given number at each vertex"
        kind = "flag complexes" if self.flag else "complexes"
        if self.max_dim == 1:
            kind = "graphs"
        elif self.max_dim < self.n - 1:
            kind += f" of dimension ≤ {self.max_dim}"
        text = f"{kind} on {'' if self.all_vertices else 'any subset of '}{self.n:,} vertices"
        if self.fixed_dim > 0:
            text += f" with a given {self.fixed_dim}-skeleton"
        if self.bounds.forced:
            text += f", holding {sum(map(len, self.bounds.forced.values())):,} given simplices"
        if self.bounds.listed:
            text += ", within a given complex"
        return printable(text + (f", where {self.where.name} holds" if self.where else ""))

    def __repr__(self) -> str:
        return f"<Space of {self}>"
