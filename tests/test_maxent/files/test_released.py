"""Fits that release 0.1.0 saved open with the numbers that it gave."""

import json

import numpy as np
import pytest
from truth import SAVED, assert_means

import maxent
import observables as obs

NUMBERS = json.loads((SAVED / "numbers.json").read_text())


@obs.observable(symmetric=True, reads=2)
def hollow(c):
    return c.phi(2) - c.f(2)


@pytest.mark.parametrize("kind", NUMBERS)
def test_a_released_fit_opens(kind, tmp_path):
    maxent.load(SAVED / f"{kind}.json", terms=[hollow]).save(tmp_path / "again.json")
    for path in (SAVED / f"{kind}.json", tmp_path / "again.json"):
        fit, expected = maxent.load(path, terms=[hollow]), NUMBERS[kind]
        assert fit.status == expected["status"] and expected["status"] in str(fit)
        for name in ("theta", "stderr", "mean"):
            np.testing.assert_array_equal(getattr(fit, name), np.array(expected[name], float))
        totals = [fit.log_z, fit.entropy, fit.log_likelihood, fit.error.log_z, fit.phases["weight"].tolist()]
        assert totals == [
            expected[name] for name in ("log_z", "entropy", "log_likelihood", "log_z_error", "weights")
        ]
        c = fit.observed.complexes[0] if fit.observed else maxent.Complex((), fit.space.vertices)
        assert fit.ensembles[0].log_prob(c) == pytest.approx(expected["log_prob"])
    if kind not in ("pooled", "layered"):
        assert_means(fit.ensemble.simulate(fit.terms, 300, seed=1), fit.mean)
