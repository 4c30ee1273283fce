"""Distributions of terms, side by side."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from maxent.plots.panels import COLOURS, literal, panels

_MOST_PANELS = 12
_MOST_BINS = 130


def plot_comparison(comparison: Any, log: bool) -> Figure:
    shown = list(comparison.distributions.items())[:_MOST_PANELS]
    figure, axes = panels(len(shown))
    for panel, (name, table) in zip(axes, shown, strict=True):
        histograms(panel, table, log)
        panel.set_xlabel(literal(name))
    axes[0].set_ylabel("probability")
    axes[0].legend(frameon=False)
    figure.suptitle(f"KL = {comparison.kl:.3g}, total variation = {comparison.total_variation:.3g}")
    return figure


def histograms(panel: Any, table: pd.DataFrame, log: bool = False) -> None:
    """A filled outline for each column of probabilities by value. Whole numbers get whole bins."""
    table = table[table.max(axis=1) > (1e-7 if log else 1e-4 * table.to_numpy().max())]
    values = table.index.to_numpy(float)
    if (values == values.round()).all():
        width = np.ceil((np.ptp(values) + 1) / _MOST_BINS)
        edges = np.arange(values.min() - 0.5, values.max() + width, width)
        panel.xaxis.set_major_locator(MaxNLocator(5, integer=True, min_n_ticks=1))
    else:
        edges = np.histogram_bin_edges(values, 40)
    for (name, chances), colour in zip(table.items(), COLOURS, strict=False):
        heights = np.histogram(values, edges, weights=chances)[0]
        panel.stairs(heights, edges, color=colour, alpha=0.2, fill=True)
        panel.stairs(heights, edges, color=colour, label=literal(name))
    if log:
        panel.set_yscale("log")
