"""Whether posterior intervals cover, and the exchange algorithm beside ergmx's Bayesian fit; one thread each."""

import os
import time

os.environ |= {"RAYON_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}

import ergmx
import igraph
import networkx as nx
import numpy as np
from arviz_stats.base import array_stats
from harness import run

import maxent

GWESP = ("f(1) + gw_s_star(0.25)", "edges + gwesp(0.25, fixed=TRUE)")


def _coverage(method, repeats, count):
    """θ from the default prior, one complex from θ, and then the posterior of that complex."""
    space, rng, terms = maxent.Space(5, max_dim=2), np.random.default_rng(1), ["f(1)", "f(2)"]
    covered, boundary, refused = [], 0, 0
    for seed in range(repeats):
        theta = rng.normal(0, 2, len(terms))
        (c,) = maxent.Ensemble(space, dict(zip(terms, theta, strict=True))).sample(1, seed=rng)
        try:
            fit = maxent.fit(c, terms, space=space, method=method, seed=seed)
            table = fit.posterior(count=count, seed=seed).table
        except maxent.ConvergenceError:
            refused += 1
            continue
        covered.append((table["low"] <= theta) & (theta <= table["high"]))
        boundary += fit.status == "boundary"
    shares = ", ".join(f"{term} {share:.1%}" for term, share in zip(terms, np.mean(covered, 0), strict=True))
    print(
        f"{method}: 95% intervals cover {shares}, each ± {np.sqrt(0.95 * 0.05 / len(covered)):.1%}, on "
        f"{len(covered):,} data sets; {boundary:,} had an infinite maximum-likelihood θ; {refused} more were refused",
        flush=True,
    )


def coverage():
    _coverage("exact", 1000, 4000)


def coverage_by_chains():
    _coverage("mcmc", 500, 1000)


def _measured(function, seed):
    """Effective draws of the slowest component, CPU seconds, and the draws."""
    start = time.process_time()
    draws = function(seed)
    seconds = time.process_time() - start
    return array_stats.ess(draws, method="bulk", chain_axis=0, draw_axis=1).min(), seconds, draws


def _race(name, graph, terms, formula, seeds=(1, 2, 3)):
    """Each side has its defaults, and our time includes the fit. Only the prior is made the same."""
    graph = nx.convert_node_labels_to_integers(graph)
    c, peer = maxent.Complex(graph), igraph.Graph(len(graph), list(graph.edges))
    sides = {
        "ours": lambda seed: maxent.fit(c, terms, seed=seed).posterior(seed=seed).values,
        "ergmx": lambda seed: -np.asarray(ergmx.bergm(peer, formula, prior_sigma=4, seed=seed).chains),
    }
    print(f"{name}, {terms}")
    rates = []
    for side, function in sides.items():
        function(0)  # leaves out loading and compiling
        sizes, seconds, draws = zip(*(_measured(function, seed) for seed in seeds), strict=True)
        rates.append(sum(sizes) / sum(seconds))
        rows = np.reshape(draws, (-1, draws[0].shape[-1]))
        print(
            f"  {side:<6}{np.mean(sizes):6.0f} effective draws in {np.mean(seconds):5.2f} CPU s, {rates[-1]:6.1f} a "
            f"second; mean {rows.mean(axis=0).round(3)}, sd {rows.std(axis=0).round(3)}"
        )
    print(f"  ratio {rates[0] / rates[1]:.1f}", flush=True)


def speed():
    _race("Florentine marriages", nx.florentine_families_graph(), *GWESP)
    _race("Karate club", nx.karate_club_graph(), *GWESP)


if __name__ == "__main__":
    run(coverage, coverage_by_chains, speed)
