"""Covariates of whole complexes, against separate fits to each kind."""

import numpy as np
import pandas as pd
import pytest

import maxent
import observables as obs
from maxent import InputError

KINDS = {"home": (5, [0.7, 0.6]), "office": (5, [0.5, 0.3]), "park": (4, [0.8, 0.5])}
DRAWS = {kind: maxent.Delta(*own).sample(12, seed=1) for kind, own in KINDS.items()}
POOLED = [c for each in DRAWS.values() for c in each]
TABLE = pd.DataFrame({"place": np.repeat([*KINDS], 12)})


@pytest.mark.parametrize(("method", "layered"), [("exact", False), ("exact", True), ("mcmc", False)])
def test_a_term_for_each_level_but_the_first(method, layered, tmp_path):
    terms = 'f(1) + f(2) + interact("place", f(1) + f(2))'
    fit = maxent.fit(POOLED, terms, covariates=TABLE, method=method, layered=layered, seed=1)
    home, office, park = (maxent.fit(each, "f(1) + f(2)", layered=layered).theta for each in DRAWS.values())
    expected = [*home, *np.column_stack([office - home, park - home]).ravel()]
    assert fit.theta.index[2] == 'interact("place", f(1), level="office")'
    assert (abs(fit.theta - expected) <= 1e-8 + 4 * fit.error.theta).all()
    fit.save(tmp_path / "fit.json")
    again = maxent.load(tmp_path / "fit.json")
    assert again.ensembles[-1].sample(3, seed=1) == fit.ensembles[-1].sample(3, seed=1)
    if method == "exact":
        assert sum(each.log_prob(c) for each, c in zip(fit.ensembles, POOLED, strict=True)) == pytest.approx(
            fit.log_likelihood
        )


@pytest.mark.parametrize(
    ("name", "values"), [("n", [5, 4]), ("log_n", np.log([5, 4])), ("year", [2e9, 2e9 + 3e4])]
)
def test_numbers_in_any_unit(name, values):
    complexes = dict(enumerate(DRAWS["home"] + DRAWS["park"], 100))
    table = pd.DataFrame({"year": np.repeat(values, 12)}, [*complexes]).iloc[::-1]
    fit = maxent.fit(complexes, obs.f(1) + obs.f(2) + obs.interact(name, "f(1) + f(2)"), covariates=table)
    for value, kind in zip(values, ("home", "park"), strict=True):
        own = fit.theta.to_numpy()
        np.testing.assert_allclose(
            own[:2] + value * own[2:], maxent.fit(DRAWS[kind], "f(1) + f(2)").theta, atol=1e-6
        )


def test_a_test_of_a_covariate_that_was_left_out():
    table = maxent.fit(POOLED, "f(1)", covariates=TABLE).test('interact("place", f(1))', 199, seed=1)
    assert table["p_value"].iloc[0] <= 0.02


def test_mistakes():
    for table, words in [
        (None, "no covariate 'place'"),
        (TABLE[:5], "5 rows, but there are 36"),
        (TABLE.where(TABLE != "park"), "is missing for a complex"),
        (TABLE.assign(n=1), "always there"),
    ]:
        with pytest.raises(InputError, match=words):
            maxent.fit(POOLED, 'f(1) + interact("place", f(1))', covariates=table)


def test_rows_are_joined_on_the_keys_of_a_file(tmp_path):
    (tmp_path / "homes.csv").write_text("home,source,target\nb,1,2\nb,2,3\nb,3,4\nb,1,3\na,1,2\na,3,4\n")
    homes, table = (
        maxent.read(tmp_path / "homes.csv", by="home"),
        pd.DataFrame({"home": ["b", "a"], "w": [1, 0]}),
    )
    for own in (table, table.set_index("home"), table.set_index("home").iloc[::-1]):
        fit = maxent.fit(homes, 'f(1) + interact("w", f(1))', covariates=own)
        np.testing.assert_allclose(fit.theta, np.log([2, 1 / 4]))


def test_levels_in_scaled_nested_and_fixed_terms():
    table = TABLE.assign(kind=pd.Categorical([0, 1, 2] * 12))
    terms = 'f(1) + 2 * interact("kind", f(1)) + interact("n", interact("place", f(1)))'
    assert len(maxent.fit(POOLED, terms, covariates=table).theta) == 5
    held = maxent.fit(
        POOLED, 'f(1) + interact("place", f(1))', covariates=table, fixed={'interact("place", f(1))': 0}
    )
    assert held.theta.tolist() == pytest.approx([maxent.fit(POOLED, "f(1)").theta.item(), 0, 0])
