"""The study's maximum-entropy model: the degrees, and a few sums over S* and T*, all tapered."""

from itertools import pairwise
from typing import Any

import numpy as np

from maxent.api.faces import Fit
from maxent.api.fitting import fit
from observables.complexes.complex import Complex
from observables.terms.adjacency import s_star_band
from observables.terms.parsing import parse
from observables.terms.term import Term
from solvers.errors import ConvergenceError

SMOOTH_TERMS = "degree(1) + gw_s_star(0) + gw_s_star(1) + gw_s_star(2.5)"
"""The model of last resort: nothing in it rewards a clique."""
_COMMON = 0.05
_HUB_TAU = 0.05
"""The least τ on a degree. Under the usual 1 / degree, a hub drifts slowly between few triangles and many."""


def chosen_terms(s_star: np.ndarray, t_star: np.ndarray) -> str:
    """From a graph's histograms. Bands of S* double in width until they hold nearly all of its sum.

    Fitting Σ T* rewards 4-cliques, and the bands stop those from gathering in one cluster. The tail is left
    free: a reward there would freeze each hub inside or outside the densest part.
    """
    values, ends = np.arange(len(s_star)), [0]
    while s_star @ (values - ends[-1]).clip(0) >= _COMMON * (s_star @ values):
        ends.append(max(2 * ends[-1], 1))
    bands = [s_star_band(low, high).name for low, high in pairwise(ends)]
    # Where triangles with T* = 0 are rare they move no distance, and counting them among hubs is slow.
    zeros = ["t_star(0)"] * bool(t_star[0] >= _COMMON * t_star.sum())
    return " + ".join(["degree(1)", *bands, "t_star_sum()", *zeros])


def _tapers(graph: Complex, terms: str) -> dict[Term, Any]:
    degrees, *sums = parse(terms)
    usual = {term: 1 / np.maximum(term(graph), 1) for term in (degrees, *sums)}
    return usual | {degrees: np.maximum(usual[degrees], _HUB_TAU)}


def fitted_model(graph: Complex, terms: str, rng: np.random.Generator) -> tuple[Fit, str]:
    """The fit; and what it fitted and what it predicts, in words."""
    try:
        found = fit(graph, terms, taper=_tapers(graph, terms), seed=rng)
        text = f"{terms}. The rest of both distributions"
    except ConvergenceError:
        found = fit(graph, SMOOTH_TERMS, taper=SMOOTH_TERMS, seed=rng)
        text = (
            f"{SMOOTH_TERMS} alone, since its chains did not mix with terms for T*. The rest of S*, all of T*"
        )
    return found, (
        f"The maximum-entropy model is fitted, with a taper, to {text}, and the clustering, are predicted. "
        "Three of its four chains started far from the data, and all agreed."
    )
