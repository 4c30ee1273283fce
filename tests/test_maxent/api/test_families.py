"""maxent.family against sums over every complex, and against finite differences."""

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest
from scipy.special import logsumexp, softmax
from truth import FIGURE_2, all_complexes

import maxent
from maxent import Complex, Space
from maxent.engines.differentiable import Differentiable
from maxent.engines.exact.lattice import Lattice
from maxent.engines.exact.links import Links
from maxent.models.model import Model
from maxent.models.taper import Taper
from maxent.spaces.layout import layout_of
from observables.terms.statistics import Statistics
from solvers.implicit import theta_function

COMPLEXES = all_complexes(4)
AGES = pd.DataFrame({"age": [1030.0, 1041.0, 1055.0, 1019.0]}, [1, 2, 3, 4])
CASES = {
    "counts": (Space(4), "f(1) + f(2)"),
    "degrees": (Space(4, max_dim=1), "degree(1)"),
    "covariate": (Space(4, max_dim=1).with_attributes(AGES), 'f(1) + total("age", 1)'),
    "scaled table": (Space(4), "100 * f(1) + betti(1)"),
}


@pytest.fixture(autouse=True)
def double():
    with jax.enable_x64(True):
        yield


@pytest.fixture(scope="module")
def triangles():
    return maxent.family(Space(4), "f(1) + f(2)")


def brute(rows, theta):
    chances = softmax(-rows @ theta)
    return logsumexp(-rows @ theta), chances @ rows, np.cov(rows.T, aweights=chances, bias=True)


def assert_moments(log_z, rows, theta):
    found = log_z(theta), -jax.jit(jax.grad(log_z))(theta), jax.jit(jax.hessian(log_z))(theta)
    for ours, expected in zip(found, brute(rows, theta), strict=True):
        np.testing.assert_allclose(ours, expected, rtol=1e-10, atol=1e-13)


@pytest.mark.parametrize("case", CASES)
def test_against_every_complex(case):
    space, terms = CASES[case]
    family = maxent.family(space, terms)
    rows = np.array([family.statistics(c) for c in COMPLEXES if c in space])
    theta = np.random.default_rng(1).normal(size=len(family.names)) / rows.std(axis=0)
    assert_moments(family.log_z, rows, theta)
    _, mean, covariance = brute(rows, theta)
    np.testing.assert_allclose(family.mean(theta), mean, rtol=1e-12)
    slope, found = jax.jit(jax.jacrev(lambda target: (family.theta(target),) * 2, has_aux=True))(mean)
    np.testing.assert_allclose(found, theta, rtol=1e-7)
    np.testing.assert_allclose(slope, -np.linalg.inv(covariance), rtol=1e-6)


@pytest.mark.parametrize("sums", [Lattice, Links])
def test_zeta_transforms(sums):
    space = Space(4)
    stats = Statistics.of("a(dim=1) + a(dim=2)", space.frame)
    family = sums(layout_of(space) if sums is Lattice else space, stats).family
    rows = np.array([stats.value(c) for c in COMPLEXES])
    thetas = np.random.default_rng(2).normal(0, 0.5, (2, stats.size))
    assert_moments(family.log_z, rows, thetas[0])
    centred = rows - brute(rows, thetas[0])[1]
    third = np.einsum("s,si,sj,sk->ijk", softmax(-rows @ thetas[0]), centred, centred, centred)
    np.testing.assert_allclose(jax.jit(jax.hessian(jax.grad(family.log_z)))(thetas[0]), -third, atol=1e-13)
    targets = np.array([brute(rows, thetas[0])[1], [0.2] * 6 + [0.3] * 4])
    found = jax.jit(jax.vmap(theta_function(family)))(targets)
    np.testing.assert_allclose(found[0], thetas[0], atol=1e-9)
    assert np.isnan(found[1]).all()
    with jax.enable_x64(False):
        single = jax.grad(family.log_z)(jnp.asarray(thetas[0].copy()))
    assert single.dtype == np.float32
    np.testing.assert_allclose(-single, targets[0], rtol=1e-5)


def test_second_derivatives_of_theta(triangles):
    target, steps = np.array([3.5, 0.6]), 1e-5 * np.eye(2)
    slope = jax.jit(jax.jacfwd(triangles.theta))
    for function, derivative in [(triangles.theta, slope), (slope, jax.jit(jax.hessian(triangles.theta)))]:
        differences = [(function(target + step) - function(target - step)) / 2e-5 for step in steps]
        np.testing.assert_allclose(derivative(target), np.stack(differences, axis=-1), rtol=1e-6)
    assert np.isnan(slope(np.array([1.0, 2.0]))).all()


@pytest.mark.parametrize("is_double", [False, True])
def test_only_targets_inside_the_hull_have_a_theta(triangles, is_double):
    edges = np.random.default_rng(3).uniform(0.1, 5.9, 100)
    most = edges * 2 / 3  # the hull's side from the empty to the complete complex
    refused = [np.column_stack([edges, most * excess]) for excess in (1, 1 + 1e-7, 1 + 1e-4, 1.1, 0, -1)]
    refused.append([[7, 1], [6, 2], [np.nan, 1], [np.inf, 1]])
    inside = np.column_stack([edges, most * 0.9])
    with jax.enable_x64(is_double):
        found = jax.vmap(triangles.theta)(np.concatenate([inside, *refused]))
        np.testing.assert_allclose(
            jax.vmap(triangles.mean)(found[:100]), inside, 1e-10 if is_double else 1e-4
        )
    assert np.isnan(found[100:]).all()


def test_tiny_targets(triangles):
    target = np.array([3, 1e-150])
    np.testing.assert_allclose(triangles.mean(triangles.theta(target)), target, rtol=1e-10)


@pytest.mark.parametrize("space", [Space(3), Space(3, max_dim=1)])
def test_tiny_variances_beside_large_means(space):
    log_z = maxent.family(space, "f(1)").log_z
    expected = (1.5 if space.max_dim > 1 else 3) * np.exp(-80)
    np.testing.assert_allclose(jax.jit(jax.hessian(log_z))(jnp.array([-80.0])), [[expected]], rtol=1e-10)


def test_each_call_has_the_precision_in_force():
    family, theta = maxent.family(*CASES["scaled table"]), np.array([0.003, -0.2])
    for is_double in (False, True, False):
        with jax.enable_x64(is_double):
            mean = family.mean(theta)
            found = family.theta(mean)
            assert {family.log_z(theta).dtype, mean.dtype, found.dtype} == {
                np.dtype("f8" if is_double else "f4")
            }
        np.testing.assert_allclose(found, theta, rtol=1e-11 if is_double else 1e-3)


def test_a_dependent_term_has_no_theta_of_its_own():
    family = maxent.family(Space(4, max_dim=1), "f(0) + f(1)")
    np.testing.assert_allclose(family.theta([4, 2]), [0, np.log(2)])
    assert np.isnan(family.theta([5, 2])).all()


def test_a_model_with_a_taper_and_ties():
    space = Space(4)
    stats = Statistics.of("degree(1) + f(2)", space.frame)
    taper = Taper(np.array([0, 0, 0, 0, 0.7]), np.ones(5))
    log_z = Differentiable(Model(space, stats, taper).tied(np.zeros(5))).log_z
    rows, theta = np.array([stats.value(c) for c in COMPLEXES]), np.linspace(-1, 1, 5)
    assert log_z(theta) == pytest.approx(logsumexp(-rows @ theta - taper.penalty(rows)), rel=1e-12)


def test_refusals(triangles):
    with pytest.raises(maxent.TooLargeError, match="needs chains.*Exact sums reach"):
        maxent.family(Space(30), "f(1) + f(2)")
    with pytest.raises(maxent.InputError, match="2 numbers.*vmap"):
        triangles.log_z(np.zeros((3, 2)))
    with pytest.raises(maxent.InputError, match="2 numbers"):
        triangles.theta({"f(1)": 3})
    for stranger in (FIGURE_2, Complex([(1, 2)])):
        with pytest.raises(maxent.InputError, match="not in the space"):
            triangles.statistics(stranger)


def test_a_series_is_matched_by_label_and_a_fitted_decay_is_refused():
    family = maxent.family(Space(4), "f(1) + f(2)")
    assert family.log_z(pd.Series({"f(2)": 1.0, "f(1)": 0.0})) == family.log_z([0, 1])
    with pytest.raises(maxent.InputError, match="got labels"):
        family.theta(pd.Series({"f(1)": 3, "f(3)": 0.1}))
    with pytest.raises(maxent.InputError, match="only from data"):
        maxent.family(Space(4), "f(1) + gw_degree(0.5, estimate=True)")
