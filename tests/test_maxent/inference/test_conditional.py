"""Tests that hold the fitted statistics fixed, against enumeration and reference values."""

import os
import subprocess
import sys
from functools import cache
from itertools import combinations, product

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from truth import FIGURE_2, assert_drawn_from

import maxent
import observables as obs
from maxent import Complex, Delta, Space
from maxent.inference.adjustment import regressed
from maxent.inference.fibres import Case, fibre_of
from maxent.models.model import Model
from observables.terms.statistics import Statistics

PEOPLE = pd.DataFrame(
    {"g": list("aabbcc"), "h": list("xyxyxx"), "age": [0, 0.3, 1, 1.7, 2.1, 3]}, range(1, 7)
)
GRAPH = Complex([(1, 2), (1, 3), (2, 5), (3, 5), (4, 6), (4, 5), (1, 6)], attributes=PEOPLE)
GRAPHS = Space(6, 1, attributes=PEOPLE)
PATH, STAR = (Complex(edges, range(1, 5)) for edges in ([(1, 2), (2, 3), (3, 4)], [(1, 3), (1, 4)]))


@cache
def fillings(space):
    """The candidates of the lowest free dimension, and a row of 0s and 1s for every way to fill them."""
    rows = space.base.candidates(space.fixed_dim + 1)
    return rows, np.array(list(product([False, True], repeat=len(rows))))


def enumerated(space, terms, c):
    """Every complex that shares the terms' values with `c`."""
    stats, (rows, filled) = Statistics.of(terms, space.frame), fillings(space)
    values = filled @ stats.weight_matrix(rows).toarray()
    return [
        space.base.with_layer(rows[each]) for each in filled[np.isclose(values, stats.value(c)).all(axis=1)]
    ]


def drawn(space, terms, complexes, theta=0.0, count=2000):
    stats, rng = Statistics.of(terms, space.frame), np.random.default_rng(1)
    cases = [Case(c, space, stats) for c in complexes]
    fibre = fibre_of(cases, Model(cases[0].space, stats), np.zeros(stats.size) + theta, rng)
    return [
        tuple(case.grown(rows, (), rng) for case, rows in zip(cases, fibre.draw(rng), strict=True))
        for _ in range(count)
    ]


def assert_uniform(space, terms, complexes, outcomes=None):
    outcomes = outcomes or [(c,) for c in enumerated(space, terms, *complexes)]
    assert len(outcomes) > 3
    draws = drawn(space, terms, complexes, count=500 + 5 * len(outcomes))  # enough of each for a chi-square
    assert_drawn_from(draws, outcomes, np.full(len(outcomes), 1 / len(outcomes)))


@pytest.mark.parametrize(
    "terms",
    [
        'mix("g")',
        'f(1) + match("h", 1) + a(1, 2)',
        "degree(1)",
        "2 * degree(1)",
        'degree(1) + match("g", 1)',  # the one match must pass between groups
        'degree(1) + mix("h")',
        'degree(1) + total("age") + a(1, 2)',
    ],
)
def test_draws_are_uniform_on_the_graphs_that_share_the_statistics(terms):
    assert_uniform(GRAPHS, terms, [GRAPH])


@pytest.mark.parametrize("terms", ["f(2)", "degree(2)"])
def test_triangles_given_a_graph(terms):
    graph = Complex(set(combinations(range(1, 7), 2)) - {(1, 2), (3, 4)})
    c = Complex([*graph.simplices(), (1, 3, 5), (2, 4, 6), (1, 4, 5), (2, 3, 6)])
    assert_uniform(Space.given(c, 1, 2), terms, [c])


def test_candidates_without_weight_stay_free():
    assert_uniform(Space(4, 1), "a(1, 2)", [PATH])


def test_a_graded_covariate_follows_theta():
    graphs = enumerated(GRAPHS, "degree(1)", GRAPH)
    weights = np.exp([-0.7 * obs.spread("age")(c) for c in graphs])
    draws = drawn(GRAPHS, 'degree(1) + spread("age")', [GRAPH], theta=0.7)
    assert_drawn_from(draws, [(c,) for c in graphs], weights / weights.sum())


@pytest.mark.parametrize("terms", ["f(1)", "degree(1)"])
def test_pooled_complexes_share_their_statistics(terms):
    space = Space(4, 1)
    stats = Statistics.of(terms, space.frame)
    values, target = {c: stats.value(c) for c in space}, stats.value(PATH) + stats.value(STAR)
    pairs = [
        (a, b)
        for a, b in product(values, repeat=2)
        if (values[a] + values[b] == target).all() and (terms == "f(1)" or a.f(1) == 3)
    ]
    assert_uniform(space, terms, [PATH, STAR], pairs)


@pytest.mark.parametrize("terms", ["1 * f(1)", 'f(1) + match("g", 1)', "degree(1)"])
@pytest.mark.parametrize("layered", [False, True])
def test_the_table_matches_enumeration(terms, layered):
    count, c = 600, Complex([(1, 2, 3), (3, 4), (4, 5), (5, 6), (1, 6)], attributes=PEOPLE)
    truth = np.array([each.phi(2) for each in enumerated(GRAPHS, terms, c.skeleton(1))])
    fit = maxent.fit(c, terms + " + f(2)" * layered, layered=layered)
    row = fit.test("phi(2)", count, seed=1, given=0 if layered else None).iloc[0]
    tail = min((truth >= 1).mean(), (truth <= 1).mean(), 0.5)
    assert row["note"].startswith("exact")
    assert row["expected"] == pytest.approx(truth.mean(), abs=4.5 * truth.std() / count**0.5)
    assert row["p_value"] == pytest.approx(2 * tail, abs=9 * (tail * (1 - tail) / count) ** 0.5)


def test_draws_forget_a_lopsided_start():
    """All 100 matches lie in the first group. By symmetry, each of the three has a third of them."""
    edges = [(v, v + 100) for v in range(100)] + [(v, v + 200) for v in range(200, 400)]
    c = Complex(edges, attributes=pd.DataFrame({"g": np.arange(600) // 200}))
    row = maxent.fit(c, 'degree(1) + match("g", 1)').test('mix("g")', 60, seed=1).iloc[0]
    sd = (row["observed"] - row["expected"]) / row["z"]
    assert row["expected"] == pytest.approx(100 / 3, abs=4.5 * sd / 60**0.5)


def test_pooled_complexes_may_be_too_small_for_a_layer():
    complexes = [Complex([(1, 2, 3)]), Complex([(1, 2), (2, 3), (1, 3), (3, 4)]), Complex([(2,)])]
    table = maxent.fit(complexes, "f(1) + f(2)", layered=True).test("betti(0) + betti(1)", 20, seed=1)
    assert table["observed"].tolist() == [3, 1] * 2 and table["p_value"].notna().all()


@pytest.mark.parametrize(
    ("terms", "top"), [("degree(1)", 1), ("degree(1) + f(2)", 2), ("degree(1) + degree(2)", 2)]
)
def test_the_crime_graph_has_more_pieces_than_its_degrees_explain(data, terms, top):
    c = maxent.read(data / "groups" / "crime_facet_list.txt", max_dim=top)
    fit, count = maxent.fit(c, terms, layered=top > 1), 99
    row = fit.test("betti(0)", count, seed=top, given=0 if top > 1 else None).iloc[0]
    # The reference, 13.2 ± 0.4, is rounded to 0.05.
    assert row["expected"] == pytest.approx(13.2, abs=0.05 + 4.5 * 0.45 / count**0.5)
    assert row["observed"] == 20 and row["p_value"] == 2 / (count + 1)


@pytest.mark.parametrize(
    ("terms", "options"),
    [
        ('f(1) + match("g", 1) + match("h", 1)', {}),  # four classes, and only three statistics
        ("f(1) + f(2)", {}),
        ("f(1) + f(2)", {"layered": True}),
    ],
)
def test_what_is_not_exact_does_not_say_so(terms, options):
    c = Complex([*GRAPH.simplices(), (1, 2, 3), (3, 4)], attributes=PEOPLE)
    row = maxent.fit(c, terms, **options).test("gw_cofaces(2, 1) + phi(2)", 60, seed=1).iloc[-2]
    assert "exact" not in row["note"] and np.isfinite(row["p_value"])


def test_what_the_degrees_determine_cannot_test_them():
    table = maxent.fit(FIGURE_2, "degree(1)").test("gw_degree(0.5) + f(1)", 40, seed=1)
    assert (table["p_value"] == 1).all() and table["note"].str.contains("cannot test").all()
    np.testing.assert_allclose(table["expected"], table["observed"])


def test_degrees_that_cannot_be_held_give_no_p_value():
    fit = maxent.fit(Delta(20, [0.5, 0.5]).sample(1, seed=1)[0], "f(1) + degree(2)", layered=True)
    table = fit.test("phi(2) + betti(1)", 20, seed=1, given=0)
    assert table["p_value"].isna().tolist() == [False, True] and "no p-value" in table["note"]["betti(1)"]
    assert table["p_plain"].notna().all()


def test_a_regression_never_extrapolates():
    rng = np.random.default_rng(1)
    x, noise = rng.normal(size=(2, 400))
    values = (3 * x + noise)[:, None]

    def at(data, *scores):
        return regressed(values, np.vstack([data, np.column_stack(scores)[1:]]))

    assert at([0.5], x).expected == pytest.approx(1.5, abs=4.5 * (1.25 / 400) ** 0.5)
    assert at([6], x) is None
    assert at([1, -1], x, x + 0.01 * noise) is None  # each is in range, but not the pair
    assert at([1, -1], x, x) is None
    assert at([0, 1], x, 0 * x) is None
    assert at([6, *[0] * 100], x, *rng.normal(size=(100, 400))) is None


def test_two_phases_leave_no_draw_near_the_data():
    c = Complex([*combinations(range(1, 7), 2), (6, 7)])
    fit = maxent.fit([c, Complex([(1, 2)], range(1, 8))], "f(1) + phi(2)")
    row = fit.test("gw_degree(1)", 40, seed=1).iloc[0]
    assert fit.status == "two-phase" and row["p_value"] == row["p_plain"] and "as drawn" in row["note"]


@pytest.mark.parametrize("encoding", ["cp1252", "ascii"])
def test_results_print_on_any_console(encoding):
    script = """
import sys, maxent
c = maxent.Complex([("Zo\\xeb", "\\u674e", "x"), ("x", "y"), ("y", "z")])
fit = maxent.fit(c, "degree(1)")
print(fit, fit.summary(), [fit], fit.check(count=5, seed=1))
delta = maxent.Delta(4, [0.5, 0.5])
print(maxent.compare(delta, delta.to_lambda()))
sys.stdout.write(fit.summary())
assert "\\u674e" in fit._repr_html_() and sys.stdout.errors == "strict"
"""
    done = subprocess.run(
        [sys.executable, "-c", script], env=os.environ | {"PYTHONIOENCODING": encoding}, capture_output=True
    )
    assert done.returncode == 0, done.stderr
    text = done.stdout.decode(encoding)
    assert "exp(-theta" in text and "\\u674e" in text and ("Zoë" in text) == (encoding == "cp1252")


@pytest.mark.parametrize("origin", [1.7e9, 1.7e12])
def test_a_covariate_s_origin_does_not_change_its_test(origin):
    graph = nx.karate_club_graph()
    fits = (
        maxent.fit(Complex(graph, attributes={"t": pd.Series(dict(graph.degree)) + each}), "f(1)")
        for each in (0, origin)
    )
    near, far = (fit.test('total("t")', 199, seed=1).iloc[0] for fit in fits)
    assert far["p_value"] == near["p_value"] == 0.01 and far["z"] == pytest.approx(near["z"], rel=1e-3)
