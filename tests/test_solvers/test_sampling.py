"""Both rules for stepping, on independent coins, whose θ is known."""

import numpy as np
import pytest
from scipy.special import expit

from solvers import ConvergenceError
from solvers.families.samples import Mixture, Sample
from solvers.sampling import NewtonSteps, solve_by_sampling
from solvers.stochastic import AveragingSteps

TRIALS = 200


def solved(rule, target):
    rng, names = np.random.default_rng(1), [f"x{k}" for k in range(len(target))]

    def tossed(theta, shape):
        return 1.0 * rng.binomial(TRIALS, expit(-theta), (*shape, len(theta)))

    steps = (
        NewtonSteps(target, names)
        if rule == "newton"
        else AveragingSteps(target, names, lambda theta: tossed(theta, [4]).mean(axis=0), np.diag(1 / target))
    )
    return solve_by_sampling(
        lambda theta, final: [Mixture([Sample(tossed(theta, [4, 500 if final else 50]))])], 0 * target, steps
    )


@pytest.mark.parametrize(("rule", "size"), [("newton", 3), ("averaging", 60)])
def test_theta_is_found_with_its_errors(rule, size):
    chances = np.linspace(0.1, 0.6, size)
    found = solved(rule, TRIALS * chances)
    stderr = (TRIALS * chances * (1 - chances)) ** -0.5
    assert (abs(found.solution.theta - np.log(1 / chances - 1)) < 4.5 * found.theta_error(np.eye(size))).all()
    assert found.solution.stderr == pytest.approx(stderr, rel=0.1)


@pytest.mark.parametrize("rule", ["newton", "averaging"])
def test_a_target_out_of_reach_is_refused(rule):
    with pytest.raises(ConvergenceError, match="x1"):
        solved(rule, np.array([50.0, TRIALS + 30]))
