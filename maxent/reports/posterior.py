"""A posterior, as the user sees it."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from maxent.inference.bayes.walking import diagnostics
from maxent.reports.report import Report, Reported

_MOST_ROWS = 40


@dataclass(frozen=True, eq=False, repr=False)
class Posterior(Reported):
    """Draws of θ given the data, where P(C) = exp(−θ·x(C)) / Z."""

    values: np.ndarray
    """Shaped (chains, draws, components)."""
    names: pd.Index
    method: str
    prior: str
    notes: tuple[str, ...]

    @cached_property
    def draws(self) -> pd.DataFrame:
        """A row per draw: a column per component, and the number of its "chain"."""
        chains, length, size = self.values.shape
        table = pd.DataFrame(self.values.reshape(-1, size), columns=self.names, copy=True)
        table.insert(size, "chain", np.repeat(range(chains), length), allow_duplicates=True)
        return table

    @cached_property
    def diagnostics(self) -> pd.DataFrame:
        """The effective sample size of the bulk and of the tails, and R-hat, for each component that is not fixed."""
        return diagnostics(self.values, list(self.names)).dropna(how="all")

    @cached_property
    def table(self) -> pd.DataFrame:
        """Mean, sd, median and central 95% interval; the mean's Monte Carlo error; and the diagnostics."""
        draws = self.draws.iloc[:, :-1]
        low, median, high = draws.quantile([0.025, 0.5, 0.975]).to_numpy()
        sd = draws.std().where(draws.max() > draws.min(), 0)
        table = pd.DataFrame({"mean": draws.mean(), "sd": sd, "low": low, "median": median, "high": high})
        table["error"] = (sd / np.sqrt(self.diagnostics["ess"].reindex(self.names))).where(sd > 0, 0)
        return table.join(self.diagnostics)

    def summary(self) -> Report:
        """The posterior in words and a table."""
        chains, length, size = self.values.shape
        is_long, table = size > _MOST_ROWS, self.table
        if is_long:  # terms with one component come first, since vertex parameters would bury them
            table = table.iloc[np.argsort(self.names.str.endswith("]"), kind="stable")[:_MOST_ROWS]]
        shown = table.iloc[:, :5].map("{:.4g}".format).rename(columns={"low": "2.5%", "high": "97.5%"})
        shown["MC error"] = table["error"].map("{:.2g}".format)
        shown["ESS"] = table["ess"].map("{:.0f}".format, na_action="ignore").fillna("fixed")
        shown["R-hat"] = table["r_hat"].map("{:.3f}".format, na_action="ignore").fillna("")
        facts = {
            "Prior": self.prior,
            "Method": self.method,
            "Draws": f"{chains * length:,} in {chains} chains",
        }
        more = [f"{size - _MOST_ROWS:,} more components are in .table."] * is_long
        sign = "P(C) = exp(−θ·x(C)) / Z, so a positive θ suppresses its term."
        return Report.of("Posterior of θ", facts, shown, *more, sign, *self.notes)

    def plot(self) -> Any:
        """A matplotlib figure: a histogram and the chains of each component, or intervals if there are many."""
        from maxent.plots.posterior import plot_posterior

        return plot_posterior(self.values, self.table)

    def to_arviz(self) -> Any:
        """An xarray DataTree for ArviZ 1: the variable "theta", by chain, draw and term."""
        try:
            from arviz_base import from_dict
        except ImportError:
            raise ImportError("to_arviz needs ArviZ 1 or its base: pip install arviz-base") from None
        groups = {"posterior": {"theta": self.values}}
        return from_dict(groups, dims={"theta": ["term"]}, coords={"term": list(self.names)})

    def as_dict(self) -> dict[str, Any]:
        """The summary in plain data, for JSON."""
        facts = {"prior": self.prior, "method": self.method, "count": len(self.draws), "notes": self.notes}
        return facts | {name: column for name, column in self.table.items()}  # noqa: C416
