"""Every public call and command, on a small and a large input, ranked by time.

Each job runs twice in a process of its own: the first time includes imports and loading compiled code. Calls on a
complex also run at ten times the large input, and beside a peer where one does the same job; the other scripts here
compare the engines with theirs. Give words on the command line to run only the jobs that have them.
"""

import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
import time
from functools import partial

SETUP = """
import numpy as np, pandas as pd, maxent, observables as obs
n, k = {n}, {k}
rng = np.random.default_rng(7)
# Groups of 2 to 5 people with text labels, mostly neighbours, and one hub.
people = pd.DataFrame({{"team": np.arange(n) % 5, "age": rng.random(n)}}, [f"person {{i}}" for i in range(n)])
nearby = (np.arange(n)[:, None] + rng.permuted(np.tile(np.arange(25, dtype=np.int8), (n, 1)), axis=1)[:, :5]) % n
groups = [row[:size] for row, size in zip(people.index.to_numpy()[nearby].tolist(), rng.integers(2, 6, n))]
groups += [[people.index[0], other] for other in people.index[1::3]]
c = maxent.Complex(groups, attributes=people)
delta = maxent.Delta(n, [8 / n, 0.5, 0.5, 0.5])
own = obs.observable(lambda c: c.phi(2) - c.f(2), symmetric=True, reads=2, name="hollow")
TERMS = 'f(1) + match("team", 1) + f(2) + spread("age", 2) + f(3)'
"""
FITTED = "fit = maxent.fit(c, TERMS, layered=True)"
SOLVED = "fit = maxent.solve(maxent.Space(k), {'f(1)': 6, 'f(2)': 1.5})"
GAPS = "gaps = c.simplices(2)[::50] + [*zip(c.vertices[::20], c.vertices[2::20])]"
RECORDS = (
    "records = maxent.Groups(groups, rng.random(len(groups)), attributes=people); "
    "pd.DataFrame(groups).add_prefix('member').assign(time=records.times).to_csv('timed.csv', index=False)"
)
SERIES = "series = [maxent.Complex([g for g in groups if rng.random() < 0.7], attributes=people) for _ in range(3)]"
BOTH = "both = maxent.fit_transitions(series, TERMS, TERMS, layered=True)"
HOMES = "homes = maxent.Delta(k, [0.7, 0.5]).sample(n // 20, seed=1); table = {'x': rng.random(len(homes))}"
CALLS = [
    ("", "maxent.Complex(groups)"),
    ("", "maxent.write(c, 'c.json')"),
    ("maxent.write(c, 'c.json')", "maxent.read('c.json')"),
    ("", "maxent.write(c, 'c.csv')"),
    ("maxent.write(c, 'c.csv')", "maxent.read('c.csv')"),
    ("", "c.skeleton(3).phi_vector"),
    ("", "c.skeleton(3).facets()"),
    ("", "c.skeleton(2).betti(1)"),
    ("", "c.to_networkx()"),
    ("", "obs.s_star_factors(c), obs.t_star_factors(c)"),
    ("", "obs.average_clustering(c)"),
    ("", "obs.cliques(5)(c), obs.gw_t_star(1)(c)"),
    ("", "delta.sample(10, seed=1)"),
    ("", "maxent.erdos_renyi(n, 8 / n).sample(1)"),
    ("", "maxent.random_flag(n, 8 / n, max_dim=4).sample(1)"),
    ("", "maxent.linial_meshulam(int(n**0.5), 0.01).sample(1, seed=1)"),
    ("", "maxent.holme_kim(n, 3 * n, clustering=0.2, seed=1)"),
    ("", "maxent.adjacency_study(c, seed=1)"),
    ("", FITTED),
    ("", "maxent.fit(c, 'degree(1) + f(2)', layered=True).summary()"),
    ("", "maxent.fit(c, obs.f(1) + obs.weighted(lambda s: len(s[0]), 2), layered=True)"),
    (FITTED, "str(fit)"),
    (FITTED, "fit.save('f.json')"),
    (FITTED + "; fit.save('f.json')", "maxent.load('f.json')"),
    (FITTED, "fit.report('r.html')"),
    ("", "maxent.Space.between(c.skeleton(1), c)"),
    (GAPS, "maxent.fit(c, TERMS, layered=True, missing=gaps)"),
    (GAPS + "; fit = maxent.fit(c, TERMS, layered=True, missing=gaps)", "fit.predict()"),
    (RECORDS, "maxent.read_groups('timed.csv')"),
    (RECORDS, "records.until(0.8), records.split(0.1), records.complex(min_count=2), records.counts(2)"),
    (RECORDS, "records.simpliciality()"),
    (RECORDS, "maxent.forecast_closure(records)"),
    (SERIES, BOTH),
    (f"{SERIES}; {BOTH}", "str(both), both.simulate(series[0], 3, seed=1)"),
    (f"{SERIES}; {BOTH}", "both.check(count=20, seed=1)"),
    (HOMES, "str(maxent.fit(homes, 'f(1) + f(2) + interact(\"x\", f(1))', covariates=table))"),
    (SOLVED, "maxent.family(fit.space, fit.terms).theta([6, 1.5])"),
    (
        "fit = maxent.fit(maxent.Delta(k, [0.7, 0.5]).sample(9, seed=1), 'f(1) + f(2)')",
        "fit.posterior(seed=1)",
    ),
    ("", "maxent.Ensemble(maxent.Space.configuration(c), {}).test(c, 'betti(0)', 19, seed=1)"),
    (FITTED, "fit.predict(c.simplices(2)), fit.intervals()"),
    (FITTED, "fit.ensemble.sample(10, seed=1)"),
    (FITTED, "fit.check(count=20, seed=1)"),
    (FITTED, "fit.test(own, count=99, seed=1)"),
    (FITTED, "fit.bootstrap(10, seed=1)"),
    (FITTED, "maxent.compare_fits(fit, maxent.fit(c, 'f(1) + f(2) + f(3)', layered=True))"),
    ("", "maxent.Ensemble(maxent.Space(k**3, 3), {'f(1)': 3, 'f(2)': 4, 'f(3)': 6}).sample(5, seed=1)"),
    ("", "maxent.solve(maxent.Space(10 * k, 2), {'f(1)': 70 * k, 'f(2)': 100}, seed=1)"),
    ("", "maxent.solve(maxent.Space(k), {'f(1)': 8, 'f(2)': 3, 'f(3)': 0.2, 'f(4)': 0.003})"),
    ("", "maxent.solve(maxent.Space(k - 1), {'f(1)': 3, own: 0.3})"),
    ("", "maxent.solve_many(maxent.Space(k), pd.DataFrame({'f(1)': np.linspace(5, 9, n), 'f(2)': 1}))"),
    (SOLVED, "fit.ensemble.distribution('f(3)')"),
    ("small = maxent.Delta(k, [0.6, 0.5, 0.4])", "maxent.compare(small, small.to_lambda())"),
    (
        "small = maxent.Delta(k - 2, [0.6, 0.5])",
        "maxent.is_maximum_entropy(small, 'f(1) + f(2)', small.space)",
    ),
    ("small = maxent.Delta(5 * k, [0.2, 0.5])", "maxent.draw(small.sample(3, seed=1))"),
]
XGI = "import xgi; s = xgi.SimplicialComplex(groups)"
PEERS = {
    "maxent.Complex(groups)": ("xgi", "import xgi", "xgi.SimplicialComplex(groups)"),
    "maxent.write(c, 'c.json')": ("xgi", XGI, "xgi.write_hif(s, 'x.json')"),
    "maxent.read('c.json')": ("xgi", "import xgi; maxent.write(c, 'c.json')", "xgi.read_hif('c.json')"),
    "c.skeleton(2).betti(1)": (
        "GUDHI",
        "",
        "t = c.skeleton(2).to_gudhi(); t.compute_persistence(2); t.betti_numbers()",
    ),
    "obs.average_clustering(c)": (
        "igraph",
        "import igraph; g = igraph.Graph(c.rows(1).tolist())",
        "g.transitivity_avglocal_undirected('zero')",
    ),
    "maxent.erdos_renyi(n, 8 / n).sample(1)": (
        "igraph",
        "import igraph",
        "igraph.Graph.Erdos_Renyi(n, 8 / n)",
    ),
    "maxent.holme_kim(n, 3 * n, clustering=0.2, seed=1)": (
        "networkx",
        "import networkx as nx",
        "nx.powerlaw_cluster_graph(n, 3, 0.4)",
    ),
}
"""For a call: the peer's name, its preparation and its own call."""
COMMANDS = [
    "--help",
    "summary c.csv",
    "convert c.csv other.json",
    "fit c.csv",
    "fit c.csv --terms 'degree(1) + f(2) + f(3)' --layered --save f.json",
    "fit c.csv --report r.html",
    "check c.csv --count 20",
    "test c.csv 'betti(1)' --count 49",
    "adjacency c.csv --plot a.png",
    "forecast c.csv",
    "solve {k} 'f(1)=8' 'f(2)=3'",
    "compare {k} 0.6 0.5",
    "sample {n} --delta 0.001,0.5",
]
SIZES = {"small": {"n": 300, "k": 5}, "large": {"n": 20_000, "k": 7}, "tenfold": {"n": 200_000, "k": 7}}


def process(arguments, folder, **environment):
    """Seconds, peak memory in GB (on Linux) and output."""
    start = time.perf_counter()
    with subprocess.Popen(
        arguments, cwd=folder, env=os.environ | environment, stdout=subprocess.PIPE
    ) as child:
        output, (_, status, usage) = child.stdout.read(), os.wait4(child.pid, 0)
    if status:
        raise subprocess.CalledProcessError(status, arguments)
    return time.perf_counter() - start, usage.ru_maxrss / 2**20, output


def call(size, before, code, folder):
    twice = f"import timeit\nprint(timeit.repeat({code!r}, number=1, repeat=2, globals=globals()))"
    _, peak, output = process([sys.executable, "-c", f"{SETUP.format(**size)}\n{before}\n{twice}"], folder)
    return *json.loads(output), peak


def command(size, text, folder, **environment):
    arguments = [sys.executable, "-m", "maxent", *shlex.split(text.format(**size))]
    (first, peak, _), (second, _, _) = (process(arguments, folder, **environment) for _ in range(2))
    return first, second, peak


def jobs(folder):
    """The size, the name, and a function that gives the timings."""
    for name, size in SIZES.items():
        for before, code in CALLS:
            if name != "tenfold" or not re.search(r"\bk\b", before + code) or "linspace" in code:
                yield name, code, partial(call, size, before, code, folder)
            if code in PEERS and (
                name == "small" or (name == "large" and PEERS[code][0] != "xgi")
            ):  # xgi takes minutes
                yield name, f"{code} by {PEERS[code][0]}", partial(call, size, *PEERS[code][1:], folder)
        if name != "tenfold":
            call(size, "", "maxent.write(c, 'c.csv')", folder)
            for text in COMMANDS:
                yield name, f"maxent {text}", partial(command, size, text, folder)
    empty = {"NUMBA_CACHE_DIR": f"{folder}/numba", "MAXENT_CACHE_DIR": f"{folder}/tables"}
    text = "solve 30 'f(1)=130' 'f(2)=55' --max-dim 2 --seed 1"
    yield "small", f"after installing: maxent {text}", partial(command, {}, text, folder, **empty)


def ranked(rows):
    import pandas as pd  # only now, since a child's peak memory starts from its parent's

    table = pd.DataFrame(rows, columns=["job", "size", "first, s", "second, s", "peak, GB"]).set_index(
        ["job", "size"]
    )
    seconds, peak = table["second, s"], table["peak, GB"]
    for job, size in table.index:
        if size == "large" and (job, "tenfold") in table.index:
            table.loc[(job, size), "time at 10×"] = seconds[job, "tenfold"] / seconds[job, size]
            table.loc[(job, size), "memory at 10×"] = peak[job, "tenfold"] / peak[job, size]
        if job in PEERS and (peer := (f"{job} by {PEERS[job][0]}", size)) in table.index:
            table.loc[(job, size), "peer"] = (
                f"{PEERS[job][0]}: {seconds[peer] / seconds[job, size]:.1f}× ours"
            )
    shown = table.reset_index().query("size != 'tenfold' and not job.str.contains(' by ')")
    return (
        shown.sort_values("second, s", ascending=False)
        .round(3)
        .to_string(index=False, na_rep="", max_colwidth=80)
    )


if __name__ == "__main__":
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        for size, name, job in jobs(folder):
            if all(word in f"{size} {name}" for word in sys.argv[1:]):
                try:
                    rows.append((name, size, *job()))
                except subprocess.CalledProcessError:  # its message is on standard error; it ranks first
                    rows.append((name, size, *[float("inf")] * 3))
                print("{:<81.80}{:<7} {:7.3f} {:7.3f} {:5.2f}".format(*rows[-1]), file=sys.stderr)
    print(ranked(rows))
