"""Two-phase solutions, and fits that other software has made."""

import ergmx
import numpy as np
import pytest
from truth import assert_means

import maxent
from maxent import Complex, ConvergenceError, Delta, Ensemble, Space
from maxent.engines.montecarlo.chains.chain_model import ChainModel
from maxent.engines.montecarlo.chains.sampler import new_chain, random_layers
from maxent.models.model import Model

SCHOOL = 'f(1) + match("Grade") + match("Race") + match("Sex") + gw_s_star(0.25)'
ERGM_FITS = {
    "flomarriage": ("f(1) + phi(2)", [-1.674, 0.156], [0.351, 0.587]),
    "zach": ("f(1) + gw_s_star(0.5)", [-3.118, 0.820], [0.278, 0.167]),
    "faux.mesa.high": (SCHOOL, [-6.726, 1.994, 0.296, 0.546, 1.444], [0.176, 0.166, 0.122, 0.127, 0.110]),
    "faux.magnolia.high": (SCHOOL, [-9.780, 2.746, 0.909, 0.766, 1.799], [0.104, 0.087, 0.074, 0.062, 0.050]),
}


def network(name):
    return Complex(ergmx.datasets.load(name).to_networkx())


@pytest.mark.parametrize("name", ERGM_FITS)
def test_ergm_fits(name):
    terms, estimate, stderr = ERGM_FITS[name]
    fit = maxent.fit(network(name), terms, seed=1)
    assert fit.status == "converged"
    assert (abs(fit.theta + estimate) < 0.15 * np.array(stderr)).all()
    assert fit.stderr.tolist() == pytest.approx(stderr, rel=0.1)


def test_a_degenerate_ergm_is_two_phase():
    assert maxent.fit(network("faux.mesa.high"), "f(1) + phi(2)", seed=1).status == "two-phase"


@pytest.mark.parametrize(
    ("n", "targets", "theta", "weight", "edges"),
    [
        (30, Delta(30, [0.3, 0.5]).mean("f(1) + f(2)"), [1.448, 1.656], 0.080, [106, 412]),
        (100, Delta(100, [0.2, 0.5]).mean("f(1) + f(2)"), [1.913, 2.743], 0.067, [713, 4858]),
        (327, {"f(1)": 5818, "f(2)": 2370}, [2.342, 3.787], 0.018, [4950, 52877]),
    ],
)
def test_two_phase_solutions(n, targets, theta, weight, edges):
    fit = maxent.solve(Space(n, 2), targets, seed=1)
    assert fit.status == "two-phase" and "two phases" in fit.summary()
    assert fit.theta.tolist() == pytest.approx(theta, abs=0.01)
    assert fit.phases["weight"][1] == pytest.approx(weight, rel=0.1)
    assert fit.phases["f(1)"].tolist() == pytest.approx(edges, rel=0.01)
    assert_means(fit.ensemble.simulate("f(1) + f(2)", 1500, seed=1), fit.target)


@pytest.mark.parametrize(
    ("n", "p"), [(12, [0.5, 0.8]), (14, [0.3, 0.6]), (40, [0.85, 0.5]), (60, [0.5, 0.5])]
)
def test_near_the_critical_point_and_on_the_dense_side(n, p):
    fit = Delta(n, p).to_lambda(seed=1)
    assert_means(fit.ensemble.simulate("f(1) + f(2)", 2000, seed=1), fit.target)
    if n < 15:  # here one long chain crosses between the phases by itself
        model, rng = ChainModel(Model(fit.space, fit.stats)), np.random.default_rng(1)
        records = new_chain(model, random_layers(model, 0, rng), rng).run(
            model.hamiltonian(fit.theta.to_numpy()), 10**6, 1
        )
        assert records[:, 0].mean() == pytest.approx(fit.target["f(1)"], rel=0.03)


def test_a_given_theta_weighs_its_phases():
    """Both phases last at each θ, but only the heavier one may be reported."""
    dense, sparse = (Ensemble(Space(100, 2), {"f(1)": 1.913, "f(2)": theta}) for theta in (2.72, 2.77))
    assert (
        min(c.f(1) for c in dense.sample(5, seed=1)) > 4000
        and max(c.f(1) for c in sparse.sample(5, seed=1)) < 1000
    )


def test_a_metastable_phase_too_large_to_solve_is_refused():
    with pytest.raises(ConvergenceError, match="metastable.*layered=True"):
        Ensemble(Space(5000, 2), {"f(1)": 7, "f(2)": 1}).sample(1)
    with pytest.raises(ConvergenceError, match="layered=True"):
        maxent.fit(Delta(3000, [0.002, 0.5]).sample(1, seed=1)[0], "f(1) + f(2)", seed=1)


def test_kl_from_delta_is_the_entropy_gap():
    delta = Delta(30, [0.3, 0.5])
    lam = delta.to_lambda(seed=1)
    found = maxent.compare(delta, lam, count=300, seed=1)
    assert found.kl == pytest.approx(lam.entropy - delta.entropy) and 0 < found.error["kl"] < 0.1
    assert found.total_variation > 0.9
