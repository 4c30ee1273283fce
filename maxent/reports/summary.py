"""A fit in words and a table."""

from __future__ import annotations

from collections.abc import Iterator
from textwrap import shorten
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
_SCREEN = 14  # rows of estimates, which leave room for the rest of a summary
_FEW_VERTICES, _WIDEST = 6, 180


def summarise(fit: Result, full: bool = False) -> Report:
    facts: dict[str, Any] = {
        "Terms": repr(fit.terms) if full else shorten(repr(fit.terms), _WIDEST, placeholder=" …"),
        "Space": space_text(fit),
        "Method": method_text(fit),
        "Status": fit.status,
    }
    if len(chains := fit.diagnostics):
        facts["Chains"] = (
            f"effective sample size at least {chains.ess.min():,.0f}; R-hat at most {chains.r_hat.max():.3f}"
        )
    blocks: list[Block] = [facts, estimates_table(fit, full), _totals(fit, full)]
    if len(fit.phases) > 1:
        shown = np.flatnonzero(~_folded(fit, full))[: None if full else 4]
        blocks += [_phases_note(fit), fit.phases.iloc[:, [0, *(1 + shown), -1]]]
    return Report.of("Maximum-entropy fit", *blocks, *notes(fit, full), SIGN)


def summarise_transitions(formation: Result, persistence: Result) -> Report:
    space, count = formation.spaces[0], len(formation.spaces)
    blocks: list[Block] = [{"Space": str(Space(space.n, space.max_dim)), "Steps": count}]
    for title, fit in (("Formation", formation), ("Persistence", persistence)):
        facts = {title: repr(fit.terms), "Method": method_text(fit), "Status": fit.status}
        blocks += [facts, estimates_table(fit), _totals(fit), *notes(fit)]
    legend = "Formation counts the union of successive complexes, and persistence their intersection."
    return Report.of("Maximum-entropy transitions", *blocks, legend, SIGN)


def _totals(fit: Result, full: bool = False) -> Block:
    if not full and any(each.is_deferred for each in fit.estimates):
        return "ln Z, the entropy and the likelihood take more chains: ask for them, or for fit.summary(full=True)."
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
    ways, solvers = zip(*(each.method.partition("; solver: ")[::2] for each in fit.estimates), strict=True)
    methods = "; solver: ".join(", then ".join(dict.fromkeys(each)) for each in (ways, solvers) if any(each))
    if fit.layers and all(map(fit.nulls.is_kahle, fit.estimates)):
        return "layered (Kahle's Δ), in closed form"
    return f"layered; {methods}" if fit.layers else methods


def _folded(fit: Result, full: bool) -> np.ndarray:
    """The components of terms that have too many to list: vertices' own, and then the longest until the rest fit."""
    sizes = np.array([len(each.names) for each in fit.stats.by_term])
    folded = np.array([each.per_vertex for each in fit.stats.by_term]) & (sizes > _FEW_VERTICES)
    for longest in np.argsort(-sizes, kind="stable"):
        folded[longest] |= np.where(folded, 1, sizes).sum() > _SCREEN and sizes[longest] > 3
    return np.repeat(folded & (not full), sizes)


def estimates_table(fit: Result, full: bool = False) -> pd.DataFrame:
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
    counts |= {"mean, redrawn": redrawn_mean(fit)} if _shows_redrawn(fit, full) else {}
    table, folded = table.assign(**counts), _folded(fit, full)
    rows, ranges = list[pd.DataFrame](), list[pd.DataFrame]()
    table[""] = np.where(_fixed(fit), "fixed", None)  # type: ignore[call-overload]
    for term, _, place in fit.stats:
        own = table.iloc[place]
        if folded[place].any():
            known = own["theta"].dropna()
            span = f"{known.min():.3g} to {known.max():.3g}" if len(known) else None
            own = pd.DataFrame([{"theta": span, **own[list(counts)].sum()}], [f"{term.name} × {len(own):,}"])
        (ranges if folded[place].any() else rows).append(own.astype(object))
    table = pd.concat(rows + ranges).reindex(columns=table.columns)
    if not full and len(table) > 2 * _SCREEN:
        table = table[:_SCREEN].reindex(
            [*table.index[:_SCREEN], f"and {len(table) - _SCREEN:,} more, in fit.theta"]
        )
        table["theta"] = table["theta"].astype(object).where(np.arange(len(table)) < _SCREEN, None)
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


def _shows_redrawn(fit: Result, full: bool) -> bool:
    """Unasked, only where they are closed forms."""
    is_plain = (
        all(space.fixed_dim == 0 and not space.bounds for space in fit.spaces) and len(fit.spaces) <= _SCREEN
    )
    is_delta = is_plain and 1 in (fit.layers or ()) and all(map(fit.nulls.is_kahle, fit.estimates))
    return _redraws(fit) and (full or is_delta)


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


def notes(fit: Result, full: bool = False) -> Iterator[str]:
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
    if _folded(fit, full).any():
        yield "× folds a term's parameters into their range, and sums its counts; fit.theta has them all."
    if fit.observed and _is_corrected(fit) and not fit.stats.per_vertex.all():
        yield (
            "Vertex parameters bias the other estimates, so intervals and p-values are centred on the "
            "corrected θ (Cox–Snell)."
        )
    if fit.observed and any(np.isnan(each.bias).any() for each in fit.estimates):
        yield (
            "Vertex parameters bias the other estimates, and no formula corrects that here, so p-values are "
            "left out; use fit.bootstrap()."
        )
    if _shows_redrawn(fit, full):
        is_exact = all(map(fit.nulls.is_kahle, fit.estimates)) or fit.nulls.is_per_simplex
        yield (
            '"mean" and the likelihood take each layer given the observed one below it. "mean, redrawn" is for '
            "fit.ensemble, which draws every layer afresh and need not match the data's upper counts."
            + " It is an average of draws."
            * (not is_exact)
        )
    elif _redraws(fit):
        yield "Each layer is given the observed one below it. fit.summary(full=True) has the means with all redrawn."


def as_dict(fit: Result) -> dict[str, Any]:
    """The same in plain data, for JSON."""
    found: dict[str, Any] = {"terms": repr(fit.terms), "space": space_text(fit), "method": method_text(fit)}
    found |= {
        name: getattr(fit, name) for name in ("status", "theta", "stderr", "target", "mean", "diagnostics")
    }
    if isinstance(problem := _totals(fit, full=True), str):
        found["notes"] = [problem]
    else:
        found |= {name: getattr(fit, name) for name in ("log_z", "entropy", "log_likelihood", "aic")} | {
            "error": {name: fit.error[name] for name in fit.error.FIELDS}
        }
    if fit.observed:
        found["intervals"] = fit.intervals()[["corrected", "low", "high", "p_value"]]
    if _fixed(fit).any():
        found["fixed"] = fit.theta[_fixed(fit)]
    if fit.p.notna().any():
        found["p"] = fit.p.dropna()
    if _redraws(fit):
        found["mean_redrawn"] = fit.stats.series(redrawn_mean(fit))
    return found | {
        "phases": fit.phases.to_dict("records"),
        "notes": [*found.get("notes", ()), *notes(fit, full=True)],
    }
