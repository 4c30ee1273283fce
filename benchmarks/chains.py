"""Chains and Monte Carlo fits beside ergmx, on one thread each; and whether reported errors are honest."""

import os
import time
import warnings

os.environ |= {"RAYON_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}

import ergmx
import igraph
import numpy as np
import pandas as pd
from harness import best, report, run, timed
from joblib import Parallel, delayed

import maxent
import observables as obs
from observables.chain import view
from solvers.diagnostics import effective_size

TRIANGLE = ("f(1) + phi(2)", "edges + triangle")
GWESP = ("f(1) + gw_s_star(0.25)", "edges + gwesp(0.25, fixed=TRUE)")
TEAMS_AND_TRIANGLES = ('f(1) + match("team") + phi(2)', "edges + nodematch('team') + triangle")
TEAMS_AND_DEGREES = (
    'f(1) + match("team") + gw_degree(0.5) + gw_s_star(0.5)',
    "edges + nodematch('team') + gwdegree(0.5, fixed=TRUE) + gwesp(0.5, fixed=TRUE)",
)
SCHOOL = (
    'f(1) + match("Grade") + match("Race") + match("Sex") + gw_s_star(0.25)',
    "edges + nodematch('Grade') + nodematch('Race') + nodematch('Sex') + gwesp(0.25, fixed=TRUE)",
)


def cpu_timed(function):
    start = time.process_time()
    result = function()
    return time.process_time() - start, result


def teams(n):
    return pd.DataFrame({"team": np.arange(n) % 4}, range(1, n + 1))


def our_rate(n, terms, theta, seconds=3):
    """Effective samples per CPU second after burn-in, and the greatest correlation of successive draws."""
    terms = obs.parse(terms) if isinstance(terms, str) else terms
    space = maxent.Space(n, max_dim=1, attributes=teams(n))
    ensemble = maxent.Ensemble(space, dict(zip(terms, theta, strict=True)))
    ensemble.simulate(terms, 4, seed=1)
    count = max(int(seconds * 100 / cpu_timed(lambda: ensemble.simulate(terms, 100, seed=1))[0]), 400)
    taken, draws = cpu_timed(lambda: ensemble.simulate(terms, count, seed=2))
    correlation = max(column.autocorr() for _, column in draws.items())
    return effective_size(draws.to_numpy()[None]).min() / taken, correlation, count


def peer_rate(n, formula, coefficients, weight):
    graph = igraph.Graph(n, vertex_attrs={"team": teams(n)["team"].tolist()})
    start = ergmx.simulate(graph, formula, coefficients, burnin=500 * n, seed=1, triadic_weight=weight)[0]
    options = {"output": "stats", "burnin": 0, "interval": 5 * n, "seed": 2, "triadic_weight": weight}
    taken, draws = cpu_timed(
        lambda: ergmx.simulate(start, formula, coefficients, max(1_000_000 // n, 1200), **options)
    )
    return effective_size(np.array(draws)[None]).min() / taken


def mixing():
    for n, (terms, formula), theta in [
        (30, TRIANGLE, [1.5, -0.1]),
        (100, TRIANGLE, [2, -0.03]),
        (60, TEAMS_AND_TRIANGLES, [1.5, -1, 0.05]),
        (60, GWESP, [1.8, -0.3]),
        (205, GWESP, [5.58, -1.87]),
        (500, TEAMS_AND_DEGREES, [6, -1.5, 0.5, -1]),
        (1461, GWESP, [7.48, -2.31]),
        (10_000, GWESP, [8.5, -2]),
    ]:
        ours, correlation, count = our_rate(n, terms, theta)
        peer = max(peer_rate(n, formula, -np.array(theta), weight) for weight in (0, 0.25, 0.5, 0.75))
        print(
            f"{terms}, n = {n}: {ours:,.0f} effective samples/s, correlated {correlation:.3f} ± {count**-0.5:.3f}; "
            f"ergmx at its best {peer:,.0f}; ratio {ours / peer:.1f}",
            flush=True,
        )


def own_kernel():
    ratio = 1 - np.exp(-0.25)
    scores = np.exp(0.25) * (1 - ratio ** np.arange(210))

    def change(c):
        total = scores[c.shared]
        for i in range(2 * c.shared):
            factor = view.partners(c, i // 2, i % 2)
            total += scores[factor + 1] - scores[factor]
        return total

    own = obs.observable(obs.gw_s_star(0.25), name="own", reads=1, change=change)
    rates = [our_rate(205, obs.f(1) + term, [5.58, -1.87])[0] for term in (own, obs.gw_s_star(0.25))]
    print(f"a user's kernel: {rates[0]:,.0f} effective samples/s; the built-in one {rates[1]:,.0f}")


def fits():
    """Accuracy is the spread over seeds: of θ in standard errors, and of the log-likelihood."""
    warnings.simplefilter("ignore")
    karate = ("f(1) + gw_s_star(0.5)", "edges + gwesp(0.5, fixed=TRUE)")
    for name, (terms, formula), seeds in [
        ("zach", karate, 8),
        ("faux.mesa.high", SCHOOL, 8),
        ("faux.magnolia.high", SCHOOL, 3),
    ]:
        graph = ergmx.datasets.load(name)
        c = maxent.Complex(graph.to_networkx())

        stderr = maxent.fit(c, terms, seed=0).stderr.to_numpy()

        def ours(seed, c=c, terms=terms, stderr=stderr):
            fit = maxent.fit(c, terms, seed=seed, n_jobs=1)
            return *(fit.theta / stderr), fit.log_likelihood

        def peer(seed, graph=graph, formula=formula, stderr=stderr):
            fit = ergmx.ergm(graph, formula, seed=seed, n_chains=1)
            return *(np.array(list(dict(fit.coef).values())) / stderr), fit.loglik

        seconds, spreads = [], []
        for fitter, count in ((ours, 3 * seeds), (peer, seeds)):
            times, results = zip(
                *(timed(lambda seed=seed, f=fitter: f(seed)) for seed in range(count)), strict=True
            )
            variance = np.var(results, axis=0, ddof=1)
            seconds.append(np.median(times))
            spreads.append(f"{variance[:-1].mean() ** 0.5:.3f}, {variance[-1] ** 0.5:.2f}")
        report(f"{name}; spread {spreads[0]} (ergmx {spreads[1]})", seconds[0], "ergmx", seconds[1])


def coverage():
    """The share of estimates within 1.96 reported errors of the exact engine's, over 50 seeds."""
    for space, targets in [
        (maxent.Space(7), {"f(1)": 14, "f(2)": 7, "f(3)": 0.5, "phi(2)": 11, "phi(3)": 1}),
        (maxent.Space(10, 2), {"f(1)": 16, "f(2)": 5}),
        (maxent.Space(10, 2), {"f(1)": 16, "f(2)": 5, "phi(2)": 8}),
    ]:
        exact = maxent.solve(space, targets)
        names = ("theta", "log_z", "entropy")
        truth = {name: getattr(exact, name) for name in names}

        def within(seed, space=space, targets=targets, truth=truth):
            fit = maxent.solve(space, targets, method="mcmc", seed=seed, n_jobs=1)
            return [np.mean(abs(getattr(fit, name) - truth[name]) < 1.96 * fit.error[name]) for name in truth]

        covered = dict(
            zip(names, np.mean(Parallel(-1)(map(delayed(within), range(50))), axis=0), strict=True)
        )
        print(
            f"solve on {space}, {len(targets)} terms:",
            {name: f"{share:.0%}" for name, share in covered.items()},
        )


def coverage_given_theta():
    for space, theta in [(maxent.Space(7), [0.3, 0.5, -0.2, 0.1, 0, 0]), (maxent.Space(10, 2), [1.0, 1.5])]:
        theta = {f"f({d})": value for d, value in enumerate(theta, 1)}
        exact, means, log_z = maxent.Ensemble(space, theta), [], []
        for seed in range(50):
            ensemble = maxent.Ensemble(space, theta, method="mcmc", seed=seed)
            mean = ensemble.mean("f(1) + f(2)")
            means += list(
                abs(mean - exact.mean("f(1) + f(2)")) < 1.96 * np.array(list(mean.attrs["error"].values()))
            )
            log_z.append(abs(ensemble.log_z - exact.log_z) < 1.96 * ensemble.error["log_z"])
        print(f"given θ on {space}: means {np.mean(means):.0%}, ln Z {np.mean(log_z):.0%}")


def threads():
    ensemble = maxent.Ensemble(maxent.Space(1461, 1), {"f(1)": 7.48, "gw_s_star(0.25)": -2.31}, seed=1)
    one, two = (best(lambda n=n: ensemble.simulate("f(1)", 1500, seed=1, n_jobs=n)) for n in (1, 2))
    report("1,500 draws from chains, on two threads", two, "one thread", one)


def two_phases():
    for job, call in {
        "Λ for the high school's counts, n = 327": lambda: maxent.solve(
            maxent.Space(327, 2), {"f(1)": 5818, "f(2)": 2370}
        ),
        "Λ for Δ(1000; 0.05, 0.5)": lambda: maxent.Delta(1000, [0.05, 0.5]).to_lambda(),
    }.items():
        report(f"{job}, with ln Z, on two threads", timed(lambda call=call: call().log_z)[0])


if __name__ == "__main__":
    run(mixing, own_kernel, fits, coverage, coverage_given_theta, threads, two_phases)
