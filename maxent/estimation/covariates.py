"""Covariates of whole complexes. Each travels as an attribute that is the same on all of a complex's vertices."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import pandas as pd

from observables.complexes.complex import Complex
from observables.errors import InputError, require
from observables.terms.interaction import OWN_COVARIATES


def with_covariates(
    complexes: list[Complex], covariates: Any, keys: Sequence[Hashable] | None, what: str = "complexes"
) -> list[Complex]:
    """Rows go by the complexes' `keys` if they have any, and else in order."""
    if covariates is None:
        return complexes
    table = _table(covariates, keys)
    if len(table) != len(complexes):
        raise InputError(f"covariates has {len(table):,} rows, but there are {len(complexes):,} {what}")
    found = []
    for place, c in enumerate(complexes):
        own = pd.DataFrame(index=c.vertices) if c.attributes is None else c.attributes
        for name in own.columns.intersection(table.columns):
            raise InputError(
                f"{name!r} is both a covariate and an attribute of the vertices; rename one of them"
            )
        added = table.iloc[[place] * len(own)].set_axis(own.index)
        found.append(c.with_attributes(pd.concat([own, added], axis=1)) if c.dim >= 0 else c)
    return found


def _table(covariates: Any, keys: Sequence[Hashable] | None) -> pd.DataFrame:
    rule = "covariates must be a table with a row for each complex, or {name: values}"
    require(isinstance(covariates, pd.DataFrame | pd.Series | Mapping), rule, covariates)
    try:
        table = pd.DataFrame(covariates)
    except ValueError as error:
        raise InputError(f"{rule}: {error}") from None
    for name in table.columns.intersection([*OWN_COVARIATES]):
        raise InputError(
            f"the covariate {name!r} is always there, from the number of vertices; rename that column"
        )
    # A plain count of rows is no set of keys, unless the complexes' own keys are those numbers.
    is_counted = table.index.equals(pd.RangeIndex(len(table)))
    if keys is not None and (not is_counted or set(keys) == set(table.index)):
        for key in (key for key in keys if key not in table.index):
            raise InputError(f"the covariates have no row for the complex {key!r}")
        table = table.loc[[*keys]]
    return table
