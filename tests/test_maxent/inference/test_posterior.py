"""Posteriors against quadrature over every complex of a small space."""

import json
import sys
from itertools import product

import jax
import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy.special import logsumexp, softmax
from truth import all_complexes

import maxent
import observables as obs
from maxent import Complex, ConvergenceError, InputError, Space
from maxent.command import main
from maxent.engines.montecarlo.auxiliary import Auxiliary
from maxent.inference.bayes.unknowns import Unknowns
from maxent.inference.bayes.walking import converged
from solvers.diagnostics import mean_variance

TERMS = "f(1) + f(2)"
INSIDE = Complex([(1, 2, 3), (2, 4), (3, 4), (4, 5)])
HOLLOW = Complex([(1, 2), (2, 3), (1, 3), (3, 4), (4, 5)])
FIVE = [c for c in all_complexes(5) if c.dim <= 2]
FOUR = [c for c in all_complexes(4) if c.dim <= 2]
GRID = np.array([*product(np.linspace(-10, 10, 161), repeat=2)])
both = pytest.mark.parametrize("method", ["exact", "mcmc"])


def counts(c):
    return [c.f(1), c.f(2)]


def log_likelihood(c, members, x=counts, grid=GRID, penalty=lambda rows: 0):
    rows, repeats = np.unique([x(each) for each in members], axis=0, return_counts=True)
    return -grid @ x(c) - logsumexp(-grid @ rows.T - penalty(rows), b=repeats, axis=1)


def normal(sd=2, grid=GRID):
    return -((grid / sd) ** 2).sum(axis=1) / 2


def assert_follows(draws, log_density, grid=GRID):
    """Means, variances and covariances are within 4 Monte Carlo errors."""
    chances = softmax(log_density)

    def powers(theta):
        gaps = theta - chances @ grid
        return np.concatenate([gaps, gaps**2, gaps[..., :1] * gaps[..., 1:]], axis=-1)

    found = powers(draws)
    assert (abs(found.mean(axis=(0, 1)) - chances @ powers(grid)) < 4 * np.sqrt(mean_variance(found))).all()


@pytest.fixture(scope="module")
def post():
    return maxent.fit(INSIDE, TERMS).posterior(seed=1)


@both
@pytest.mark.parametrize("c", [INSIDE, HOLLOW], ids=["inside", "infinite"])
def test_against_quadrature(c, method):
    fit = maxent.fit(c, TERMS, method=method, seed=1)
    assert np.isinf(fit.theta["f(2)"]) == (c is HOLLOW)
    found = fit.posterior(seed=1)
    assert found.method == {"exact": "NUTS", "mcmc": "the exchange algorithm"}[method]
    assert_follows(found.values, log_likelihood(c, FIVE) + normal())


@both
def test_pooled_over_two_spaces(method):
    small = Complex([(1, 2, 3), (3, 4)])
    found = maxent.fit([INSIDE, HOLLOW, small], TERMS, method=method, seed=1).posterior([1, 3], seed=1)
    each = log_likelihood(INSIDE, FIVE) + log_likelihood(HOLLOW, FIVE) + log_likelihood(small, FOUR)
    assert_follows(found.values, each + normal(np.array([1, 3])))


def layered_likelihood():
    """Of HOLLOW, with the triangles' θ first: none of 1 triangle, and 5 of 10 edges."""
    return -GRID @ [0, 5] - np.logaddexp(0, -GRID) @ [1, 10]


@both
def test_layered_in_the_order_written(method):
    found = maxent.fit(HOLLOW, "f(2) + f(1)", layered=True, method=method, seed=1).posterior([2, 0.5], seed=1)
    assert_follows(found.values, layered_likelihood() + normal(np.array([2, 0.5])))


@both
def test_a_prior_that_joins_the_layers(method):
    def log_prior(theta):
        return -((theta[0] - 1) ** 2) / 2 - (theta[0] - theta[1]) ** 2

    fit = maxent.fit(HOLLOW, "f(2) + f(1)", layered=True, method=method, seed=1)
    assert_follows(
        fit.posterior(log_prior=log_prior, seed=1).values, layered_likelihood() + log_prior(GRID.T)
    )


def test_a_term_without_weights_under_a_taper():
    terms = obs.f(1) + obs.gw_s_star(0.5)
    fit = maxent.fit(INSIDE, terms, taper={"f(1)": 0.2}, method="mcmc", seed=1)
    own = log_likelihood(
        INSIDE,
        [c for c in FIVE if c.dim <= 1],
        lambda c: [term(c) for term in terms],
        penalty=lambda rows: 0.2 * (rows[:, 0] - INSIDE.f(1)) ** 2,
    )
    found = fit.posterior(seed=1)
    assert_follows(found.values, own + normal())
    assert "taper" in found.summary()


def test_a_configuration_space():
    c = Complex([(1, 2, 3), (2, 3, 4), (4, 5), (1, 6)])
    space, grid = Space.configuration(c), np.linspace(-10, 10, 401)[:, None]
    found = maxent.fit(c, "f(1)", space=space, method="mcmc", seed=1).posterior(seed=1)
    own = log_likelihood(c, list(space), lambda each: [each.f(1)], grid)
    assert_follows(found.values, own + normal(grid=grid), grid)


def test_the_prior_is_on_the_users_own_units():
    people = pd.DataFrame({"age": [23.0, 31, 40, 52, 67]}, index=range(1, 6))
    c, terms = INSIDE.skeleton(1).with_attributes(people), obs.f(1) + obs.total("age", 1)
    fit, sd = maxent.fit(c, terms, method="mcmc", seed=1), np.array([2, 0.02])
    assert fit.estimates[0].problem.model.basis
    graphs, grid = [each.with_attributes(people) for each in FIVE if each.dim <= 1], GRID * sd / 2
    own = log_likelihood(c, graphs, lambda each: [term(each) for term in terms], grid)
    assert_follows(fit.posterior(sd, seed=1).values, own + normal(sd, grid), grid)


def test_tied_vertices_get_a_theta_each():
    fit = maxent.fit(Complex(nx.cycle_graph(10)), "degree(1)")
    found = fit.posterior(seed=1)
    assert found.draws.iloc[:, :2].corr().iloc[0, 1] < 0.5
    assert (abs(found.table["mean"] - found.table["mean"].mean()) < 4 * found.table["error"]).all()
    assert len(found.plot().axes) == 1


@both
def test_a_loaded_fit_gives_the_same_draws(method, tmp_path):
    fit = maxent.fit(HOLLOW, TERMS, method=method, seed=1)
    fit.save(tmp_path / "fit.json")
    again = maxent.load(tmp_path / "fit.json").posterior(count=200, seed=1)
    assert np.allclose(again.values, fit.posterior(count=200, seed=1).values)


@both
def test_a_held_component_keeps_its_value(method):
    fit = maxent.fit(INSIDE, TERMS, fixed={"f(2)": 0.5}, method=method, seed=1)
    found, grid = fit.posterior(seed=1), np.linspace([-10, 0.5], [10, 0.5], 401)
    assert (found.draws["f(2)"] == 0.5).all() and "fixed" in found.summary()
    assert_follows(
        found.values[..., :1], log_likelihood(INSIDE, FIVE, grid=grid) + normal(grid=grid), grid[:, :1]
    )


def test_infinite_held_values_and_fitted_decays_are_refused():
    c = Complex([(1, 2), (2, 3), (1, 3), (3, 4), (4, 5)])
    with pytest.raises(InputError, match=r"f\(2\) is fixed at infinity"):
        maxent.fit(c, TERMS, fixed={"f(2)": np.inf}).posterior()
    with pytest.raises(InputError, match="takes each decay as given"):
        maxent.fit(c, "f(1) + gw_degree(0.5, estimate=True)").posterior()


def test_metastable_auxiliary_chains_are_refused():
    fit = maxent.fit(Complex(nx.florentine_families_graph()), "f(1) + phi(2)", seed=1)
    with pytest.raises(ConvergenceError, match="metastable"):
        fit.posterior(seed=1)


def test_auxiliary_runs_that_are_too_short_are_noticed():
    fit = maxent.fit(Complex(nx.karate_club_graph()), "f(1) + gw_s_star(0.25)", seed=1)
    chains = Auxiliary(fit.estimates[0].problem.groups[0], 4, np.random.default_rng(1))
    chains.moments(theta := fit.theta.to_numpy(), 100)
    assert chains.audit(theta) < 2
    chains.sweeps /= 10
    assert chains.audit(theta) > 5


@pytest.mark.parametrize("fault", ["apart", "frozen", "nan"])
def test_unconverged_draws_are_refused(fault):
    def advance(steps):
        draws = rng.standard_normal((4, steps, 2))
        draws[0, :, 1] += np.nan if fault == "nan" else 1
        draws[..., 1] *= fault != "frozen"
        return draws

    rng, unknowns = np.random.default_rng(1), Unknowns.of(maxent.fit(INSIDE, TERMS).estimates)
    with pytest.raises(ConvergenceError, match="did not converge in 2,000 steps"):
        converged(advance, unknowns, 1000, 2000)


def test_what_the_user_gets(post):
    assert list(post.draws) == ["f(1)", "f(2)", "chain"]
    assert post.draws["chain"].value_counts().to_dict() == dict.fromkeys(range(4), 1000)
    assert post.table.loc["f(2)", "high"] == post.draws["f(2)"].quantile(0.975)
    assert (post.diagnostics["r_hat"] < 1.01).all()
    assert "NUTS" in repr(post) and "<table" in post._repr_html_()
    assert len(post.plot().axes) == 4
    assert not jax.config.jax_enable_x64 and post.values.dtype == float


def test_arviz(post):
    pytest.importorskip("arviz_base")
    theta = post.to_arviz().posterior["theta"]
    assert np.array_equal(theta.sel(term="f(2)", chain=3), post.draws.query("chain == 3")["f(2)"])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        *(({"prior_sd": sd}, "prior_sd must") for sd in (0, np.nan, np.inf, "2", True, [1], {"f(1)": 1})),
        ({"count": 3}, "count must"),
        ({"prior_sd": 1, "log_prior": sum}, "not both"),
        ({"log_prior": 3}, "a function"),
        ({"log_prior": lambda theta: -theta}, "shape"),
        ({"log_prior": lambda theta: np.exp(theta).sum()}, "jax.numpy"),
        ({"log_prior": lambda theta: np.nan * theta.sum()}, "must be finite"),
    ],
)
def test_bad_arguments(options, message):
    with pytest.raises(InputError, match=message):
        maxent.fit(INSIDE, TERMS).posterior(**options)


def test_targets_have_no_posterior():
    with pytest.raises(InputError, match="only targets"):
        maxent.solve(Space(4), {"f(1)": 2}).posterior()


def test_the_command(post, tmp_path, monkeypatch, capsys):
    maxent.write(INSIDE, path := tmp_path / "c.txt")
    arguments = ["fit", str(path), "--terms", TERMS, "--posterior", "--seed", "1", "--json"]
    monkeypatch.setattr(sys, "argv", ["maxent", *arguments])
    with pytest.raises(SystemExit):
        main()
    assert json.loads(capsys.readouterr().out)["posterior"]["mean"] == pytest.approx(dict(post.table["mean"]))
