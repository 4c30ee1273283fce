"""The engine for n = 7, run at n = 4 where it can be held against a table."""

from itertools import combinations

import numpy as np
import pytest
from truth import EXPECTED, assert_drawn_from

import solvers
from maxent import Delta, Ensemble, Space
from maxent.engines.exact.engine import census
from maxent.engines.exact.links import Links
from maxent.engines.summed import ExactLaw
from maxent.models.model import Model
from observables.terms.statistics import Statistics


@pytest.mark.parametrize("space", [Space(4, all_vertices=False), Space(4, max_dim=2)], ids=str)
@pytest.mark.parametrize("terms", ["a()", "f(1) + a(1, 4) + a(dim=2)"])
@pytest.mark.parametrize("observed", [2, 5, 400])
def test_links_agree_with_the_table(space, terms, observed):
    stats = Statistics.of(terms, space.frame)
    source = Delta(4, [0.8, 0.6]) if space.all_vertices else Delta(4, lambda simplex: 0.8)
    target = np.mean([stats.value(c) for c in source.sample(observed, seed=observed)], axis=0)
    laws = []
    for engine in (census(space, stats), Links(space, stats)):
        found = solvers.solve(engine.family, target)
        laws.append(ExactLaw(Model(space, stats, face=found.face), found.finite_theta, engine))
    table, links = (Ensemble.of(law) for law in laws)
    members = list(space)
    chances = [table.prob(c) for c in members]
    assert [links.prob(c) for c in members] == pytest.approx(chances)
    assert_drawn_from(links.sample(2000, seed=1), members, chances)
    mine, theirs = (law.sums.by_edges(law.theta, law.model.face) for law in laws)
    assert mine[2][mine[1] > 0] == pytest.approx(theirs[2])


def test_a_theta_per_simplex_on_seven_vertices():
    simplices = [s for size in range(1, 8) for s in combinations(range(1, 8), size)]
    theta = {s: 0.1 * sum(s) - 0.4 * len(s) for s in simplices}
    ensemble = Ensemble(Space(7, all_vertices=False), {"a()": theta})
    assert ensemble.log_z == pytest.approx(EXPECTED["per_simplex_n7"]["log_z"], abs=1e-7)
