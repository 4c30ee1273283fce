"""Numbers given by term, such as targets or θ, as a model and a vector."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from observables.errors import InputError, require
from observables.terms.statistics import Statistics
from observables.terms.term import Frame, Statistic, Term, as_terms

_COMPONENT = re.compile(r"((?:\S+ \* )*\w+\(.*?\))\[.*\]", re.DOTALL)  # such as 2 * degree(1)[v]


def assigned(values: Any, frame: Frame, what: str) -> tuple[Statistics, np.ndarray]:
    """From {term: number}. A term with several components takes a sequence, a mapping or one number."""
    if not isinstance(values, Mapping | pd.Series) or not len(values):
        raise InputError(f'{what} must map terms to numbers, such as {{"f(1)": 2.5}}; got {values!r}')
    entries: list[tuple[Any, Any]] = []
    components: dict[str, dict[str, Any]] = defaultdict(dict)
    for key, value in values.items():
        if isinstance(key, str) and (match := _COMPONENT.fullmatch(key)):
            if match[1] not in components:
                entries.append((match[1], components[match[1]]))
            components[match[1]][key] = value
        else:
            entries.append((key, value))
    stats = Statistics.of([_single(key, what) for key, _ in entries], frame)
    parts = [
        _vector(value, term, each, frame, what)
        for (term, each, _), (_, value) in zip(stats, entries, strict=True)
    ]
    return stats, np.concatenate(parts)


def _single(key: Any, what: str) -> Term:
    terms = as_terms(key)
    if len(terms) > 1:
        raise InputError(f"each key of {what} must be one term; give {terms} a key for each")
    if what != "taper":
        refuse_decays(terms)
    return terms.terms[0]


def refuse_decays(terms: Any) -> None:
    for term in as_terms(terms).terms:
        if term.at_decay:
            raise InputError(
                f"{term.name}: a decay can be estimated only from data, by maxent.fit; leave out estimate=True"
            )


def held_values(fixed: Any, layers: Sequence[Statistics]) -> list[np.ndarray]:
    """From {term or component: θ}, a vector for each layer, with NaN where θ is free."""
    require(isinstance(fixed, Mapping | pd.Series), 'fixed must map terms to θ, such as {"f(2)": 0.5}', fixed)
    found = [np.full(stats.size, np.nan) for stats in layers]
    for key, value in fixed.items():
        places = [_place(stats, key) for stats in layers]
        if not any(map(len, places)):
            raise InputError(f"fixed names {key}, which is not among the terms or their components")
        try:
            numbers = np.broadcast_to(np.asarray(value, float), sum(map(len, places)))
        except (TypeError, ValueError):
            numbers = np.array([np.nan])
        require(
            not np.isnan(numbers).any(), f"fixed for {key} must be a number, or one for each component", value
        )
        for held, own, part in zip(
            found, places, np.split(numbers, np.cumsum([*map(len, places)])), strict=False
        ):
            held[own] = part
    return found


def _place(stats: Statistics, key: Any) -> np.ndarray:
    is_component = isinstance(key, str) and (key in stats.names or _COMPONENT.fullmatch(key))
    wanted = () if is_component else as_terms(key).terms
    named = (stats.names == key) if is_component else np.zeros(stats.size, bool)
    for term, statistic, place in stats:
        is_level = any(term.name.startswith(f"{each.name[:-1]}, level=") for each in wanted)
        named[place] |= term in wanted or is_level
        if statistic.decay is not None and named[place].any():
            raise InputError(
                f"{term.name} cannot be fixed while its decay is estimated; without estimate=True, α is as given"
            )
    return np.flatnonzero(named)


def _vector(value: Any, term: Term, statistic: Statistic, frame: Frame, what: str) -> np.ndarray:
    names = list(statistic.names)
    if isinstance(value, Mapping | pd.Series):
        value = _by_name(value, term, names, _by_simplex(statistic, frame), what)
    try:
        numbers = np.asarray(value, float)
    except (TypeError, ValueError):
        numbers = np.array(np.nan)
    if not np.isfinite(numbers).all():
        raise InputError(f"{what} for {term.name} must be finite numbers; got {value!r}")
    if numbers.shape not in ((), (len(names),)):
        raise InputError(f"{term.name} has {len(names)} components here, but {what} gives it {numbers.size}")
    return np.broadcast_to(numbers, len(names))


def _by_simplex(statistic: Statistic, frame: Frame) -> dict[Any, str]:
    """The names of the components that belong to one simplex each, by its size and vertices."""
    found = {}
    for part in statistic.weights or ():
        if part.support is not None:
            rows, components = part.of(part.support).nonzero()
            if len(set(components)) == len(components):
                for simplex, k in zip(frame.example.named(part.support[rows]), components, strict=True):
                    found[len(simplex), frozenset(simplex)] = statistic.names[k]
    return found


def _by_name(
    value: Mapping[Any, Any] | pd.Series, term: Term, names: list[str], by_simplex: dict[Any, str], what: str
) -> list[Any]:
    """Components may be named in full, by what stands in their brackets, or by their simplex."""
    known, found = set(names), {}
    for key, number in value.items():
        name = key if key in known else f"{term.name}[{key}]"
        if name not in known:
            simplex = tuple(key) if isinstance(key, Iterable) and not isinstance(key, str) else (key,)
            name = by_simplex.get((len(simplex), frozenset(simplex)), name)
        if name not in known:
            raise InputError(f"{term.name} has no component {key!r}; its components begin {names[:3]}")
        found[name] = number
    if missing := [name for name in names if name not in found]:
        raise InputError(f"{what} has no value for {missing[0]} ({len(missing)} missing)")
    return [found[name] for name in names]
