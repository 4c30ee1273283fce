"""Open a saved fit. Nothing in the file is run: built-in terms are parsed, and users' own are passed in."""

from collections.abc import Mapping
from dataclasses import replace
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd

from maxent.basis import Basis
from maxent.conditioning import Step
from maxent.estimate import Estimate
from maxent.files.hif import parsed_json
from maxent.files.saving import FORMAT, VERSION, digest
from maxent.files.text import text_of
from maxent.law import Law
from maxent.laws import plain_law, recast
from maxent.observed import Observed
from maxent.problem import Group, Problem
from maxent.result import Fit
from maxent.space import Space
from maxent.taper import Taper
from observables.complex import Complex
from observables.custom import observable
from observables.errors import InputError, as_path
from observables.labels import label_array, label_index
from observables.model import Model
from observables.parsing import as_terms, parse
from observables.rows import VERTEX
from observables.term import Term, Terms

_ARRAYS = (
    "theta",
    "finite_theta",
    "stderr",
    "bias",
    "mean",
    "theta_error",
    "mean_error",
    "diagnostics",
    "own_mean",
    "_own_errors",
)
_NUMBERS = ("log_z", "entropy", "log_likelihood", "mean_penalty")


def load(path: str | PathLike[str], terms: Any = None) -> Fit:
    """The fit that `Fit.save` wrote. `terms` passes back your own: as a list, or by name in a mapping."""
    try:
        document = parsed_json(text_of(as_path(path)))
        if not isinstance(document, dict) or document.get("format") != FORMAT:
            raise InputError("it is not a saved fit; to open data, use maxent.read")
        if document.get("version") != VERSION:
            raise InputError(
                f"it has format version {document.get('version')!r}, and this release reads up to {VERSION}; "
                "upgrade simplicial-maxent"
            )
        if digest(document.get("fit")) != document.get("sha256"):
            raise InputError("it was damaged or edited after it was saved: its checksum does not match")
        return _fit(document["fit"], _by_name(terms))
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def _by_name(terms: Any) -> dict[str, Term]:
    if isinstance(terms, Mapping):
        return {
            name: each if isinstance(each, Term) and each.name == name else _renamed(each, name)
            for name, each in terms.items()
        }
    return {} if terms is None else {term.name: term for term in as_terms(terms)}


def _renamed(function: Any, name: str) -> Term:
    return replace(function, name=name) if isinstance(function, Term) else observable(function, name=name)


def _own(name: str, passed: dict[str, Term]) -> Term:
    if name not in passed:
        raise InputError(
            f"it uses your own term {name}; pass that back in, as in maxent.load(path, terms={{{name!r}: function}})"
        )
    return passed[name]


def _fit(body: dict[str, Any], passed: dict[str, Term]) -> Fit:
    terms = Terms(
        tuple(
            _own(each["name"], passed) if each["own"] else parse(each["name"]).terms[0]
            for each in body["terms"]
        )
    ).among(None)
    spaces, observed = [_space(each, passed) for each in body["spaces"]], None
    if body["observed"]:
        own = [spaces[each["space"]] for each in body["observed"]]
        complexes = [
            Complex.from_rows(space.base.labels, _layers(each["simplices"]), space.base.attributes)
            for each, space in zip(body["observed"], own, strict=True)
        ]
        observed = Observed(complexes, own)
        layers: dict[Any, Terms] = observed.layers(terms) if body["layers"] else {None: terms}
        problems = [observed.problem(each, layer) for layer, each in layers.items()]
    else:
        problems = [
            Problem(
                [Group(spaces[0], Model.of(terms, spaces[0].frame))], _array(body["estimates"][0]["target"])
            )
        ]
    targets = [_array(each["target"]) for each in body["estimates"]]
    if [each.model.size for each in problems] != list(map(len, targets)) or not all(
        np.allclose(each.target, target) for each, target in zip(problems, targets, strict=True)
    ):
        raise InputError(
            "the terms passed in are not those that were fitted: they give other values on the saved data"
        )
    estimates = [
        _estimate(problem, saved) for problem, saved in zip(problems, body["estimates"], strict=True)
    ]
    return Fit(terms, estimates, observed, body["layers"], body["seed"])


def _array(values: Any) -> np.ndarray:
    return np.array(values, object).astype(float)


def _layers(simplices: list[Any]) -> list[np.ndarray]:
    return [np.array(rows, VERTEX).reshape(-1, dim + 1) for dim, rows in enumerate(simplices)]


def _label(value: Any) -> Any:
    return tuple(map(_label, value)) if isinstance(value, list) else value


def _space(saved: dict[str, Any], passed: dict[str, Term]) -> Space:
    labels = label_array(map(_label, saved["vertices"]))
    columns = {
        each["name"]: pd.Categorical(each["values"], each["levels"]) if "levels" in each else each["values"]
        for each in saved["attributes"]
    }
    base = Complex.from_rows(
        labels, _layers(saved["simplices"]), pd.DataFrame(columns, label_index(labels)) if columns else None
    )
    return Space.around(
        base,
        saved["fixed_dim"],
        saved["max_dim"],
        saved["flag"],
        saved["where"] and _own(saved["where"], passed),
    )


def _typed(saved: dict[str, Any], names: tuple[str, ...]) -> dict[str, Any]:
    """Stored values as the arrays and floats that they were."""
    found = {name: saved[name] for name in names}
    found |= {name: _array(saved[name]) for name in names if name in _ARRAYS}
    found |= {name: float(_array(saved[name])) for name in names if name in _NUMBERS}
    found |= {name: tuple(map(_array, saved[name])) for name in names if name in ("phases", "_log_z")}
    return found | {
        name: {key: float(_array(each)) for key, each in saved[name].items()}
        for name in names
        if name in ("errors", "error")
    }


def _estimate(problem: Problem, saved: dict[str, Any]) -> Estimate:
    stored: dict[str, Any] = _typed(saved, Estimate.STORED) | {
        "face": list(map(_array, saved["face"])),
        "idle": np.array(saved["idle"], bool),
    }
    problem = replace(
        problem,
        taper=saved["taper"] and Taper(**{name: _array(each) for name, each in saved["taper"].items()}),
    )
    # Tied and computed as the fit's own laws were, so that a seed gives the same draws.
    ties, basis, solved = problem.ties(), None, saved.get("basis", saved)
    tied = own = problem.tied(ties)
    vectors = [_array(each) for each in (solved["finite_theta"], *solved["face"])]
    if "basis" in saved:
        steps = [Step(**each | {"against": _array(each["against"])}) for each in solved["steps"]]
        basis = Basis(tied.model.factors, steps)
        own = basis.problem(tied)
    elif ties:
        vectors = [*map(ties.common, vectors)]
    chains = solved["chains"] or [None] * len(problem.groups)
    laws = [
        recast(_law(group, vectors[0], vectors[1:], own.taper, each), outer.model, problem, ties, basis)
        for group, outer, each in zip(own.groups, tied.groups, chains, strict=True)
    ]
    return Estimate.restored(problem, basis, laws, stored)


def _law(
    group: Group,
    theta: np.ndarray,
    face: list[np.ndarray],
    taper: Taper | None,
    chains: dict[str, Any] | None,
) -> Law:
    from maxent.montecarlo.law import ChainLaw, Start

    if chains is None:
        return plain_law(group.space, group.model, theta, face, taper, "exact")
    law = ChainLaw(group.space, group.model, theta, face, taper, chains["seed"])
    starts = [
        Start(each["weight"], tuple(each["window"]), each["memory"], [*map(_layers, each["states"])])
        for each in chains["starts"]
    ]
    vars(law).update(_typed(chains, ChainLaw.STORED), starts=starts)
    return law
