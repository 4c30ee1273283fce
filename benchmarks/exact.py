"""The exact engine beside R's ergm.allstats (set RSCRIPT, or have Rscript on the path) and scipy-maxentropy."""

import os
import shutil
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from harness import best, fresh, report, run, timed
from threadpoolctl import threadpool_limits

import maxent
from maxent.engines.exact import engine
from maxent.spaces import count_table, layout
from observables.terms.statistics import Statistics

ALLSTATS = """
suppressMessages(library(ergm))
g <- network.initialize(8, directed = FALSE)
seconds <- system.time(table <- ergm.allstats(g ~ edges + triangle, force = TRUE))[["elapsed"]]
cat(seconds, nrow(table$statmat))
"""


def without_tables(function):
    """The function, made to compute every table afresh."""

    def call():
        count_table.count_table.cache_clear()
        engine._kept_census.cache_clear()
        with tempfile.TemporaryDirectory() as folder:
            os.environ["MAXENT_CACHE_DIR"] = folder
            try:
                return function()
            finally:
                del os.environ["MAXENT_CACHE_DIR"]

    return call


def graph_table():
    def table():
        return maxent.Ensemble(maxent.Space(8, max_dim=1), {"f(1)": 0, "phi(2)": 0}, n_jobs=1).law.sums.rows

    ours, job = best(without_tables(table)), "(edges, triangles) table, n = 8, one thread"
    if not (rscript := os.environ.get("RSCRIPT") or shutil.which("Rscript")):
        return report(f"{job} (R not found)", ours)
    seconds, rows = subprocess.check_output([rscript, "-e", ALLSTATS], text=True).split()
    assert int(rows) == len(table())
    return report(job, ours, "ergm.allstats", float(seconds))


def seven_terms():
    from scipy_maxentropy import Model as PeerModel

    space = maxent.Space(6)
    terms = "f(1) + f(2) + f(3) + f(4) + phi(2) + phi(3) + phi(4)"
    targets = maxent.Delta(6, [0.8, 0.7, 0.6, 0.5, 0.5]).mean(terms)
    ours = best(without_tables(lambda: maxent.solve(space, targets, n_jobs=1)))
    residual = abs(maxent.solve(space, targets).mean - targets).max()
    words = layout.Layout(space)
    peer = PeerModel()
    peer.F = layout.weighted_counts(words.words, *words.weights(Statistics.of(terms, space.frame)))
    peer.samplespace, peer.tol, peer.verbose = range(peer.F.shape[1]), 1e-8, False
    with threadpool_limits(1):  # the peer is handed its feature matrix for free
        seconds, _ = timed(lambda: peer.fit(targets.to_numpy(), algorithm="BFGS"))
    theirs = abs(peer.expectations() - targets.to_numpy()).max()
    report(
        f"7 terms on 𝒞_6 with table; residual {residual:.0e} (peer {theirs:.0e})",
        ours,
        "scipy-maxentropy",
        seconds,
    )


def cold_tables():
    for job, code in {
        "n = 7": 'maxent.solve(maxent.Space(7), {"f(1)": 14, "f(2)": 7, "f(3)": 0.5})',
        "n = 10": 'maxent.solve(maxent.Space(10, max_dim=2), {"f(1)": 16, "f(2)": 5})',
    }.items():
        with tempfile.TemporaryDirectory() as first, tempfile.TemporaryDirectory() as second:
            seconds, peak = fresh(code, MAXENT_CACHE_DIR=first, NUMBA_CACHE_DIR=first)
            report(f"solve, {job}: new process, no table, nothing compiled", seconds, gigabytes=peak)
            seconds, peak = fresh(code, MAXENT_CACHE_DIR=second, NUMBA_CACHE_DIR=first)
            report(f"solve, {job}: new process, no table", seconds, gigabytes=peak)


def threads():
    one, two = (
        best(without_tables(lambda n=n: maxent.Ensemble(maxent.Space(7), {"f(1)": 0}, n_jobs=n)), 2)
        for n in (1, 2)
    )
    report("the n = 7 table on two threads", two, "one thread", one)


def warm():
    for n, max_dim, targets in [
        (6, None, {"f(1)": 10, "f(2)": 4, "f(3)": 0.2}),
        (7, None, {"f(1)": 14, "f(2)": 7, "f(3)": 0.5, "phi(2)": 11, "phi(3)": 1}),
        (10, 2, {"f(1)": 16, "f(2)": 5, "phi(2)": 8}),
    ]:
        seconds = best(
            lambda n=n, top=max_dim, aim=targets: maxent.solve(maxent.Space(n, top), aim).status, 10
        )
        report(f"warm solve, n = {n}, {len(targets)} terms", seconds)
    p = np.random.default_rng(1).uniform(0.2, 0.9, (10_000, 3))
    targets = pd.DataFrame([maxent.Delta(6, row).mean("f(1) + f(2) + f(3)") for row in p])
    report(
        "solve_many, 10,000 three-term targets, n = 6",
        best(lambda: maxent.solve_many(maxent.Space(6), targets)),
    )


def demo():
    command = [sys.executable, Path(__file__).parents[1] / "examples" / "figure2.py"]
    report("examples/figure2.py, run again", best(lambda: subprocess.check_output(command), 4))


def differentiable():
    import jax

    def finished(function, argument):
        return jax.block_until_ready(function(argument))

    family = maxent.family(maxent.Space(6), "f(1) + f(2) + f(3)")
    thetas = np.random.default_rng(1).normal(0, 0.5, (10_000, 3))
    with jax.enable_x64(True):
        targets = jax.vmap(family.mean)(thetas)
        for job, function, argument in [
            ("ln Z and its gradient", jax.value_and_grad(family.log_z), thetas[0]),
            ("family.theta", family.theta, targets[0]),
            ("family.theta under vmap, 10,000 targets", jax.vmap(family.theta), targets),
        ]:
            call = partial(finished, jax.jit(function), argument)
            report(f"{job}, n = 6: first call", timed(call)[0])
            report(f"{job}, n = 6: compiled", best(call))


if __name__ == "__main__":
    run(graph_table, seven_terms, cold_tables, threads, warm, demo, differentiable)
