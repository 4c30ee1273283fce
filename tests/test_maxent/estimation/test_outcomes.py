"""Boundaries, infeasible targets, redundant terms and two phases."""

import numpy as np
import pandas as pd
import pytest
from truth import all_complexes, assert_drawn_from

import maxent
import observables as obs
from maxent import Complex, InfeasibleError, Space

MEMBERS = all_complexes(3)


def test_no_triangles_is_a_boundary_fit_that_samples():
    fit = maxent.solve(Space(3), {"f(1)": 1.2, "f(2)": 0})
    assert fit.status == "boundary"
    assert fit.theta.tolist() == pytest.approx([np.log(1.5), np.inf])
    assert np.isfinite(fit.ensemble.theta).all()
    chances = [0.4 ** c.f(1) * 0.6 ** (3 - c.f(1)) * (c.dim < 2) for c in MEMBERS]
    assert [fit.ensemble.prob(c) for c in MEMBERS] == pytest.approx(chances)
    assert_drawn_from(fit.ensemble.sample(4000, seed=1), MEMBERS, chances)
    assert "f(2) goes to +∞" in fit.summary()


@pytest.mark.parametrize("solver", ["newton", "lbfgs", "adam"])
@pytest.mark.parametrize(("edges", "triangles"), [(0.9, 0.3), (2.4, 0.8)])
def test_targets_on_one_face_give_different_laws(edges, triangles, solver):
    fit = maxent.solve(Space(3), {"f(1)": edges, "f(2)": triangles}, solver=solver)
    assert fit.status == "boundary" and fit.theta.tolist() == [np.inf, -np.inf]
    assert fit.ensemble.prob(Complex([(1, 2, 3)])) == pytest.approx(triangles)
    assert fit.ensemble.distribution("f(1)").to_dict() == pytest.approx({0: 1 - triangles, 3: triangles})


@pytest.mark.parametrize(
    ("targets", "cited"),
    [
        ({"f(1)": 1, "f(2)": 0.5}, r"3 f\(2\) ≤ f\(1\)"),
        ({"f(1)": 0.9, "f(2)": 0.3 + 1e-9}, r"3 f\(2\) ≤ f\(1\)"),
        ({"f(1)": 1, "f(2)": -1e-8}, r"f\(2\) ≥ 0"),
        ({"f(1)": 3.5}, r"f\(1\) ≤ 3"),
        ({"f(1)": 1, "phi(1)": 2}, r"phi\(1\) = 3"),
        ({"f(1)": 0, "f(2)": 1}, "no state has"),
        ({"f(1)": 2.5, "phi(2)": 0}, r"f\(1\) ≤ 2"),
    ],
)
def test_infeasible_targets_cite_an_inequality(targets, cited):
    with pytest.raises(InfeasibleError, match=cited):
        maxent.solve(Space(3), targets)


def test_near_a_face_is_still_inside():
    for triangles in (1e-16, 0.3 - 1e-9):
        fit = maxent.solve(Space(3), {"f(1)": 0.9, "f(2)": triangles})
        assert np.isfinite(fit.theta).all()
        assert fit.mean["f(2)"] == pytest.approx(triangles, rel=1e-10, abs=0)


def test_constant_and_redundant_terms():
    fit = maxent.solve(Space(3), {"f(1)": 1.8, "phi(1)": 3, "f(2)": 0.0648, "euler()": 1.2648})
    assert fit.theta.isna().tolist() == [False, True, False, True]
    assert fit.status == "converged" and fit.parameters == 2
    text = " ".join(fit.summary().split())
    assert "phi(1) is constant" in text and "euler() is a combination" in text


@pytest.mark.parametrize("factor", [1e6, 1e-6])
@pytest.mark.parametrize("targets", [(1.8, 0.0648), (0.9, 0.3), (1.2, 0)])
def test_scaling_a_term_keeps_the_law(factor, targets):
    plain = maxent.solve(Space(3), {"f(1)": targets[0], "f(2)": targets[1]})
    for term in (factor * obs.f(2), lambda c: factor * c.f(2)):
        scaled = maxent.solve(Space(3), {"f(1)": targets[0], term: factor * targets[1]})
        assert scaled.status == plain.status
        assert [scaled.ensemble.prob(c) for c in MEMBERS] == pytest.approx(
            [plain.ensemble.prob(c) for c in MEMBERS]
        )


def test_two_phases_are_named():
    fit = maxent.fit(Complex([range(1, 8), (7, 8), (9, 10)]), "f(1) + f(2)")
    assert fit.status == "two-phase"
    assert fit.phases["f(1)"].is_monotonic_increasing
    assert np.allclose(fit.phases["weight"] @ fit.phases[["f(1)", "f(2)"]], fit.target)
    assert "p-value " not in fit.summary() and "layered=True" in fit.summary()


def test_solve_many_agrees_with_solve():
    rng = np.random.default_rng(0)
    rows = [*rng.uniform([6, 0.5], [12, 3], (40, 2)), (8, 0), (3, 4), (3, 9), (3.1, 9), (-1, 1)]
    targets = pd.DataFrame(rows, columns=["f(1)", "f(2)"])
    table = maxent.solve_many(Space(6), targets, details=True)
    assert table["status"].tolist() == ["converged"] * 40 + ["boundary"] * 2 + ["infeasible"] * 3
    for row in (0, 17, 40, 41):
        fit = maxent.solve(Space(6), targets.loc[row])
        assert table.loc[row, ["f(1)", "f(2)", "log_z"]].tolist() == pytest.approx([*fit.theta, fit.log_z])
    assert maxent.solve_many(Space(6), targets[:3]).shape == (3, 2)
    with pytest.raises(InfeasibleError, match="row 42"):
        maxent.solve_many(Space(6), targets)
