"""Transitions against a law written out over every later complex."""

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize
from scipy.special import expit, logsumexp
from truth import all_complexes, assert_drawn_from, closure

import maxent
from maxent import Complex, InputError

EVERY = [c for c in all_complexes(4) if c.dim <= 2]
SETS = [frozenset(c.simplices()) for c in EVERY]
FACETS = [
    [(1, 2, 3), (3, 4)],
    [(1, 2), (2, 3, 4), (1, 3)],
    [(2, 3, 4), (1, 2), (1, 4)],
    [(1, 2), (1, 4), (2, 4), (3, 4), (2, 3)],
    [(1, 2, 4), (3, 4)],
    [],
    [(1, 3)],
]
SERIES = [Complex(each, range(1, 5)) for each in FACETS]
TERMS = "f(1) + f(2)"


def counts(simplices):
    return [sum(len(each) == size for each in simplices) for size in (2, 3)]


def log_prob(theta, earlier, later):
    earlier, later = (frozenset(c.simplices()) for c in (earlier, later))
    needed, total = closure(later - earlier) & earlier, 0
    for own, seen, others in [
        (theta[:2], earlier | later, [each for each in SETS if each >= earlier]),
        (theta[2:], earlier & later, [each for each in SETS if needed <= each <= earlier]),
    ]:
        total -= own @ counts(seen) + logsumexp(-np.array([*map(counts, others)]) @ own)
    return total


@pytest.fixture(scope="module")
def truth():
    def loss(theta):
        return -sum(map(log_prob, [theta] * 6, SERIES, SERIES[1:]))

    return minimize(loss, np.zeros(4), jac="3-point", options={"gtol": 1e-9})


@pytest.mark.parametrize("method", ["exact", "mcmc"])
def test_theta_and_likelihood(truth, method):
    both = maxent.fit_transitions(SERIES, formation=TERMS, persistence=TERMS, method=method, seed=1)
    fits = both.formation, both.persistence
    errors = np.concatenate([each.error.theta for each in fits])
    assert (abs(np.concatenate([each.theta for each in fits]) - truth.x) <= 1e-6 + 4 * errors).all()
    error = sum(each.error.log_likelihood for each in fits)
    assert both.log_likelihood == pytest.approx(-truth.fun, abs=1e-9 + 4 * error)


@pytest.mark.parametrize("layered", [False, True])
def test_the_law_of_one_step(truth, layered, tmp_path):
    maxent.fit_transitions(SERIES, TERMS, TERMS, layered=layered).save(tmp_path / "both.json")
    both = maxent.load(tmp_path / "both.json")
    chances = np.exp([both.log_prob(SERIES[0], c) for c in EVERY])
    assert chances.sum() == pytest.approx(1)
    assert sum(map(both.log_prob, SERIES, SERIES[1:])) == pytest.approx(both.log_likelihood)
    if not layered:
        np.testing.assert_allclose(
            chances, np.exp([log_prob(truth.x, SERIES[0], c) for c in EVERY]), rtol=1e-5
        )
    assert_drawn_from([both.simulate(SERIES[0], seed=seed)[0] for seed in range(400)], EVERY, chances)
    assert len(both.simulate(SERIES[0], steps=3, seed=1)) == 3
    assert set(both.check(count=20, seed=1).overview["null"]) == {"formation", "persistence"}
    assert "Persistence" in str(both)


def test_graphs_whose_vertices_come_and_go_with_a_covariate_of_the_step():
    series = [Complex([(1, 2), (2, 3)]), Complex([(1, 2), (3, 4)]), Complex([(1, 2), (1, 3), (1, 4), (2, 4)])]
    table = pd.DataFrame({"evening": [False, True]})
    both = maxent.fit_transitions(series, 'f(1) + interact("evening", f(1))', "f(1)", covariates=table)
    np.testing.assert_allclose(expit(-both.formation.theta.cumsum()), [1 / 4, 3 / 4])
    assert both.persistence.theta.item() == pytest.approx(0, abs=1e-9)
    assert both.log_prob(series[1], series[2], covariates={"evening": [True]}) == pytest.approx(
        np.log(27 / 256 / 4)
    )
    with pytest.raises(InputError, match="no covariate 'evening'"):
        both.simulate(series[2])


def test_mistakes():
    both = maxent.fit_transitions(
        SERIES, 'f(1) + interact("t", f(1))', "f(1)", covariates={"t": list("ababab")}
    )
    with pytest.raises(InputError, match="fitted levels"):
        both.simulate(SERIES[0], covariates={"t": ["c"]})
    with pytest.raises(InputError, match="two or more"):
        maxent.fit_transitions(SERIES[:1], TERMS, TERMS)
    with pytest.raises(InputError, match="missing"):
        maxent.fit_transitions([SERIES[0].with_missing([(1, 4)]), SERIES[1]], TERMS, TERMS)
