"""Curves for the distributions of S* and T*, and how well they fit. Each takes a histogram of factors."""

import numpy as np
import pandas as pd
from scipy.optimize import least_squares, minimize
from scipy.special import erfcx, log_ndtr

LEAST_VALUES = 3
_COLLAPSED = 0.02  # a σ this small on whole numbers is the limit σ → 0


def equation_1(x: np.ndarray, a: float, b: float, c: float) -> np.ndarray:
    """c (b x^−a)^ln x."""
    logs = np.log(x)
    return c * np.exp(logs * (np.log(b) - a * logs))


def log_equation_2(x: np.ndarray, rate: float, mu: float, sigma: float) -> np.ndarray:
    """The logarithm of the exponentially modified Gaussian; at σ = 0, of an exponential from μ."""
    gap = np.asarray(x, float) - mu
    if sigma == 0:
        return np.where(gap >= 0, np.log(rate) - rate * gap, -np.inf)
    z = rate * sigma - gap / sigma
    # Left of the peak erfc underflows while its factor overflows, so there the two are taken together.
    left = np.log(erfcx(np.maximum(z, 0) / np.sqrt(2)) / 2) - (gap / sigma) ** 2 / 2
    return np.log(rate) + np.where(
        z > 0, left, (rate * sigma) ** 2 / 2 - rate * gap + log_ndtr(-np.minimum(z, 0))
    )


def equation_2(x: np.ndarray, rate: float, mu: float, sigma: float) -> np.ndarray:
    return np.exp(log_equation_2(x, rate, mu, sigma))


def frequencies(histogram: np.ndarray, first: int) -> tuple[np.ndarray, np.ndarray]:
    """The factors from `first` up that occur, and their shares."""
    x = np.flatnonzero(histogram[first:]) + first
    return x, histogram[x] / max(histogram[x].sum(), 1)


def mnd(actual: np.ndarray, modelled: np.ndarray | float) -> float:
    """Mean normalised deviation."""
    return float(np.mean(abs(modelled - actual) / actual))


def constant_mnd(actual: np.ndarray) -> float:
    """That of the best horizontal line, which is the median weighted by 1 / frequency."""
    return (
        mnd(actual, np.quantile(actual, 0.5, weights=1 / actual, method="inverted_cdf"))
        if len(actual)
        else np.nan
    )


def _least_squares(x: np.ndarray, y: np.ndarray) -> tuple[float, float, float]:
    design = np.column_stack([-(np.log(x) ** 2), np.log(x), np.ones(len(x))])
    start = np.linalg.lstsq(design * y[:, None], np.log(y) * y, rcond=None)[0]

    def curve(parameters: np.ndarray) -> np.ndarray:
        return np.exp((design @ parameters).clip(max=50))

    a, log_b, log_c = least_squares(
        lambda each: curve(each) - y,
        start,
        lambda each: design * curve(each)[:, None],
        xtol=1e-13,
        ftol=1e-13,
        gtol=1e-13,
    ).x
    return a, np.exp(np.clip(log_b, -700, 700)), np.exp(np.clip(log_c, -700, 700))


def fit_s_star(histogram: np.ndarray) -> pd.Series:
    """Equation 1 by unweighted least squares on the factors of 1 or more that occur."""
    x, y = frequencies(histogram, 1)
    parameters = _least_squares(x, y) if len(x) >= LEAST_VALUES else (np.nan,) * 3
    return pd.Series(
        [*parameters, mnd(y, equation_1(x, *parameters)) if len(x) else np.nan], ["a", "b", "c", "mnd"]
    )


def fit_piecewise(histogram: np.ndarray) -> pd.Series:
    """Equation 1 up to a knot, and scale · x^−exponent beyond it; the knot is the one with the least MND."""
    x, y = frequencies(histogram, 1)
    best = pd.Series(np.nan, ["a", "b", "c", "knot", "scale", "exponent", "mnd"])
    for head in np.unique(np.geomspace(4, len(x) - 3, 25).round().astype(int)) if len(x) >= 7 else ():
        slope, intercept = np.polyfit(np.log(x[head:]), np.log(y[head:]), 1)
        fit = pd.Series(
            [*_least_squares(x[:head], y[:head]), x[head - 1], np.exp(min(intercept, 700)), -slope, np.nan],
            best.index,
        )
        fit["mnd"] = mnd(y, piecewise(x, fit))
        best = best if best["mnd"] <= fit["mnd"] else fit
    return best


def piecewise(x: np.ndarray, fit: pd.Series) -> np.ndarray:
    head = equation_1(np.minimum(x, fit["knot"]), *fit[["a", "b", "c"]])
    return np.where(x <= fit["knot"], head, fit["scale"] * np.maximum(x, fit["knot"]) ** -fit["exponent"])


def fit_t_star(histogram: np.ndarray) -> pd.Series:
    """Equation 2 by maximum likelihood, zeros included.

    On whole numbers σ → 0 can score higher and fit far worse, so the answer is the interior maximum near the
    moments. Only where there is none is it that limit: an exponential from 0.
    """
    x, y = frequencies(histogram, 0)
    if len(x) < 2:
        return pd.Series(np.nan, ["lambda", "mu", "sigma", "mnd"])
    mean = y @ x
    sd = np.sqrt(y @ (x - mean) ** 2)
    tail = sd * np.clip(np.cbrt(y @ (x - mean) ** 3 / sd**3 / 2), 0.3, 0.9)

    def parameters(point: np.ndarray) -> tuple[float, float, float]:
        return np.exp(-point[0]), point[1], np.exp(max(point[2], -7))

    start = [np.log(tail), mean - tail, np.log(sd**2 - tail**2) / 2]
    point = minimize(
        lambda each: -y @ log_equation_2(x, *parameters(each)),
        start,
        method="Nelder-Mead",
        options={"xatol": 1e-6, "fatol": 1e-12, "maxfev": 3000},
    ).x
    found = parameters(point) if parameters(point)[2] > _COLLAPSED else (1 / mean, 0.0, 0.0)
    return pd.Series([*found, mnd(y, equation_2(x, *found))], ["lambda", "mu", "sigma", "mnd"])


def ks_distance(first: np.ndarray, second: np.ndarray) -> float:
    """The Kolmogorov–Smirnov distance between two histograms; 1 if one is empty."""
    length = max(len(first), len(second), 1)
    shares = [
        np.cumsum(np.pad(each, (0, length - len(each)))) / max(each.sum(), 1) for each in (first, second)
    ]
    return float(abs(shares[0] - shares[1]).max())
