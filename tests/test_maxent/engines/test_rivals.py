"""Chains that miss a phase, stand still, or reach a side of the hull never give a wrong number."""

from itertools import combinations
from math import comb, log

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from truth import assert_means

import maxent
import observables as obs
from maxent import Complex, ConvergenceError, Ensemble, Space
from observables.chain import view

KARATE = Complex(nx.karate_club_graph())


def groups(*sizes):
    return pd.DataFrame({"g": np.repeat(range(len(sizes)), sizes)}, range(1, sum(sizes) + 1))


def busy_change(c):
    return (view.degree(c, c.simplex[0]) == 1) * 1.0 + (view.degree(c, c.simplex[1]) == 1)


@obs.observable(symmetric=True, reads=1, change=busy_change)
def busy(c):
    """The vertices of degree 2 or more."""
    return (np.bincount(c.rows(1).ravel()) >= 2).sum()


def test_a_partite_phase_beside_the_data():
    fit = maxent.fit(KARATE, "f(1) + phi(2) + cliques(4)", seed=1)
    assert fit.status == "two-phase" and "3-partite" in fit.phases["description"].iloc[-1]
    assert fit.ensemble.log_prob(Complex(nx.complete_multipartite_graph(11, 11, 12))) < 0
    assert_means(fit.ensemble.simulate(fit.terms, 4000, seed=1), fit.target)


def test_a_clique_under_a_taper():
    fit = maxent.solve(Space(300, 1), {"f(1)": 900, "phi(2)": 80}, taper="f(1)", seed=1)
    assert "a clique on" in fit.phases["description"].iloc[-1]
    for size in (20, 60, 80, 100, 300):
        assert fit.ensemble.log_prob(Complex(combinations(range(1, size + 1), 2), range(1, 301))) < 0


def test_a_phase_that_is_full_up_to_a_dimension():
    """Given the complete 2-skeleton, tetrahedra are independent."""
    found = Ensemble(Space(110, 3), {"f(1)": -1, "f(2)": 5, "f(3)": -0.5})
    truth = comb(110, 2) - 5 * comb(110, 3) + comb(110, 4) * np.logaddexp(0, 0.5)
    assert abs(found.log_z - truth) < 4 * found.error["log_z"] + 1e-3


def test_a_phase_that_follows_an_attribute():
    """The clique on the larger group has nearly all the weight."""
    space = Space(40, 1, attributes=groups(15, 25))
    found = Ensemble(space, {"f(1)": 15, 'match("g", 1)': -10, "phi(2)": -0.8})
    clique = -5 * comb(25, 2) + 0.8 * comb(25, 3)
    assert clique < found.log_z < clique + 1 and found.mean("f(1)").item() == pytest.approx(300, abs=2)


@pytest.mark.parametrize(
    ("targets", "theta", "log_z"),
    [
        ({"f(1)": 50, busy: 5}, [2.0771, 4.8424], 106.0163),
        ({"f(1)": 30, "gw_degree(0)": 25}, [3.0896, 2.3397], 4.5502),
    ],
)
def test_degree_terms_against_inclusion_and_exclusion(targets, theta, log_z):
    fit = maxent.solve(Space(100, 1), targets, seed=1)
    assert fit.theta.tolist() == pytest.approx(theta, abs=0.02)
    assert abs(fit.log_z - log_z) < 4 * fit.error.log_z


def test_a_phase_too_large_to_visit_is_refused_with_its_rival():
    with pytest.raises(ConvergenceError, match="metastable.*clique on all 2,100"):
        maxent.solve(Space(2100, 1), {"f(1)": 6000, "phi(2)": 60, "a(1,2)": 0}, seed=1)
    with pytest.raises(ConvergenceError, match="metastable.*clique on all 20,000"):
        Ensemble(Space(20_000, 1), {"f(1)": 9, "phi(2)": -0.002}).sample(1)


CELLS = pd.DataFrame({"a": np.arange(160) % 2, "b": np.arange(160) // 2 % 2}, range(1, 161))
CHEAP = obs.weighted(dict.fromkeys(combinations(range(3, 61, 4), 2), 1.0))


@pytest.mark.parametrize(
    ("space", "theta", "clique"),
    [
        (
            Space(160, 1, attributes=CELLS),
            {"f(1)": 17.8, 'match("a")': -8, 'match("b")': -8, "phi(2)": -0.18},
            range(1, 161, 4),
        ),
        (
            Space(80, 1),
            {"degree(1)": np.where(np.arange(80) % 6 == 2, 3, 40), "phi(2)": -2},
            range(3, 81, 6),
        ),
        (Space(60, 1), {"f(1)": 60, CHEAP: -54, "phi(2)": -1.6}, range(3, 61, 4)),
    ],
)
def test_cliques_on_cheap_edges_are_found(space, theta, clique):
    found = Ensemble(space, theta)
    assert found.mean("f(1)").item() > 0.95 * comb(len(clique), 2)
    assert found.log_prob(Complex(combinations(clique, 2), space.vertices)) < 4 * found.error["log_z"] + 1e-9


def test_a_complex_that_outweighs_the_chains_is_an_error_and_never_a_probability():
    """No motif is this graph, and no chain would find it."""
    secret = Complex([(1, 5), (5, 9), (2, 9), (3, 7), (7, 20), (4, 11)], range(1, 31))
    needle = obs.observable(lambda c: c == secret, name="needle", reads=1, change=lambda c: 0.0)
    with pytest.raises(ConvergenceError, match="this complex alone"):
        Ensemble(Space(30, 1), {"f(1)": 1, needle: -1000}).log_prob(secret)


def test_draws_too_large_for_a_chain_are_refused_at_once():
    with pytest.raises(maxent.TooLargeError, match="a chain holds at most"):
        Ensemble(Space(10**5, 2), {"f(1)": 0, "f(2)": 0}).sample()


def test_every_parameter_meets_the_rule():
    c = Complex(nx.powerlaw_cluster_graph(150, 2, 0.3, seed=1))
    c = c.with_attributes({"g": dict(zip(c.vertices, np.arange(150) % 8, strict=True))})
    fit = maxent.fit(c, 'mix("g", 1) + gw_s_star(0.3)', seed=1)
    assert len(fit.diagnostics) > 36 - np.isinf(fit.theta).sum()
    assert fit.diagnostics["ess"].min() >= 100 and fit.diagnostics["r_hat"].max() < 1.08


def test_a_stiff_taper_gives_uniform_graphs():
    fit = maxent.solve(Space(30, 1), {"f(1)": 60}, taper={"f(1)": 50}, seed=1)
    draws = fit.ensemble.sample(200, seed=1)
    assert len(set(draws)) == 200 and {c.f(1) for c in draws} == {60}
    assert_means([c.phi(2) for c in draws], comb(30, 3) * comb(432, 57) / comb(435, 60))
    assert abs(fit.entropy - log(comb(435, 60))) < 4 * fit.error.entropy


def assert_like_exact(data, terms, **options):
    exact, sampled = (
        maxent.fit(data, terms, method=method, seed=1, **options) for method in ("exact", "mcmc")
    )
    finite = np.isfinite(exact.theta)
    assert sampled.status == exact.status and sampled.theta[~finite].equals(exact.theta[~finite])
    assert (abs(sampled.theta - exact.theta)[finite] <= 4 * sampled.error.theta[finite]).all()
    assert abs(sampled.log_likelihood - exact.log_likelihood) <= 4 * sampled.error.log_likelihood + 1e-9
    assert sampled.ensemble.log_prob(data) == pytest.approx(sampled.log_likelihood)
    return exact.status


def test_groups_with_no_edge_between_them():
    rng, table = np.random.default_rng(1), groups(12, 14)
    edges = [
        pair
        for pair in combinations(table.index, 2)
        if (pair[0] > 12) == (pair[1] > 12) and rng.random() < 0.3
    ]
    c = Complex(edges, table.index, attributes=table)
    assert assert_like_exact(c, 'f(1) + match("g", 1)') == "boundary"
    assert assert_like_exact(c, 'mix("g", 1) + f(1) + f(0)') == "boundary"


def test_no_isolated_vertex():
    """Graphs without one are counted by inclusion and exclusion."""
    fit = maxent.fit(KARATE, "f(1) + gw_degree(0)", seed=1)
    assert fit.status == "boundary" and fit.theta["gw_degree(0)"] == -np.inf

    def likelihood(theta):
        z = sum((-1) ** k * comb(34, k) * (1 + np.exp(-theta)) ** comb(34 - k, 2) for k in range(35))
        return -78 * theta - np.log(z)

    grid = np.linspace(1.7, 2, 3001)
    assert abs(fit.log_likelihood - likelihood(grid).max()) < 4 * fit.error.log_likelihood
    assert fit.ensemble.simulate("gw_degree(0)", 50, seed=1).eq(34).all(axis=None)
    assert abs(fit.ensemble.theta["f(1)"] - grid[likelihood(grid).argmax()]) < 4 * fit.error.theta["f(1)"]


@pytest.mark.parametrize(
    ("edges", "terms"),
    [
        ([(1, 2), (3, 4)], "f(1) + gw_degree(0)"),
        ([(1, 2), (3, 4), (4, 5), (5, 6), (6, 7)], "f(1) + gw_degree(0)"),
        ([(1, 2), (2, 3), (1, 3), (3, 4), (5, 6)], "f(1) + phi(2) + gw_s_star(0.5)"),
        ([(1, 2), (3, 4)], obs.f(1) + busy),
        ([(1, 2), (2, 3), (1, 3), (3, 4), (5, 6)], "f(1) + s_star(0) + gw_s_star(0) + phi(1)"),
    ],
)
def test_sides_and_relations_that_no_term_declares(edges, terms):
    assert_like_exact(Complex(edges, range(1, 8)), terms)
