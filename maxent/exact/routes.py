"""Which exact method serves a model on a space."""

from collections.abc import Iterator
from functools import lru_cache
from math import comb

from maxent.engine import Engine
from maxent.exact.census import Census
from maxent.exact.count_table import count_table
from maxent.exact.counted import Counted, can_count
from maxent.exact.lattice import MAX_LATTICE, Lattice
from maxent.exact.layout import layout_of
from maxent.exact.links import Links, can_link
from maxent.exact.listed import MAX_CALLS, Listed
from maxent.space import Space
from observables.complex import Complex
from observables.counts import f
from observables.errors import TooLargeError
from observables.model import Model
from observables.term import Terms

LIMITS = (
    "Exact sums reach n = 5 for any term; n = 6 for a, b and symmetric functions; n = 7 for f and phi, or for a; "
    "n = 10 for f and phi up to dimension 2; and about 25 free simplices on a given skeleton"
)
_MAX_SIZE_BITS = 10**8


def exact_engine(space: Space, model: Model) -> Engine:
    if space.n == 7 and space.max_dim > 1 and not model.symmetric and can_link(space, model):
        return Links(space, model)
    if model.linear and not model.symmetric and model.size > 16 and not space.where:
        layout = layout_of(space)
        if 2**17 < 2**layout.widest <= MAX_LATTICE and len(layout.words) <= MAX_LATTICE:
            return Lattice(layout, model)
    return census(space, model)


def is_slow(space: Space, model: Model) -> bool:
    """Whether a function would be called on a given skeleton millions of times, which only method="exact" asks for."""
    return not model.linear and space.fixed_dim > 0 and 2 ** layout_of(space).widest > MAX_CALLS


def census(space: Space, model: Model) -> Census:
    """The table of the model's statistics. Recent ones are kept, unless users' code or data shaped them."""
    if space.where or space.base.attributes is not None or any(term.source for term in model.terms):
        return _census(space, model)
    return _kept_census(space, model.terms)


def _census(space: Space, model: Model) -> Census:
    return Counted(space, model) if can_count(space, model) else Listed(layout_of(space), model)


@lru_cache(maxsize=16)
def _kept_census(space: Space, terms: Terms) -> Census:
    return _census(space, Model.of(terms, space.frame))


def space_size(space: Space) -> int:
    dims = space.free_dims
    if len(dims) < 2 and not space.where:
        bits = sum(space.base.phi(dim) for dim in dims)
        if bits > _MAX_SIZE_BITS:
            raise TooLargeError(f"the space has 2^{bits:,} members, too long a number to write out")
        return 2**bits
    model = Model.of(f(1), space.frame)
    if space.n > 7 and dims.stop == 3 and can_count(space, model):  # past 2^53, so in whole numbers
        sizes = [space.n] if space.all_vertices else range(2, space.n + 1)
        total = sum(comb(space.n, size) * _two_complexes(size) for size in sizes)
        return total if space.all_vertices else total + space.n + 1
    return round(census(space, model).counts.sum())


def _two_complexes(n: int) -> int:
    table = count_table(n, True)
    hollow = table.rows[:, 0, 2] == 0
    return sum(
        int(count) << int(closed)
        for count, closed in zip(table.counts[hollow], table.rows[hollow, 1, 2], strict=True)
    )


def members(space: Space) -> Iterator[Complex]:
    layout = layout_of(space)
    listed = map(layout.complex, layout.words)
    if space.where is None:
        return listed
    condition = space.where.expand(space.frame)
    return (c for c in listed if condition.value(c).all())
