"""Every term's changes, held against its values as a chain moves; and users' own terms in chains."""

from math import comb

import numba
import numpy as np
import pandas as pd
import pytest
from truth import FIGURE_2

import maxent
import observables as obs
from maxent import Space
from maxent.engines.montecarlo.chains.chain_model import ChainModel
from maxent.engines.montecarlo.chains.hamiltonian import Hamiltonian
from maxent.engines.montecarlo.chains.moves import COUNT
from maxent.engines.montecarlo.chains.sampler import new_chain, random_layers
from maxent.models.model import Model
from maxent.models.taper import Taper
from observables.chain import view
from observables.terms.parsing import BUILT_IN
from observables.terms.statistics import Statistics


@numba.njit
def two_stars_change(c):
    return view.degree(c, c.simplex[0]) + view.degree(c, c.simplex[1]) if c.size == 2 else 0


@obs.observable(symmetric=True, reads=1, change=two_stars_change)
def two_stars(c):
    degrees = np.bincount(c.rows(1).ravel())
    return (degrees * (degrees - 1) // 2).sum()


def walks_change(c):
    """Two components, through every question that a kernel may ask."""
    u, v = c.simplex[0], c.simplex[c.size - 1]
    for i in range(view.degree(c, u) if c.size == 2 else 0):
        view.emit(c, 0, view.has_edge(c, view.neighbour(c, u, i), v))
    if c.size == 3:
        view.emit(c, 1, 2 * view.count(c, 2) + 1 + view.has_triangle(c, u, c.simplex[1], v))
    return 0.0


@obs.observable(reads=2, change=walks_change)
def walks(c):
    return c.phi(2), c.f(2) ** 2


PEOPLE = pd.DataFrame({"class": list("aababcbaca"), "age": np.arange(10.0) ** 1.5}, range(1, 11))
TERMS = (
    obs.parse(
        "f(0) + f(1) + f(2) + f(3) + phi(1) + phi(2) + phi(3) + phi(4) + euler() + betti(1) + a(dim=2) + a(4)"
    )
    + 'b(4, 5) + b(dim=2) + b(4, 5, 6, 7) + match("class", 1) + match("class", 2) + 0.5 * match("class", 3)'
    + "gw_s_star(0) + 3 * gw_s_star(0.7)"
    + 'degree(1) + degree(2) + mix("class", 1) + mix("class", 2) + total("age", 1) + total("age", 0) + spread("age", 2)'
    + 'activity("class", 1) + activity("class", 2)'
    + "gw_degree(0.4) + gw_cofaces(2, 0.3) + gw_cofaces(3, 1)"
    + obs.weighted(lambda simplex: sum(simplex) ** 0.5, 2)
    + obs.weighted({(2, 1): 3, (4, 5): -1})
    + "s_star(0) + s_star(2) + s_star_tuples(2) + t_star(0) + t_star(3) + gw_t_star(0.8) + cliques(2) + cliques(3)"
    + "cliques(4) + cliques(5) + cliques(6) + gw_t_star(0) + t_star_sum() + s_star_band(1, 3) + s_star_band(2)"
    + 'facets(1) + facets(2) + facets(3) + 2 * facet_match("class")'
    + "gw_t_star(0.4, estimate=True) + gw_s_star(0, estimate=True) + gw_cofaces(2, 1, estimate=True)"
    + 'interact("log_n", gw_s_star(0.3) + mix("class", 1) + phi(2))'
    + two_stars
    + walks
)
SPACES = {
    "complexes": Space(10, attributes=PEOPLE),
    "graphs": Space(10, 1, attributes=PEOPLE),
    "any vertices": Space(10, 3, all_vertices=False, attributes=PEOPLE),
    "flag": Space(10, flag=True, attributes=PEOPLE),
    "given": Space.given(FIGURE_2.with_attributes(PEOPLE), 1),
    "between": Space.between(FIGURE_2.skeleton(2).with_attributes(PEOPLE), None, 3),
}


def test_every_built_in_term_is_covered():
    assert {term.name.split("(")[0].split()[-1] for term in TERMS} >= set(BUILT_IN)


@pytest.mark.parametrize("kind", SPACES)
def test_changes_add_up_to_values(kind):
    space, rng = SPACES[kind], np.random.default_rng(1)
    stats = Statistics.of(TERMS, space.frame)
    model = ChainModel(Model(space, stats), sum_out=False)
    chain, seen = new_chain(model, random_layers(model, 0.5, rng), rng), set()
    peak = abs(chain.x)
    for step in range(40):
        hamiltonian = Hamiltonian(
            np.zeros(stats.size), lowest=np.sin(step / 3) - 0.5, upper=np.cos(step / 4) - 0.5
        )
        chain.tune(hamiltonian)
        record = chain.run(hamiltonian, 1, 2)[0]
        c = model.programme.complex(chain.layers())
        # Each change is rounded at the size that the sum then has.
        peak = np.maximum(peak, abs(record[:COUNT]))
        drift = 4 * np.finfo(float).eps * chain.work * np.maximum(peak, 1)
        assert c in space and (abs(record[:COUNT] - stats.value(c)) <= drift).all()
        seen.add(c)
    assert len(seen) > 10


def test_a_large_graph_without_a_bit_matrix():
    space, rng = Space(5000, 2), np.random.default_rng(1)
    stats = Statistics.of("f(1) + f(2) + gw_s_star(0.5) + phi(3)", space.frame)
    model = ChainModel(Model(space, stats))
    chain, hamiltonian = (
        new_chain(model, random_layers(model, 1e-5, rng), rng),
        Hamiltonian(np.array([8, 0.5, -1.5, 0])),
    )
    for _ in range(12):
        chain.tune(hamiltonian)
        record = chain.run(hamiltonian, 1, 3)[0]
    assert record[1] > 10 and record[:COUNT] == pytest.approx(
        stats.value(model.programme.complex(chain.layers()))
    )


@pytest.mark.parametrize(
    ("n", "size", "terms"),
    [
        (300, 28, "t_star(0) + t_star(2) + gw_t_star(1)"),
        (4200, 34, "t_star(0) + t_star(1) + gw_t_star(0)"),
        (4200, 40, "gw_s_star(3) + cliques(5)"),
    ],
)
def test_changes_among_hubs(n, size, terms):
    """A nearly complete cluster keeps T* low on long lists. In the larger graph, only hubs have rows of bits."""
    rng, space = np.random.default_rng(1), Space(n, 1)
    leaves = np.column_stack([rng.integers(size, size=size), size + np.arange(size)])
    edges = np.unique(np.concatenate([np.column_stack(np.triu_indices(size, 1)), leaves]), axis=0)
    stats = Statistics.of(f"cliques(4) + degree(1) + {terms}", space.frame)
    model = ChainModel(Model(space, stats))
    chain = new_chain(model, [np.arange(n, dtype=np.int32)[:, None], edges.astype(np.int32)], rng)
    first = np.eye(1, stats.size)[0]
    hamiltonian = Hamiltonian(-20 / size**2 * first, Taper(20 * first / size**4, 0.9 * chain.x), lowest=10)
    for _ in range(10):
        record = chain.run(hamiltonian, 1, 0.2)[0]
        assert record[:COUNT] == pytest.approx(stats.value(model.programme.complex(chain.layers())))
    assert 0.7 < record[0] / comb(size, 4) < 1


def test_a_compiled_term_of_ones_own_gives_the_exact_answer():
    targets = {"f(1)": 9, two_stars: 22}
    exact, sampled = (
        maxent.solve(Space(7, 1), targets, method=method, seed=1) for method in ("exact", "mcmc")
    )
    assert (abs(sampled.theta - exact.theta) < 4 * sampled.error.theta).all()


def test_faulty_terms_stop_a_chain():
    wrong = obs.observable(lambda c: c.f(1), name="wrong", change=two_stars_change)
    with pytest.raises(maxent.InputError, match="change statistic of wrong does not match"):
        maxent.Ensemble(Space(12, 1), {wrong: 0.3}).sample(1)
    with pytest.raises(maxent.InputError, match="does not compile"):
        maxent.Ensemble(
            Space(12, 1), {obs.observable(obs.f(1), name="x", change=lambda c: c.absent): 0.3}
        ).sample(1)
    with pytest.raises(maxent.InputError, match="ZeroDivisionError"):
        maxent.Ensemble(Space(12, 1), {(lambda c: 1 / (c.f(1) - 3)): 0.0}).sample(1)


def test_cliques_among_more_common_neighbours_than_a_word_holds():
    rng, space = np.random.default_rng(1), Space(110, 1)
    pairs = np.column_stack(np.triu_indices(110, 1)).astype(np.int32)
    model = ChainModel(Model(space, Statistics.of("cliques(4) + cliques(5)", space.frame)))
    edges = pairs[(pairs[:, 0] < 6) | (rng.random(len(pairs)) < 0.1)]
    chain = new_chain(model, [np.arange(110, dtype=np.int32)[:, None], edges], rng)
    record = chain.run(Hamiltonian(np.zeros(2), lowest=2), 1, 0.5)[0]
    assert record[:COUNT] == pytest.approx(model.value(chain.layers()))
