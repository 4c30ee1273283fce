"""Which exact method serves a model on a space."""

from functools import lru_cache

from maxent.engines.exact.arranged import Arranged
from maxent.engines.exact.census import Census
from maxent.engines.exact.counted import Counted, can_count
from maxent.engines.exact.lattice import MAX_LATTICE, Lattice
from maxent.engines.exact.links import Links, can_link
from maxent.engines.exact.listed import Listed
from maxent.engines.summed import SummedEngine, Sums
from maxent.models.model import Model
from maxent.spaces.layout import layout_of
from maxent.spaces.listing import MAX_CALLS
from maxent.spaces.space import Space
from observables.errors import TooLargeError
from observables.terms.statistics import Statistics
from observables.terms.term import Terms

LIMITS = (
    "Exact sums reach n = 5 for any term; n = 6 for a, b and symmetric functions; n = 7 for f and phi, or for a; "
    "n = 10 for f and phi up to dimension 2; and about 25 free simplices on a given skeleton"
)
_QUICK_CALLS, _SIMPLICES_PER_CALL = 2**14, 500  # between bounds, chains are quicker than more calls


class ExactEngine(SummedEngine):
    def __init__(self, model: Model) -> None:
        super().__init__(model)
        if not model.is_by_statistics:
            raise TooLargeError("tapered degrees have no exact sum")
        space, stats = model.space, model.stats
        self.sums = _sums(space, stats) if model.is_linear else census(space, stats).weighted(model)

    @classmethod
    def suits(cls, model: Model, asked: bool) -> bool:
        """A function is called on a given skeleton millions of times only on request."""
        space, stats = model.space, model.stats
        if asked or space.where or stats.linear:
            return True
        if not space.bounds:
            return space.fixed_dim < 1 or 2 ** layout_of(space).widest <= MAX_CALLS
        layout, is_compiled = layout_of(space), all(each.weights or each.change for each in stats.by_term)
        calls = (_QUICK_CALLS if is_compiled else MAX_CALLS) / (
            1 + sum(layout.full.f_vector) / _SIMPLICES_PER_CALL
        )
        return 2**layout.widest <= calls and len(layout.words) <= calls


def _sums(space: Space, stats: Statistics) -> Sums:
    if space.margins:
        return census(space, stats)
    if space.n == 7 and space.max_dim > 1 and not stats.symmetric and can_link(space, stats):
        return Links(space, stats)
    if stats.linear and not stats.symmetric and stats.size > 16 and not space.where:
        layout = layout_of(space)
        if 2**17 < 2**layout.widest <= MAX_LATTICE and len(layout.words) <= MAX_LATTICE:
            return Lattice(layout, stats)
    return census(space, stats)


def census(space: Space, stats: Statistics) -> Census:
    """The table of the model's statistics. Recent ones are kept, unless users' code or data shaped them."""
    if space.where or space.base.attributes is not None or any(term.source for term in stats.terms):
        return _census(space, stats)
    return _kept_census(space, stats.terms)


def _census(space: Space, stats: Statistics) -> Census:
    if space.margins:
        return Arranged(space, stats)
    return Counted(space, stats) if can_count(space, stats) else Listed(layout_of(space), stats)


@lru_cache(maxsize=16)
def _kept_census(space: Space, terms: Terms) -> Census:
    return _census(space, Statistics.of(terms, space.frame))
