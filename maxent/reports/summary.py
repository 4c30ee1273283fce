"""A fit in words and a table."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from maxent.engines.montecarlo.advice import alternatives
from maxent.estimation.result import Result
from maxent.models.problem import Problem
from maxent.reports.report import Block, Report, p_value_text, with_error
from maxent.spaces.space import Space
from observables.errors import TooLargeError
from solvers.errors import ConvergenceError

SIGN = "P(C) = exp(−θ·x(C)) / Z, so a positive θ suppresses its term. ERGM software uses the opposite sign."
_MOST_ROWS = 130
_MOST_VERTICES = 12


def summarise(fit: Result, full: bool = False) -> Report:
    facts: dict[str, Any] = {
        "Terms": repr(fit.terms),
        "Space": space_text(fit),
        "Method": method_text(fit),
        "Status": fit.status,
    }
    if len(chains := fit.diagnostics):
        facts["Chains"] = (
            f"effective sample size at least {chains.ess.min():,.0f}; R-hat at most {chains.r_hat.max():.3f}"
        )
    blocks: list[Block] = [facts, estimates_table(fit), _totals(fit)]
    if len(fit.phases) > 1:
        blocks += [_phases_note(fit), fit.phases.iloc[:, np.r_[True, ~_folded(fit), True]]]
    return Report.of("Maximum-entropy fit", *blocks, *notes(fit), SIGN)


def summarise_transitions(formation: Result, persistence: Result) -> Report:
    space, count = formation.spaces[0], len(formation.spaces)
    blocks: list[Block] = [{"Space": str(Space(space.n, space.max_dim)), "Steps": count}]
    for title, fit in (("Formation", formation), ("Persistence", persistence)):
        facts = {title: repr(fit.terms), "Method": method_text(fit), "Status": fit.status}
        blocks += [facts, estimates_table(fit), _totals(fit), *notes(fit)]
    legend = "Formation counts the union of successive complexes, and persistence their intersection."
    return Report.of("Maximum-entropy transitions", *blocks, legend, SIGN)


def _totals(fit: Result) -> Block:
    try:
        totals = {
            "ln Z": with_error(fit.log_z, fit.error.log_z),
            "Entropy": with_error(fit.entropy, fit.error.entropy),
        }
    except (ConvergenceError, TooLargeError) as error:
        return f"θ stands, but {error}."
    if fit.observed:
        totals["Log-likelihood"] = with_error(fit.log_likelihood, fit.error.log_likelihood)
        totals["AIC"] = with_error(fit.aic, 2 * fit.error.log_likelihood)
    return totals


def space_text(fit: Result) -> str:
    spaces = fit.spaces
    if len(spaces) == 1:
        return str(spaces[0])
    largest, sizes = max(spaces, key=lambda space: space.n), {space.n for space in spaces}
    text = str(largest)
    if any(space.bounds for space in spaces) and any(space != largest for space in spaces):
        text = f"{Space(largest.n, largest.max_dim)}, each between its own bounds"
    if len(sizes) > 1:
        text = text.replace(f"{largest.n:,} vertices", f"{min(sizes):,} to {largest.n:,} vertices")
    return f"{text}; {len(spaces):,} observed, pooled"


def method_text(fit: Result) -> str:
    methods = " and ".join(dict.fromkeys(each.method for each in fit.estimates))
    if fit.layers and all(map(fit.nulls.is_kahle, fit.estimates)):
        return "layered (Kahle's Δ), in closed form"
    return f"layered; {methods}" if fit.layers else methods


def _folded(fit: Result) -> np.ndarray:
    """The components of terms that have too many to list."""
    sizes = [len(each.names) for each in fit.stats.by_term]
    return np.repeat(
        [
            size > (_MOST_VERTICES if each.per_vertex else _MOST_ROWS)
            for each, size in zip(fit.stats.by_term, sizes, strict=True)
        ],
        sizes,
    )


def estimates_table(fit: Result) -> pd.DataFrame:
    table = pd.DataFrame({"theta": fit.theta, "stderr": fit.stderr})
    if any(each.is_sampled or each.theta_error.any() for each in fit.estimates):
        table["MC error"] = fit.gathered(lambda each: each.theta_error)
    if fit.observed and len(fit.phases) == 1:
        intervals = fit.intervals()
        if _is_corrected(fit):
            table[["corrected", "2.5%", "97.5%"]] = intervals[["corrected", "low", "high"]]
        table["p-value"] = intervals["p_value"]
    if fit.p.notna().any():
        table["p"] = fit.p
    heading = "target" if not fit.observed else "completed" if fit.observed.has_gaps else "observed"
    counts = {heading: fit.target, "mean": fit.mean}
    counts |= {"mean, redrawn": redrawn_mean(fit)} if _redraws(fit) else {}
    table, folded, rows = table.assign(**counts), _folded(fit), []
    table[""] = np.where(_fixed(fit), "fixed", None)  # type: ignore[call-overload]
    for term, _, place in fit.stats:
        own = table.iloc[place]
        if folded[place].any():
            finite = own["theta"][np.isfinite(own["theta"])]
            span = f"{finite.min():.3g} to {finite.max():.3g}" if len(finite) else None
            own = pd.DataFrame([{"theta": span, **own[list(counts)].sum()}], [f"{term.name} × {len(own):,}"])
        rows.append(own.astype(object))
    table = pd.concat(rows).reindex(columns=table.columns)
    table = table.loc[:, table.notna().any() | (table.columns == "theta")]
    texts = {"p-value": p_value_text, "MC error": "{:.2g}".format, "": str}
    for column in table.columns[1:]:
        table[column] = (
            table[column]
            .map(texts.get(column, float), na_action="ignore")
            .astype(object)
            .where(table[column].notna(), None)
        )
    return table


def _fixed(fit: Result) -> np.ndarray:
    def of(problem: Problem) -> np.ndarray:
        return problem.holding.mask & ~np.isin(range(len(problem.target)), problem.decays)

    return fit.gathered(lambda each: of(each.problem)).to_numpy() > 0


def _is_corrected(fit: Result) -> bool:
    return any(each.stats.per_vertex.any() and np.isfinite(each.bias).all() for each in fit.estimates)


def _redraws(fit: Result) -> bool:
    return len(fit.layers or ()) > 1


def redrawn_mean(fit: Result) -> np.ndarray:
    """The terms' means when every layer is drawn afresh: exact for Kahle's Δ, and else from a few draws."""
    count = (
        int(np.clip(2e5 / max(sum(sum(c.f_vector) for c in fit.observed.complexes), 1), 2, 100))
        if fit.observed
        else 2
    )
    found = {id(each): each.mean(fit.stats.terms, count).to_numpy() for each in set(fit.ensembles)}
    mean, lowest = (
        np.sum([found[id(each)] for each in fit.ensembles], axis=0),
        fit.gathered(lambda each: each.target * 0 + (each is fit.estimates[0])),
    )
    return np.where(lowest, fit.mean, mean)


def _phases_note(fit: Result) -> str:
    count, mixed = len(fit.phases), max(fit.estimates, key=lambda each: len(each.phases[0]))
    others = ", or ".join(alternatives(mixed.problem))
    return (
        f"This ensemble has {'two' if count == 2 else count} phases, with almost no complexes between them. It meets "
        "the targets only on average, so a typical draw need not resemble them, and p-values would mislead."
    ) + f" Try {others}." * bool(others)


def notes(fit: Result) -> Iterator[str]:
    for estimate in fit.estimates:
        yield from estimate.notes
    if fit.observed and fit.observed.has_gaps:
        yield (
            f"Missing simplices: {sum(len(c.missing) for c in fit.observed.complexes):,}, and any that they could "
            'complete. The likelihood is that of what was seen, and "completed" is the mean given that.'
        )
    if fit.spaces[0].is_uncounted:
        yield (
            "This space cannot be counted, so ln Z, the entropy, the likelihood and AIC are relative to the uniform "
            "law on it. They compare models on these facets."
        )
    if _folded(fit).any():
        yield "A row marked × folds a term's parameters into their range, and sums its counts; fit.theta has them all."
    if fit.observed and _is_corrected(fit):
        yield (
            "Vertex parameters bias the other estimates, so intervals and p-values are centred on the "
            "corrected θ (Cox–Snell)."
        )
    if fit.observed and any(np.isnan(each.bias).any() for each in fit.estimates):
        yield (
            "Vertex parameters bias the other estimates, and no formula corrects that here, so p-values are "
            "left out; use fit.bootstrap()."
        )
    if _redraws(fit):
        yield (
            '"mean" and the likelihood take each layer given the observed one below it. "mean, redrawn" is for '
            "fit.ensemble, which draws every layer afresh and need not match the data's upper counts."
            + (
                " It is an average of draws."
                * (not all(map(fit.nulls.is_kahle, fit.estimates)) and not fit.nulls.is_per_simplex)
            )
        )


def as_dict(fit: Result) -> dict[str, Any]:
    """The same in plain data, for JSON."""
    found: dict[str, Any] = {"terms": repr(fit.terms), "space": space_text(fit), "method": method_text(fit)}
    found |= {
        name: getattr(fit, name) for name in ("status", "theta", "stderr", "target", "mean", "diagnostics")
    }
    if isinstance(problem := _totals(fit), str):
        found["notes"] = [problem]
    else:
        found |= {name: getattr(fit, name) for name in ("log_z", "entropy", "log_likelihood", "aic")} | {
            "error": vars(fit.error)
        }
    if fit.observed:
        found["intervals"] = fit.intervals()[["corrected", "low", "high", "p_value"]]
    if _fixed(fit).any():
        found["fixed"] = fit.theta[_fixed(fit)]
    if fit.p.notna().any():
        found["p"] = fit.p.dropna()
    if _redraws(fit):
        found["mean_redrawn"] = fit.stats.series(redrawn_mean(fit))
    return found | {"phases": fit.phases.to_dict("records"), "notes": [*found.get("notes", ()), *notes(fit)]}
