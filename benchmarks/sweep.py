"""Random models on spaces that exact sums reach, forced through chains: is any answer silently wrong?

`python benchmarks/sweep.py 500` tries the first 500 seeds, and `python benchmarks/sweep.py 17 18` only seed 17.
"""

import sys
import time
from collections import Counter

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

import maxent
import observables as obs
from maxent import ConvergenceError, Ensemble, Space

WRONG = 5
"""An answer is wrong if it lies more than this many of its stated errors from the exact one."""
DRAWS = 300
SIZES = {
    "graphs": [(5, 6, 7), (8, 9, 10)],
    "2-complexes": [(4, 5), (8, 9, 10)],
    "complexes": [(4, 5), (5, 6, 7)],
    "flag": [(5, 6), (5, 6, 7)],
    "any vertices": [(4,), (4, 5, 6)],
    "given": [(6, 7)],
}
"""Numbers of vertices that exact sums reach: for any terms, and for counts alone."""


def random_space(rng):
    """A space, and whether it is so large that exact sums reach only counts."""
    kind = rng.choice([*SIZES], p=[0.3, 0.2, 0.125, 0.125, 0.125, 0.125])
    counts_only = kind != "given" and rng.random() < 0.25
    n = int(rng.choice(SIZES[kind][counts_only]))
    columns = {"g": rng.permutation(n) % rng.integers(2, 4), "age": rng.random(n).round(2) * 2}
    people = pd.DataFrame(columns, range(1, n + 1))
    if kind == "given":
        while not 4 <= (c := maxent.Delta(n, [0.7], attributes=people).sample(1, seed=rng)[0]).phi(2) <= 11:
            pass
        return Space.given(c, 1, max_dim=int(rng.integers(2, 4))), False
    top = {"graphs": 1, "2-complexes": 2}.get(kind)
    return Space(
        n, top, flag=kind == "flag", all_vertices=kind != "any vertices", attributes=people
    ), counts_only


def random_terms(space, counts_only, rng):
    lowest, top = space.fixed_dim + 1, min(space.max_dim, 3)
    d, alpha, k = int(rng.integers(max(lowest, 1), top + 1)), rng.choice([0, 0.3, 1.0]), int(rng.integers(3))
    stock = [f"f({d})", f"f({top})", f"phi({min(d + 1, 2 if space.n > 7 else 9)})", "euler()"]
    if not counts_only:
        simplex, salt = ", ".join(map(str, range(1, d + 2))), rng.random()
        stock += [f"a({simplex})", f"b({simplex}, {d + 2})" if d + 2 <= space.n else "a(1, 2)"]
        stock += [f'{kind}("g", {d})' for kind in ("match", "match", "mix", "activity")]
        stock += [f'{kind}("age", {d})' for kind in ("total", "spread")]
        stock += [
            f"gw_cofaces({d}, {alpha})",
            obs.weighted(lambda each: np.sin(salt * 99 * np.prod(each)).round(1), d),
        ]
        stock += [f"degree({d})"] * (rng.random() < 0.5) + [f"betti({k % 2})"] * (rng.random() < 0.2)
        if lowest < 2:
            stock += [
                f"{name}({alpha})"
                for name in ("gw_s_star", "gw_s_star", "gw_degree", "gw_degree", "gw_t_star")
            ]
            stock += [f"s_star({k})", f"t_star({k})", "s_star_tuples(2)", "cliques(4)"]
    chosen = [f"f({lowest})", *(stock[i] for i in rng.choice(len(stock), rng.integers(1, 4), replace=False))]
    return [obs.parse(each).terms[0] if isinstance(each, str) else each for each in dict.fromkeys(chosen)]


def sigmas(found, error, truth):
    """The greatest distance in stated errors; NaN is infinitely far."""
    found, error, truth = (np.asarray(each, float) for each in (found, error, truth))
    return np.nan_to_num(abs(found - truth) / (error + 1e-7 * (1 + abs(truth))), nan=np.inf).max(initial=0)


def drawn_sigmas(sampled, exact, rng):
    """Draws must be right in what the model does not count too: here, one simplex and a curved statistic."""
    d, found = max(sampled.space.fixed_dim + 1, 1), []
    for term in (obs.a(*range(2, d + 3)), obs.phi(2) if exact.space.n > 7 else obs.gw_cofaces(d, 0.5)):
        try:
            law = exact.distribution(term)
        except maxent.TooLargeError:
            continue
        values = law.index.to_numpy(float)
        mean = law @ values
        error = np.sqrt(law @ (values - mean) ** 2 / DRAWS) + np.ptp(values) / DRAWS
        found.append(sigmas(sampled.simulate(term, DRAWS, seed=rng).mean(), error, mean))
    return max(found, default=0)


def given_theta(exact, theta, rng):
    sampled = Ensemble(exact.space, theta, method="mcmc", seed=rng)
    mean = sampled.mean(exact.terms)
    return {
        "means": sigmas(mean, [*mean.attrs.get("error", {0: 0}).values()], exact.mean(exact.terms)),
        "draws": drawn_sigmas(sampled, exact, rng),
        "ln Z": sigmas(sampled.log_z, sampled.error["log_z"], exact.log_z),
        "entropy": sigmas(sampled.entropy, sampled.error["entropy"], exact.entropy),
    }


def fitted(call, rng):
    exact, sampled = call(method="exact"), call(method="mcmc", seed=rng)
    finite = np.isfinite(exact.theta) & np.isfinite(sampled.theta) & (exact.status != "boundary")
    same = (exact.status == "boundary") == (sampled.status == "boundary")
    same &= exact.status == "boundary" or sampled.theta.isna().equals(exact.theta.isna())
    return {
        "status": 0 if same else np.inf,
        "θ": sigmas(sampled.theta[finite], sampled.error.theta[finite], exact.theta[finite]),
        "entropy": sigmas(sampled.entropy, sampled.error.entropy, exact.entropy),
        "likelihood": sigmas(sampled.log_likelihood, sampled.error.log_likelihood, exact.log_likelihood),
    }


def random_job(seed):
    """A description, and a function that gives each answer's distance from the truth."""
    rng = np.random.default_rng(seed)
    space, counts_only = random_space(rng)
    terms, strength = random_terms(space, counts_only, rng), rng.choice([0.5, 1.5, 4])
    sizes = [np.size(term(space.base)) for term in terms]
    theta = {
        term: (strength * rng.normal(size=size)).round(2) for term, size in zip(terms, sizes, strict=True)
    }
    exact, kind = (
        Ensemble(space, theta, method="exact"),
        rng.choice(["θ", "targets", "data"], p=[0.45, 0.2, 0.35]),
    )
    text = f"{kind} on {space}: { {term: value.tolist() for term, value in theta.items()} }"
    if kind == "θ":
        return text, lambda: given_theta(exact, theta, rng)
    taper = [None, None, True, {terms[0]: 5.0}][rng.integers(4)]
    # Targets come from some draws, so that nothing in them is too rare for any sample to hold.
    data = exact.sample(200 if kind == "targets" else int(rng.choice([1, 1, 5])), seed=rng)
    if kind == "data":
        text += f", taper {taper}, {data}"
        return text, lambda: fitted(
            lambda **how: maxent.fit(data, terms, space=space, taper=taper, **how), rng
        )
    means = np.split(np.mean([exact.law.model.stats.value(c) for c in data], axis=0), np.cumsum(sizes)[:-1])
    targets = dict(zip(terms, means, strict=True))
    text += f", taper {taper}, {means}"
    return text, lambda: fitted(lambda **how: maxent.solve(space, targets, taper=taper, **how), rng)


def trial(seed):
    """One of "right", "refused" and "wrong", and the details."""
    (text, job), start = random_job(seed), time.process_time()
    try:
        distances = job()
    except ConvergenceError as error:
        outcome, detail = "refused", str(error)
    except maxent.InfeasibleError as error:
        outcome, detail = "wrong", str(error)
    else:
        worst = max(distances, key=distances.get)
        outcome = "wrong" if distances[worst] > WRONG else "right"
        detail = f"{worst} is {distances[worst]:.1f} errors out"
    return outcome, f"{seed} {outcome} in {time.process_time() - start:.1f} s; {text}; {detail}"


if __name__ == "__main__":
    outcomes, seeds = Counter(), range(*map(int, sys.argv[1:] or [500]))
    for outcome, line in Parallel(-1, return_as="generator")(map(delayed(trial), seeds)):
        outcomes[outcome] += 1
        if outcome != "right":
            print(line, flush=True)
    print(dict(outcomes))
