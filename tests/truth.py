"""Slow, plain answers to test against, and numbers computed by separate code."""

import json
from collections import Counter
from itertools import combinations
from pathlib import Path

import numpy as np
from scipy.special import softmax
from scipy.stats import chisquare

from maxent import Complex

EXPECTED = json.loads(Path(__file__).with_name("expected.json").read_text())
SAVED = Path(__file__).with_name("saved")
"""Fits that release 0.1.0 wrote."""
FIGURE_2 = Complex(
    [(4, 5, 6, 7), (2, 4, 5), (1, 4), (1, 5), (3, 4), (3, 5), (7, 8), (8, 9), (8, 10), (9, 10)]
)


def has_boundary(simplices, simplex):
    return len(simplex) == 1 or all(face in simplices for face in combinations(simplex, len(simplex) - 1))


def closure(groups):
    groups = [sorted(set(group)) for group in groups]
    return {face for group in groups for k in range(1, len(group) + 1) for face in combinations(group, k)}


def all_complexes(n, all_vertices=True):
    """Every complex on 1..n, by trying each simplex in turn."""
    vertices = range(1, n + 1)
    found = [frozenset((v,) for v in vertices) if all_vertices else frozenset()]
    for size in range(1 + all_vertices, n + 1):
        for simplex in combinations(vertices, size):
            found += [each | {simplex} for each in found if has_boundary(each, simplex)]
    return [Complex(each) for each in found]


def law(complexes, theta):
    """The probability of each complex, from {term: θ} with scalar terms."""
    return softmax([-sum(value * term(c) for term, value in theta.items()) for c in complexes])


def assert_drawn_from(draws, outcomes, chances):
    """A chi-square test at the 0.01% level, with rare outcomes pooled."""
    seen = Counter(draws)
    chances = np.asarray(chances, float)
    assert set(seen) <= {outcome for outcome, chance in zip(outcomes, chances, strict=True) if chance > 0}
    observed, expected = np.array([seen[outcome] for outcome in outcomes]), chances * len(draws)
    rare = expected < 5
    observed, expected = (np.append(each[~rare], each[rare].sum()) for each in (observed, expected))
    assert chisquare(observed[expected > 0], expected[expected > 0]).pvalue > 1e-4


def assert_means(values, expected, sigmas=4.5):
    """The column means of independent draws are within their standard errors of the truth."""
    values = np.asarray(values, float)
    error = values.std(axis=0) / np.sqrt(len(values))
    assert (abs(values.mean(axis=0) - np.asarray(expected)) <= sigmas * error + 1e-9).all()
