"""A check, as the user sees it."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from maxent.inference.trials import LEVEL
from maxent.reports.report import Report, Reported, p_value_text
from maxent.reports.verdict import leaders, verdict


@dataclass(frozen=True, repr=False)
class Check(Reported):
    table: pd.DataFrame
    """A row per null, statistic and value: observed, the draws' mean and 95% range, and a p-value."""
    overview: pd.DataFrame
    """A row per null and statistic. For a distribution, the p-value and z are for its largest cumulative gap.
    `p_joint` allows for how many rows there are."""
    count: int
    notes: tuple[str, ...]
    candidates: pd.DataFrame
    """The score test of every term that was tried, best first, indexed by the term's text. The p-values allow for how
    many there are. Of a term with several components, observed, expected and z are for the one that is furthest off."""

    @property
    def suggestions(self) -> pd.DataFrame:
        """The candidates that would improve the model. A true model gets any in at most 5% of checks."""
        return self.candidates[self.candidates["p_value"] <= LEVEL]

    @property
    def _failures(self) -> pd.DataFrame:
        """Statistics that fail at 5% shared among them all. Where the draws are too few to show that, one must lie
        outside them all, and by so many standard deviations as would fail. The joint p-value must agree, which keeps
        the level for skewed statistics."""
        rows, least = self.overview, 1 / (self.count + 1)
        p, level = rows["p_value"], LEVEL / max(len(rows), 1)
        is_far = abs(rows["z"]) > -stdtrit(self.count - 1, level / 2)
        return rows[((p <= level) | ((p <= 2 * least) & is_far)) & (rows["p_joint"] <= max(LEVEL, least))]

    @property
    def rejected(self) -> bool:
        """Whether some statistic of the overview fails. A term may be suggested even if none does."""
        return bool(len(self._failures))

    @property
    def verdict(self) -> str:
        """What the model gets wrong, in which direction, and which term would address it."""
        if not (len(self.overview) or len(self.candidates)):
            return "Every draw is like the data in all that was measured, so this check can say nothing of the model."
        can_suggest = 1 / (self.count + 1) <= LEVEL
        return verdict(self.suggestions, self._failures, len(self.candidates) if can_suggest else None)

    def summary(self) -> Report:
        details = self.details()
        return Report.of(details.title_text, self.verdict, *details.blocks)

    def details(self) -> Report:
        """The tables and notes behind the verdict."""
        blocks: list[Any] = []
        if len(best := leaders(self.suggestions)):
            shown = best[["null", "observed", "expected", "z"]].round({"z": 1})
            shown["p-value"] = best["p_value"].map(p_value_text).to_numpy()
            blocks += ["Suggested terms, best first", shown.set_axis(best["component"])]
        for null, rows in self.overview.groupby("null", sort=False):
            shown = rows.set_index("statistic").drop(columns=["null", "z", "p_joint"]).astype(object)
            shown["p_value"] = rows["p_value"].map(p_value_text).to_numpy()
            shown[""] = np.where(rows["p_value"] <= LEVEL, "misses", "")
            blocks += [
                f"Null: {null}",
                shown.rename(columns={"low": "2.5%", "high": "97.5%", "p_value": "p-value"}),
            ]
        return Report.of(f"Check against {self.count:,} draws", *blocks, *self.notes)

    def plot(self) -> Any:
        """A matplotlib figure with a panel per statistic."""
        from maxent.plots.checks import plot_check

        return plot_check(self.table)
