"""Adjacency factors beside NetworKit, growth beside networkx, and the study of each of the paper's networks."""

from functools import partial

import networkit as nk
import networkx as nx
import numpy as np
from harness import DATA, best, report, run, timed

import maxent
import observables as obs

NETWORKS = ["email-dnc.edges", "ia-email-EU.mtx", "phonecalls.txt"]


def factors():
    rng = np.random.default_rng(0)
    grown = maxent.holme_kim(250_000, 10**6, triad_probability=0.6, seed=rng).rows(1)
    edges = rng.permutation(250_000)[rng.permutation(grown)]

    def peer():
        graph = nk.GraphFromCoo(tuple(np.ascontiguousarray(edges.T)), n=250_000)
        graph.indexEdges()
        return nk.sparsification.TriangleEdgeScore(graph).run().scores()

    def ours():
        return obs.s_star_factors(maxent.Complex(edges))

    assert np.array_equal(np.sort(ours()), np.sort(peer()))
    report("S* of 10⁶ edges, from an array", best(ours), "NetworKit", best(peer))


def growth():
    ours = best(lambda: maxent.holme_kim(100_000, 299_991, triad_probability=0.6, seed=1))
    peer = best(lambda: nx.powerlaw_cluster_graph(100_000, 3, 0.6, seed=1))
    report("Holme–Kim, 10⁵ nodes with 3 edges each", ours, "networkx", peer)


def studies(with_maxent=False):
    for name in NETWORKS:
        network = maxent.read(DATA / "networks" / name)
        try:
            seconds, study = timed(partial(maxent.adjacency_study, network, seed=1, maxent=with_maxent))
        except maxent.ConvergenceError as error:
            print(f"{name}: {error}")
            continue
        report(f"Study of {name}, maxent={with_maxent}", seconds)
        print(study.distances if with_maxent else f"{study.profile}\n{study.table}\n{study.baseline_mnd}")


def maximum_entropy():
    studies(with_maxent=True)


if __name__ == "__main__":
    run(factors, growth, studies, maximum_entropy)
