"""Λ above dimension 2: flat histograms, star moves, and mixtures of any number of phases."""

from math import comb

import numpy as np
import pytest
from scipy.optimize import minimize
from truth import assert_means

import maxent
import observables as obs
from maxent import Complex, Delta, Ensemble, Space
from maxent.engines.montecarlo import log_z
from maxent.engines.montecarlo.chains.chain import Chain
from maxent.engines.montecarlo.chains.links import LinkChain
from maxent.engines.montecarlo.chains.moves import COUNT
from maxent.engines.montecarlo.chains.sampler import new_chain


@pytest.fixture(scope="module")
def mixture():
    return Delta(20, [0.5, 0.6, 0.5]).to_lambda(seed=1)


def test_a_mixture_in_three_dimensions(mixture):
    assert mixture.theta.tolist() == pytest.approx([1.370, 1.228, 0.874], abs=0.02)
    assert mixture.entropy == pytest.approx(286.8, abs=0.5)
    assert mixture.status == "two-phase" and mixture.phases["description"].str.contains("of 190 edges").all()
    assert_means(mixture.ensemble.simulate(mixture.terms, 2000, seed=1), mixture.target)


def test_a_mixture_is_saved_and_compared(mixture, tmp_path):
    mixture.save(tmp_path / "fit.json")
    loaded, delta = maxent.load(tmp_path / "fit.json"), Delta(20, [0.5, 0.6, 0.5])
    assert loaded.phases.equals(mixture.phases) and loaded.summary() == mixture.summary()
    assert loaded.ensemble.sample(5, seed=1) == mixture.ensemble.sample(5, seed=1)
    found = maxent.compare(delta, loaded, count=100, seed=1)
    assert found.kl == pytest.approx(mixture.entropy - delta.entropy)


def test_a_flat_histogram_in_three_dimensions():
    fit = Delta(12, [0.8, 0.8, 0.5]).to_lambda(seed=1)
    assert fit.theta.tolist() == pytest.approx([1.398, 0.554, 0.586], abs=0.02)
    assert fit.entropy == pytest.approx(156.8, abs=0.5)


def test_every_dimension_on_seven_vertices():
    exact, sampled = (Delta(7, [0.8] * 6).to_lambda(method=method, seed=1) for method in ("exact", "mcmc"))
    assert (abs(sampled.theta - exact.theta) < 4 * sampled.error.theta).all()
    assert abs(sampled.entropy - exact.entropy) < 4 * sampled.error.entropy


@pytest.mark.parametrize("top", [2, 3, 4])
def test_star_moves_keep_the_law(top):
    """The term on one simplex keeps the top dimension from being summed out."""
    theta = {obs.f(1): 0.9, obs.f(2): -0.2, obs.f(3): 0.3, obs.f(4): 0.1}
    theta = dict([*theta.items()][:top]) | {obs.a(*range(1, top + 2)): 0.0}
    exact, sampled = (Ensemble(Space(6, top), theta, method=method) for method in ("exact", "mcmc"))
    model, rng = sampled.law.chained, np.random.default_rng(1)
    chain = new_chain(model, model.base, rng)
    assert isinstance(chain, Chain)
    chain.has_stars = True
    records = chain.run(model.hamiltonian(sampled.law.theta), 20_000, 30)
    assert_means(records[:, :top].reshape(100, -1, top).mean(axis=1), exact.mean([*theta][:top]))


@pytest.mark.parametrize(("top", "stars"), [(3, 0), (3, 200), (4, 30), (5, 30)])
def test_sweeps_over_links_keep_the_law(top, stars):
    theta = dict([*{"f(1)": 0.4, "f(2)": -0.3, "f(3)": -0.2, "f(4)": -0.6, "f(5)": 0.1}.items()][:top])
    exact, sampled = (Ensemble(Space(6, top), theta, method=method) for method in ("exact", "mcmc"))
    model, rng = sampled.law.chained, np.random.default_rng(1)
    chain = LinkChain(model.programme, model.counts_form, model.symmetry.marks, model.base, rng)
    chain.tries[1:-1] = stars
    records = chain.run(model.hamiltonian(sampled.law.theta), 20_000, 3)
    values = model.statistics(records, sampled.law.theta, rng)
    assert_means(values.reshape(100, -1, top).mean(axis=1), exact.mean([*theta]))
    assert (model.value(chain.layers()) == records[-1, :COUNT]).all()


def test_a_rare_count_has_its_own_phase():
    fit = Delta(25, [0.7] * 4).to_lambda(seed=1)
    weights, means = fit.phases["weight"], fit.phases[fit.target.index]
    assert weights.iloc[-1] < 0.01 and weights.iloc[-1] * means["f(4)"].iloc[-1] > fit.target["f(4)"] / 2
    assert weights @ means.to_numpy() == pytest.approx(fit.target.to_numpy())


@pytest.mark.parametrize("seed", [1, 3])
def test_a_cut_hides_nothing_from_the_phase_below_it(seed):
    """The complete complex has all of f(4), and no weight; so a flat histogram in dimension 3 gives the rest."""
    fit = Delta(15, [0.4] * 4).to_lambda(seed=seed)
    assert (
        abs(fit.theta[:3] - [1.127, 1.045, 1.11]) < 4 * np.hypot(fit.error.theta[:3], [0.002, 0.002, 0.027])
    ).all()
    assert fit.entropy == pytest.approx(92.95, abs=0.25)


def test_a_large_complete_graph_is_visited():
    """Its phase has a closed form, which θ must balance against the sparse one."""
    fit = Delta(650, [0.05, 0.5]).to_lambda(seed=1)
    complete = comb(650, 3) * np.logaddexp(0, -fit.theta["f(2)"]) - comb(650, 2) * fit.theta["f(1)"]
    assert fit.status == "two-phase" and complete == pytest.approx(fit.log_z, rel=0.1)


def test_log_z_from_a_complete_skeleton():
    theta = {"f(1)": -1.6, "f(2)": 0.5, "f(3)": -0.2}
    exact, samples = Ensemble(Space(7, 3), theta), Ensemble(Space(7, 3), theta, method="mcmc").law.samples
    (phase,), rng = samples.phases, np.random.default_rng(1)
    while not (path := log_z._ordered_path(phase, exact.law.theta, rng)):
        phase.run(phase.model.hamiltonian(exact.law.theta), 1, 5)
    found, error = log_z.integral(*path, rng, rough=False)
    assert abs(found - exact.log_z) < 4 * error


def test_pooled_sizes_with_two_phases():
    data = [Complex([range(1, 8), (7, 8), (9, 10)]), Complex([(1, 2, 3), (3, 4), (5, 6), (7, 8), (8, 9)])]
    exact, sampled = (maxent.fit(data, "f(1) + f(2)", method=method, seed=1) for method in ("exact", "mcmc"))
    assert sampled.status == exact.status == "two-phase"
    assert (abs(sampled.theta - exact.theta) < 4 * sampled.error.theta).all()
    assert abs(sampled.log_likelihood - exact.log_likelihood) < 4 * sampled.error.log_likelihood


def test_pooled_sizes_past_the_tables():
    data = [Delta(n, [0.3, 0.5]).sample(1, seed=1)[0] for n in (25, 30)]
    fit = maxent.fit(data, "f(1) + f(2)", seed=1)
    assert fit.status == "two-phase"
    draws = [each.simulate(fit.terms, 2000, seed=i) for i, each in enumerate(fit.ensembles)]
    assert_means(sum(draws), fit.target)


def test_pooled_phases_are_all_listed():
    data = [Delta(n, [0.6, 0.7, 0.6]).sample(1, seed=n)[0] for n in (8, 12, 16)]
    weights = maxent.fit(data, "f(1) + f(2) + f(3)", seed=1).phases["weight"]
    assert len(weights) > 1 and weights.sum() == pytest.approx(1)


@pytest.mark.parametrize(("n", "targets"), [(30, [400, 2500]), (30, [430, 3000]), (40, [700, 6000])])
def test_targets_between_the_empty_and_the_complete_graph(n, targets):
    """Both phases are so dilute that ln Z has a closed form."""
    fit = maxent.solve(Space(n, 2), dict(zip(["f(1)", "f(2)"], targets, strict=True)), seed=1)

    def entropy(theta):
        gain, pairs = np.logaddexp(0, -theta[1]), comb(n, 2)
        dense = comb(n, 3) * gain + pairs * (np.logaddexp(0, theta[0] - (n - 2) * gain) - theta[0])
        return np.logaddexp(pairs * np.logaddexp(0, -theta[0]), dense) + theta @ targets

    truth = minimize(entropy, fit.theta, method="Nelder-Mead", options={"xatol": 1e-7, "fatol": 1e-9})
    assert (abs(fit.theta - truth.x) < 4 * fit.error.theta).all()
    assert abs(fit.entropy - truth.fun) < 4 * fit.error.entropy
