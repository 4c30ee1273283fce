"""The check's verdict, and the terms that it suggests."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy.stats import chi2_contingency
from typer.testing import CliRunner

import maxent
import observables as obs
from maxent import Complex, Delta, Ensemble, Space
from maxent.command import app
from maxent.inference.candidates import Gauge, stock
from maxent.inference.trials import Trial
from observables.complexes.anatomy import Anatomy

N = 40
PEOPLE = pd.DataFrame(
    {"class": list("AB") * 20, "age": np.random.default_rng(0).normal(size=N), "name": map(str, "x" * N)},
    range(1, N + 1),
)
GRAPHS, MATCH = Space(N, 1, attributes=PEOPLE), 'match("class", 1)'
MATCHED = Ensemble(GRAPHS, {"f(1)": 2.2, MATCH: -1.4}).sample(4, seed=1)


def first(check):
    return check.suggestions.index[0]


@pytest.mark.parametrize(
    ("theta", "words"),
    [
        ({MATCH: -1.4}, 'more edges within one "class"'),
        ({MATCH: 1.8}, 'fewer edges within one "class"'),
        ({'spread("age", 1)': 1.0}, 'closer in "age"'),
        ({'total("age", 1)': 0.7}, 'at low "age"'),
    ],
)
def test_the_missing_term_is_named_first_with_its_direction(theta, words):
    c = Ensemble(GRAPHS, {"f(1)": 1.2} | theta).sample(seed=1)[0]
    check, (term,) = maxent.fit(c, "f(1)").check(seed=1), theta
    assert first(check) == term and check.verdict.startswith(f"Add {term}:") and words in check.verdict
    assert str(check).split("\n\n")[1].startswith(f"Add {term}:")
    assert maxent.fit(c, f"f(1) + {term}").check(seed=1).suggestions.empty


def test_strong_clustering_is_not_taken_for_the_count_of_triangles():
    c = Ensemble(Space(60, 1), {"f(1)": 4.4, "gw_s_star(0.5)": -1.1}).sample(seed=1)[0]
    check = maxent.fit(c, "f(1)").check(seed=1)
    assert first(check).startswith("gw_s_star") and "more clustering" in check.verdict


def test_z_is_pearsons_for_a_table_of_two_by_two():
    c = MATCHED[0]
    inside, pairs = obs.match("class")(c), 2 * 190
    table = [[inside, pairs - inside], [c.f(1) - inside, 400 - c.f(1) + inside]]
    z = maxent.fit(c, "f(1)").check("f(1)", 3000, seed=1).candidates["z"][MATCH]
    assert z == pytest.approx(chi2_contingency(table, correction=False).statistic ** 0.5, rel=0.06)


def test_every_candidate_parses_back_and_is_measured_as_its_term():
    c = Delta(N, [0.5, 0.6, 0.5], attributes=PEOPLE).sample(seed=1)[0]
    trial = Trial.of(Delta(N, [0.5, 0.6, 0.5], attributes=PEOPLE), c)
    candidates = stock(trial, [1, 2, 3], 50)
    gauge = Gauge(candidates, trial.spaces[0].frame)
    assert all(obs.parse(each.term.name).terms == (each.term,) for each in candidates)
    assert gauge(Anatomy(c)) == pytest.approx(gauge.stats.value(c))


def test_what_is_fitted_or_determined_is_not_tried():
    tried = maxent.fit(MATCHED[0], 'mix("class", 1)').check(count=60, seed=1).candidates.index
    assert not any("class" in term or term == "f(1)" for term in tried)
    assert not any(
        "gw_degree" in each for each in maxent.fit(MATCHED[0], "degree(1)").check(seed=1).candidates.index
    )


@pytest.mark.parametrize("terms", ["f(1)", "degree(1)"])
def test_a_true_model_is_seldom_told_to_add_a_term(terms):
    data = Ensemble(GRAPHS, {"f(1)": 1.4}).sample(60, seed=3)
    told = [len(maxent.fit(c, terms).check("f(1)", 39, seed=i).suggestions) > 0 for i, c in enumerate(data)]
    assert np.mean(told) < 0.05 + 2.5 * (0.05 / 60) ** 0.5


def test_a_middle_layer_is_tested_on_the_observed_graph():
    def p(simplex):
        alike = len({vertex % 2 for vertex in simplex}) == 1
        return [1, 0.5, 0.8 if alike else 0.3, 0.5][len(simplex) - 1]

    c = Delta(24, p, max_dim=3).sample(seed=1)[0].with_attributes(PEOPLE[:24])
    check = maxent.fit(c, "f(1) + f(2) + f(3)", layered=True).check(count=60, seed=1)
    assert first(check) == 'match("class", 2)' and check.suggestions["null"].iloc[0] == "given the graph"


def test_pooled_incomplete_and_unfitted():
    assert first(maxent.fit(MATCHED, "f(1)").check(count=60, seed=1)) == MATCH
    assert first(maxent.fit(MATCHED[0], "f(1)", missing=[(1, 2), (3, 9)]).check(count=60, seed=1)) == MATCH
    assert first(Ensemble(GRAPHS, {"f(1)": 2.2}).check(MATCHED[0], count=60, seed=1)) == MATCH
    plain = Ensemble(GRAPHS, {"f(1)": 1.0}).sample(seed=1)[0]
    assert first(Ensemble(GRAPHS, {"f(1)": 2.0}).check(plain, seed=1)) == "f(1)"


def test_transitions_say_which_part_wants_the_term():
    check = maxent.fit_transitions(MATCHED, "f(1)", "f(1)").check(count=60, seed=1)
    assert check.verdict.startswith(f"Add {MATCH} to formation:")


def test_a_configuration_space():
    rng = np.random.default_rng(1)
    c = Complex([2 * rng.choice(20, 3, replace=False) + 1 + i % 2 for i in range(30)], attributes=PEOPLE)
    assert "match(" in first(Ensemble(Space.configuration(c), {}).check(c, count=60, seed=1))


def test_too_few_draws_suggest_nothing():
    check = maxent.fit(MATCHED[0], "f(1)").check(count=10, seed=1)
    assert check.suggestions.empty and "too few" in check.verdict


def test_large_data_get_fewer_draws_and_the_page_says_so(tmp_path, monkeypatch):
    monkeypatch.setattr("maxent.inference.checking.SIMPLICES_DRAWN", 1000)
    named = MATCHED[0].with_attributes(PEOPLE.rename(columns={"class": "<b>"}))
    maxent.fit(named, "f(1)", seed=1).report(tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text("utf-8")
    assert "39 draws in place of 200" in page and "<b>" not in page
    assert page.index("Add match(") < page.index("Maximum-entropy fit")


def test_the_command_gives_the_verdict(tmp_path):
    maxent.fit(MATCHED[0], "f(1)").save(path := tmp_path / "fit.json")
    text, data = (
        CliRunner().invoke(app, ["check", str(path), "--seed", "1", *extra]).stdout
        for extra in ([], ["--json"])
    )
    found = json.loads(data)
    assert (
        f"Add {MATCH}" in text
        and f"Add {MATCH}" in found["verdict"]
        and found["suggestions"][0]["term"] == MATCH
    )


def classes():
    people = pd.DataFrame({"class": list("ABCD") * 10}, range(1, 41))
    theta = {"f(1)": 2.2, 'match("class", 1)': -1.6}
    return maxent.Ensemble(maxent.Space(40, 1, attributes=people), theta).sample(seed=1)[0]


def test_a_fixed_theta_that_is_wrong_is_named():
    check = maxent.fit(classes(), 'f(1) + match("class", 1)', fixed={'match("class", 1)': 1}).check(seed=1)
    assert check.suggestions.index[0] == 'match("class", 1)' and "should change" in check.verdict
    assert maxent.fit(classes(), "f(1)", fixed={"f(1)": 0}).check(seed=1).suggestions.index[0] == "f(1)"


def test_what_could_not_be_tried_is_said():
    table = (c := classes()).attributes
    table.loc[5, "class"] = None
    assert "No term was tried for 'class'" in str(maxent.fit(c.with_attributes(table), "f(1)").check(seed=1))
    assert "can say nothing" in maxent.fit(maxent.Complex([(1, 2)]), "f(1)").check(seed=1).verdict


def test_covariates_of_pooled_complexes_are_tried():
    graphs = [c for p in (0.15, 0.6) for c in maxent.erdos_renyi(10, p).sample(8, seed=1)]
    fit = maxent.fit(graphs, "f(1)", covariates={"day": ["Mon"] * 8 + ["Sun"] * 8})
    assert fit.check(count=60, seed=1).suggestions.index[0] == 'interact("day", f(1), level="Sun")'
    graphs = [c for n in (6, 12, 24) for c in maxent.erdos_renyi(n, 3 / n).sample(6, seed=1)]
    assert (
        'interact("log_n", f(1))' in maxent.fit(graphs, "f(1)").check(count=60, seed=1).suggestions.index[:2]
    )
