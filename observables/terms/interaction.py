"""A term times a covariate of the whole complex, which lets θ differ between pooled complexes."""

from collections.abc import Callable, Hashable
from dataclasses import replace
from math import log
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from observables.errors import InputError, require
from observables.terms.term import Frame, Statistic, Term, Terms, as_terms, call_text

OWN_COVARIATES: dict[str, Callable[[int], float]] = {"n": float, "log_n": log}
"""From the number of vertices."""


def interact(name: str, term: Any, level: Hashable = None) -> Any:
    """The term times the covariate `name`, or times 1 where that has the value `level` and 0 elsewhere.

    `n` and `log_n` are always there; `fit(covariates=)` gives others. A fit turns one that is not a number into a
    term for each level but the first. Several terms give as many.
    """
    require(isinstance(name, str), 'interact takes a name and a term, as in interact("weekend", f(1))', name)
    found = tuple(_interaction(name, each, level) for each in as_terms(term))
    return found[0] if len(found) == 1 else Terms(found)


def _interaction(name: str, term: Term, level: Hashable) -> Term:
    if term.at_decay:
        raise InputError(f"interact takes a decay as given; leave estimate=True out of {term.name}")
    level = level.item() if isinstance(level, np.generic) else level
    ending = ")" if level is None else f", level={call_text('', level)[1:]}"
    title = f"{call_text('interact', name)[:-1]}, {term.name}{ending}"

    def expand(frame: Frame) -> Statistic:
        own = term.expand(frame)
        names = (
            [title]
            if [*own.names] == [term.name]
            else [f"{title}[{_inner(each, term)}]" for each in own.names]
        )
        return replace(
            own.scaled(_value(frame, name, level, title)),
            names=names,
            by_class=None,
            unscaled=None,
            factor=1.0,
            homology=None,
            nonnegative=False,
            by_complex=True,
            has_unit=own.has_unit or (level is None and len(names) == 1),
        )

    def by_level(frames: list[Frame]) -> list[Term]:
        inner = Terms((term,)).by_level(frames)
        return [_interaction(name, each, own) for each in inner for own in levels(frames)]

    def levels(frames: list[Frame]) -> list[Hashable]:
        values = pd.Series([_covariate(each, name, title) for each in frames if name not in OWN_COVARIATES])
        if level is not None and not (values == level).any():
            raise InputError(f"{title}: no complex has that level; they have {[*values.unique()[:8]]}")
        if level is not None or all(map(is_number, values)):
            return [level]
        known = [
            each
            for each in pd.Categorical(frames[0].attribute(name, title)).categories
            if each in set(values)
        ]
        return known[1:] or known

    by_layer = term.by_layer
    return replace(
        term,
        name=title,
        expand=expand,
        by_layer=by_layer and (lambda dim: _interaction(name, by_layer(dim), level)),
        by_level=by_level,
        covariates=(name, *term.covariates),
    )


def _inner(component: str, term: Term) -> str:
    return component[len(term.name) + 1 : -1] if component.startswith(f"{term.name}[") else component


def is_number(value: Any) -> bool:
    return isinstance(value, Real | np.bool_)


def _covariate(frame: Frame, name: str, title: str) -> Any:
    if frame.attributes is None or name not in map(str, frame.attributes):
        raise InputError(
            f"{title}: there is no covariate {name!r}. Give it with covariates=; n and log_n need none"
        )
    values = frame.attributes.iloc[:, [*map(str, frame.attributes)].index(name)].dropna().unique()
    if len(values) != 1:
        trouble = "differs among the vertices of" if len(values) else "is missing for"
        raise InputError(f"{title}: {name!r} {trouble} a complex, and a covariate has one value for each")
    return values[0]


def _value(frame: Frame, name: str, level: Hashable, title: str) -> float:
    if name in OWN_COVARIATES:
        return OWN_COVARIATES[name](len(frame.labels))
    value = _covariate(frame, name, title)
    if level is not None:
        return float(value == level)
    if is_number(value) and not np.isfinite(value):
        raise InputError(f"{title} needs a finite number, but a complex has {value}")
    if not is_number(value):
        raise InputError(f"{title} needs a number, but a complex has {value!r}; name a level with level=")
    return float(value)
