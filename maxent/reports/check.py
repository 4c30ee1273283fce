"""A check, as the user sees it."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from maxent.reports.report import Report, Reported, p_value_text

LEVEL = 0.05


@dataclass(frozen=True, repr=False)
class Check(Reported):
    table: pd.DataFrame
    """A row per null, statistic and value: observed, the draws' mean and 95% range, and a p-value."""
    overview: pd.DataFrame
    """A row per null and statistic. For a distribution, the p-value and z are for its largest cumulative gap."""
    count: int
    notes: tuple[str, ...]

    @property
    def rejected(self) -> bool:
        """Whether some statistic fails at 5% shared among them all. Where the draws are too few to show that, it
        must lie outside them all, and by so many standard deviations as would fail."""
        p, level = self.overview["p_value"], LEVEL / max(len(self.overview), 1)
        is_far = abs(self.overview["z"]) > -stdtrit(self.count - 1, level / 2)
        return bool(((p <= level) | ((p <= 2 / (self.count + 1)) & is_far)).any())

    def summary(self) -> Report:
        blocks: list[Any] = []
        for null, rows in self.overview.groupby("null", sort=False):
            shown = rows.set_index("statistic").drop(columns=["null", "z"]).astype(object)
            shown["p_value"] = rows["p_value"].map(p_value_text).to_numpy()
            shown[""] = np.where(rows["p_value"] <= LEVEL, "misses", "")
            blocks += [
                f"Null: {null}",
                shown.rename(columns={"low": "2.5%", "high": "97.5%", "p_value": "p-value"}),
            ]
        verdict = (
            "The data are unlike the model's draws." if self.rejected else "Nothing here rejects the model."
        )
        return Report.of(f"Check against {self.count:,} draws", *blocks, verdict, *self.notes)

    def plot(self) -> Any:
        """A matplotlib figure with a panel per statistic."""
        from maxent.plots.checks import plot_check

        return plot_check(self.table)
