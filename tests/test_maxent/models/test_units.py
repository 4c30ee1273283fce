"""A covariate's unit and origin change only the meaning of θ. The truth is computed in plain units."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logsumexp
from truth import all_complexes, assert_means

import maxent
import observables as obs
from maxent import Complex, Ensemble, InfeasibleError, InputError, Space

UNIX = 1.7e9
CHANGES = [(1, 0), (1e-14, 0), (1e14, 0), (1, UNIX), (-1e-14, 1e-14 * UNIX)]
RNG = np.random.default_rng(5)
N = 24
TIMES = RNG.integers(-200, 200, N) / 16
KINDS = np.arange(N) % 3
GRAPH = Complex([each for each in combinations(range(N), 2) if RNG.random() < 0.4], range(N))
FILLED = GRAPH.with_layer(GRAPH.candidates(2)[RNG.random(GRAPH.phi(2)) < 0.5])
PAIRS = np.array(list(combinations(range(N), 2)))
SMALL = Complex([(1, 2, 3), (2, 4), (3, 4), (1, 5), (4, 5)])


def timed(c, unit=1, origin=0):
    n = c.f(0)
    return c.with_attributes(pd.DataFrame({"t": unit * TIMES[:n] + origin, "g": KINDS[:n]}, c.vertices))


def regression(design, present):
    """θ, its standard errors, the log-likelihood and the probabilities of a plain logistic regression."""
    theta = np.zeros(design.shape[1])
    for _ in range(30):
        p = expit(-design @ theta)
        covariance = np.linalg.inv(design.T * p * (1 - p) @ design)
        theta += covariance @ ((p - present) @ design)
    return theta, np.diag(covariance) ** 0.5, np.log(np.where(present, p, 1 - p)).sum(), p


def holds(c, rows):
    return np.array([tuple(row) in c for row in rows.tolist()])


def close(found, truth, rel=1e-6):
    """The default allows for an origin that leaves nine of a float's sixteen digits."""
    return np.ravel(found).tolist() == pytest.approx(np.ravel(truth).tolist(), rel=rel, abs=0)


def own_total(c):
    return c.attributes["t"].to_numpy()[c.rows(1)].sum()


SPANS = {
    "f(1)": np.ones((len(PAIRS), 1)),
    "-1e-9 * f(1)": np.ones((len(PAIRS), 1)),
    'activity("g")': np.eye(3)[KINDS[PAIRS]].sum(axis=1),
    'mix("g")': np.eye(6)[np.unique(np.sort(KINDS[PAIRS]), axis=0, return_inverse=True)[1].ravel()],
    "degree(1)": np.eye(N)[PAIRS].sum(axis=1),
    obs.weighted(lambda edge: 1.0, name="one"): np.ones((len(PAIRS), 1)),
    obs.match("g") + obs.weighted(lambda edge: (edge[0] - edge[1]) % 3 > 0): np.eye(2)[
        np.equal(*KINDS[PAIRS].T).astype(int)
    ],
}


@pytest.mark.parametrize(("unit", "origin"), CHANGES)
@pytest.mark.parametrize("span", SPANS, ids=str)
def test_independent_edges(span, unit, origin, tmp_path):
    gaps = np.ptp(TIMES[PAIRS], axis=1)
    if span == "degree(1)":  # which already holds any total
        term, column = obs.weighted(lambda edge: unit * np.ptp(TIMES[list(edge)]) + origin, name="gap"), gaps
    else:
        term, column = obs.total("t"), TIMES[PAIRS].sum(axis=1)
    theta, stderr, likelihood, p = regression(np.c_[SPANS[span], column], holds(GRAPH, PAIRS))
    c = timed(GRAPH, unit, origin)
    fit = maxent.fit(c, span + term)
    fit.save(tmp_path / "fit.json")
    for each in (fit, maxent.load(tmp_path / "fit.json", [own for own in fit.terms if own.source] or None)):
        assert each.status == "converged"
        assert close(
            [each.theta.iloc[-1] * unit, each.stderr.iloc[-1] * abs(unit)], [theta[-1], stderr[-1]], 1e-5
        )
        assert close([each.log_likelihood, each.ensemble.log_prob(c), -each.entropy], [likelihood] * 3)
        assert close(each.predict(PAIRS), p) and close(each.mean, each.target, 1e-9)
        assert close(each.ensemble.mean(each.terms), each.target, 1e-9)
        assert each.ensemble.sample(2, seed=1) == fit.ensemble.sample(2, seed=1)


@pytest.mark.parametrize(("unit", "origin"), CHANGES)
def test_layers_and_pools(unit, origin):
    c, triples = timed(FILLED, unit, origin), GRAPH.candidates(2)
    fit = maxent.fit(c, 'f(1) + total("t") + f(2) + spread("t", 2) + total("t", 2)', layered=True)
    lower = regression(np.c_[np.ones(len(PAIRS)), TIMES[PAIRS].sum(axis=1)], holds(c, PAIRS))
    design = np.c_[np.ones(len(triples)), np.ptp(TIMES[triples], axis=1), TIMES[triples].sum(axis=1)]
    upper = regression(design, holds(c, triples))
    assert close(fit.theta.iloc[[1, 3, 4]] * [unit, abs(unit), unit], [lower[0][1], *upper[0][1:]], 1e-5)
    assert close(fit.theta["f(2)"], upper[0][0] - 3 * origin / unit * upper[0][2], 1e-5)
    assert close([fit.log_likelihood, fit.ensemble.log_prob(c)], [lower[2] + upper[2]] * 2)
    assert_means(
        fit.null(given=1).simulate('f(2) + spread("t", 2)', 200, seed=1) / [1, abs(unit)],
        (upper[3] @ design)[:2],
    )

    other = Complex([edge for edge in GRAPH.simplices(1) if max(edge) < 12 and sum(edge) % 4], range(12))
    few = PAIRS[PAIRS[:, 1] < 12]
    sums = TIMES[np.r_[PAIRS, few, few]].sum(axis=1)
    theta, stderr, likelihood, _ = regression(
        np.c_[np.ones(len(sums)), sums], np.r_[holds(GRAPH, PAIRS), holds(other, few), holds(other, few)]
    )
    pooled = maxent.fit([timed(each, unit, origin) for each in (GRAPH, other, other)], 'total("t") + f(1)')
    found = [pooled.theta.iloc[0] * unit, pooled.stderr.iloc[0] * abs(unit), pooled.log_likelihood]
    assert close(found, [theta[1], stderr[1], likelihood], 1e-5)


def enumerated(columns, observed, log_weights=0):
    """θ, its standard errors and the log-likelihood, from a row of statistics for every complex."""
    theta = np.zeros(len(observed))
    for _ in range(200):
        logs = log_weights - (columns - observed) @ theta
        p = np.exp(logs - logsumexp(logs))
        inverse = np.linalg.inv(np.cov(columns.T, aweights=p, ddof=0))
        theta += inverse @ (p @ columns - observed) / 3
    return theta, np.diag(inverse) ** 0.5, -logsumexp(logs)


def plain_row(c):
    return [c.f(1), c.f(2), TIMES[c.rows(1)].sum()]


@pytest.fixture(scope="module")
def table():
    return np.array([plain_row(c) for c in all_complexes(5) if c.dim < 3])


@pytest.mark.parametrize(("unit", "origin"), CHANGES)
@pytest.mark.parametrize("term", [obs.total("t"), obs.observable(own_total, reads=1)], ids=str)
def test_tables_and_targets(table, term, unit, origin):
    theta, stderr, likelihood = enumerated(table, plain_row(SMALL))
    c, terms = timed(SMALL, unit, origin), obs.f(1) + 1e-14 * obs.f(2) + term
    fit = maxent.fit(c, terms)
    assert close([fit.log_likelihood, fit.ensemble.log_prob(c)], [likelihood] * 2)
    solved = maxent.solve(fit.space, dict(zip(terms, fit.target, strict=True)))
    for each in (fit, solved):
        assert close(each.theta.iloc[1:] * [1e-14, unit], theta[1:], 1e-5)
        assert close(each.stderr.iloc[1:] * [1e-14, abs(unit)], stderr[1:], 1e-5)
    many = maxent.solve_many(fit.space, pd.DataFrame([fit.target.tolist()], columns=list(terms)))
    assert close(many, fit.theta, 1e-5)
    assert close(Ensemble(fit.space, dict(zip(terms, fit.theta, strict=True))).log_prob(c), likelihood)


def test_a_constant_in_a_function(table):
    theta, _, likelihood = enumerated(table[:, :2], plain_row(SMALL)[:2])
    fit = maxent.fit(SMALL, obs.f(1) + obs.observable(lambda c: c.f(2) + UNIX, symmetric=True))
    assert close(
        [*fit.theta, fit.log_likelihood, fit.ensemble.log_prob(SMALL)], [*theta, likelihood, likelihood]
    )
    assert close(fit.log_z, -fit.theta @ fit.target - likelihood, 1e-12)


@pytest.mark.parametrize(("unit", "origin"), CHANGES)
def test_tapers(table, unit, origin):
    observed = np.array(plain_row(SMALL))
    c, terms = timed(SMALL, unit, origin), f'f(1) + {unit} * f(2) + total("t")'
    cases = [(True, [1 / 7, 1, 0])] + [({'total("t")': 0.01 / unit**2}, [0, 0, 0.01])] * (not origin)
    for taper, tau in cases:
        theta, _, likelihood = enumerated(table, observed, -((table - observed) ** 2) @ tau)
        fit = maxent.fit(c, terms, taper=taper)
        assert close([*fit.theta.iloc[1:] * unit, fit.log_likelihood], [*theta[1:], likelihood], 1e-5)
    if origin:
        with pytest.raises(InputError, match="cannot be tapered, because its origin"):
            maxent.fit(c, terms, taper='total("t")')
    else:
        named, plain = (maxent.fit(each, terms, taper='total("t")') for each in (c, timed(SMALL)))
        assert close(named.log_likelihood, plain.log_likelihood)


def own_change(c):
    return UNIX + c.simplex[0] + c.simplex[1] if c.size == 2 else 0


@pytest.mark.parametrize(
    ("term", "unit", "origin"),
    [
        *((obs.total("t"), *change) for change in CHANGES[1:4]),
        (obs.weighted(lambda edge: 1e-14 * (UNIX + sum(edge)), name="w"), 1e-14, None),
        (obs.observable(lambda c: UNIX * c.f(1) + c.rows(1).sum(), reads=1, change=own_change), 1, None),
    ],
)
def test_chains(term, unit, origin, tmp_path):
    c = Complex([(1, 2), (1, 3), (2, 3), (3, 4), (4, 5), (5, 6), (4, 6), (1, 6), (2, 4)])
    plain = obs.weighted(sum) if origin is None else obs.total("t")
    exact = maxent.fit(timed(c), "f(1) + gw_s_star(0.3)" + plain)
    c = timed(c, unit, origin or 0)
    fit = maxent.fit(c, "f(1) + 1e-14 * gw_s_star(0.3)" + term, method="mcmc", seed=1)
    scales = [1e-14, unit]
    errors = fit.error.theta.to_numpy()[1:] * scales
    assert (abs(fit.theta.to_numpy()[1:] * scales - exact.theta.to_numpy()[1:]) < 4.5 * errors).all()
    assert (errors < 0.1 * exact.stderr.to_numpy()[1:]).all()
    assert abs(fit.log_likelihood - exact.log_likelihood) < 4.5 * fit.error.log_likelihood
    assert_means(fit.ensemble.simulate(fit.terms, 300, seed=1) / fit.target, 1)
    fit.save(tmp_path / "fit.json")
    loaded = maxent.load(tmp_path / "fit.json", [term])
    assert loaded.ensemble.sample(3, seed=1) == fit.ensemble.sample(3, seed=1)
    assert close(loaded.ensemble.log_prob(c), fit.log_likelihood)


@pytest.mark.parametrize("unit", [1e-14, -2, 1e14])
def test_scaled_degrees(unit):
    plain, fit = (
        maxent.fit(timed(GRAPH), each + 'match("g")') for each in (obs.degree(1), unit * obs.degree(1))
    )
    scales = np.r_[[unit] * N, 1]
    assert close(fit.intervals()["corrected"] * scales, plain.intervals()["corrected"], 1e-9)
    assert close(fit.stderr * abs(scales), plain.stderr, 1e-9)


@pytest.mark.parametrize(("unit", "origin"), CHANGES)
def test_redundant_terms(unit, origin):
    c = timed(GRAPH, unit, origin)
    degrees = maxent.fit(c, "degree(1)")
    fit = maxent.fit(c, 'degree(1) + total("t")')
    assert np.isnan(fit.theta.iloc[-1]) and close(fit.theta.iloc[:-1], degrees.theta)
    fit = maxent.fit(c, 'match("g") + mix("g") + total("t")')
    assert fit.theta.isna().sum() == 1
    shown = Ensemble(fit.space, fit.theta.fillna(0))
    assert close(shown.log_prob(c), fit.log_likelihood)


@pytest.mark.parametrize(("unit", "origin"), CHANGES[:4])
def test_boundaries_and_refusals(unit, origin, tmp_path):
    sums = TIMES[PAIRS].sum(axis=1)
    values, counts = np.unique(sums, return_counts=True)
    edge = values[len(values) // 3 :][counts[len(values) // 3 :] == 2][0]
    present = sums < edge
    present[np.argmax(sums == edge)] = True
    c = timed(Complex(PAIRS[present], range(N)), 2.0 ** round(np.log2(unit)), origin)
    fit = maxent.fit(c, 'f(1) + total("t")')
    fit.save(tmp_path / "fit.json")
    beyond = Complex(PAIRS[sums <= values[values > edge][0]], range(N))
    for each in (fit, maxent.load(tmp_path / "fit.json")):
        assert each.status == "boundary" and each.theta.iloc[1] == np.inf
        assert close([each.log_likelihood, each.ensemble.log_prob(c)], [np.log(0.25)] * 2)
        assert each.ensemble.log_prob(beyond) == -np.inf
        assert each.predict(PAIRS).tolist() == pytest.approx(0.5 * (sums == edge) + (sums < edge))
    target = 3 * (2 * origin + 100 * unit)
    with pytest.raises(InfeasibleError) as refusal:
        maxent.solve(fit.space, {"f(1)": 3, 'total("t")': target})
    assert f'total("t", 1) = {target:.15g}' in str(refusal.value)


@pytest.mark.parametrize("large", [1e8, -1e8, 1e13])
@pytest.mark.parametrize("max_dim", [1, 2])
@pytest.mark.parametrize("chance", [0.3, 1e-9])
def test_weights_far_apart(large, max_dim, chance):
    """Whether θ is set by the large weight, or by the small ones once the large is all but ruled out."""
    w = obs.weighted({(1, 2): -1, (2, 3): large, (1, 3): 0.5})
    space, theta = Space(4, max_dim), [0.4, np.log(1 / chance) / large]
    members = list(space)
    rows = np.array([[c.f(1), w(c)] for c in members])
    for truth in (theta, [0.4, 0.7 * np.sign(large)]):
        logs = -(rows - rows[np.argmin(rows @ truth)]) @ truth
        means = np.exp(logs - logsumexp(logs)) @ rows
        assert close(maxent.solve(space, {"f(1)": means[0], w: means[1]}).theta, truth)


@pytest.mark.parametrize(
    ("weights", "data"),
    [
        ([-1e8, -1e8, 0.5, 0.5, -1e8, -1e8], [1, 1, 1, 0, 1, 1]),
        ([-1e8, 0.3, 0.7, 0.7, 2, -1e8], [1, 1, 1, 0, 0, 1]),
    ],
)
def test_a_boundary_among_small_weights(weights, data):
    """Each threshold leaves two edges of equal weight undecided, unless rounding hides them."""
    pairs = list(combinations(range(4), 2))
    c = Complex([pair for pair, present in zip(pairs, data, strict=True) if present], range(4))
    fit = maxent.fit([c] * 3, obs.weighted(dict(zip(pairs, weights, strict=True))) + obs.f(1))
    assert fit.status == "boundary" and close(fit.log_likelihood, 3 * np.log(0.25))
    extreme = {pair: w * 1e5 if w < 0 else w for pair, w in zip(pairs, weights, strict=True)}
    with pytest.raises(maxent.ConvergenceError, match="rounding hides the small ones"):
        maxent.fit(c, obs.weighted(extreme) + obs.f(1))


@pytest.mark.parametrize("seed", range(4))
def test_a_boundary_in_an_upper_layer(seed):
    times, triples = np.random.default_rng(seed).normal(0, 30, N), GRAPH.candidates(2)
    c = GRAPH.with_layer(triples[times[triples].sum(axis=1) < 0])
    c = c.with_attributes(pd.DataFrame({"t": times + UNIX}))
    fit = maxent.fit(c, 'f(1) + f(2) + total("t", 2)', layered=True)
    assert fit.status == "boundary" and fit.null(given=1).sample(1, seed=1) == [c]
    assert close(fit.ensemble.log_prob(c), maxent.fit(c, "f(1)").log_likelihood)


def test_mistakes_in_a_mapping_are_named():
    for mapping, text in [
        ({(1, 1): 1}, r"\(1, 1\) repeats a vertex"),
        ({(1, 2, 2): 1}, "repeats a vertex"),
        ({(1, 2, 3): 1}, r"must have 2 vertices, but \(1, 2, 3\) has 3"),
        ({(1, 2): 1, (2, 1): 2}, "listed twice"),
    ]:
        with pytest.raises(InputError, match=text):
            obs.weighted(mapping)
    w = obs.weighted({(1, 2): 1, (1, 4): 1, (5, 0): 2})
    for call in (
        lambda: maxent.fit(SMALL, obs.f(1) + 2 * w),
        lambda: maxent.fit([SMALL, Complex([(1, 7)])], w, layered=True),
        lambda: maxent.solve(Space(5), {w: 1}),
        lambda: Ensemble(Space(5), {"f(1)": 0}).mean(w),
    ):
        with pytest.raises(InputError, match=r"lists \(0, 5\), but there is no vertex 0"):
            call()
    assert w(SMALL) == 1


def test_a_listed_vertex_need_be_in_only_one_pooled_complex(tmp_path):
    w = obs.weighted({(1, 2): 1, (1, 4): 1, (5, 0): 1})
    fit = maxent.fit([SMALL, Complex([(0, 5), (5, 7)])], w + obs.f(1) + obs.f(2), layered=True)
    assert fit.theta.iloc[:2].sum() == pytest.approx(-np.log(2)) and "redrawn" in fit.summary()
    fit.save(tmp_path / "fit.json")
    assert set(fit.test(w, 20, seed=1)["observed"]) == {2}  # (1, 4) is absent
    assert maxent.load(tmp_path / "fit.json", [w]).theta.equals(fit.theta)
