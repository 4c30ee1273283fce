"""A fit as JSON. The format is set out in docs/files.md."""

from __future__ import annotations

import hashlib
import json
from importlib.metadata import version
from os import PathLike
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from maxent.estimate import Estimate
from maxent.files.atomic import save_bytes
from maxent.files.plain import plain
from maxent.law import Law
from maxent.space import Space
from observables.complex import Complex
from observables.errors import InputError, TooLargeError
from solvers.errors import ConvergenceError

if TYPE_CHECKING:
    from maxent.result import Fit

FORMAT, VERSION = "simplicial-maxent fit", 1
UNKNOWN = {
    "errors": dict.fromkeys(("log_z", "entropy", "log_likelihood"), np.nan),
    "error": dict.fromkeys(("log_z", "entropy"), np.nan),
    "_log_z": (np.nan, np.nan),
}
"""What stands in the file where ln Z could not be estimated; single numbers are NaN."""


def save(fit: Fit, path: str | PathLike[str]) -> None:
    spaces = list({id(space): space for space in fit.spaces}.values())
    places = {id(space): place for place, space in enumerate(spaces)}
    body = plain(
        {
            "seed": fit.seed,
            "terms": [{"name": term.name, "own": term.source is not None} for term in fit.terms],
            "layers": fit.layers,
            "spaces": [_space(space) for space in spaces],
            "observed": fit.observed
            and [
                {"space": places[id(space)], "simplices": _simplices(c, space)}
                for c, space in zip(fit.observed.complexes, fit.spaces, strict=True)
            ],
            "estimates": [_estimate(each) for each in fit.estimates],
        }
    )
    versions = {name: version(name) for name in ("simplicial-maxent", "numpy", "numba", "jax")}
    try:
        document = {
            "format": FORMAT,
            "version": VERSION,
            "versions": versions,
            "sha256": digest(body),
            "fit": body,
        }
    except TypeError as error:
        raise InputError(
            f"labels and attributes must be numbers, text or tuples of them to be saved: {error}"
        ) from None
    save_bytes(path, json.dumps(document, allow_nan=False).encode() + b"\n")


def digest(body: Any) -> str:
    return hashlib.sha256(json.dumps(body, sort_keys=True).encode()).hexdigest()


def _simplices(c: Complex, space: Space) -> list[np.ndarray]:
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
    return {
        "vertices": space.base.labels,
        "attributes": columns,
        "simplices": _simplices(space.base, space),
        "fixed_dim": space.fixed_dim,
        "max_dim": space.max_dim,
        "flag": space.flag,
        "where": space.where and space.where.name,
    }


def _stored(owner: Any, names: tuple[str, ...]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for name in names:
        try:
            found[name] = getattr(owner, name)
        except (ConvergenceError, TooLargeError):
            found[name] = UNKNOWN.get(name, np.nan)
    return found


def _estimate(estimate: Estimate) -> dict[str, Any]:
    taper = estimate.problem.taper
    chains = [_chains(law) for law in estimate.laws] if estimate.is_sampled else None
    saved = _stored(estimate, Estimate.STORED) | {
        "target": estimate.target,
        "taper": taper and {"tau": taper.tau, "centre": taper.centre},
        "chains": chains,
    }
    if estimate.basis is None:
        return saved
    # Chains go with their coordinates, so that a reader which knows no basis cannot misread them.
    law, steps = estimate.laws[0].innermost, [step._asdict() for step in estimate.basis.steps]
    basis = {"steps": steps, "finite_theta": law.theta, "face": law.face, "chains": chains}
    return saved | {"chains": None, "basis": basis}


def _chains(law: Law) -> dict[str, Any]:
    inner: Any = law.innermost
    return {"seed": inner.seed, "starts": [start._asdict() for start in inner.starts]} | _stored(
        inner, inner.STORED
    )
