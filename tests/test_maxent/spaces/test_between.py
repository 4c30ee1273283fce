"""Space.between against every complex, in each engine."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit, logsumexp
from truth import all_complexes, assert_drawn_from, assert_means, law

import maxent
import observables as obs
from maxent import Complex, Ensemble, InputError, Space

FIVE = range(1, 6)
EVERY = all_complexes(5)
SETS = [frozenset(c.simplices()) for c in EVERY]
LOWER = Complex([(1, 2, 3), (3, 4)], FIVE)
UPPER = Complex([(1, 2, 3, 4), (3, 4, 5), (1, 5), (2, 5)])
CASES = {
    "both": (LOWER, UPPER, 3),
    "above": (LOWER, None, 3),
    "below": (None, UPPER, 2),
    "graphs": (LOWER, UPPER, 1),
    "above a graph": (LOWER.skeleton(1), None, 2),
    "triangles": (Complex([*UPPER.simplices(1), (1, 2, 3)]), UPPER, 3),
}
THETA = {obs.f(1): 0.3, obs.f(2): -0.5, obs.phi(2): 0.2, obs.gw_degree(0.5): 0.4}


def members(lower, upper, max_dim):
    least = set(lower.skeleton(max_dim).simplices()) if lower else set()
    most = set(upper.simplices()) if upper else frozenset().union(*SETS)
    return [c for c, own in zip(EVERY, SETS, strict=True) if least <= own <= most and c.dim <= max_dim]


@given(st.integers(0, len(EVERY) - 1), st.integers(0, len(EVERY) - 1), st.integers(0, 4), st.integers(0, 2))
def test_members(first, second, max_dim, absent):
    ends = [Complex(SETS[first] & SETS[second]), EVERY[first]]
    ends = [None if place == absent else c for place, c in enumerate(ends)]
    space, expected = Space.between(*ends, max_dim), members(*ends, max_dim)
    assert space.size == len(expected)
    assert set(space) == set(expected)
    assert (EVERY[second] in space) == (EVERY[second] in expected)


def test_given_is_a_case():
    graph = UPPER.skeleton(1)
    assert Space.between(graph, graph.with_cliques(3), 3) == Space.given(UPPER, 1, 3)
    assert Space.between(Complex((), FIVE), None) == Space(5)


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize("method", ["exact", "mcmc"])
def test_laws(case, method):
    listed = members(*CASES[case])
    ensemble, chances = Ensemble(Space.between(*CASES[case]), THETA, method=method), law(listed, THETA)
    log_z = logsumexp([-sum(value * term(c) for term, value in THETA.items()) for c in listed])
    assert ensemble.log_z == pytest.approx(log_z, abs=1e-10 + 4 * ensemble.error["log_z"])
    assert_drawn_from(ensemble.sample(3000, seed=1), listed, chances)


@pytest.mark.parametrize("case", ["both", "above", "below"])
@pytest.mark.parametrize("method", ["exact", "mcmc"])
def test_solving(case, method):
    listed, theta = members(*CASES[case]), {obs.f(1): 0.3, obs.f(2): -0.5}
    targets = dict(
        zip(theta, law(listed, theta) @ [[term(c) for term in theta] for c in listed], strict=True)
    )
    found = maxent.solve(Space.between(*CASES[case]), targets, method=method, seed=1)
    assert (abs(found.theta - [*theta.values()]) <= 1e-8 + 4 * found.error.theta).all()


def test_a_rare_target_and_the_least_one_by_chains():
    space, targets = Space.between(LOWER, UPPER), {"f(1)": 6.0, "f(2)": 1.0}
    for own in (targets, targets | {"f(2)": 1.2, "f(3)": 0.004}):
        exact, found = (maxent.solve(space, own, method=method, seed=1) for method in ("exact", "mcmc"))
        assert found.status == exact.status
        assert np.allclose(found.theta, exact.theta, atol=4 * found.error.theta.max())


def test_perfect_draws():
    theta, listed = {obs.f(1): 0.3, obs.f(2): -0.5}, members(LOWER, UPPER, 3)
    draws = Ensemble(Space.between(LOWER, UPPER), theta).sample(3000, seed=1, method="perfect")
    assert_drawn_from(draws, listed, law(listed, theta))


@pytest.mark.parametrize("side", ["above", "below"])
def test_large_spaces_against_closed_forms(side):
    n, rng = 80, np.random.default_rng(0)
    table = pd.DataFrame({"team": rng.integers(3, size=n)}, range(1, n + 1))
    c = maxent.Delta(n, [0.2]).sample(seed=1)[0].with_attributes(table)
    space = Space.between(c, None, 1) if side == "above" else Space.between(None, c)
    terms, theta = obs.parse('f(1) + match("team", 1)'), np.array([2.0, -1.0])
    own, whole = (np.array([term(each) for term in terms]) for each in (c, c.filled(1)))
    free, kept = (whole - own, own) if side == "above" else (own, 0 * own)
    trials, energies = np.array([free[0] - free[1], free[1]]), np.cumsum(theta)
    filled = trials * expit(-energies)
    for method in ("exact", "mcmc"):
        ensemble = Ensemble(space, dict(zip(terms, theta, strict=True)), method=method)
        log_z = trials @ np.logaddexp(0, -energies) - theta @ kept
        assert ensemble.log_z == pytest.approx(log_z, abs=1e-9 + 4 * ensemble.error["log_z"])
        assert_means(ensemble.simulate(terms, 400, seed=2), kept + [filled.sum(), filled[1]])
        assert all(each in space for each in ensemble.sample(5, seed=3))


def test_a_layered_fit_stays_between_and_is_saved(tmp_path):
    upper = maxent.Delta(25, [0.6, 0.7]).sample(seed=1)[0]
    c = Ensemble(Space.between(None, upper), {"f(1)": 0, "f(2)": 0.5}).sample(seed=1)[0]
    space = Space.between(Complex(c.simplices(2)[:5]), upper)
    fit = maxent.fit(c, "f(1) + f(2)", space=space, layered=True)
    closed = sum(each in upper for each in c.named(c.candidates(2)))
    assert expit(-fit.theta["f(2)"]) == pytest.approx((c.f(2) - 5) / (closed - 5))
    fit.save(tmp_path / "fit.json")
    again = maxent.load(tmp_path / "fit.json")
    assert again.space == space
    assert (draws := again.ensemble.sample(5, seed=1)) == fit.ensemble.sample(5, seed=1)
    assert all(each in space for each in draws)
    assert fit.test("gw_cofaces(2, 0)", 99, seed=1)["p_value"].notna().all()


def test_mistakes():
    for ends, words in [
        ((None, None), "two complexes"),
        ((UPPER, LOWER), r"lacks its simplex \(1, 4\)"),
        ((Complex([(1, 9)]), UPPER), "lacks its vertex 9"),
    ]:
        with pytest.raises(InputError, match=words):
            Space.between(*ends)
    with pytest.raises(InputError, match=r"lacks \(3, 4\)"):
        maxent.fit(Complex([(1, 2, 3)], FIVE), "f(1)", space=Space.between(LOWER, None))
