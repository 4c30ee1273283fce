"""solve_many by chains, against exact sums."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import maxent
from maxent import ConvergenceError, InfeasibleError, Space
from maxent.engines.montecarlo.chains.chain_model import ChainModel
from maxent.engines.montecarlo.engine import MonteCarloEngine
from maxent.engines.montecarlo.initial_theta import first_theta
from maxent.estimation.observed import Observed
from observables.terms.term import as_terms

TARGETS = pd.DataFrame([(8, 1), (11, 4), (8.2, 1.1), (3, 9)], list("abcd"), ["f(1)", "f(2)"])


def test_chains_agree_with_exact_sums():
    exact = maxent.solve_many(Space(6, 2), TARGETS, details=True)
    table = maxent.solve_many(Space(6, 2), TARGETS, method="mcmc", seed=1, details=True)
    assert table["status"].tolist() == exact["status"].tolist() == ["converged"] * 3 + ["infeasible"]
    assert [*table.attrs["reasons"]] == ["d"] and table.loc["d"].drop("status").isna().all()
    for name in ("f(1)", "f(2)", "log_z", "entropy"):
        error = table[f"{name} error"][:3]
        assert (abs(table[name] - exact[name])[:3] < 4.5 * error).all() and (error < 0.3).all()
    again = maxent.solve_many(Space(6, 2), TARGETS[:3], method="mcmc", seed=1, n_jobs=1)
    assert again.equals(table.iloc[:3, :2])
    with pytest.raises(InfeasibleError, match="row 'd'"):
        maxent.solve_many(Space(6, 2), TARGETS[3:], method="mcmc")


def test_a_row_starts_from_the_nearest_one_solved(monkeypatch):
    starts, solve = [], MonteCarloEngine.solve
    monkeypatch.setattr(
        MonteCarloEngine, "solve", staticmethod(lambda *given: starts.append(given[1].start) or solve(*given))
    )
    table = maxent.solve_many(Space(6, 2), TARGETS[:3], method="mcmc", seed=1)
    assert starts[0] is None and np.array_equal(starts[1:], table.loc[["a", "a"]])


def test_rows_whose_chains_fail():
    space, targets = Space(30, 1), pd.DataFrame({"f(1)": [40], "gw_s_star(0.5)": [15]})
    table = maxent.solve_many(space, targets, seed=1, effort=1e-7, details=True)
    assert table["status"].tolist() == ["failed"] and "did not mix" in table.attrs["reasons"][0]
    with pytest.raises(ConvergenceError, match="row 0.*details=True"):
        maxent.solve_many(space, targets, seed=1, effort=1e-7)


def test_a_start_follows_the_problem_to_its_engine():
    terms, c = as_terms("degree(1) + gw_s_star(1)"), maxent.Complex([(1, 2), (2, 3), (3, 4)])
    problem = replace(Observed.of(c, terms, None).problem(terms), start=np.array([1.0, 2, 2, 1, 5]))
    reduced = problem.tapered(True).tied().reduced
    assert sorted(reduced.start) == [1, 2, 5]
    found = first_theta(
        ChainModel(reduced.model),
        reduced.target,
        (),
        np.random.default_rng(1),
        reduced.holding,
        reduced.start,
    )
    assert np.array_equal(found[0], reduced.start)
