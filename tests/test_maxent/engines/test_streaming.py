"""Layers that are summed in pieces: against the same layers held whole, and against a logistic regression."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import root
from scipy.special import expit

import maxent
import observables as obs
from maxent import Complex, Ensemble, Space, TooLargeError
from maxent.engines.independent import engine, pieces, streamed, thinning
from maxent.inference import fibres

AGES = 'f(1) + spread("age", 1)'


def people(n, seed=0):
    rng = np.random.default_rng(seed)
    columns = {"age": rng.uniform(18, 80, n), "class": rng.choice(list("ABC"), n)}
    columns |= {"time": 1.7e9 + rng.uniform(0, 1e5, n), "decade": rng.integers(30, size=n)}
    return pd.DataFrame(columns).assign(days=lambda table: 365 * table["age"])


def network(n=60, seed=0, keep=lambda first, second: True, level=0.0):
    table, pairs = people(n, seed), np.column_stack(np.triu_indices(n, 1))
    gaps = abs(np.subtract(*table["age"].to_numpy()[pairs.T]))
    chosen = np.random.default_rng(seed + 1).random(len(pairs)) < expit(-level - 0.08 * gaps)
    chosen &= keep(*table["class"].to_numpy()[pairs.T])
    return Complex(pairs[chosen].tolist(), vertices=range(n)).with_attributes(table)


@pytest.fixture
def stream(monkeypatch):
    """After a call, even these small layers are cut into pieces. It gives a list that grows with each sum."""

    def start():
        passes, runs = [], streamed.Streamed._runs
        for module in (pieces, engine, fibres):
            monkeypatch.setattr(module, "MOST_HELD", 20)
        monkeypatch.setattr(pieces, "PIECE", 300)
        monkeypatch.setattr(streamed, "_RUN", 3)
        monkeypatch.setattr(streamed, "_SKETCH_ROWS", 400)
        monkeypatch.setattr(streamed, "_SKETCH_ROWS_PER_COMPONENT", 20)
        monkeypatch.setattr(thinning, "_MOST_LIKELY", 200)
        monkeypatch.setattr(streamed.Streamed, "_runs", lambda *given: passes.append(1) or runs(*given))
        return passes

    return start


C = network()
TRIANGLES = C.with_layer(C.candidates(2)[::3])
FEW = Complex(C.named(C.rows(1)[::4]), vertices=range(60)).with_attributes(people(60))
MOST = Complex([*C.named(C.rows(1)), *list(combinations(range(60), 2))[::2]]).with_attributes(people(60))
CASES = {
    "ages": (C, AGES, {}),
    "several": (C, AGES + ' + total("age", 1) + total("time", 1) + spread("time", 1)', {}),
    "repeated values": (C, 'f(1) + spread("decade", 1) + total("decade", 1)', {}),
    "levels": (C, AGES + ' + match("class", 1) + activity("class", 1, reference="B")', {}),
    "degrees": (C, 'degree(1) + spread("age", 1)', {}),
    "dependent": (C, AGES + ' + spread("days", 1) + mix("class", 1)', {}),
    "an empty cell": (
        network(keep=lambda a, b: (a != "A") | (b != "A")),
        'mix("class", 1) + spread("age", 1)',
        {},
    ),
    "only within classes": (network(keep=np.equal), AGES + ' + match("class", 1)', {}),
    "no edges": (network(level=50), AGES, {}),
    "pooled": ([network(5, 3), C, network(40, 2), C], AGES, {}),
    "fixed": (C, AGES + ' + match("class", 1)', {"fixed": {'match("class", 1)': -0.5}}),
    "forced": (C, AGES, {"space": Space.between(FEW, None, max_dim=1)}),
    "listed": (C, AGES, {"space": Space.between(FEW, MOST, max_dim=1)}),
    "triangles": (TRIANGLES, 'f(2) + spread("age", 2)', {"space": Space.given(TRIANGLES, 1, 2)}),
    "mapping": (C, obs.parse(AGES) + obs.weighted(dict.fromkeys(combinations(range(20), 2), 2.0)), {}),
}


@pytest.mark.parametrize("case", CASES)
def test_a_streamed_fit_is_the_held_one(case, stream):
    data, terms, options = CASES[case]
    held = maxent.fit(data, terms, **options)
    passes = stream()
    fit = maxent.fit(data, terms, **options)
    assert 0 < len(passes) < 20
    assert (fit.status, fit.parameters) == (held.status, held.parameters)
    np.testing.assert_allclose(fit.theta, held.theta, rtol=1e-7, atol=1e-10)
    np.testing.assert_allclose(fit.stderr, held.stderr, rtol=1e-7)
    np.testing.assert_allclose(fit.estimates[0].bias, held.estimates[0].bias, atol=1e-8)
    assert fit.log_likelihood == pytest.approx(held.log_likelihood, rel=1e-9)


def test_against_a_logistic_regression():
    n = 800
    c = network(n, level=3)
    fit = maxent.fit(c, AGES)
    first, second = np.triu_indices(n, 1)
    design = np.c_[np.ones(len(first)), abs(np.subtract(*people(n)["age"].to_numpy()[[first, second]]))]
    adjacency = np.zeros((n, n))
    adjacency[tuple(c.rows(1).T)] = 1
    theta = root(lambda at: (expit(-design @ at) - adjacency[first, second]) @ design, [3, 0.1], tol=1e-13).x
    chances = expit(-design @ theta)
    np.testing.assert_allclose(fit.theta, theta, rtol=1e-9)
    information = design.T * (chances * (1 - chances)) @ design
    np.testing.assert_allclose(fit.stderr, np.diag(np.linalg.inv(information)) ** 0.5, rtol=1e-8)
    assert fit.log_z == pytest.approx(-np.log1p(-chances).sum(), rel=1e-9)


@pytest.mark.parametrize(
    "case", ["ages", "repeated values", "only within classes", "forced", "listed", "triangles"]
)
def test_each_candidate_is_drawn_with_its_chance(case, stream):
    data, terms, options = CASES[case]
    dim, count = data.dim, 1500
    rows = data.candidates(dim)
    stream()
    fit = maxent.fit(data, terms, **options)
    chances, seen = fit.predict(data.named(rows)).to_numpy().copy(), np.zeros((60,) * (dim + 1))
    if case in ("forced", "listed"):
        chances[[each in FEW for each in data.named(rows)]] = 1
        chances[[case == "listed" and each not in MOST for each in data.named(rows)]] = 0
    for draw in fit.ensemble.sample(count, seed=1):
        seen[tuple(draw.rows(dim).T)] += 1
    errors, variances = seen[tuple(rows.T)] - count * chances, count * chances * (1 - chances)
    assert not errors[variances == 0].any()
    scores = errors[variances > 0] / variances[variances > 0] ** 0.5
    assert abs(scores.mean()) < 4 / len(scores) ** 0.5
    assert abs(scores.var() - 1) < 4 * (2.2 / len(scores)) ** 0.5


def test_what_follows_a_fit(stream, tmp_path):
    held = maxent.fit(C, AGES + ' + total("time", 1)')
    stream()
    fit = maxent.fit(C, held.terms)
    fit.save(tmp_path / "fit.json")
    again = maxent.load(tmp_path / "fit.json")
    assert again.ensemble.sample(2, seed=1) == fit.ensemble.sample(2, seed=1)
    assert Ensemble(fit.space, dict(fit.theta)).log_z == pytest.approx(held.log_z, rel=1e-6)
    assert abs(fit.bootstrap(8, seed=1).mean() - fit.theta).lt(2 * fit.stderr).all()
    assert len(fit.test("phi(2)", count=19, seed=1)) == 1


def test_chains_from_a_streamed_reference(stream):
    c, terms = network(level=1), AGES + " + gw_s_star(0.5)"
    held = maxent.fit(c, terms, seed=1)
    passes = stream()
    fit = maxent.fit(c, terms, seed=2)
    assert passes
    assert abs(fit.theta - held.theta).lt(0.3 * held.stderr).all()
    error = np.hypot(fit.error.log_likelihood, held.error.log_likelihood)
    assert abs(fit.log_likelihood - held.log_likelihood) < 4 * error


def test_too_many_pairs_are_refused():
    n = 100_001
    c = Complex([(0, 1), (2, 3)], vertices=range(n)).with_attributes(people(n))
    with pytest.raises(TooLargeError, match="rounding the attributes"):
        maxent.fit(c, AGES)
