"""From a fit and a prior to draws, by whichever sampler serves each layer."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from maxent import work
from maxent.estimation.estimate import Estimate
from maxent.estimation.result import Result
from maxent.inference.bayes.unknowns import Affine, Part, Unknowns, held
from maxent.inference.bayes.walking import CHAINS
from observables.errors import InputError, TooLargeError, require, whole_number

NUTS, EXCHANGE = "NUTS", "the exchange algorithm"
_MOST_UNKNOWNS = {NUTS: 1000, EXCHANGE: 100}
_PRIOR_SD = 2.0
_LEAST_COUNT = 10 * CHAINS
_LEANING = 0.7  # a posterior with this share of the prior's sd owes half its precision to it

LogPrior = Callable[[Any], Any]


class Drawn(NamedTuple):
    values: np.ndarray
    names: pd.Index
    method: str
    prior: str
    notes: tuple[str, ...]


class _Normal(NamedTuple):
    """The usual prior in numpy, which spares a posterior by chains a compiled call at every step."""

    scaled: Affine
    """To θ over its sd."""

    def values(self, points: np.ndarray) -> np.ndarray:
        return -(self.scaled(points) ** 2).sum(axis=-1) / 2

    def derivatives(self, u: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
        matrix = self.scaled.matrix
        return float(self.values(u)), -self.scaled(u) @ matrix, -matrix.T @ matrix


def posterior(
    fit: Result, prior_sd: Any, log_prior: LogPrior | None, count: int, rng: np.random.Generator
) -> Drawn:
    if not fit.observed:
        raise InputError(
            "a posterior needs observed complexes, and this fit has only targets, which do not say how much data "
            "they stand for; use maxent.fit"
        )
    require(log_prior is None or callable(log_prior), "log_prior must be a function of θ", log_prior)
    if log_prior is not None and prior_sd is not None:
        raise InputError("give prior_sd or log_prior, not both")
    length, names = -(-whole_number(count, "count", _LEAST_COUNT) // CHAINS), fit.stats.names
    work.require_room(count, 8 * len(names))
    if fit.gathered(lambda each: held(each).mask).all():
        raise InputError("every θ is fixed, so there is nothing for a posterior to say")
    sizes = [each.stats.size for each in fit.estimates]
    places = np.split(np.arange(len(names)), np.cumsum(sizes)[:-1])
    order = fit.in_order(places).to_numpy(int)
    if log_prior is not None:
        values, method = _sampled(fit.estimates, order, log_prior, length, rng)
        return Drawn(values, names, method, "your log_prior", _notes(fit))
    sd = _prior_sd(_PRIOR_SD if prior_sd is None else prior_sd, len(names))
    stacked = sd[np.argsort(order)]
    # Under independent priors, the layers are independent too.
    layers = [
        _sampled([each], slice(None), stacked[own], length, rng)
        for each, own in zip(fit.estimates, places, strict=True)
    ]
    values = np.concatenate([each for each, _ in layers], axis=-1)[..., order]
    methods = " and ".join(dict.fromkeys(method for _, method in layers if method))
    spread = f"sd {sd[0]:g}" if not np.ptp(sd) else f"sd from {sd.min():g} to {sd.max():g}"
    notes = (*_notes(fit), *_leaning(values, sd, names))
    return Drawn(values, names, methods, f"independent normals about 0, with {spread}", notes)


def _prior_sd(given: Any, size: int) -> np.ndarray:
    listed = [*given] if isinstance(given, list | tuple) or np.ndim(given) == 1 else [given] * size
    require(
        len(listed) == size
        and not isinstance(given, pd.Series)  # its labels would be ignored
        and all(isinstance(sd, Real) and not isinstance(sd, bool) and 0 < sd < np.inf for sd in listed),  # type: ignore[operator]
        f"prior_sd must be a finite number above 0, or a list of {size} in the order of fit.theta",
        given,
    )
    return np.array(listed, float)


def _sampled(
    estimates: Sequence[Estimate],
    order: np.ndarray | slice,
    prior: np.ndarray | LogPrior,
    length: int,
    rng: np.random.Generator,
) -> tuple[np.ndarray, str]:
    """The user's θ by chain and draw, and the method. The prior is a function, or the sds of normals."""
    given = np.concatenate([held(each).values for each in estimates])[order]
    if not (size := int(np.isnan(given).sum())):
        return np.tile(given, (CHAINS, length, 1)), ""
    _refuse_past(size, EXCHANGE if any(each.is_sampled for each in estimates) else NUTS)
    unknowns = Unknowns.of(estimates, order)
    if isinstance(prior, np.ndarray) and all(part.is_sampled for part in unknowns.parts):
        scaled = Affine(unknowns.theta.matrix / prior[:, None], unknowns.theta.offset / prior)
        return _by_exchange(unknowns, unknowns.parts, _Normal(scaled), length, rng)

    import jax

    from maxent.inference.bayes.density import Density, exact_factor, normal_prior, own_prior

    with jax.enable_x64(True):
        log_prior = normal_prior(prior) if isinstance(prior, np.ndarray) else own_prior(prior, len(given))
        exact, sampled = [], []
        for part in unknowns.parts:
            with suppress(TooLargeError):  # without its ties, an exact fit's model may need chains
                if not part.is_sampled:
                    exact.append(exact_factor(part))
                    continue
            if part.sign < 0:
                raise TooLargeError(
                    "a posterior must sum over the missing simplices exactly, and there are too many"
                )
            sampled.append(part)
        density = Density(log_prior, unknowns.theta, exact)
        if sampled:
            return _by_exchange(unknowns, sampled, density, length, rng)

        from maxent.inference.bayes.nuts import nuts_draws

        return unknowns.theta(nuts_draws(unknowns, density, length, rng)), NUTS


def _by_exchange(
    unknowns: Unknowns, parts: Sequence[Part], known: Any, length: int, rng: np.random.Generator
) -> tuple[np.ndarray, str]:
    from maxent.inference.bayes.exchange import exchange_draws

    _refuse_past(len(unknowns.start), EXCHANGE)
    return unknowns.theta(exchange_draws(unknowns, parts, known, length, rng)), EXCHANGE


def _refuse_past(size: int, method: str) -> None:
    if size > (limit := _MOST_UNKNOWNS[method]):
        raise TooLargeError(
            f"the model has {size:,} parameters, past the limit of {limit:,} for a posterior by {method}; gw_degree "
            "and gw_cofaces describe degrees with one parameter"
        )


def _notes(fit: Result) -> tuple[str, ...]:
    is_tapered = any(not each.problem.model.is_linear for each in fit.estimates)
    return ("The taper is held as it was fitted, although its centre came from these data.",) * is_tapered


def _leaning(values: np.ndarray, sd: np.ndarray, names: pd.Index) -> list[str]:
    """Where the prior's sd is a choice that shows in the answer."""
    vague = values.std(axis=(0, 1)) > _LEANING * sd
    far = (abs(values.mean(axis=(0, 1))) > 3 * sd) & (np.ptp(values, axis=(0, 1)) > 0)
    texts = (
        "The data say less than the prior about {}.",
        "For {}, the posterior lies over 3 of the prior's sds from 0; a wider prior would pull it less.",
    )
    return [
        text.format(", ".join(own[:3]) + f" and {len(own) - 3:,} more" * (len(own) > 3))
        for text, own in zip(texts, (names[vague], names[far]), strict=True)
        if len(own)
    ]
