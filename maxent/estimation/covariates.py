"""Covariates of whole complexes. Each travels as an attribute that is the same on all of a complex's vertices."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import pandas as pd
from pandas.api.types import is_hashable

from observables.complexes.complex import Complex
from observables.errors import InputError, require
from observables.terms.interaction import OWN_COVARIATES, is_number


def keys_of(data: Any) -> list[Hashable] | None:
    """Of a mapping of complexes, or of the list that `read(by=)` gives."""
    return [*data.keys()] if isinstance(data, Mapping | list) and hasattr(data, "keys") else None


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
    for name in table.columns[table.columns.duplicated()]:
        raise InputError(f"the covariates have two columns called {name!r}")
    table = table if keys is None else _by_key(table, keys)
    return pd.DataFrame({name: _checked(name, column) for name, column in table.items()})


def _by_key(table: pd.DataFrame, keys: Sequence[Hashable]) -> pd.DataFrame:
    """A plain count of rows is no set of keys, but a column may then hold them."""
    if table.index.equals(pd.RangeIndex(len(table))):
        columns = [
            table.index,
            *(pd.Index(column) for _, column in table.items() if all(map(is_hashable, column))),
        ]
        holding = [each for each in columns if each.is_unique and set(keys) <= set(each)]
        if not holding:
            return table
        if any(not each.equals(holding[0]) for each in holding):
            raise InputError(
                "the covariates' row numbers and columns could each be the complexes' keys; use set_index"
            )
        table = table.set_axis(holding[0])
    for key in (key for key in keys if key not in table.index):
        raise InputError(f"the covariates have no row for the complex {key!r}")
    return table.loc[[*keys]]


def _checked(name: Hashable, column: pd.Series) -> pd.Series:
    """A categorical column is levels, even if they look like numbers."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        return column.cat.rename_categories(str)
    kinds = {is_number(each) if is_hashable(each) else None for each in column.dropna()}
    if len(kinds) > 1 or None in kinds:
        raise InputError(
            f"the covariate {name!r} must be all numbers or all text; it has {column.head(8).tolist()}"
        )
    return column
