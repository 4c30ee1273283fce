import hashlib
import itertools
from itertools import combinations

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.special import softmax
from truth import EXPECTED, assert_drawn_from, assert_means

import maxent
import observables as obs
from maxent import Complex
from maxent.adjacency import curves
from maxent.adjacency.model import chosen_terms
from maxent.engines.montecarlo.chains.chain_model import ChainModel
from maxent.engines.montecarlo.chains.sampler import new_chain
from maxent.models.model import Model
from maxent.models.taper import Taper
from maxent.models.ties import Ties
from observables.terms.statistics import Statistics


@given(st.integers(0, 1000), st.floats(0.05, 0.9))
def test_factors_by_brute_force(seed, p):
    graph = nx.gnp_random_graph(12, p, seed=seed)
    graph.add_edges_from((seed % 12, leaf) for leaf in range(60 * (seed % 2)) if leaf != seed % 12)
    c = Complex(graph)
    assert obs.s_star_factors(c).tolist() == [
        len(graph[u].keys() & graph[v].keys()) for u, v in c.simplices(1)
    ]
    t_stars = [
        sum(sum(x in graph[v] for v in each) == 2 for x in graph if x not in each)
        for each in c.filled(2).simplices(2)
    ]
    assert obs.t_star_factors(c).tolist() == t_stars
    assert obs.average_clustering(c) == pytest.approx(nx.average_clustering(graph))
    assert obs.cliques(4)(c) == sum(graph.subgraph(each).size() == 6 for each in combinations(range(12), 4))
    assert sum(t_stars) == obs.t_star_sum()(c) == 2 * obs.s_star_tuples(2)(c) - 12 * obs.cliques(4)(c)
    assert obs.s_star_band(1, 3)(c) == sum((each > 1) * 1 + (each > 2) for each in obs.s_star_factors(c))
    assert obs.s_star_band(0, 2)(c) + obs.s_star_band(2)(c) == 3 * len(t_stars)


@pytest.mark.parametrize("ends", [(-1,), (0.5, 2), (3, 3), (3, 1)])
def test_a_band_needs_rising_whole_numbers(ends):
    with pytest.raises(maxent.InputError, match="s_star_band"):
        obs.s_star_band(*ends)


@pytest.mark.parametrize("hub", [0, 50_000, 10**6])
def test_hubs(hub):
    rim = np.setdiff1d(np.arange(100_001), [hub])[:100_000]
    wheel = Complex(np.r_[np.c_[np.full_like(rim, hub), rim], np.c_[rim, np.roll(rim, 1)]])
    assert np.bincount(obs.s_star_factors(wheel)).tolist() == [0, 100_000, 100_000]
    assert np.bincount(obs.t_star_factors(wheel)).tolist() == [0, 0, 100_000]


@pytest.mark.parametrize(
    ("n", "edges", "clustering"), [(1866, 4384, 0.21), (5000, 7800, 0.14), (300, 3000, 0.25)]
)
def test_growth_matches_its_targets(n, edges, clustering):
    c = maxent.holme_kim(n, edges=edges, clustering=clustering, seed=1)
    assert c.f_vector == (n, edges) and abs(nx.average_clustering(c.to_networkx()) - clustering) < 0.01


def test_growth_agrees_with_networkx():
    peer = [nx.average_clustering(nx.powerlaw_cluster_graph(1000, 2, 0.6, seed=seed)) for seed in range(30)]
    ours = [
        obs.average_clustering(maxent.holme_kim(1000, 1996, triad_probability=0.6, seed=seed))
        for seed in range(30)
    ]
    assert_means(np.subtract(ours, peer)[:, None], [0])
    for n, edges in [(1, 0), (6, 15), (10, 4), (7, 19)]:
        assert maxent.holme_kim(n, edges, triad_probability=1, seed=1).f(1) == edges


def test_an_unreachable_clustering_is_named():
    with pytest.raises(maxent.InfeasibleError, match="out of reach"):
        maxent.holme_kim(2000, edges=2400, clustering=0.6, seed=1)


def test_equation_2_is_stable():
    x = np.array([-50.0, 0, 3, 12, 2000])
    assert curves.log_equation_2(x, 0.5, 4, 2) == pytest.approx(stats.exponnorm.logpdf(x, 1, 4, 2))
    assert curves.equation_2(x, 0.5, 1, 1e-12) == pytest.approx(curves.equation_2(x, 0.5, 1, 0))


def test_the_best_constant():
    y = np.random.default_rng(0).dirichlet(np.ones(30))
    assert curves.constant_mnd(y) == pytest.approx(min(curves.mnd(y, each) for each in y))


@pytest.mark.parametrize("case", EXPECTED["networks"], ids=lambda case: case["file"])
def test_the_real_networks(data, case):
    study = maxent.adjacency_study(maxent.read(data / "networks" / case["file"]), replicates=2, seed=1)
    for kind in ("s_star", "t_star"):
        digest = hashlib.sha256(str(getattr(study.real, kind).tolist()).encode()).hexdigest()
        assert digest.startswith(case[f"{kind}_histogram_sha256"])
    assert study.real.profile["clustering"] == pytest.approx(case["average_clustering"])
    assert study.s_star_fit.tolist() == pytest.approx([*case["a_b_c"], case["mnd_s_star"]], abs=0.002)
    assert study.t_star_fit.tolist() == pytest.approx(
        [*case["lambda_mu_sigma"], case["mnd_t_star"]], abs=0.002
    )
    assert study.piecewise_fit["mnd"] < study.s_star_fit["mnd"]
    gaps = abs(study.profile.loc["Holme–Kim"] - study.profile.loc["real"])
    assert gaps["nodes"] == gaps["edges"] == 0
    assert "out of reach" in study.notes[0] if "Enron" in case["file"] else gaps["clustering"] < 0.01


def test_a_study_with_the_maximum_entropy_model():
    study = maxent.adjacency_study(nx.karate_club_graph(), seed=1, maxent=True)
    grown = [each.fits["S*", "c"] for each in study.grown]
    assert study.table["p_value"]["S*", "c"] == pytest.approx(
        stats.ttest_1samp(grown, study.s_star_fit["c"]).pvalue
    )
    assert study.distances.loc["maximum entropy", "S*"] < study.distances.loc["Holme–Kim", "S*"]
    assert "predicted" in study.summary() and len(study.plot().axes) == 4


def test_the_terms_follow_the_histograms():
    short = "degree(1) + s_star_band(0, 1) + s_star_band(1, 2) + t_star_sum()"
    assert chosen_terms(np.array([500, 300, 100, 5, 1, 1]), np.array([1, 99])) == short
    assert chosen_terms(np.array([500, 300, 100]), np.array([10, 90])) == f"{short} + t_star(0)"
    assert "s_star_band(8, 16) + t_star_sum()" in chosen_terms(np.ones(16, int), np.array([0, 40]))


def test_the_study_drops_terms_that_do_not_mix(monkeypatch):
    def fit(graph, terms, **options):
        if "t_star_sum" in terms:
            raise maxent.ConvergenceError("stuck")
        return maxent.fit(graph, terms, **options)

    monkeypatch.setattr("maxent.adjacency.model.fit", fit)
    study = maxent.adjacency_study(nx.karate_club_graph(), seed=1, maxent=True)
    assert study.model.theta.index[-1] == "gw_s_star(2.5)" and "did not mix" in study.notes[-1]


def test_too_few_triangles():
    with pytest.raises(maxent.InputError, match="too few triangles"):
        maxent.adjacency_study(nx.path_graph(30))


def test_activity_sums_the_degrees_of_each_level():
    graph = nx.karate_club_graph()
    totals = [
        sum(k for v, k in graph.degree if graph.nodes[v]["club"] == club) for club in ("Mr. Hi", "Officer")
    ]
    assert list(obs.activity("club")(maxent.Complex(graph))) == totals


def test_swaps_keep_the_law():
    """A round of swaps on exact draws gives exact draws, mostly different ones."""
    space, rng = maxent.Space(5, 1), np.random.default_rng(1)
    tied = Ties.of(
        space, Statistics.of("degree(1) + gw_s_star(1)", space.frame), np.array([0, 1, 1, 2, 2, 0])
    ).reduced
    model, graphs = ChainModel(Model(space, tied)), list(space)
    theta, tapered = (
        np.array([0.9, 0.1, -0.5, -0.3]),
        np.array([[0.3, 1], [0.2, 2], [0.1, 2], [0.1, 3], [0.1, 3]]),
    )
    swap = model.proposals.swaps.under(theta, Taper(0 * theta, 0 * theta, tapered))
    degrees = np.array([obs.degree(1)(c) for c in graphs])
    chances = softmax(
        -np.array([tied.value(c) for c in graphs]) @ theta - (degrees - tapered[:, 1]) ** 2 @ tapered[:, 0]
    )
    before, after = [graphs[i] for i in rng.choice(len(graphs), 3000, p=chances)], []
    for c in before:
        chain = new_chain(model, model.layers_of(c), rng)
        swap(chain.state, chain.x, chain.stream)
        after.append(model.programme.complex(chain.layers()))
    assert_drawn_from(after, graphs, chances)
    assert (
        chain.x == pytest.approx(model.value(chain.layers()))
        and np.mean([a != b for a, b in zip(before, after, strict=True)]) > 0.5
    )


def test_tapered_degrees_agree_with_enumeration():
    """Tied degrees are tapered inside the chain; here each is an ordinary component of a listed space."""
    graph = maxent.Complex([(1, 2), (1, 3), (2, 3), (3, 4), (4, 5), (5, 6), (3, 6)])
    terms = "degree(1) + gw_s_star(0.5)"
    fit = maxent.fit(graph, terms, taper=terms, seed=1)
    pairs = np.array(list(itertools.combinations(range(6), 2)))
    matrices = np.zeros((2**15, 6, 6))
    matrices[:, *pairs.T] = np.arange(2**15)[:, None] >> np.arange(15) & 1
    matrices += matrices.transpose(0, 2, 1)
    scores = np.exp(0.5) * (1 - (1 - np.exp(-0.5)) ** (matrices @ matrices * matrices))
    x = np.column_stack([matrices.sum(axis=2), scores.sum(axis=(1, 2)) / 2])
    target = np.array([2, 2, 4, 2, 2, 2, 3.0])
    weights = np.exp(-x @ fit.theta.to_numpy() - (x - target) ** 2 @ (1 / target))
    mean = weights @ x / weights.sum()
    spread = np.sqrt(weights @ (x - mean) ** 2 / weights.sum())
    assert (abs(mean - target) < 4 * spread / np.sqrt(3000)).all()
    assert abs(fit.log_z - np.log(weights.sum())) < 4 * fit.error["log_z"]
