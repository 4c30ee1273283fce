"""Missing simplices against the likelihood summed over every complex."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize
from scipy.special import expit, logit, logsumexp, softmax
from truth import all_complexes, assert_means

import maxent
import observables as obs
from maxent import Complex, InputError, Space

EVERY = [c for c in all_complexes(5) if c.dim <= 2]
DATA = Complex([(1, 2, 3), (2, 4), (3, 4), (4, 5), (2, 5)])
MISSING = [(1, 4), (2, 3, 4)]
UNKNOWN = {(1, 4), (1, 2, 4), (1, 3, 4), (2, 3, 4)}
AGREES = np.array([set(c.simplices()) - UNKNOWN == set(DATA.simplices()) for c in EVERY])


def brute(terms):
    """θ, its standard errors, the log-likelihood, and each completion's probability."""
    rows = np.array([[term(c) for term in obs.parse(terms)] for c in EVERY])

    def loss(theta):
        return logsumexp(-rows @ theta) - logsumexp(-rows[AGREES] @ theta)

    found = minimize(loss, np.zeros(rows.shape[1]), method="BFGS", jac="3-point", options={"gtol": 1e-9})
    whole, seen = (
        np.cov(each.T, aweights=softmax(-each @ found.x), bias=True) for each in (rows, rows[AGREES])
    )
    return (
        found.x,
        np.sqrt(np.diag(np.linalg.inv(whole - seen))),
        -found.fun,
        softmax(-rows[AGREES] @ found.x),
    )


@pytest.mark.parametrize("terms", ["f(1) + f(2)", "f(1) + 1000 * f(2) + s_star(1)"])
@pytest.mark.parametrize("method", ["exact", "mcmc"])
def test_against_every_complex(terms, method, tmp_path):
    theta, stderr, log_likelihood, chances = brute(terms.replace("1000 * ", ""))
    fit = maxent.fit(DATA, terms, missing=MISSING, method=method, seed=1)
    units = np.array([1000 if "1000" in name else 1 for name in fit.theta.index])
    assert (abs(fit.theta * units - theta) <= 1e-6 + 4 * fit.error.theta * units).all()
    np.testing.assert_allclose(fit.stderr * units, stderr, rtol=1e-5 if method == "exact" else 0.15)
    assert fit.log_likelihood == pytest.approx(log_likelihood, abs=1e-9 + 4 * fit.error.log_likelihood)
    completions = [c for c, agrees in zip(EVERY, AGREES, strict=True) if agrees]
    expected = {simplex: chances @ [simplex in c for c in completions] for simplex in UNKNOWN}
    assert fit.predict().to_dict() == pytest.approx(expected, abs=1e-6 if method == "exact" else 0.03)
    assert fit.predict([(4, 1)]).item() == fit.predict()[[(1, 4)]].item()
    fit.save(tmp_path / "fit.json")
    again = maxent.load(tmp_path / "fit.json")
    assert str(again) == str(fit)
    pd.testing.assert_series_equal(again.predict(), fit.predict())


def test_a_face_of_an_observed_simplex_is_present():
    for terms in ("f(1)", "f(1) + f(2)"):
        fit = maxent.fit(DATA, terms, missing=[(1, 2)])
        pd.testing.assert_series_equal(fit.theta, maxent.fit(DATA, terms).theta)
        assert fit.predict([(1, 2)]).item() == 1


def test_what_stands_in_the_place_of_a_missing_simplex_is_ignored():
    whole = Complex([*DATA.facets(), (1, 4), (2, 3, 4)])
    fits = [maxent.fit(c, "f(1) + f(2)", missing=MISSING, seed=1) for c in (DATA, whole)]
    pd.testing.assert_series_equal(fits[0].theta, fits[1].theta)


@pytest.mark.parametrize("method", ["exact", "mcmc"])
def test_no_observed_triangle_is_filled(method):
    fit = maxent.fit(DATA.skeleton(1), "f(1) + f(2)", missing=MISSING, method=method, seed=1)
    assert (fit.status, fit.theta["f(2)"]) == ("boundary", np.inf)
    assert fit.theta["f(1)"] == pytest.approx(-logit(7 / 9), abs=1e-9 + 4 * fit.error["f(1)"])


def test_a_term_of_which_nothing_was_seen():
    fit = maxent.fit(DATA, "f(1) + a(1, 4)", missing=[(1, 4)])
    assert fit.theta["f(1)"] == pytest.approx(-logit(7 / 9))
    assert np.isnan(fit.theta["a(1, 4)"]) and fit.parameters == 1
    assert "cannot determine θ for a(1, 4)" in str(fit)


def hidden_at_random(c, rng):
    """A fifth of the pairs, and of the triangles that the others close."""
    pairs = [each for each in combinations(c.vertices, 2) if rng.random() < 0.2]
    graph = Complex(set(c.simplices(1)) - set(pairs), c.vertices)
    closed = graph.named(graph.candidates(2))
    triangles = [each for each in closed if rng.random() < 0.2]
    kept = [each for each in set(closed) - set(triangles) if each in c]
    return Complex([*graph.simplices(1), *kept], c.vertices), pairs, triangles, len(closed)


def test_layers_are_ratios_of_what_was_seen():
    c, pairs, triangles, closed = hidden_at_random(
        maxent.Delta(40, [0.3, 0.6]).sample(seed=1)[0], np.random.default_rng(1)
    )
    fit = maxent.fit(c, "f(1) + f(2)", missing=pairs + triangles, layered=True)
    trials = np.array([780 - len(pairs), closed - len(triangles)])
    p = np.array([c.f(1), c.f(2)]) / trials
    np.testing.assert_allclose(expit(-fit.theta), p)
    np.testing.assert_allclose(fit.stderr, (trials * p * (1 - p)) ** -0.5)
    assert fit.log_likelihood == pytest.approx(trials @ (p * np.log(p) + (1 - p) * np.log1p(-p)))
    assert fit.predict(pairs[:2]).tolist() == pytest.approx([p[0]] * 2)
    chances = fit.predict()
    deepest = min(chances.index, key=chances.get)
    assert chances.min() == pytest.approx(p[1] * p[0] ** len(set(combinations(deepest, 2)) & set(pairs)))
    assert_means(
        fit.completions[0].simulate("f(2)", 200, seed=1),
        [c.f(2) + chances[chances.index.map(len) == 3].sum()],
    )
    assert_means(fit.completions[0].simulate("f(1)", 200, seed=1), [c.f(1) + p[0] * len(pairs)])
    assert not fit.check("s_star(1) + gw_cofaces(2, 0)", 99, seed=1).rejected
    assert fit.test("gw_cofaces(2, 0)", 49, seed=1)["p_value"].notna().all()
    np.testing.assert_allclose(fit.bootstrap(100, seed=1).std(), fit.stderr, rtol=0.25)
    with pytest.raises(InputError, match="depends on the whole skeleton"):
        maxent.fit(c, "f(1) + f(2) + gw_cofaces(2, 0)", missing=pairs, layered=True)


def test_na_in_a_matrix_reaches_the_fit(tmp_path):
    (tmp_path / "ties.csv").write_text(",a,b,c,d\na,0,1,NA,0\nb,1,0,1,0\nc,NA,1,0,0\nd,0,0,0,0\n")
    fit = maxent.fit(maxent.read(tmp_path / "ties.csv"), "f(1)")
    assert fit.predict().to_dict() == {("a", "c"): pytest.approx(2 / 5)}


def test_pooled_complexes_and_a_posterior():
    fit = maxent.fit([DATA, Complex([(1, 2), (3, 4)])], "f(1)", missing=[[(1, 4)], None])
    assert expit(-fit.theta.item()) == pytest.approx(9 / 15)
    assert fit.predict().to_dict() == {(0, (1, 4)): pytest.approx(9 / 15)}
    grid = np.linspace(-6, 6, 2001)
    density = softmax(-9 * grid - 15 * np.logaddexp(0, -grid) - grid**2 / 8)
    draws = fit.posterior(seed=1).draws["f(1)"]
    assert draws.mean() == pytest.approx(density @ grid, abs=4 * draws.std() / 400**0.5)


def test_mistakes():
    for options, words in [
        ({"missing": [(1, 9)]}, "vertex 9"),
        ({"missing": MISSING, "taper": True}, "taper"),
        ({"missing": MISSING, "space": Space.given(DATA, 1, 2)}, "as given"),
        ({"missing": MISSING, "space": Space.configuration(DATA)}, "cannot be fitted"),
    ]:
        with pytest.raises(InputError, match=words):
            maxent.fit(DATA, "f(1) + f(2)", **options)
    with pytest.raises(InputError, match="different data"):
        maxent.compare_fits(maxent.fit(DATA, "f(1)"), maxent.fit(DATA, "f(1)", missing=MISSING))


@pytest.mark.parametrize("terms", ["degree(1)", "f(1) + degree(1)"])
def test_a_vertex_of_which_nothing_was_seen_changes_nothing_for_the_others(terms):
    c = Complex([(1, 2), (2, 3), (3, 4), (4, 5), (1, 5), (2, 6), (3, 6), (1, 4)])
    fit = maxent.fit(c.with_vertices([7]), terms, missing=[(v, 7) for v in range(1, 7)])
    without = maxent.fit(c, terms)
    # Beside f(1), the complete fit measures its errors from a whole class of tied vertices.
    columns = ["theta"] if "f(1)" in terms else ["theta", "corrected", "stderr"]
    np.testing.assert_allclose(fit.intervals()[columns].iloc[:-1], without.intervals()[columns], atol=1e-6)
    assert fit.predict().isna().all() and fit.parameters == without.parameters
