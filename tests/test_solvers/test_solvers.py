import jax
import numpy as np
import optax
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import softmax

import solvers


@pytest.mark.parametrize("solver", ["newton", "lbfgs", "adam", optax.sgd(0.3, momentum=0.5)])
def test_binomial_counts(solver):
    found = solvers.solve([0, 1, 2, 3], [0.6], counts=[1, 3, 3, 1], solver=solver)
    assert found.theta == pytest.approx([np.log(4)], abs=1e-12)
    assert found.log_z == pytest.approx(-3 * np.log(0.8))
    assert found.stderr == pytest.approx([(3 * 0.2 * 0.8) ** -0.5])
    assert not jax.config.jax_enable_x64


@given(st.integers(0, 10**6))
def test_theta_to_means_to_theta(seed):
    rng = np.random.default_rng(seed)
    scale = 10.0 ** rng.integers(-6, 7, 3)
    rows, counts, theta = (
        rng.integers(-2, 4, (60, 3)) * scale,
        rng.integers(1, 1000, 60),
        rng.normal(size=3) / scale,
    )
    found = solvers.solve(rows, softmax(np.log(counts) - rows @ theta) @ rows, counts)
    assert found.theta * scale == pytest.approx(theta * scale, abs=1e-8)


def test_a_tiny_target_is_inside_and_a_tiny_negative_one_outside():
    assert solvers.solve([0, 1], [1e-200]).theta == pytest.approx([200 * np.log(10)])
    with pytest.raises(solvers.InfeasibleError, match="≥ 0"):
        solvers.solve([0, 1], [-1e-30])


def test_a_slanted_face_among_tiny_targets():
    rows = [(a, b, c) for a in (0, 1) for b, c in [(0, 0), (1, 0), (2, 1), (4, 2)]]
    found = solvers.solve(rows, [0.3, 2e-20, 1e-20])
    assert found.status == "boundary"
    assert found.mean == pytest.approx([0.3, 2e-20, 1e-20], rel=1e-10, abs=0)
    with pytest.raises(solvers.InfeasibleError, match=r"2 x\[2\] ≤ x\[1\]"):
        solvers.solve(rows, [0.3, 2e-20, 1.001e-20])


def test_a_stalled_optimiser_raises():
    with pytest.raises(solvers.ConvergenceError, match="stalled"):
        solvers.solve([0, 1, 2], [0.5], solver=optax.sgd(0.0))


@pytest.mark.parametrize("arguments", [([0, np.nan], [0.5]), ([0, 1], [0.5, 1]), ([0, 1], [0.5], [1, -1])])
def test_bad_arrays_are_refused(arguments):
    with pytest.raises(ValueError, match="finite numbers"):
        solvers.solve(*arguments)


class Wrapped(solvers.Family):
    """A family that knows nothing of JAX."""

    def __init__(self, inner):
        self.inner, self.size = inner, inner.size

    def moments(self, theta):
        return self.inner.moments(theta)

    def lowest(self, direction):
        return self.inner.lowest(direction)

    def restrict(self, direction):
        return Wrapped(self.inner.restrict(direction))


def test_a_family_needs_only_numpy():
    family = Wrapped(solvers.Table.of([0, 1, 2, 3], [1, 3, 3, 1]))
    assert solvers.solve(family, [0.6]).theta == pytest.approx([np.log(4)], abs=1e-12)
    assert solvers.solve(family, [3]).status == "boundary"


@pytest.mark.parametrize("count", [1, 128, 129, 2049])
def test_padding_changes_no_moment(count):
    rng = np.random.default_rng(count)
    rows, log_counts, thetas = rng.normal(size=(count, 3)), rng.normal(size=count), rng.normal(size=(9, 3))
    found = solvers.Table(rows, log_counts).many_moments(thetas)
    for theta, log_z, mean, covariance in zip(thetas, *found, strict=True):
        chances = softmax(log_counts - rows @ theta)
        assert log_z == pytest.approx(np.logaddexp.reduce(log_counts - rows @ theta), abs=1e-12)
        assert mean == pytest.approx(chances @ rows, abs=1e-12)
        assert covariance == pytest.approx((rows - mean).T * chances @ (rows - mean), abs=1e-12)


def test_a_solve_inside_a_users_traced_function():
    scaled = jax.jit(lambda factor: factor * solvers.solve([0, 1], [0.2]).theta[0])
    with jax.debug_infs(True):
        assert float(scaled(2.0)) == pytest.approx(2 * np.log(4))


def test_many_pooled_tables_are_summed_together():
    rng = np.random.default_rng(0)
    tables = [solvers.Table.of(rng.normal(size=(rng.choice([5, 200]), 3))) for _ in range(130)]
    copies, theta = rng.integers(1, 4, 130), rng.normal(size=3)
    together, apart = tables[0].pooled(tables, copies), solvers.Pooled(tables, copies)
    for found, expected in zip(together.moments(theta), apart.moments(theta), strict=True):
        np.testing.assert_allclose(found, expected, rtol=1e-12)
