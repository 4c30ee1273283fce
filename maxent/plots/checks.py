"""The data against draws from a fit."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, MaxNLocator, NullLocator

from maxent.plots.panels import COLOURS, literal, panels

_COUNTS = {"f": "simplices, f", "phi": "boundaries, φ", "betti": "Betti numbers"}
_MOST_NAMED, _MOST_LINEAR = 12, 200


def plot_check(table: pd.DataFrame) -> Figure:
    groups = table.groupby("statistic", sort=False)
    entries, stacked = table["null"].nunique() + 1, len(groups) < 3
    figure, axes = panels(
        len(groups),
        columns=4,
        width=3.2 if len(groups) > 1 else 4.8,
        height=2.6,
        footer=0.3 * (entries if stacked else 1),
    )
    for panel, (statistic, rows) in zip(axes, groups, strict=True):
        if statistic in _COUNTS:  # these differ so in size that only their gaps can share an axis
            rows = rows.assign(
                **{column: rows[column] - rows["observed"] for column in ("mean", "low", "high", "observed")}
            )
        nulls = [own for _, own in rows.groupby("null", sort=False)]
        for index, (own, colour) in enumerate(zip(nulls, COLOURS, strict=False)):
            _draws(panel, own, colour, 0.16 * (2 * index - len(nulls) + 1))
        data = max(nulls, key=len)
        histogram = bool(data["histogram"].iloc[0])
        panel.plot(
            range(len(data)),
            data["observed"],
            "-" if len(data) > 25 else "o",
            color="black",
            markersize=3.5,
            linewidth=1,
            label="observed",
        )
        panel.xaxis.set_major_locator(MaxNLocator(6, integer=True, min_n_ticks=1))
        if statistic in _COUNTS or histogram:
            panel.set_xlabel(statistic if histogram else "dimension")
            panel.set_title(_COUNTS.get(statistic, f"counts by {statistic}"), y=1, fontsize=11)
            _by_decades(panel, rows[["observed", "low", "high"]].abs().max(axis=None))
            if len(data) > _MOST_LINEAR:  # a hub would squeeze everyone else against the axis
                panel.set_xscale("symlog", linthresh=1, linscale=0.4)
                panel.xaxis.set(minor_locator=NullLocator(), major_formatter=EngFormatter(sep=""))
                panel.set_xlim(left=0)
            panel.set(**{"ylim": (-0.3, None)} if histogram else {"ylabel": "draws − observed"})
        else:
            panel.set_title(literal(statistic), y=1, fontsize=min(11, 330 / len(statistic)))
            named = 1 < len(data) <= _MOST_NAMED
            panel.set_xticks(
                range(len(data) * named),
                [literal(name).removeprefix(literal(statistic)) for name in data["value"]] * named,
            )
    figure.legend(
        *axes[0].get_legend_handles_labels(),
        loc="lower center",
        ncols=1 if stacked else entries,
        frameon=False,
    )
    return figure


def _by_decades(panel: Any, reach: float) -> None:
    """Few ticks, in plain text: ticks and their mathematical type are most of what a figure costs."""
    panel.set_yscale("symlog", linthresh=1, linscale=0.4 + np.log10(max(reach, 1)) / 6)
    if reach < 1:
        panel.set_ylim(-1.2, 1.2)
    panel.yaxis.set_minor_locator(NullLocator())
    panel.yaxis.get_major_locator().set_params(numticks=7)
    panel.yaxis.set_major_formatter(EngFormatter(sep=""))


def _draws(panel: Any, rows: pd.DataFrame, colour: str, shift: float) -> None:
    label, places = f"draws, {rows['null'].iloc[0]}: mean and 95% range", np.arange(len(rows))
    if rows["histogram"].iloc[0] and len(rows) > 8:
        panel.fill_between(places, rows["low"], rows["high"], color=colour, alpha=0.25, linewidth=0)
        panel.plot(places, rows["mean"], color=colour, linewidth=1, label=label)
    else:
        panel.vlines(places + shift, rows["low"], rows["high"], color=colour, linewidth=5, alpha=0.35)
        panel.plot(
            places + shift, rows["mean"], "_", color=colour, markersize=9, markeredgewidth=2, label=label
        )
