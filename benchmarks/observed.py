"""Bounds, missing simplices and transitions beside ergmx, on one thread each; and whether intervals cover."""

import os
import warnings

os.environ |= {"RAYON_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}

from itertools import combinations

import ergmx
import numpy as np
from chains import SCHOOL
from harness import report, run, timed
from joblib import Parallel, delayed

import maxent

KARATE = ("f(1) + gw_s_star(0.5)", "edges + gwesp(0.5, fixed=TRUE)")
MODELS = {"zach": KARATE, "faux.mesa.high": SCHOOL}
warnings.simplefilter("ignore")


def loaded(name):
    graph = ergmx.datasets.load(name)
    return graph, maxent.Complex(graph.to_networkx())


def side_by_side(job, ours, peer):
    """`ours` gives a list of fits, whose θ stand end to end as the peer's do. Likelihoods are timed too."""

    def with_likelihood(seed):
        fits = ours(seed)
        return fits, sum(each.log_likelihood for each in fits)

    runs = [timed(lambda seed=seed: with_likelihood(seed)) for seed in range(4)][1:]
    (fits, likelihood), (seconds, theirs) = runs[0][1], timed(peer)
    theta, stderr = (np.concatenate([getattr(each, name) for each in fits]) for name in ("theta", "stderr"))
    gap = abs(theta + [*dict(theirs.coef).values()]) / stderr
    ratio = stderr / [*dict(theirs.stderr).values()]
    report(job, np.median([each for each, _ in runs]), "ergmx", seconds)
    print(
        f"    θ within {gap.max():.2f} standard errors; those {ratio.min():.2f} to {ratio.max():.2f} of ergmx's; "
        f"log-likelihood {likelihood:.1f} against {theirs.loglik:.1f}"
    )


def between():
    for name, (terms, formula) in MODELS.items():
        (graph, c), rng = loaded(name), np.random.default_rng(1)
        kept = [edge for edge in c.simplices(1) if rng.random() < 0.5]
        space = maxent.Space.between(maxent.Complex(kept, c.vertices), None, 1)
        rule = f"fixedas(present=matrix(c({', '.join(map(str, np.ravel(kept, 'F') + 1))}), ncol=2))"
        side_by_side(
            f"{name}, with half the edges given",
            lambda seed, c=c, terms=terms, space=space: [
                maxent.fit(c, terms, space=space, seed=seed, n_jobs=1)
            ],
            lambda graph=graph, formula=formula, rule=rule: ergmx.ergm(
                graph, formula, constraints=rule, seed=1, n_chains=1
            ),
        )


def missing():
    for name, (terms, formula) in MODELS.items():
        (graph, c), rng = loaded(name), np.random.default_rng(1)
        pairs = [pair for pair in combinations(c.vertices, 2) if rng.random() < 0.2]
        graph.delete_edges([edge for edge in graph.get_eids(pairs, error=False) if edge >= 0])
        graph.es["na"] = False
        graph.add_edges(pairs, {"na": [True] * len(pairs)})
        side_by_side(
            f"{name}, with a fifth of the pairs missing",
            lambda seed, c=c, terms=terms, pairs=pairs: [
                maxent.fit(c, terms, missing=pairs, seed=seed, n_jobs=1)
            ],
            lambda graph=graph, formula=formula: ergmx.ergm(graph, formula, seed=1, n_chains=1),
        )


def transitions():
    for name, theta in {"zach": [4.5, -0.4], "faux.mesa.high": [7.3, -1.0]}.items():
        (graph, c), (terms, formula) = loaded(name), KARATE
        series = [c]
        for step in range(3):
            spaces = maxent.Space.between(series[-1], None, 1), maxent.Space.between(None, series[-1])
            formed, kept = (
                set(
                    maxent.Ensemble(space, dict(zip(terms.split(" + "), own, strict=True)))
                    .sample(seed=step)[0]
                    .simplices(1)
                )
                for space, own in zip(spaces, (theta, [-0.3, -0.4]), strict=True)
            )
            series.append(maxent.Complex(kept | (formed - set(series[-1].simplices(1))), c.vertices))
        graphs = [type(graph)(graph.vcount(), each.simplices(1)) for each in series]

        def ours(seed, series=series, terms=terms):
            both = maxent.fit_transitions(series, terms, terms, seed=seed, n_jobs=1)
            return both.formation, both.persistence

        side_by_side(
            f"{name}, three steps simulated from it",
            ours,
            lambda graphs=graphs, f=formula: ergmx.tergm(
                graphs, f"Form(~{f}) + Persist(~{f})", seed=1, n_chains=1
            ),
        )


def _hidden(c, dims, rng):
    """A fifth of the candidates in each dimension, where the boundary was seen; and all that they could complete."""
    seen, gaps = c.skeleton(dims[0] - 1), []
    for dim in dims:
        rows = seen.candidates(dim)
        is_hidden = rng.random(len(rows)) < 0.2
        gaps += seen.named(rows[is_hidden])
        seen = seen.with_layer(rows[~is_hidden & np.array([each in c for each in seen.named(rows)], bool)])
    return seen.with_missing(gaps)


def _covered(complexes, truth, dims, seed, options):
    rng = np.random.default_rng(seed)
    try:
        fit = maxent.fit([_hidden(c, dims, rng) for c in complexes], [*truth], seed=seed, n_jobs=1, **options)
    except maxent.ConvergenceError:
        return np.full(len(truth), np.nan)
    table = fit.intervals()
    return ((table["low"] < [*truth.values()]) & ([*truth.values()] < table["high"])).to_numpy(float)


def coverage():
    layers = {"f(1)": np.log(3), "f(2)": 0.0}
    small, clustered = {"f(1)": 0.0, "f(2)": -0.3}, {"f(1)": 3.2, "gw_s_star(0.25)": -0.8}
    for job, ensemble, truth, pooled, runs, options in [
        ("Δ(40; 0.25, 0.5), layered", maxent.Delta(40, [0.25, 0.5]), layers, 1, 1000, {"layered": True}),
        ("20 complexes on 5 vertices", maxent.Ensemble(maxent.Space(5, 2), small), small, 20, 400, {}),
        (
            "a clustered graph on 50 vertices",
            maxent.Ensemble(maxent.Space(50, 1), clustered),
            clustered,
            1,
            300,
            {},
        ),
    ]:
        draws, dims = ensemble.sample(runs * pooled, seed=1), ensemble.space.free_dims
        tasks = (delayed(_covered)(draws[i::runs], truth, dims, i, options) for i in range(runs))
        found = np.array(Parallel(-1)(tasks))
        shares = ", ".join(f"{share:.1%}" for share in np.nanmean(found, axis=0))
        print(f"{job}: {shares} of {runs} runs; {np.isnan(found[:, 0]).sum()} refused", flush=True)


if __name__ == "__main__":
    run(between, missing, transitions, coverage)
