"""Two standard models on six clustered networks, plain and tapered, beside ergmx; one thread each.

Name `plain`, `tapered` or `peer` to run only those. Each fit has its own process, which is stopped at the time limit.
An answer is checked by fresh chains from new starts, whose means must meet the data's within their errors.
"""

import os
import warnings
from dataclasses import replace

os.environ |= {"RAYON_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}

import networkx as nx
import numpy as np
from harness import DATA, in_child, run

import maxent
from maxent import work
from maxent.engines.reduced import law_for

FILES = {
    "Les Misérables": "formats/lesmis.gml",
    "Quakers": "formats/quakers-network.graphml",
    "US airports": "formats/USAir97.net",
    "hospital": "groups/hospital-lyon.json",
    "high school": "groups/hyperedges-contact-high-school-classes.txt",
}
MODELS = {
    "f(1) + gw_s_star(0.5)": "edges + gwesp(0.5, fixed=TRUE)",
    "f(1) + gw_s_star(1) + gw_degree(0.7)": "edges + gwesp(1, fixed=TRUE) + gwdegree(0.7, fixed=TRUE)",
}
CHECK_SECONDS, CHECK_EFFORT = 240, 4
"""Fresh chains have further to go than a fit's, and their time is not what is measured."""
MOST_ERRORS = 4


def networks():
    yield "karate", maxent.Complex(nx.karate_club_graph())
    for name, path in FILES.items():
        yield name, maxent.read(DATA / path, max_dim=1)


def verdict(law, target, error):
    """Whether a new law with the same θ, whose chains know nothing of the data, has the data's means."""
    try:
        fresh = law_for(replace(law.model, ties=None, basis=None), law.theta, seed=2)
        errors = (abs(fresh.mean - target) / np.hypot(fresh.mean_error, error)).max()
    except maxent.ConvergenceError as refusal:
        return f"NOT CONFIRMED: {str(refusal)[:60]}"
    return f"{'confirmed' if errors < MOST_ERRORS else 'WRONG'}, {errors:.1f} errors off"


def ours(send, c, terms, taper):
    try:
        fit = maxent.fit(c, terms, taper=taper, seed=1, n_jobs=1, progress=False)
    except (maxent.ConvergenceError, maxent.TooLargeError) as error:
        send("ill posed" if "ill posed" in str(error) else f"refused: {str(error)[:100]}")
        return
    send(f"{fit.status}, θ = {fit.theta.round(2).tolist()}")
    (found,) = fit.estimates
    with work.settings(n_jobs=1, progress=False, effort=CHECK_EFFORT):
        send(verdict(found.laws[0], found.target, found.mean_error))


def ergmx_fit(send, c, terms):
    import ergmx
    import igraph

    warnings.simplefilter("ignore")
    try:
        fit = ergmx.ergm(igraph.Graph(c.f(0), c.rows(1).tolist()), MODELS[terms], seed=1, n_chains=1)
    except Exception as error:
        send(f"refused: {str(error)[:100]}")
    else:
        theta = [round(-value, 2) for value in dict(fit.coef).values()]
        send(f"{'converged' if fit.converged else 'not converged'}, θ = {theta}")


def table(title, limit, job, *options):
    """A line for each network and model. `job` sends its outcome, and then perhaps a check of it."""
    maxent.fit(nx.karate_club_graph(), [*MODELS][1], taper=True, seed=1, n_jobs=1)  # compiles the kernels
    print(f"{title}, in {limit} s each")
    for name, c in networks():
        for terms in MODELS:
            seconds, outcome, check = in_child(job, (c, terms, *options), limit, CHECK_SECONDS)
            print(f"{name:<16}{terms:<38}{seconds:>6.1f} s  {outcome}  {check}", flush=True)


def plain():
    table("maxent", 60, ours, False)


def tapered():
    table("maxent with taper=True", 30, ours, True)


def peer():
    table("ergmx, untapered", 60, ergmx_fit)


if __name__ == "__main__":
    run(plain, tapered, peer)
