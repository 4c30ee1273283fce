"""θ that are given, and decays that are not, against brute force."""

import ergmx
import networkx as nx
import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import logsumexp

import maxent
import observables as obs
from maxent import Complex, Ensemble, InputError, Space

AGES = {"age": {v: 2000.0 + 100 * v**2 for v in range(1, 6)}}
C = Complex([(1, 2, 3), (2, 4), (3, 4), (4, 5)], attributes=AGES)
SPACE = Space(5, 2, attributes=AGES)
TERMS = obs.parse('f(1) + f(2) + total("age")')


@pytest.fixture(scope="module")
def table():
    return np.array([[term(c) for term in TERMS] for c in SPACE])


def most_likely(loss, start):
    return minimize(
        loss, start, method="Nelder-Mead", options={"xatol": 1e-8, "fatol": 1e-12, "maxiter": 5000}
    )


def is_near(fit, theta):
    return (abs(fit.theta - theta) <= 4 * fit.error.theta + 1e-5 * np.abs(theta)).all()


@pytest.mark.parametrize("method", ["exact", "mcmc"])
@pytest.mark.parametrize(
    "fixed", [{"f(2)": 0.5}, {"f(1)": 2, obs.f(2): -1}, {'total("age", 1)': 1e-4}], ids=str
)
def test_fixed_terms(table, fixed, method, tmp_path):
    x, units = np.array([term(C) for term in TERMS]), np.array([1, 1, 1e-4])
    given = np.array(
        [{str(key): each for key, each in fixed.items()}.get(term.name, np.nan) for term in TERMS]
    )

    def whole(free):
        theta = given.copy()
        theta[np.isnan(given)] = free * units[np.isnan(given)]
        return theta

    best = most_likely(lambda free: logsumexp((x - table) @ whole(free)), np.ones(3 - len(fixed)))
    fit = maxent.fit(C, TERMS, fixed=fixed, method=method, seed=1)
    assert is_near(fit, whole(best.x)) and fit.stderr.isna().tolist() == (~np.isnan(given)).tolist()
    assert abs(fit.aic - 2 * (3 - len(fixed) + best.fun)) < 8 * fit.error.log_likelihood + 1e-6
    fit.save(tmp_path / "fit.json")
    assert str(maxent.load(tmp_path / "fit.json")).count("fixed") == str(fit).count("fixed") == len(fixed)


@pytest.mark.parametrize("method", ["exact", "mcmc"])
def test_an_infinite_theta_forbids(table, method):
    allowed, graph = table[table[:, 1] == 0, 0], C.skeleton(1)
    best = most_likely(lambda theta: logsumexp((6 - allowed) * theta), [1.0])
    fit = maxent.fit(graph, "f(1) + f(2)", fixed={"f(2)": np.inf}, method=method, seed=1)
    assert fit.theta["f(2)"] == np.inf and fit.parameters == 1 and fit.status == "converged"
    assert abs(fit.theta["f(1)"] - best.x[0]) <= 4 * fit.error.theta["f(1)"] + 1e-5
    with pytest.raises(InputError, match="could not occur"):
        maxent.fit(C, "f(1) + f(2)", fixed={"f(2)": np.inf}, method=method)


def test_fixed_in_layers_and_on_large_graphs():
    fit = maxent.fit(C, "f(1) + f(2)", layered=True, fixed={"f(2)": 1.0})
    assert fit.p.tolist() == pytest.approx([0.6, 1 / (1 + np.e)])
    assert (fit.bootstrap(3, seed=1)["f(2)"] == 1).all()
    free = maxent.fit(graph := nx.karate_club_graph(), terms := "f(1) + gw_s_star(0.5)", seed=1)
    fit = maxent.fit(graph, terms, fixed=free.theta[1:], seed=1)
    assert abs(fit.theta - free.theta).iloc[0] < 4 * np.hypot(fit.error.theta, free.error.theta).iloc[0]
    for bad in ({"f(3)": 1}, {"f(1)": np.nan}, {"f(1)": [1, 2]}, 3):
        with pytest.raises(InputError, match="fixed"):
            maxent.fit(C, "f(1) + f(2)", fixed=bad)


@pytest.mark.parametrize("method", ["exact", "mcmc"])
@pytest.mark.parametrize("kind", [obs.gw_s_star, obs.gw_degree])
def test_a_decay(kind, method, tmp_path):
    space = Space(5, 1)
    data = Ensemble(space, {"f(1)": 1.5, kind(0.6): -1.2}).sample(3000, seed=1)
    factors = obs.s_star_factors if kind is obs.gw_s_star else lambda c: np.bincount(c.rows(1).ravel())

    def counts(complexes):
        return np.array([[c.f(1), *np.bincount(factors(c), minlength=5)[1:]] for c in complexes])

    everyone, seen = counts(space), counts(data).sum(axis=0)

    def natural(point):
        return np.r_[point[0], point[1] * np.exp(point[2]) * (1 - (1 - np.exp(-point[2])) ** np.arange(1, 5))]

    best = most_likely(
        lambda at: seen @ natural(at) + len(data) * logsumexp(-everyone @ natural(at)), [1, -1, 0.5]
    ).x
    fit = maxent.fit(data, obs.f(1) + kind(0.3, estimate=True), method=method, seed=1)
    own = fit.theta.to_numpy()
    slopes = np.array([(natural(own + step) - natural(own - step)) / 2e-5 for step in 1e-5 * np.eye(3)])
    covariance = np.cov(everyone.T, aweights=np.exp(-everyone @ natural(own)), ddof=0)
    stderr = np.sqrt(np.diag(np.linalg.inv(len(data) * slopes @ covariance @ slopes.T)))
    assert is_near(fit, best) and fit.parameters == 3
    assert fit.stderr.tolist() == pytest.approx(stderr, rel=1e-3 if method == "exact" else 0.3)
    fit.save(tmp_path / "fit.json")
    again = maxent.load(tmp_path / "fit.json")
    assert again.theta.equals(fit.theta) and again.ensemble.theta.tolist() == pytest.approx(
        fit.theta.tolist()
    )


def test_a_decay_agrees_with_ergmx():
    graph = ergmx.datasets.load("zach")
    peer = np.array([*dict(ergmx.ergm(graph, "edges + gwesp(0.5)", seed=1, eval_loglik=False).coef).values()])
    fit = maxent.fit(graph.to_networkx(), "f(1) + gw_s_star(0.5, estimate=True)", seed=1)
    assert (
        abs(fit.theta - peer * [-1, -1, 1]) < 4 * fit.stderr / 500**0.5
    ).all()  # the peer's effective size


def test_a_decay_that_the_data_cannot_determine():
    fit = maxent.fit([Complex([(1, 2, 3)]), Complex([(1, 2)], [3])], "f(1) + gw_s_star(0.5, estimate=True)")
    assert np.isnan(fit.theta["gw_s_star α"]) and "cannot determine" in str(fit)
    with pytest.raises(InputError, match="only from data"):
        Ensemble(SPACE, {"gw_degree(1, estimate=True)": [1, 1]})
