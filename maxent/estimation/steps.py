"""One step in time, as two complexes between bounds.

The union of the earlier and the later complex lies above the earlier, and their intersection below it. In a graph these
are free of one another. In a complex, a new simplex needs its old faces to stay. So the union is drawn first, and then
the intersection among those that keep such faces. Each pair so drawn is one later complex, and each of those one pair.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from maxent.estimation.covariates import keys_of, with_covariates
from maxent.estimation.observed import Observed, complexes_of, with_shared_levels
from maxent.spaces.space import Space
from observables.complexes.complex import Complex
from observables.complexes.labels import overlaid
from observables.complexes.sets import beyond, intersection, union
from observables.errors import InputError
from observables.terms.term import Terms


def formation_space(earlier: Complex, max_dim: int) -> Space:
    return Space.between(earlier, None, max_dim)


def persistence_space(earlier: Complex, formed: Complex, max_dim: int) -> Space:
    return Space.between(intersection(earlier, _new(earlier, formed)), earlier, max_dim)


def later(earlier: Complex, formed: Complex, persisting: Complex) -> Complex:
    return union(persisting, _new(earlier, formed))


def _new(earlier: Complex, formed: Complex) -> Complex:
    """The simplices that were not there before, with their faces."""
    return beyond(formed, [*earlier.layers()])


def observed_steps(data: Any, terms: Terms, covariates: Any) -> tuple[Observed, Observed]:
    """The unions and the intersections, with their spaces. A step has the attributes of its earlier complex."""
    reads = [term.reads for term in terms]
    complexes = complexes_of(data, None if None in reads else max([1, *filter(None, reads)]))
    if len(complexes) < 2:
        raise InputError("fit_transitions takes two or more complexes, in the order of time")
    top = max(1, *(max(c.dim for c in complexes) if dim is None else dim for dim in reads))
    complexes = aligned([c.skeleton(top) for c in complexes])
    starts = with_shared_levels(
        with_covariates(complexes[:-1], covariates, (keys := keys_of(data)) and keys[:-1], "steps")
    )
    formed = [*map(union, starts, complexes[1:])]
    return (
        Observed(formed, [formation_space(earlier, top) for earlier in starts]),
        Observed(
            [*map(intersection, starts, complexes[1:])],
            [persistence_space(earlier, c, top) for earlier, c in zip(starts, formed, strict=True)],
        ),
    )


def aligned(complexes: Sequence[Complex]) -> list[Complex]:
    """On all their vertices. One that a complex lacks is isolated there, and has its attributes from the others."""
    for c in complexes:
        for simplex in c.missing[:1]:
            raise InputError(
                f"{simplex} is missing from one of the complexes, and transitions need them whole"
            )
    first, table = complexes[0], complexes[0].attributes
    if first.dim >= 0 and all(
        np.array_equal(c.labels, first.labels) and _same(c.attributes, table) for c in complexes
    ):
        return [*complexes]
    everyone = Complex((), np.concatenate([c.labels for c in complexes])).labels
    if not len(everyone):
        raise InputError("the complexes have no vertex")
    tables = [c.attributes if c.dim >= 0 else None for c in complexes]
    return [
        c.with_attributes(None)
        .with_vertices(everyone)
        .with_attributes(overlaid([*tables[place::-1], *tables[place:]], everyone))
        for place, c in enumerate(complexes)
    ]


def _same(first: pd.DataFrame | None, second: pd.DataFrame | None) -> bool:
    return second is None if first is None else first.equals(second)
