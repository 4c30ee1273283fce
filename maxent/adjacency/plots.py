"""The distributions of S* and T*, real and modelled, with their fitted curves."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure

from maxent.adjacency import curves
from maxent.plots.panels import BLUE, GREY, ORANGE, panels


def plot_study(study: Any) -> Figure:
    figure, (real_s, models_s, real_t, models_t) = panels(4, columns=2, width=4.6, height=3.3)
    x, y = curves.frequencies(study.real.s_star, 1)
    for panel in (real_s, models_s):
        panel.loglog(x, y, color="black", linewidth=1, label="real")
    real_s.plot(x, curves.equation_1(x, *study.s_star_fit[:3]), "--", color=GREY, label="Equation 1")
    real_s.plot(x, curves.piecewise(x, study.piecewise_fit), ":", color=BLUE, label="piecewise")
    floor = y.min()
    x, y = curves.frequencies(study.real.t_star, 0)
    for panel in (real_t, models_t):
        panel.plot(x, y, color="black", linewidth=1, label="real")
    real_t.plot(x, curves.equation_2(x, *study.t_star_fit[:3]), "--", color=GREY, label="Equation 2")
    for (name, draws), colour in zip(study.models.items(), (ORANGE, BLUE), strict=False):
        for panel, kind, first in ((models_s, "s_star", 1), (models_t, "t_star", 0)):
            panel.plot(
                *curves.frequencies(_summed([getattr(each, kind) for each in draws]), first),
                color=colour,
                linewidth=1,
                label=name,
            )
    x = curves.frequencies(_summed([each.s_star for each in study.grown]), 1)[0]
    models_s.plot(
        x, curves.equation_1(x, *study.table["grown"]["S*"][:3]), "--", color=ORANGE, label="its Equation 1"
    )
    real_s.set(title="(a) S*, real", ylim=(floor / 3, 1.5))
    models_s.set(title="(b) S*, modelled", ylim=(floor / 10, 1.5))
    real_t.set(title="(c) T*, real")
    models_t.set(title="(d) T*, modelled", yscale="log", ylim=(y.min() / 10, 1.5))
    for panel in figure.axes:
        panel.set(xlabel="adjacency factor", ylabel="frequency")
        panel.legend(frameon=False, fontsize=8)
    return figure


def _summed(histograms: list[np.ndarray]) -> np.ndarray:
    length = max(map(len, histograms))
    return np.sum([np.pad(each, (0, length - len(each))) for each in histograms], axis=0)
