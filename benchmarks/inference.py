"""Degree fits beside NEMtropy, layered fits of real data, and the calibration of intervals and tests."""

import contextlib
import io

import numpy as np
import pandas as pd
from harness import DATA, best, fresh, report, run, timed

import maxent
import observables as obs


def heavy_tailed(n, seed=0):
    """A graph with mean degree near 10 and a power-law tail."""
    rng = np.random.default_rng(seed)
    fitness = np.minimum(rng.pareto(2.5, n) + 1, n**0.5 / 6)
    return maxent.Complex(rng.choice(n, (5 * n, 2), p=fitness / fitness.sum()))


def degrees():
    from NEMtropy import UndirectedGraph

    def peer(sequence, call):
        with contextlib.redirect_stdout(io.StringIO()):
            return timed(
                lambda: getattr(UndirectedGraph(degree_sequence=sequence), call)(
                    model="cm_exp", method="newton", initial_guess="chung_lu"
                )
            )[0]

    peer(obs.degree(1)(heavy_tailed(1000)).to_numpy(), "solve_tool")  # compiles
    c = heavy_tailed(10**5)
    sequence, ours = obs.degree(1)(c).to_numpy(), best(lambda: maxent.fit(c, "degree(1)"))
    report("degree(1), n = 100,000", ours, "NEMtropy solve_tool", peer(sequence, "solve_tool"))
    report("degree(1), n = 100,000", ours, "its bare solver", peer(sequence, "_solve_problem"))
    c = heavy_tailed(10**6)
    report("degree(1), n = 1,000,000", best(lambda: maxent.fit(c, "degree(1)"), 2))
    ensemble = maxent.fit(c, "degree(1)").ensemble
    report("one draw from it", best(lambda: ensemble.sample(1), 2))


def real_data():
    groups, labels = (
        DATA / "groups" / f"{kind}-contact-high-school-classes.txt" for kind in ("hyperedges", "node-labels")
    )
    school = maxent.read(groups, attributes=labels, names=["class"])
    terms = 'degree(1) + match("class", 1) + degree(2) + match("class", 2)'
    report(
        "high school: layered fit with its summary",
        best(lambda: maxent.fit(school, terms, layered=True).summary()),
    )
    fit = maxent.fit(school, terms, layered=True)
    report("its test of betti(1), 999 draws from each null", timed(lambda: fit.test("betti(1)", seed=1))[0])
    setup = f"import maxent; c = maxent.read({str(DATA / 'groups/tags-ask-ubuntu')!r}, max_dim=2)"
    seconds, peak = fresh('maxent.fit(c, "degree(1) + degree(2)", layered=True).intervals()', setup)
    report("tags-ask-ubuntu: layered degree fit with intervals", seconds, gigabytes=peak)
    for name in ("crime_facet_list.txt", "tags-ask-ubuntu"):
        fit = maxent.fit(
            maxent.read(DATA / "groups" / name, max_dim=2), "degree(1) + degree(2)", layered=True
        )
        with np.errstate(invalid="raise"):
            values = [fit.ensemble.log_prob(c) for c in fit.ensemble.sample(10, seed=1, n_jobs=1)]
        print(f"{name}: {np.isfinite(values).sum()} of 10 draws have a finite log-probability")


def calibration(replicates=600):
    """Data are drawn from each model, which is then fitted and tested."""
    n, rng = 60, np.random.default_rng(0)
    people = pd.DataFrame({"class": np.arange(n) % 3}, range(1, n + 1))
    graphs = maxent.Space(n, 1, attributes=people)
    given = maxent.Space.given(maxent.Delta(n, [0.35], attributes=people).sample(1, seed=1)[0], 1, 2)
    for space, theta, statistic in [
        (graphs, {"f(1)": 2.0, 'match("class", 1)': -1.2}, "phi(2)"),
        (graphs, {"degree(1)": rng.normal(0.9, 0.4, n), 'match("class", 1)': -1.5}, "phi(2)"),
        (given, {"degree(2)": rng.normal(0.4, 0.3, n), 'match("class", 2)': -1.0}, "gw_cofaces(2, 0.5)"),
    ]:
        terms, rows = list(theta), []
        for seed, c in enumerate(maxent.Ensemble(space, theta).sample(replicates, seed=1)):
            fit = maxent.fit(c, terms, space=space)
            row, test = fit.intervals().iloc[-1], fit.test(statistic, 199, seed=seed, n_jobs=1).iloc[0]
            truth = theta[terms[-1]]
            rows.append(
                [
                    row["low"] < truth < row["high"],
                    abs(row["theta"] - truth) < 1.96 * row["stderr"],
                    *(test[["p_value", "p_plain"]] <= 0.05),
                ]
            )
        cover, plain_cover, rejects, plain_rejects = np.mean(rows, axis=0)
        print(
            f"{' + '.join(terms)}: 95% intervals cover {cover:.1%} (uncorrected {plain_cover:.1%}); "
            f"the test of {statistic} rejects {rejects:.1%} (unadjusted {plain_rejects:.1%})",
            flush=True,
        )


def level(replicates=1000, count=39):
    """How often a test rejects its true model. With 39 draws, p ≤ 0.05 means beyond every draw, on either side."""
    n, rng = 40, np.random.default_rng(0)
    people = pd.DataFrame({"class": np.arange(n) % 3, "age": rng.uniform(0, 2, n)}, range(1, n + 1))
    graphs, degrees = maxent.Space(n, 1, attributes=people), rng.normal(1.0, 0.6, n)
    given = maxent.Space.given(maxent.Delta(n, [0.45], attributes=people).sample(1, seed=1)[0], 1, 2)
    # Sums of real numbers seldom tie, so a test of them can use all of its 5%.
    shared, same = "gw_s_star(0.5)", 'match("class", 1)'

    def case(space, theta, statistic, pooled=1):
        name = " + ".join(theta) + f", {pooled} pooled" * (pooled > 1)
        return name, maxent.Ensemble(space, theta), pooled, list(theta), {"space": space}, statistic

    def redrawn(terms, statistic):
        truth = maxent.fit(maxent.Delta(n, [0.3, 0.4]).sample(1, seed=1)[0], terms, layered=True).ensemble
        return f"{terms}, all redrawn", truth, 1, terms, {"layered": True}, statistic

    for name, truth, pooled, terms, options, statistic in [
        case(graphs, {"f(1)": 2.0, same: -1.2}, shared),
        case(graphs, {"f(1)": 2.0}, shared, pooled=3),
        case(graphs, {"degree(1)": degrees}, shared),
        case(graphs, {"degree(1)": degrees}, "gw_t_star(2)", pooled=3),
        case(graphs, {"degree(1)": degrees, same: -1.5}, shared),
        case(graphs, {"degree(1)": degrees - 0.3, 'spread("age", 1)': 1.0}, shared),
        case(given, {"degree(2)": rng.normal(0.4, 0.3, n), 'match("class", 2)': -1.0}, "gw_cofaces(2, 0.5)"),
        redrawn("f(1) + f(2)", "gw_cofaces(2, 0.5)"),
        redrawn("degree(1) + f(2)", "gw_cofaces(2, 0.5)"),
    ]:
        rows, rng = [], np.random.default_rng(1)
        for _ in range(replicates):
            fit = maxent.fit(truth.sample(pooled, rng, n_jobs=1), terms, **options, n_jobs=1)
            row = fit.test(statistic, count, rng, given=0 if fit.layers else None, n_jobs=1).iloc[0]
            rows.append([row["p_value"] <= 0.05, row["p_plain"] <= 0.05, row["note"].startswith("exact")])
        rejects, plain, exact = np.mean(rows, axis=0)
        print(
            f"{name}: the test of {statistic} rejects {rejects:.1%} ± {(0.05 * 0.95 / replicates) ** 0.5:.1%} "
            f"(unadjusted {plain:.1%}), and is exact in {exact:.0%}",
            flush=True,
        )


if __name__ == "__main__":
    run(degrees, real_data, calibration, level)
