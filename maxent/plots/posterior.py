"""Draws from a posterior."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from maxent.plots.panels import BLUE, GREY, literal, panels

_MOST_TRACED, _MOST_LABELLED = 8, 60


def plot_posterior(values: np.ndarray, table: pd.DataFrame) -> Figure:
    """From draws shaped (chains, draws, components), and their summary. Fixed components are left out."""
    free = (table["sd"] > 0).to_numpy()
    values, table = values[..., free], table[free]
    if len(table) > _MOST_TRACED:
        return _intervals(table)
    figure, axes = panels(2 * len(table), columns=2, width=4.5, height=2.1)
    for k, (name, row) in enumerate(table.iterrows()):
        histogram, trace = axes[2 * k : 2 * k + 2]
        histogram.hist(values[..., k].ravel(), bins=40, density=True, color=BLUE, alpha=0.8)
        for end in ("low", "high"):
            histogram.axvline(row[end], color=GREY, linestyle="--", linewidth=1)
        histogram.set(title=literal(name), ylabel="density")
        trace.plot(values[..., k].T, linewidth=0.4, alpha=0.7)
        trace.set_title(f"ESS {row['ess']:,.0f}, R-hat {row['r_hat']:.3f}", fontsize=10)
        trace.set_ylabel("θ")
    histogram.set_xlabel("θ (the 95% interval is dashed)")
    trace.set_xlabel("draw (a line per chain)")
    return figure


def _intervals(table: pd.DataFrame) -> Figure:
    figure, (axes,) = panels(1, width=6.5, height=1 + 0.2 * min(len(table), _MOST_LABELLED))
    rows, every = np.arange(len(table)), -(-len(table) // _MOST_LABELLED)
    axes.axvline(0, color=GREY, linewidth=0.8)
    axes.hlines(rows, table["low"], table["high"], color=BLUE)
    axes.plot(table["median"], rows, "o", color=BLUE, markersize=4)
    axes.set_yticks(rows[::every], [*map(literal, table.index[::every])], fontsize=9)
    axes.set(xlabel="θ: median and 95% interval", ylim=(len(table), -1))
    return figure
