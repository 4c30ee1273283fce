"""Chains and perfect samples against the exact engine."""

import numpy as np
import pytest
from test_exact import MODELS, SPACES
from truth import EXPECTED, assert_drawn_from, assert_means, law

import maxent
import observables as obs
from maxent import ConvergenceError, Ensemble, InputError, Space

CHAINED = [kind for kind in SPACES if kind != "where"]
MONOTONE = {
    "homogeneous": {obs.f(0): -0.3, obs.f(1): -0.2, obs.f(2): -0.4, obs.f(3): 0.5},
    "per simplex": {obs.a(1): 0.4, obs.a(1, 2): -0.8, obs.a(2, 3, 4): -1.0, obs.f(1): 0.2},
}


def assert_within(found, error, truth):
    assert (abs(np.asarray(found) - truth) <= 4 * np.asarray(error)).all(), (found, error, truth)


@pytest.mark.parametrize("kind", CHAINED)
@pytest.mark.parametrize("model", ["counts", "high counts", "labelled"])
def test_chains_draw_from_the_law(kind, model):
    space, members = SPACES[kind]
    theta = {term: value for term, value in MODELS[model].items() if term != obs.betti(0)}
    ensemble = Ensemble(space, theta, method="mcmc")
    assert_drawn_from(ensemble.sample(3000, seed=1), members, law(members, theta))
    assert_within(ensemble.log_z, ensemble.error["log_z"] + 1e-12, Ensemble(space, theta).log_z)


@pytest.mark.parametrize("kind", CHAINED)
@pytest.mark.parametrize("model", MONOTONE)
def test_perfect_samples_draw_from_the_law(kind, model):
    space, members = SPACES[kind]
    theta = {term: value for term, value in MONOTONE[model].items() if kind != "flag" or term.reads < 2}
    assert_drawn_from(
        Ensemble(space, theta).sample(3000, seed=1, method="perfect"), members, law(members, theta)
    )


def test_perfect_samples_of_two_complexes():
    ensemble = Ensemble(Space(10, 2), {"f(1)": 1.0, "f(2)": 1.5})
    assert_means(
        ensemble.simulate("f(1) + f(2)", 1000, seed=1, method="perfect"),
        EXPECTED["lambda_means"][1]["mean_f"],
    )
    large = Ensemble(Space(1000, 2), {"f(1)": 4, "f(2)": 5.5})
    assert 8500 < large.sample(1, seed=1, method="perfect")[0].f(1) < 9500


def test_perfect_sampling_says_when_it_cannot():
    with pytest.raises(InputError, match=r"monotone.*phi\(2\)"):
        Ensemble(Space(20, 1), {"f(1)": 1, "phi(2)": 0.1}).sample(method="perfect")
    with pytest.raises(ConvergenceError, match="did not coalesce"):
        Ensemble(Space(100, 2), {"f(1)": 1.913, "f(2)": 2.743}).sample(method="perfect")
    with pytest.raises(InputError, match="exact only"):
        Ensemble(SPACES["where"][0], {"f(1)": 1}, method="mcmc")


@pytest.mark.parametrize("case", EXPECTED["lambda_means"], ids=lambda case: str(case["n"]))
def test_means_and_log_z(case):
    terms = [obs.f(d + 1) for d in range(len(case["theta"]))]
    ensemble = Ensemble(
        Space(case["n"], case["max_dim"]), dict(zip(terms, case["theta"], strict=True)), method="mcmc"
    )
    mean = ensemble.mean(terms)
    assert_within(mean, list(mean.attrs["error"].values()), case["mean_f"])
    assert_within(ensemble.log_z, ensemble.error["log_z"], case["log_z"])
    assert_within(
        ensemble.entropy, ensemble.error["entropy"], case["log_z"] + np.dot(case["theta"], case["mean_f"])
    )


@pytest.mark.parametrize(
    "case", EXPECTED["solve"][3:], ids=lambda case: f"{case['n']}-{len(case['targets'])}"
)
def test_fits_match_the_exact_engine(case):
    fit = maxent.solve(Space(case["n"], case.get("max_dim")), case["targets"], method="mcmc", seed=1)
    assert_within(fit.theta, fit.error.theta, case["theta"])
    assert_within(
        [fit.log_z, fit.entropy], [fit.error.log_z, fit.error.entropy], [case["log_z"], case["entropy"]]
    )
    assert fit.stderr.tolist() == pytest.approx(case["stderr"], rel=0.15)
    assert fit.diagnostics["ess"].min() > 150 and fit.diagnostics["r_hat"].max() < 1.05
    assert len(fit.plot_traces().axes) == len(fit.theta)


@pytest.mark.parametrize(
    ("space", "targets", "options"),
    [
        (Space(10, 2), {"f(1)": 16, "f(2)": 5}, {"taper": True}),
        (Space(10, 2), {"f(1)": 16, "f(2)": 5}, {"taper": {"f(1)": 0.02}}),
        (Space(10, 2), {"f(1)": 16, "f(2)": 0}, {}),
        (Space(10, 1), {"f(1)": 12, "phi(2)": 0}, {}),
        (Space(10, 2), {"f(1)": 16, "f(2)": 6, "phi(2)": 6}, {}),
        (Space(10, 2), {"f(1)": 16, "phi(1)": 45, "f(2)": 3, "euler()": -3}, {}),
        (Space(8, flag=True), {"f(1)": 14, "f(3)": 2}, {}),
        (Space(6, all_vertices=False), {"f(0)": 5, "f(1)": 6, "f(2)": 1}, {}),
    ],
)
def test_other_outcomes_match_the_exact_engine(space, targets, options):
    exact, sampled = (
        maxent.solve(space, targets, method=method, seed=2, **options) for method in ("exact", "mcmc")
    )
    finite = np.isfinite(exact.theta)
    assert sampled.status == exact.status and sampled.theta[~finite].equals(exact.theta[~finite])
    assert_within(sampled.theta[finite], sampled.error.theta[finite], exact.theta[finite])
    assert_within(sampled.entropy, sampled.error.entropy + 1e-3, exact.entropy)
    assert_means(sampled.ensemble.simulate(list(targets), 500, seed=1), list(targets.values()))
    assert ("Tapered" in sampled.summary()) == bool(options)


def test_a_pooled_fit():
    data = [c for n in (5, 8, 10) for c in maxent.Delta(n, [0.4]).sample(4, seed=n)]
    exact, sampled = (
        maxent.fit(data, "f(1) + phi(2)", method=method, seed=1) for method in ("exact", "mcmc")
    )
    assert_within(sampled.theta, sampled.error.theta, exact.theta)
    assert_within(sampled.log_likelihood, sampled.error.log_likelihood, exact.log_likelihood)


def test_impossible_targets_on_a_large_space():
    with pytest.raises(maxent.InfeasibleError, match=r"3 f\(2\) ≤ 48 f\(1\)"):
        maxent.solve(Space(50, 2), {"f(1)": 10, "f(2)": 500})
    with pytest.raises(ConvergenceError, match="Try taper=True"):
        maxent.solve(Space(12, 1), {"f(1)": 5, "gw_s_star(0)": 8}, seed=1)
