"""A new engine is one class and one entry in the list."""

import numpy as np
import pytest
from scipy.special import logsumexp, softmax
from truth import assert_means

import maxent
import solvers
from maxent import Complex, Ensemble, Space
from maxent.engines import choice
from maxent.engines.interface import Engine, Law, Solved


class ToyEngine(Engine):
    """It visits every member, in plain Python."""

    method = "toy"

    def __init__(self, model):
        super().__init__(model)
        self.members = list(model.space)
        self.rows = np.array([*map(model.stats.value, self.members)])

    def law(self, theta, seed=0):
        return ToyLaw(self, theta)

    @classmethod
    def solve(cls, engines, problem, solver, rng):
        solution = solvers.solve(engines[0].rows, problem.target)
        return Solved(solution, [engines[0].law(solution.finite_theta)], "a toy")


class ToyLaw(Law):
    log_z = mean = None

    def __init__(self, engine, theta):
        super().__init__(engine.model, theta)
        self.members, self.chances = engine.members, softmax(-engine.rows @ theta)
        self.log_z, self.mean = logsumexp(-engine.rows @ theta), self.chances @ engine.rows

    def draws(self, count, rng):
        return [self.members[i] for i in rng.choice(len(self.members), count, p=self.chances)]


def test_a_toy_engine_plugs_in(monkeypatch, tmp_path):
    monkeypatch.setattr(choice, "ENGINES", [*choice.ENGINES, ToyEngine])
    c = Complex([(1, 2, 3), (3, 4)])
    toy, exact = (maxent.fit(c, "f(1) + f(2)", method=method) for method in ("toy", None))
    assert "a toy" in str(toy) and [*toy.theta, toy.aic] == pytest.approx([*exact.theta, exact.aic])
    assert_means(toy.ensemble.simulate("f(1) + f(2)", 500, seed=1), toy.target)
    assert len(toy.check(count=20, seed=1).overview)
    toy.save(tmp_path / "fit.json")
    assert maxent.load(tmp_path / "fit.json").ensemble.log_prob(c) == pytest.approx(exact.log_likelihood)
    assert Ensemble(Space(4, 2), exact.theta, method="toy").log_z == pytest.approx(exact.log_z)
