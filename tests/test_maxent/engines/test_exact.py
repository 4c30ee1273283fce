"""The exact engine against enumeration and against numbers computed by separate code."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from truth import EXPECTED, FIGURE_2, all_complexes, assert_drawn_from, assert_means, law

import maxent
import observables as obs
from maxent import Complex, Ensemble, Space

COMPLETE_4 = Complex(combinations(range(1, 5), 2))
KITE = Complex([(1, 2), (1, 3), (2, 3), (2, 4), (3, 4)])


def is_flag(c):
    return all(c.f(d) == c.phi(d) for d in (2, 3))


def connected(c):
    return c.betti(0) == 1


SPACES = {
    "all": (Space(4), all_complexes(4)),
    "any vertices": (Space(4, all_vertices=False), all_complexes(4, False)),
    "graphs": (Space(4, max_dim=1), [c for c in all_complexes(4) if c.dim <= 1]),
    "2-complexes": (Space(4, 2, all_vertices=False), [c for c in all_complexes(4, False) if c.dim <= 2]),
    "flag": (Space(4, flag=True), [c for c in all_complexes(4) if is_flag(c)]),
    "full graph": (Space.given(COMPLETE_4, 1), [c for c in all_complexes(4) if c.f(1) == 6]),
    "kite": (Space.given(KITE, 1, 2), [c for c in all_complexes(4) if c.skeleton(1) == KITE]),
    "where": (Space(4, where=connected), [c for c in all_complexes(4) if connected(c)]),
}
MODELS = {
    "counts": {obs.f(0): 0.2, obs.f(1): -0.3, obs.f(2): 0.4, obs.phi(2): -0.2},
    "high counts": {obs.f(2): -0.1, obs.phi(3): -0.7, obs.euler(): 0.3},
    "shapes": {obs.f(2): 0.3, obs.betti(1): -0.5},
    "labelled": {obs.a(1, 2): 0.8, obs.b(2, 3, 4): -0.6, obs.a(1, 2, 3): 0.5, obs.betti(0): 0.3},
}


@pytest.mark.parametrize("kind", SPACES)
@pytest.mark.parametrize("model", MODELS)
def test_every_route_matches_enumeration(kind, model):
    (space, members), theta = SPACES[kind], MODELS[model]
    assert space.size == len(members) and set(space) == set(members)
    ensemble, chances = Ensemble(space, theta), law(members, theta)
    assert [ensemble.prob(c) for c in members] == pytest.approx(chances)
    assert ensemble.entropy == pytest.approx(-chances @ np.log(chances))
    for term in (obs.betti(1), obs.a(2, 3, 4), obs.phi(2)):
        values = pd.Series(chances, [term(c) for c in members])
        assert ensemble.mean(term).item() == pytest.approx(values.index.to_numpy() @ chances)
        assert ensemble.distribution(term).to_dict() == pytest.approx(values.groupby(level=0).sum().to_dict())
    assert_drawn_from(ensemble.sample(3000, seed=1), members, chances)


def test_sizes():
    sizes = EXPECTED["sizes"]
    for n, size in sizes["all_vertices"].items():
        assert Space(int(n)).size == size
    for n, size in sizes["any_vertices"].items():
        assert Space(int(n), all_vertices=False).size == size
    for n, rows in sizes["distinct_f_phi_rows"].items():
        terms = [term(d) for d in range(1, int(n)) for term in (obs.f, obs.phi)]
        assert len(Ensemble(Space(int(n)), {"f(1)": 0}).distribution(terms)) == rows
    assert Space(10, max_dim=1).size == 2**45
    assert Space(8, flag=True).size == 2**28
    triangles = Ensemble(Space(8, max_dim=1), {"phi(2)": -np.log(2)})
    assert np.log(float(Space(8, max_dim=2).size)) == pytest.approx(triangles.log_z)


@pytest.mark.parametrize("solver", ["newton", "lbfgs", "adam"])
@pytest.mark.parametrize("case", EXPECTED["solve"], ids=lambda case: f"{case['n']}-{len(case['targets'])}")
def test_reference_solutions(case, solver):
    fit = maxent.solve(Space(case["n"], case.get("max_dim")), case["targets"], solver=solver)
    assert fit.theta.tolist() == pytest.approx(case["theta"], abs=1e-8, rel=0)
    assert (fit.log_z, fit.entropy) == pytest.approx((case["log_z"], case["entropy"]), abs=1e-8, rel=0)
    assert fit.mean.to_dict() == pytest.approx(case["targets"], rel=1e-10, abs=0)
    assert fit.stderr.tolist() == pytest.approx(case["stderr"], rel=1e-7)


@pytest.mark.parametrize("case", EXPECTED["lambda_means"], ids=lambda case: str(case["n"]))
def test_reference_means_and_draws(case):
    terms = [obs.f(d + 1) for d in range(len(case["theta"]))]
    ensemble = Ensemble(Space(case["n"], case["max_dim"]), dict(zip(terms, case["theta"], strict=True)))
    assert ensemble.log_z == pytest.approx(case["log_z"], abs=1e-10)
    assert ensemble.mean(terms).tolist() == pytest.approx(case["mean_f"], rel=1e-10, abs=0)
    edge = case["mean_f"][0] / (case["n"] * (case["n"] - 1) / 2)
    draws = ensemble.simulate("f(1) + f(2) + a(1, 2) + a(6, 7)", 600, seed=2)
    assert_means(draws, [*case["mean_f"][:2], edge, edge])


@given(st.lists(st.floats(-1.5, 1.5), min_size=4, max_size=4))
@example([0, -1, -1, -1])  # the first steps reach a face, along which the objective is flat
def test_theta_to_means_to_theta(values):
    theta = dict(zip(["f(1)", "f(2)", "phi(2)", "f(3)"], values, strict=True))
    means = Ensemble(Space(5), theta).mean(list(theta))
    assert maxent.solve(Space(5), means).theta.tolist() == pytest.approx(values, abs=1e-7)


def test_six_vertices_by_shape_and_by_label():
    @obs.observable(symmetric=True)
    def hollow(c):
        return c.phi(2) - c.f(2)

    counted = Ensemble(Space(6), {"f(1)": 0.3, "f(2)": -0.4, "phi(2)": 0.4})
    assert Ensemble(Space(6), {"f(1)": 0.3, hollow: 0.4}).log_z == pytest.approx(counted.log_z)
    labelled = Ensemble(Space(6), {"a(dim=1)": 0.3, "a(dim=2)": -0.4, "b(dim=2)": 0.4})
    assert labelled.log_z == pytest.approx(counted.log_z)
    assert labelled.mean("a(dim=2)").sum() == pytest.approx(counted.mean("f(2)").item())


def test_a_given_skeleton_with_two_free_layers():
    space = Space.given(FIGURE_2, dim=1)
    assert space.size == 2**4 * 17
    fit = maxent.solve(space, {"f(2)": 5, "f(3)": 0.1})
    assert_means(fit.ensemble.simulate("f(2) + f(3)", 2000, seed=1), [5, 0.1])


@pytest.mark.parametrize(
    ("space", "term"),
    [(Space(8), "f(3)"), (Space(11, 2), "f(2)"), (Space(7), "betti(1)"), (Space(6), lambda c: c.f(2))],
)
def test_past_the_limits(space, term):
    with pytest.raises(maxent.TooLargeError, match="Exact sums reach"):
        maxent.solve(space, {term: 1}, method="exact")
