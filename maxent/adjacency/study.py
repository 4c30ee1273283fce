"""The whole study of one network."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import stdtr

from maxent import work
from maxent.adjacency import curves, growth
from maxent.adjacency.model import chosen_terms, fitted_model
from maxent.api.faces import Fit
from maxent.reports.report import Report, Reported, p_value_text
from observables.complexes.complex import Complex
from observables.complexes.factors import average_clustering, s_star_factors, t_star_factors
from observables.errors import InputError, whole_number, yes_or_no

LEAST_TRIANGLES = 10


@dataclass(frozen=True, eq=False)
class Measured:
    """One graph's profile, and its histograms of adjacency factors."""

    profile: pd.Series
    s_star: np.ndarray
    t_star: np.ndarray

    @classmethod
    def of(cls, graph: Complex) -> Measured:
        t_star = np.bincount(t_star_factors(graph))
        profile = {
            "nodes": graph.f(0),
            "edges": graph.f(1),
            "triangles": t_star.sum(),
            "clustering": average_clustering(graph),
        }
        return cls(pd.Series(profile), np.bincount(s_star_factors(graph)), t_star)

    @cached_property
    def fits(self) -> pd.Series:
        """The parameters and MND of both equations."""
        return pd.concat({"S*": curves.fit_s_star(self.s_star), "T*": curves.fit_t_star(self.t_star)})

    def distances(self, other: Measured) -> pd.Series:
        return pd.Series(
            {
                "S*": curves.ks_distance(self.s_star, other.s_star),
                "T*": curves.ks_distance(self.t_star, other.t_star),
            }
        )


@dataclass(frozen=True, repr=False, eq=False)
class Study(Reported):
    real: Measured
    grown: Sequence[Measured]
    triad_probability: float
    model: Fit | None
    """The maximum-entropy fit, if it was asked for; `drawn` are its draws."""
    drawn: Sequence[Measured]
    notes: Sequence[str]

    @property
    def s_star_fit(self) -> pd.Series:
        return self.real.fits["S*"]

    @property
    def t_star_fit(self) -> pd.Series:
        return self.real.fits["T*"]

    @cached_property
    def piecewise_fit(self) -> pd.Series:
        return curves.fit_piecewise(self.real.s_star)

    @property
    def models(self) -> dict[str, Sequence[Measured]]:
        return {"Holme–Kim": self.grown} | ({"maximum entropy": self.drawn} if self.drawn else {})

    @property
    def profile(self) -> pd.DataFrame:
        """Table 1, with each model's mean below."""
        means = {
            name: pd.DataFrame([each.profile for each in draws]).mean() for name, draws in self.models.items()
        }
        return pd.DataFrame({"real": self.real.profile, **means}).T

    @cached_property
    def table(self) -> pd.DataFrame:
        """Table 2: real and grown parameters, and a two-tailed t-test of the grown ones against the real value."""
        grown = pd.DataFrame([each.fits for each in self.grown])
        table = pd.DataFrame({"real": self.real.fits, "grown": grown.mean(), "sd": grown.std()})
        t = (table["grown"] - table["real"]) / table["sd"] * np.sqrt(grown.count())
        table["p_value"] = (2 * stdtr(grown.count() - 1, -abs(t))).mask(
            table.index.get_level_values(1) == "mnd"
        )
        return table

    @property
    def baseline_mnd(self) -> pd.Series:
        """The MND of the best constant, on the real network."""
        parts = {"S*": (self.real.s_star, 1), "T*": (self.real.t_star, 0)}
        return pd.Series(
            {name: curves.constant_mnd(curves.frequencies(*each)[1]) for name, each in parts.items()}
        )

    @property
    def distances(self) -> pd.DataFrame:
        """Kolmogorov–Smirnov distances from the real distributions, averaged over each model's draws."""
        return pd.DataFrame(
            {
                name: pd.DataFrame([self.real.distances(each) for each in draws]).mean()
                for name, draws in self.models.items()
            }
        ).T

    def summary(self) -> Report:
        table = self.table.round(3).astype(object).set_axis([" ".join(name) for name in self.table.index])
        table["p_value"] = ["" if np.isnan(p) else p_value_text(p) for p in self.table["p_value"]]
        baseline, pieces = self.baseline_mnd, self.piecewise_fit
        text = f"The best constant has MND {baseline['S*']:.2f} for S* and {baseline['T*']:.2f} for T*."
        if np.isfinite(pieces["mnd"]):
            text += f" Equation 1 up to S* = {pieces['knot']:.0f}, with a power law of exponent "
            text += f"{pieces['exponent']:.2f} beyond, has MND {pieces['mnd']:.2f}."
        return Report.of(
            "Adjacency factors",
            self.profile.round(4),
            f"Equation 1 for S* and Equation 2 for T*, on the real network and on {len(self.grown)} grown "
            f"with triad probability {self.triad_probability:.3f}:",
            table.rename(columns={"p_value": "p-value"}),
            text,
            "Kolmogorov–Smirnov distance from the real distributions, averaged over draws:",
            self.distances.round(4),
            *self.notes,
        )

    def plot(self) -> Any:
        """Figure 2, as a matplotlib figure."""
        from maxent.adjacency.plots import plot_study

        return plot_study(self)


def adjacency_study(
    network: Any,
    replicates: int = 10,
    seed: work.Seed = None,
    *,
    maxent: bool = False,
    n_jobs: int | None = None,
    progress: bool | None = None,
) -> Study:
    """Fit curves to a graph's S* and T* distributions, and to those of Holme–Kim graphs grown to match it.

    With `maxent=True`, a maximum-entropy model is fitted and drawn from too. Isolated vertices are left out.
    """
    yes_or_no(maxent, "maxent")
    graph, rng = _cleaned(network), work.generator(seed)
    real, notes = Measured.of(graph), list[str]()
    _require_triangles(real)
    n, edges, clustering = graph.f(0), graph.f(1), real.profile["clustering"]

    def grow(own: np.random.Generator) -> tuple[Measured, float]:
        grown, p, _ = growth.calibrated(n, edges, clustering, own)
        return Measured.of(grown), p

    with work.settings(n_jobs, progress):
        grown, chances = zip(
            *work.parallel(grow, work.streams(rng, whole_number(replicates, "replicates", 2)), "Growing"),
            strict=True,
        )
        model, fitted = (
            fitted_model(graph, chosen_terms(real.s_star, real.t_star), rng) if maxent else (None, "")
        )
        drawn = model.ensemble.each_draw(Measured.of, replicates, rng) if model else []
    reached, p = np.mean([each.profile["clustering"] for each in grown]), float(np.mean(chances))
    if abs(reached - clustering) > growth.TOLERANCE:
        notes.append(f"Note that {growth.out_of_reach(n, edges, clustering, p, reached)}.")
    if short := sum(each.fits.isna().any() for each in grown):
        notes.append(
            f"{short} of the grown networks had too few distinct factors for a curve, and are left out of its mean."
        )
    notes.append("Holme–Kim is matched on nodes, edges and clustering; it predicts S* and T*.")
    if model:
        notes.append(fitted)
    return Study(real, grown, p, model, drawn, notes)


def _cleaned(network: Any) -> Complex:
    graph = network.skeleton(1) if isinstance(network, Complex) else Complex(network, max_dim=1)
    return Complex.from_rows(graph.labels, [np.unique(graph.rows(1))[:, None], graph.rows(1)])


def _require_triangles(real: Measured) -> None:
    triangles, values = int(real.profile["triangles"]), np.count_nonzero(real.s_star[1:])
    if triangles < LEAST_TRIANGLES or values < curves.LEAST_VALUES or np.count_nonzero(real.t_star) < 2:
        raise InputError(
            f"the network has too few triangles for this study: {triangles:,}, with {values} different S* above 0. "
            f"Fitting the curves takes {LEAST_TRIANGLES} triangles, {curves.LEAST_VALUES} such values and two "
            "different T*"
        )
