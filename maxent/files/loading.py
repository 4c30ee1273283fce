"""Open a saved fit. Nothing in the file is run: built-in terms are parsed, and users' own are passed in."""

from collections.abc import Mapping
from dataclasses import replace
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd

from maxent.engines.choice import choose_engine
from maxent.engines.interface import Law
from maxent.engines.reduced import in_full
from maxent.estimation.estimate import Estimate
from maxent.estimation.observed import Observed
from maxent.files import schema
from maxent.files.formats.hif import parsed_json
from maxent.files.plain import uncollected
from maxent.files.schema import FORMAT, VERSION, canonical, digest
from maxent.files.text import text_of
from maxent.models.basis import Basis
from maxent.models.conditioning import Step
from maxent.models.model import Model
from maxent.models.problem import Group, Problem
from maxent.models.taper import Taper
from maxent.spaces.bounds import Bounds
from maxent.spaces.space import Space
from observables.complexes.complex import Complex
from observables.complexes.labels import label_array, label_index
from observables.errors import InputError, as_path
from observables.terms.custom import observable
from observables.terms.parsing import parse
from observables.terms.statistics import Statistics
from observables.terms.term import Term, Terms, as_terms


class SavedEstimate(Estimate):
    def __init__(self, problem: Problem, laws: list[Law], record: dict[str, Any]) -> None:
        self.problem, self.laws = problem, laws
        for name, value in schema.attributes(
            schema.ESTIMATE + schema.TOTALS + schema.OFFSETS + schema.GAPS, record
        ).items():
            setattr(self, name, value)


@uncollected()
def saved_parts(path: str | PathLike[str], terms: Any) -> list[tuple[Any, ...]]:
    """The arguments of each `Result` that was saved: one, or formation and persistence."""
    try:
        document = parsed_json(text_of(as_path(path)))
        if not isinstance(document, dict) or document.get("format") != FORMAT:
            raise InputError("it is not a saved fit; to open data, use maxent.read")
        if document.get("version") not in range(1, VERSION + 1):
            raise InputError(
                f"it has format version {document.get('version')!r}, and this release reads up to {VERSION}; "
                "upgrade simplicial-maxent"
            )
        if digest(canonical(document.get("fit"))) != document.get("sha256"):
            raise InputError("it was damaged or edited after it was saved: its checksum does not match")
        bodies = document["fit"] if isinstance(document["fit"], list) else [document["fit"]]
        return [_fit(each, _by_name(terms)) for each in bodies]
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


def _fit(body: dict[str, Any], passed: dict[str, Term]) -> tuple[Any, ...]:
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
            (Complex.from_facets if space.margins else Complex.from_rows)(
                space.base.labels, schema.layers(each["simplices"]), space.base.attributes
            ).with_missing(map(_label, each.get("missing", ())))
            for each, space in zip(body["observed"], own, strict=True)
        ]
        observed = Observed(complexes, own)
        layers: dict[Any, Terms] = observed.layers(terms) if body["layers"] else {None: terms}
        problems = [observed.problem(each, layer) for layer, each in layers.items()]
    else:
        problems = [
            Problem(
                [Group(Model(spaces[0], Statistics.of(terms, spaces[0].frame)))],
                schema.floats(body["estimates"][0]["target"]),
            )
        ]
    targets = [schema.floats(each.get("seen", each["target"])) for each in body["estimates"]]
    if [each.model.stats.size for each in problems] != list(map(len, targets)) or not all(
        np.allclose(each.target, target) for each, target in zip(problems, targets, strict=True)
    ):
        raise InputError(
            "the terms passed in are not those that were fitted: they give other values on the saved data"
        )
    estimates = [
        _estimate(problem, saved) for problem, saved in zip(problems, body["estimates"], strict=True)
    ]
    return terms, estimates, observed, body["layers"], body["seed"]


def _label(value: Any) -> Any:
    return tuple(map(_label, value)) if isinstance(value, list) else value


def _space(saved: dict[str, Any], passed: dict[str, Term]) -> Space:
    labels = label_array(map(_label, saved["vertices"]))
    columns = {
        each["name"]: pd.Categorical(each["values"], each["levels"]) if "levels" in each else each["values"]
        for each in saved["attributes"]
    }
    base = Complex.from_rows(
        labels,
        schema.layers(saved["simplices"]),
        pd.DataFrame(columns, label_index(labels)) if columns else None,
    )
    if "facets" in saved:
        return Space.configuration(
            Complex.from_facets(labels, schema.layers(saved["facets"]), base.attributes)
        )
    return Space.around(
        base,
        saved["fixed_dim"],
        saved["max_dim"],
        saved["flag"],
        saved["where"] and _own(saved["where"], passed),
        Bounds(len(labels), *(schema.rows_by_dim(saved.get(key, [])) for key in ("forced", "listed"))),
    )


def _estimate(problem: Problem, saved: dict[str, Any]) -> Estimate:
    """Its laws are reduced and computed as the fit's own were, so that a seed gives the same draws."""
    problem = replace(problem, held=schema.floats(saved["fixed"]) if "fixed" in saved else None)
    problem = replace(problem, target=schema.floats(saved["target"])) if "seen" in saved else problem
    taper = saved["taper"] and Taper(
        schema.floats(saved["taper"]["tau"]), schema.floats(saved["taper"]["centre"])
    )
    problem, solved = (
        problem.with_models([replace(each, taper=taper) for each in problem.models]).tied(),
        saved.get("basis", saved),
    )
    vectors = [*map(schema.floats, [solved["finite_theta"], *solved["face"]])]
    if "basis" in saved:
        steps = [Step(**schema.attributes(schema.STEP, each)) for each in solved["steps"]]
        basis = Basis(problem.model.by_class.stats.factors, steps)
        problem = problem.with_models([replace(each, basis=basis) for each in problem.models])
    else:
        vectors = [*map(problem.model.reduced_theta, vectors)]
    laws = [
        in_full(model, _law(model.reduced.on(vectors[1:]), vectors[0], chains))
        for model, chains in zip(
            problem.models, solved["chains"] or [None] * len(problem.groups), strict=True
        )
    ]
    return SavedEstimate(problem, laws, saved)


def _law(model: Model, theta: np.ndarray, chains: dict[str, Any] | None) -> Law:
    if chains is None:
        return choose_engine(model, "exact").law(theta)

    from maxent.engines.montecarlo.draws import PhaseState
    from maxent.engines.montecarlo.law import SavedChainLaw
    from maxent.engines.montecarlo.restart import Restart

    states = [PhaseState(**schema.attributes(schema.PHASE, each)) for each in chains["starts"]]
    numbers = schema.attributes(schema.CHAINS + schema.INTEGRATED + schema.DEFERRED, chains)
    if "restart" in chains:
        numbers["restart"] = Restart(**schema.attributes(schema.RESTART, chains["restart"]))
    return SavedChainLaw(model, theta, chains["seed"], states, **numbers)
