"""Each chain's statistics, draw by draw."""

import numpy as np
from matplotlib.figure import Figure

from maxent.plots.panels import GREY, literal, panels


def plot_traces(traces: list[tuple[str, np.ndarray, float | None]]) -> Figure:
    """A panel for each (title, draws by chain, target)."""
    figure, axes = panels(len(traces), columns=2, width=5, height=2.2)
    for panel, (title, draws, target) in zip(axes, traces, strict=True):
        panel.plot(draws.T, linewidth=0.5, alpha=0.8)
        if target is not None:
            panel.axhline(target, color=GREY, linestyle="--")
        panel.set_title(literal(title), fontsize=10)
    figure.supxlabel("draw (a line per chain; the target is dashed where there is one phase)", fontsize=9)
    return figure
