"""Drawing from Δ beside igraph + GUDHI and TopoNetX, and fitting the per-simplex Λ."""

import gudhi
import igraph
import numpy as np
import toponetx
from harness import best, fresh, report, run

import maxent


def peer_flag(n, p):
    edges = np.array(igraph.Graph.Erdos_Renyi(n, p).get_edgelist())
    tree = gudhi.SimplexTree()
    tree.insert_batch(np.arange(n)[None], np.zeros(n))
    tree.insert_batch(edges.T, np.zeros(len(edges)))
    tree.expansion(2)
    return tree


def flag():
    for n, p, repeats in [(1000, 0.05, 20), (10**6, 1e-5, 2)]:
        ours = best(lambda n=n, p=p: maxent.random_flag(n, p, max_dim=2).sample(1), repeats)
        _, peak = fresh(f"maxent.random_flag({n}, {p}, max_dim=2).sample(1)")
        peer = best(lambda n=n, p=p: peer_flag(n, p), repeats)
        report(f"flag 2-complex, n = {n:,}, p = {p}", ours, "igraph + GUDHI", peer, peak)


def kahle():
    ours = best(lambda: maxent.Delta(200, [0.1, 0.5]).sample(1), 20)
    peer = best(lambda: toponetx.generators.multiparameter_linial_meshulam_complex(200, [0.1, 0.5]), 5)
    report("Δ(200; 0.1, 0.5)", ours, "TopoNetX", peer)


def per_simplex():
    for n in (6, 7):
        seconds, peak = fresh(f"print(maxent.Delta({n}, lambda s: 0.95 - 0.015 * sum(s)).to_lambda().status)")
        report(f"per-simplex Λ, n = {n}, new process", seconds, gigabytes=peak)


if __name__ == "__main__":
    run(flag, kahle, per_simplex)
