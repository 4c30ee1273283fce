"""Degrees and covariates: values, layered fits, boundaries and bias."""

from collections import Counter
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from NEMtropy import UndirectedGraph
from scipy.special import expit
from truth import EXPECTED, FIGURE_2, assert_drawn_from, assert_means, law

import maxent
import observables as obs
from maxent import Complex, Ensemble, InputError, Space

PEOPLE = pd.DataFrame({"class": list("aababcbaca"), "age": np.arange(10.0)}, range(1, 11))
C = FIGURE_2.with_attributes(PEOPLE)


@pytest.fixture(scope="module")
def school(data):
    groups, labels = (
        data / "groups" / f"{kind}-contact-high-school-classes.txt" for kind in ("hyperedges", "node-labels")
    )
    return maxent.read(groups, attributes=labels, names=["class"])


@pytest.mark.parametrize("d", [1, 2])
def test_values_by_definition(d):
    simplices, kind, age = C.simplices(d), PEOPLE["class"], PEOPLE["age"]
    assert obs.degree(d)(C).tolist() == [sum(v in s for s in simplices) for v in C.vertices]
    assert obs.match("class", d)(C) == sum(kind[list(s)].nunique() == 1 for s in simplices)
    assert obs.total("age", d)(C) == sum(age[list(s)].sum() for s in simplices)
    assert obs.spread("age", d)(C) == sum(np.ptp(age[list(s)]) for s in simplices)
    assert obs.weighted(max, d)(C) == sum(map(max, simplices))
    mixed = obs.mix("class", d)(C)
    assert mixed[mixed > 0].to_dict() == Counter(
        f'mix("class", {d})[{", ".join(sorted(kind[list(s)]))}]' for s in simplices
    )
    cofaces = Counter(face for s in simplices for face in combinations(s, d))
    assert obs.gw_cofaces(d, 0.5)(C) == pytest.approx(
        sum(np.exp(0.5) * (1 - (1 - np.exp(-0.5)) ** k) for k in cofaces.values())
    )


def test_attributes_that_are_missing_are_named():
    with pytest.raises(InputError, match="no attribute 'clas'. Did you mean 'class'"):
        maxent.fit(C, 'match("clas")')
    with pytest.raises(InputError, match=r"'age' is missing for 1 .* \[3\]"):
        maxent.fit(C.with_attributes(PEOPLE.drop(3)), 'total("age")')
    with pytest.raises(InputError, match="needs numbers"):
        maxent.fit(C, 'spread("class")')


@pytest.mark.parametrize("max_dim", [1, 2])
def test_tied_vertices_draw_from_the_law(max_dim):
    space = Space(4, max_dim, attributes=PEOPLE)
    ensemble = Ensemble(space, {"degree(1)": [0.3, 0.3, -0.6, 0.3], 'match("class")': -0.5})
    members = list(space)
    chances = law(
        members, {obs.weighted(lambda edge: -0.3 if 3 in edge else 0.6): 1, obs.match("class"): -0.5}
    )
    assert [ensemble.prob(c) for c in members] == pytest.approx(chances)
    assert ensemble.mean("degree(1)").tolist() == pytest.approx(chances @ [obs.degree(1)(c) for c in members])
    assert_drawn_from(ensemble.sample(4000, seed=1), members, chances)


def test_tying_changes_no_estimate_error_or_bias():
    """Against a plain logistic regression with a column per vertex."""
    rng = np.random.default_rng(3)
    kinds = pd.DataFrame({"kind": rng.integers(2, size=40)}, range(1, 41))
    c = maxent.erdos_renyi(40, 0.25).sample(1, seed=1)[0].with_attributes(kinds)
    fit = maxent.fit(c, 'degree(1) + match("kind")')
    pairs = np.array(list(combinations(range(40), 2)))
    design = np.c_[np.eye(40)[pairs].sum(axis=1), np.equal(*kinds["kind"].to_numpy()[pairs].T)]
    p = expit(-design @ fit.theta)
    covariance = np.linalg.inv(design.T * p * (1 - p) @ design)
    leverage = p * (1 - p) * np.einsum("ij,jk,ik->i", design, covariance, design)
    assert p @ design == pytest.approx(fit.target.to_numpy())
    assert fit.stderr.tolist() == pytest.approx(np.diag(covariance) ** 0.5)
    assert (fit.theta - fit.intervals()["corrected"]).tolist() == pytest.approx(
        covariance @ design.T @ (leverage * (0.5 - p))
    )
    assert fit.predict([(2, 1), (39, 40)]).tolist() == pytest.approx(p[[0, -1]])
    assert "degree(1) × 40" in fit.summary() and "degree(1)[7]" not in fit.summary()


def test_degrees_agree_with_nemtropy():
    c = maxent.erdos_renyi(60, 0.2).sample(1, seed=2)[0]
    peer = UndirectedGraph(degree_sequence=obs.degree(1)(c).to_numpy())
    peer.solve_tool(model="cm_exp", method="newton", initial_guess="degrees", tol=1e-12, eps=1e-12)
    assert maxent.fit(c, "degree(1)").theta.tolist() == pytest.approx(-np.log(peer.x), abs=1e-6)


def test_degrees_with_a_dependent_term_by_chains():
    c = Complex([(1, 2), (1, 3), (2, 3), (3, 4), (4, 5), (5, 6), (6, 7), (4, 7), (1, 7), (2, 4)])
    exact, sampled = (
        maxent.fit(c, "degree(1) + gw_s_star(0.3)", method=method, seed=1) for method in ("exact", "mcmc")
    )
    assert (abs(sampled.theta - exact.theta) < 4 * sampled.error.theta).all()
    assert "bootstrap" in sampled.summary()


def test_outcomes():
    with pytest.raises(maxent.InfeasibleError):
        maxent.solve(Space(4, max_dim=1), {"degree(1)": [3, 3, 1, 1]})
    tree = maxent.fit(Complex([(1, 2), (2, 3), (2, 4)]), "f(1) + f(2)", layered=True)
    assert np.isnan(tree.theta["f(2)"]) and "unidentifiable" in tree.summary()
    assert all(c.dim < 2 for c in tree.ensemble.sample(50, seed=1))
    inside = maxent.fit(
        Complex([(1, 2), (2, 4), (3, 5)], range(1, 11), attributes=PEOPLE), 'f(1) + match("class")'
    )
    assert inside.status == "boundary" and inside.theta.tolist() == [np.inf, -np.inf]
    assert 'along (f(1): +1, match("class", 1): -1)' in " ".join(inside.summary().split())
    redundant = maxent.fit(C, "f(1) + degree(1)")
    assert redundant.theta.isna().tolist() == [False] * 10 + [True] and redundant.parameters == 10


def test_pooled_levels_need_not_occur_in_every_complex():
    other = Complex([(1, 2), (2, 3)], attributes=pd.DataFrame({"class": ["c", "d", "c"]}, [1, 2, 3]))
    fit = maxent.fit([C, other], 'mix("class")')
    assert len(fit.theta) == 10 and fit.target['mix("class", 1)[c, d]'] == 2


def test_the_high_school(school):
    expected = EXPECTED["high_school"]
    assert [list(each) for each in (school.f_vector, school.phi_vector, school.betti())] == [
        expected[key] for key in ("f", "phi", "betti_mod_2")
    ]
    for d, key in ((1, "edges_by_class"), (2, "triangles_by_class")):
        fit = maxent.fit(school, f'f({d}) + match("class", {d})', space=Space.given(school, d - 1, d))
        case = expected[key]
        found = [*fit.target, *fit.theta, *fit.stderr, fit.log_likelihood]
        assert found == pytest.approx(
            [*case["observed"], *case["theta"], *case["stderr"], case["log_likelihood"]], abs=1e-6, rel=0
        )
    assert maxent.fit(school, "f(1) + f(2)", layered=True).check(count=60, seed=1).rejected


def test_boundary_vertices_are_routine(data):
    crime = maxent.read(data / "groups/crime_facet_list.txt", max_dim=2)
    fit = maxent.fit(crime, "degree(1) + degree(2)", layered=True)
    assert fit.status == "boundary" and fit.mean.tolist() == pytest.approx(fit.target.tolist(), rel=1e-9)
    draws = fit.ensemble.simulate("degree(2) + f(1)", 30, seed=1)
    unfilled = fit.target.filter(like="degree(2)").loc[lambda target: target == 0].index
    assert np.isfinite(draws).all(axis=None) and not draws[unfilled].any(axis=None)
    assert_means(fit.null(given=1).simulate("f(2)", 100, seed=1), [crime.f(2)])
    assert np.isfinite(fit.ensemble.log_prob(fit.ensemble.sample(1, seed=1)[0]))


@pytest.mark.parametrize(
    ("kind", "d", "reference", "omitted"),
    [
        (obs.mix, 1, ("a", "a"), "a, a"),
        (obs.mix, 1, ["c", np.str_("a")], "a, c"),
        (obs.mix, 2, ("b", "a", "b"), "a, b, b"),
        (obs.activity, 1, "b", "b"),
    ],
)
def test_a_reference_is_left_out(kind, d, reference, omitted):
    term, whole = kind("class", d, reference=reference), kind("class", d)
    assert term(C).equals(whole(C).drop(f"{whole}[{omitted}]"))
    assert obs.parse(term.name).terms == (term,) != (whole,)


@pytest.mark.parametrize("copies", [1, 2])
def test_theta_is_measured_from_the_reference(copies, tmp_path):
    graphs = maxent.erdos_renyi(30, 0.3).sample(copies, seed=1)
    graphs = [
        each.with_attributes(pd.DataFrame({"year": np.arange(30) % (3 - i)}, each.vertices))
        for i, each in enumerate(graphs)
    ]
    cells = maxent.fit(graphs, 'mix("year", 1)').theta
    fit = maxent.fit(graphs, 'f(1) + mix("year", 1, reference=(1, 0))')
    baseline = cells.pop('mix("year", 1)[0, 1]')
    np.testing.assert_allclose(fit.theta, [baseline, *(cells - baseline)], atol=1e-9)
    fit.save(tmp_path / "fit.json")
    again = maxent.load(tmp_path / "fit.json")
    assert again.terms == fit.terms
    assert again.theta.equals(fit.theta)


def test_references_in_chains():
    c = maxent.erdos_renyi(10, 0.5).sample(1, seed=2)[0].with_attributes(PEOPLE)
    for terms in ('f(1) + activity("class", 1, reference="b")', 'mix("class", 1, reference=("b", "a"))'):
        exact, sampled = (maxent.fit(c, terms, method=method, seed=1) for method in ("exact", "mcmc"))
        finite = np.isfinite(exact.theta)
        assert abs(sampled.theta - exact.theta)[finite].lt(0.2 * exact.stderr[finite]).all()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('activity("class", 1, reference="z")', "'z' is not a level; the levels are 'a', 'b', 'c'"),
        ('mix("class", 1, reference=("a", "z"))', "'z' is not a level"),
        ('mix("class", 2, reference=("a", "a"))', "a level for each of the 3 vertices"),
        ('mix("class", 1, reference="aa")', "a level for each of the 2 vertices"),
        ('activity("class", 1, reference=("a", "b"))', "one level"),
    ],
)
def test_a_wrong_reference(text, message):
    with pytest.raises(InputError, match=message):
        maxent.fit(C, text)


def test_pairs_that_a_real_covariate_separates_are_on_the_boundary():
    ages = np.random.default_rng(0).random(300) * 50
    near = np.argwhere(np.triu(abs(ages[:, None] - ages) < 8, 1))
    c = maxent.Complex(near, range(300), attributes={"age": dict(enumerate(ages))})
    fit = maxent.fit(c, 'f(1) + spread("age", 1)')
    assert (fit.status, fit.theta.tolist()) == ("boundary", [-np.inf, np.inf])
