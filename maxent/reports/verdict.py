"""A check in a few sentences."""

from typing import Any

import pandas as pd

_TERMS_SHOWN, _FAILURES_NAMED = 5, 3
_PARTS = ("formation", "persistence")
_ONLY_NULLS = ("fitted", "given", "uniform", "configuration")
_COUNTED = {
    "f(0)": "vertices",
    "f(1)": "edges",
    "f(2)": "triangles",
    "phi(2)": "closed triangles",
    "betti(0)": "components",
    "betti(1)": "loops",
    "betti(2)": "cavities",
}


def leaders(suggestions: pd.DataFrame) -> pd.DataFrame:
    """The best few, with one decay for each kind of term."""
    kinds = suggestions.index.astype(str).str.replace(r"^(gw_.*[( ])[\d.]+\)$", r"\1", regex=True)
    return suggestions[~suggestions.assign(kind=kinds).duplicated(["kind", "null"])].head(_TERMS_SHOWN)


def verdict(suggestions: pd.DataFrame, failures: pd.DataFrame, tried: int | None) -> str:
    """`tried` is the number of candidate terms, or None if the draws were too few to single one out."""
    failed = _failed(failures)
    if len(suggestions):
        best, *others = leaders(suggestions).itertuples()
        more = ", ".join(map(_named, others))
        rest = f"Next best: {more}. These may be signs of the same fault, so add one at a time." * bool(
            others
        )
        passed = "No statistic in the tables rejects the model by itself."
        return " ".join(filter(None, [_advice(best), best.note, rest, failed or passed]))
    if tried is None:
        search = " The draws are too few to suggest a term."
    else:
        search = f" Of {tried} candidate term{'s' * (tried > 1)}, none would clearly help." * bool(tried)
    return (failed or "Nothing here rejects the model.") + search


def _named(row: Any) -> str:
    return row.Index + f" to {row.null}" * (row.null in _PARTS)


def _advice(row: Any) -> str:
    subject = "" if row.component == row.Index else f"{row.component} is "
    figures = f"{subject}{_rounded(row.observed)} against {_rounded(row.expected)}, z = {row.z:.1f}"
    return f"Add {_named(row)}: the data have {row.finding} than the model expects ({figures})."


def _failed(failures: pd.DataFrame) -> str:
    if not len(failures):
        return ""
    worst = failures.sort_values("z", key=abs, ascending=False).drop_duplicates("statistic")
    named = [_failure(row) for row in worst.head(_FAILURES_NAMED).itertuples()]
    others = len(worst) - len(named)
    rest = f"; and {others} more statistic{'s miss' if others > 1 else ' misses'}" * bool(others)
    return f"The data are unlike the model's draws: they have {'; '.join(named)}{rest}."


def _failure(row: Any) -> str:
    is_above, name = row.observed > row.mean, row.statistic.removesuffix(" (mean)")
    if name == row.statistic:
        what = f"{'more' if is_above else 'fewer'} {_COUNTED[name]}" if name in _COUNTED else ""
        what = what or f"a {'higher' if is_above else 'lower'} {name}"
    elif row.low <= row.observed <= row.high:
        what = f"another distribution of {name}"
        return what + f" ({row.null})" * (row.null not in _ONLY_NULLS)
    else:
        what = f"a {'higher' if is_above else 'lower'} mean of {name}"
    where = f", {row.null}" * (row.null not in _ONLY_NULLS)
    return f"{what} ({_rounded(row.observed)} against {_rounded(row.mean)}{where})"


def _rounded(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value + 0.0:.4g}"
