"""A fit in words and a table."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from scipy.special import ndtr

from maxent.phases import OTHER_MODELS
from maxent.report import Block, Report, with_error
from observables.errors import TooLargeError
from solvers.errors import ConvergenceError

if TYPE_CHECKING:
    from maxent.result import Fit

_NOTES_SHOWN = 4
SIGN = "P(C) = exp(−θ·x(C)) / Z, so a positive θ suppresses its term. ERGM software uses the opposite sign."


def summarise(fit: Fit) -> Report:
    facts: dict[str, Any] = {
        "Terms": repr(fit.terms),
        "Space": space_text(fit),
        "Method": method_text(fit),
        "Status": fit.status,
    }
    if len(chains := fit.diagnostics.dropna()):
        facts["Chains"] = (
            f"effective sample size at least {chains.ess.min():,.0f}; R-hat at most {chains.r_hat.max():.3f}"
        )
    blocks: list[Block] = [facts, estimates_table(fit), _totals(fit)]
    if fit.status == "two-phase":
        blocks += [_two_phase_note(fit), fit.phases.set_axis(["sparse", "dense"])]
    return Report.of("Maximum-entropy fit", *blocks, *notes(fit), SIGN)


def _totals(fit: Fit) -> Block:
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


def space_text(fit: Fit) -> str:
    spaces = fit.spaces
    if len(spaces) == 1:
        return str(spaces[0])
    largest, sizes = max(spaces, key=lambda space: space.n), {space.n for space in spaces}
    text = str(largest)
    if len(sizes) > 1:
        text = text.replace(f"{largest.n:,} vertices", f"{min(sizes):,} to {largest.n:,} vertices")
    return f"{text}; {len(spaces):,} observed, pooled"


def method_text(fit: Fit) -> str:
    methods = " and ".join(dict.fromkeys(each.method for each in fit.estimates))
    if fit.layers and all(map(fit._is_kahle, fit.estimates)):
        return "layered (Kahle's Δ), in closed form"
    return f"layered; {methods}" if fit.layers else methods


def estimates_table(fit: Fit) -> pd.DataFrame:
    table = pd.DataFrame({"theta": fit.theta, "stderr": fit.stderr})
    if any(each.sampled for each in fit.estimates):
        table["MC error"] = fit.gathered(lambda each: each.theta_error).map("{:.2g}".format)
    if fit.observed and len(fit.phases) == 1:
        table["p-value"] = [_p_value(z) for z in fit.theta / fit.stderr]
    if fit.p.notna().any():
        table["p"] = fit.p.astype(object).where(fit.p.notna(), None)
    table["observed" if fit.observed else "target"], table["mean"] = fit.target, fit.mean
    if _redraws(fit):
        table["mean, redrawn"] = redrawn_mean(fit)
    return table


def _redraws(fit: Fit) -> bool:
    return len(fit.layers or ()) > 1


def redrawn_mean(fit: Fit) -> np.ndarray:
    """The terms' means when every layer is drawn afresh."""
    means = {id(each): each for each in fit.ensembles}
    found = {key: each.mean(fit.model.terms).to_numpy() for key, each in means.items()}
    return np.sum([found[id(each)] for each in fit.ensembles], axis=0)


def _p_value(z: float) -> str:
    if not np.isfinite(z):
        return ""
    p = 2 * ndtr(-abs(z))
    return "<0.0001" if p < 1e-4 else f"{p:.4f}"


def _two_phase_note(fit: Fit) -> str:
    sparse, dense = fit.phases["weight"]
    return (
        f"This ensemble has two phases: {100 * sparse:.3g}% of its complexes are sparse and {100 * dense:.3g}% "
        "are dense, with almost none between. It meets the targets only on average, so a typical draw need "
        f"not resemble them, and p-values would mislead. {OTHER_MODELS}."
    )


def notes(fit: Fit) -> Iterator[str]:
    for estimate in fit.estimates:
        solution, names = estimate.solution, estimate.model.names
        kinds: dict[Any, str] = {1: "constant"}
        reasons = [
            f"{names[k]} is {kinds.get(np.count_nonzero(relation.direction), 'a combination of other terms')}"
            f" on this space ({relation.text(names)})"
            for k, relation in solution.dependent[:_NOTES_SHOWN]
        ]
        if reasons:
            yield f"{_listed(reasons, len(solution.dependent))}. Such a θ is unidentifiable, and is shown as NaN."
        if taper := estimate.problem.taper:
            tapered = [f"{names[k]} (τ = {taper.tau[k]:.3g})" for k in np.flatnonzero(taper.tau)]
            yield (
                f"Tapered: {_listed(tapered[:8], len(tapered))}. Σ τ (x − x̄)² is added to the Hamiltonian, so draws "
                "stay near the targets. Errors and p-values are those of this model with x̄ and τ held fixed; "
                "they are wider than the untapered model's, and its likelihood cannot be compared with this one."
            )
        if any(getattr(law, "untried", False) for law in estimate.laws):
            yield (
                "The complete complex is too large to visit, and was not tried. Chains from the empty complex and "
                "from one four times denser than the target agreed."
            )
        if solution.sides:
            shown = solution.sides[:_NOTES_SHOWN]
            limits = [f"{side.text(names)}, so {_direction(side.direction, names)}" for side in shown]
            yield (
                f"The targets lie on the boundary of what is possible: {_listed(limits, len(solution.sides))}. "
                "The ensemble is the limit law, in which that holds with equality in every draw."
            )
    if _redraws(fit):
        yield (
            '"mean" and the likelihood take each layer given the observed one below it. "mean, redrawn" is for '
            "fit.ensemble, which draws every layer afresh and need not match the data's upper counts."
        )


def _listed(items: list[str], total: int) -> str:
    return "; ".join(items) + (f"; and {total - len(items):,} more" if total > len(items) else "")


def _direction(direction: np.ndarray, names: pd.Index) -> str:
    used = np.flatnonzero(direction)
    if len(used) == 1:
        return f"θ for {names[used[0]]} goes to {'+' if direction[used[0]] > 0 else '−'}∞"
    parts = [f"{names[k]}: {direction[k]:+g}" for k in used[:6]] + ["…"] * (len(used) > 6)
    return f"θ goes to infinity along ({', '.join(parts)})"


def as_dict(fit: Fit) -> dict[str, Any]:
    """The same in plain data, for JSON."""
    found: dict[str, Any] = {"terms": repr(fit.terms), "space": space_text(fit), "method": method_text(fit)}
    for name in ("status", "theta", "stderr", "target", "mean", "log_z", "entropy", "log_likelihood", "aic"):
        found[name] = getattr(fit, name)
    if fit.p.notna().any():
        found["p"] = fit.p.dropna()
    if _redraws(fit):
        found["mean_redrawn"] = fit.model.series(redrawn_mean(fit))
    return found | {
        "diagnostics": fit.diagnostics,
        "error": vars(fit.error),
        "phases": fit.phases.to_dict("records"),
        "notes": list(notes(fit)),
    }
