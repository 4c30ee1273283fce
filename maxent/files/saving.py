"""A fit as JSON. The format is set out in docs/files.md."""

from __future__ import annotations

import json
from collections.abc import Sequence
from functools import cache
from importlib.metadata import version
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd

from maxent.atomic import save_bytes
from maxent.engines.interface import Law
from maxent.engines.montecarlo.engine import MonteCarloEngine
from maxent.estimation.estimate import Estimate
from maxent.estimation.result import Result
from maxent.files import schema
from maxent.files.plain import plain, uncollected
from maxent.files.schema import FORMAT, VERSION, canonical, digest
from maxent.models.problem import Problem
from maxent.spaces.space import Space
from observables.complexes.complex import Complex
from observables.errors import InputError


def save(fits: Sequence[Result], path: str | PathLike[str]) -> None:
    with uncollected():
        bodies = [*map(_body, fits)]
        try:
            text = canonical(bodies if len(fits) > 1 else bodies[0])
        except TypeError as error:
            raise InputError(
                f"labels and attributes must be numbers, text or tuples of them to be saved: {error}"
            ) from None
        del bodies  # before the collector wakes to find them
    head = {
        "format": FORMAT,
        "version": VERSION if len(fits) > 1 or _is_new(fits[0]) else 1,  # older releases can open the rest
        "versions": _versions(),
        "sha256": digest(text),
    }
    save_bytes(path, f'{json.dumps(head)[:-1]}, "fit": {text}}}\n'.encode())


@cache
def _versions() -> dict[str, str]:
    return {name: version(name) for name in ("simplicial-maxent", "numpy", "numba", "jax")}


def _is_new(fit: Result) -> bool:
    """Whether it needs more than version 1 of the format has."""
    return (
        any(space.margins or space.bounds for space in fit.spaces)
        or any(each.problem.held is not None or each.is_deferred for each in fit.estimates)
        or bool(fit.observed and fit.observed.has_gaps)
    )


def _body(fit: Result) -> Any:
    spaces = list({id(space): space for space in fit.spaces}.values())
    places = {id(space): place for place, space in enumerate(spaces)}
    return plain(
        {
            "seed": fit.seed,
            "terms": [{"name": term.name, "own": term.source is not None} for term in fit.terms],
            "layers": fit.layers,
            "spaces": [_space(space) for space in spaces],
            "observed": fit.observed
            and [
                {"space": places[id(space)], "simplices": _simplices(c, space)}
                | ({"missing": [[*simplex] for simplex in c.missing]} if c.missing else {})
                for c, space in zip(fit.observed.complexes, fit.spaces, strict=True)
            ],
            "estimates": [_estimate(each) for each in fit.estimates],
        }
    )


def _simplices(c: Complex, space: Space) -> list[np.ndarray]:
    if space.margins:
        return [c.facet_rows(d) for d in range(c.dim + 1)]
    return [space.frame.numbered(c, c.rows(d)) for d in range(max(c.dim, 0) + 1)]


def _space(space: Space) -> dict[str, Any]:
    attributes = space.base.attributes
    columns = (
        []
        if attributes is None
        else [
            {"name": name, "values": column.astype(object).where(column.notna(), None).tolist()}
            | (
                {"levels": column.cat.categories.tolist()}
                if isinstance(column.dtype, pd.CategoricalDtype)
                else {}
            )
            for name, column in attributes.items()
        ]
    )
    extra: dict[str, Any] = {"facets": _simplices(space.frame.example, space)} if space.margins else {}
    if bounds := space.bounds:
        extra |= {"forced": schema.by_dim(bounds.forced), "listed": schema.by_dim(bounds.listed)}
    return {
        "vertices": space.base.labels,
        "attributes": columns,
        "simplices": _simplices(space.base, space),
        "fixed_dim": space.fixed_dim,
        "max_dim": space.max_dim,
        "flag": space.flag,
        "where": space.where and space.where.name,
    } | extra


def _estimate(estimate: Estimate) -> dict[str, Any]:
    model, law = estimate.problem.model, estimate.laws[0]
    own = [each.reduced for each in estimate.laws]
    chains = [_chains(each) for each in own] if own[0].method == MonteCarloEngine.method else None
    saved = (
        schema.written(
            schema.ESTIMATE + (schema.OFFSETS if estimate.is_deferred else schema.TOTALS), estimate
        )
        | _position(law)
        | {
            "is_sampled": estimate.is_sampled,
            "target": estimate.target,
            "taper": model.taper and {"tau": model.taper.tau, "centre": model.taper.centre},
            "chains": chains,
        }
        | ({} if estimate.problem.held is None else {"fixed": estimate.problem.held})
    )
    if estimate.problem.has_gaps:
        saved |= schema.written(schema.GAPS, estimate) | {
            "seen": Problem.of_data(estimate.problem.groups).target
        }
    if model.basis is None:
        return saved
    # Chains go with their coordinates, so that a reader which knows no basis cannot misread them.
    steps = [schema.written(schema.STEP, step) for step in model.basis.steps]
    return saved | {"chains": None, "basis": _position(own[0]) | {"steps": steps, "chains": chains}}


def _position(law: Law) -> dict[str, Any]:
    return {"finite_theta": law.theta, "face": law.model.face}


def _chains(law: Any) -> dict[str, Any]:
    starts = [schema.written(schema.PHASE, state) for state in law.states]
    saved = {"seed": law.seed, "starts": starts} | schema.written(schema.CHAINS, law)
    if not law.is_deferred:
        return saved | schema.written(schema.INTEGRATED, law)
    return (
        saved
        | schema.written(schema.DEFERRED, law)
        | {"restart": schema.written(schema.RESTART, law.restart)}
    )
