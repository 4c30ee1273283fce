"""Does the check name the term that was left out, and leave a true model alone?

Data are drawn from a model, and fitted without its last term. "first" is the share of runs whose first suggestion is
that term, at any decay, and "instead" counts the first suggestions that are not its very text. On a model's own
draws, "true model" is the share that get any suggestion and "rejected" the share that fail a table; each should be at
most 5%. Arguments: the number of runs, then patterns that pick cases.
"""

import re
import sys
import time
from collections import Counter

import numpy as np
import pandas as pd

import maxent

_rng = np.random.default_rng(0)
PEOPLE = pd.DataFrame(
    {
        "class": _rng.choice(list("ABC"), 150),
        "sex": _rng.choice(list("FM"), 150),
        "age": _rng.normal(size=150),
    },
    range(1, 151),
)
GRAPHS, SPARSE, COMPLEXES = (
    maxent.Space(n, top, attributes=PEOPLE[:n]) for n, top in [(60, 1), (150, 1), (60, 2)]
)
ON_A_GRAPH = maxent.Space.given(maxent.Delta(60, [0.3], attributes=PEOPLE[:60]).sample(seed=1)[0], 1, 2)
LAYERED = None
"""Triangles on a new random graph in each run, fitted with a layer for each."""
MATCH, DEGREES = 'match("class", 1)', _rng.normal(1.2, 0.4, 60)

# The space, and θ with the term to leave out last.
CASES = {
    "match": (GRAPHS, {"f(1)": 2.4, MATCH: -0.9}),
    "match, of two levels": (GRAPHS, {"f(1)": 2.6, MATCH: -0.5, 'match("sex", 1)': -0.9}),
    "spread": (GRAPHS, {"f(1)": 1.3, 'spread("age", 1)': 0.7}),
    "total": (GRAPHS, {"f(1)": 2.0, 'total("age", 1)': 0.4}),
    "activity": (GRAPHS, {"f(1)": 2.4, 'activity("class", 1)': [-0.8, 0, 0.2]}),
    "mix": (GRAPHS, {"f(1)": 2.4, 'mix("class", 1)': [0, -1.4, 0, 0.5, 0.5, -1.2]}),
    "match, beside degrees": (GRAPHS, {"degree(1)": DEGREES, MATCH: -1}),
    "gw_s_star": (SPARSE, {"f(1)": 4.4, "gw_s_star(0.5)": -0.8}),
    "gw_s_star, strong": (GRAPHS, {"f(1)": 4.4, "gw_s_star(0.25)": -1.4}),
    "gw_s_star, beside match": (SPARSE, {"f(1)": 4.6, MATCH: -0.7, "gw_s_star(0.7)": -0.7}),
    "gw_degree, uneven": (SPARSE, {"f(1)": 3.0, "gw_degree(0.7)": 2.5}),
    "gw_degree, even": (SPARSE, {"f(1)": 5.8, "gw_degree(1)": -3.0}),
    "phi": (GRAPHS, {"f(1)": 0.3, "phi(2)": 0.5}),
    "match of triangles, layered": (LAYERED, {"f(2)": 1.0, 'match("class", 2)': -1.4}),
    "spread of triangles, layered": (LAYERED, {"f(2)": -0.3, 'spread("age", 2)': 0.6}),
    "gw_cofaces, layered": (LAYERED, {"f(2)": 0.0, "gw_cofaces(2, 0.5)": 1.0}),
    "gw_cofaces, even": (ON_A_GRAPH, {"f(2)": 2.5, "gw_cofaces(2, 0)": -1.2}),
    "match, by chains": (COMPLEXES, {"f(1)": 2.9, "f(2)": 2.0, MATCH: -1.0}),
    "match of triangles, by chains": (COMPLEXES, {"f(1)": 2.2, "f(2)": 3.0, 'match("sex", 2)': -2.3}),
    "match, beside gw_s_star, by chains": (GRAPHS, {"f(1)": 3.6, "gw_s_star(0.5)": -0.5, MATCH: -0.9}),
}


def kind(term):
    return re.sub(r"^(gw_.*[( ])[\d.]+\)$", r"\1", term)


def checked(space, theta, terms, runs, seed):
    """Checks of `terms` on data drawn with `theta`."""
    if space is LAYERED:
        graphs = maxent.Delta(60, [0.3], attributes=PEOPLE[:60]).sample(runs, seed=seed)
        above = (maxent.Ensemble(maxent.Space.given(each, 1, 2), theta) for each in graphs)
        data = [each.sample(seed=[seed, run])[0] for run, each in enumerate(above)]
        fits = (maxent.fit(c, ["f(1)", *terms], layered=True) for c in data)
    else:
        data = maxent.Ensemble(space, theta).sample(runs, seed=seed)
        fits = (maxent.fit(c, terms, space=space, seed=run) for run, c in enumerate(data))
    return [fit.check(seed=100 + run, n_jobs=1) for run, fit in enumerate(fits)]


def measured(space, theta, runs, seed):
    *kept, omitted = theta
    first = [
        next(iter(each.suggestions.index), "nothing") for each in checked(space, theta, kept, runs, seed)
    ]
    true = checked(space, {term: theta[term] for term in kept}, kept, runs, seed + 1)
    return {
        "first": np.mean([kind(each) == kind(omitted) for each in first]),
        "true model": np.mean([len(each.suggestions) > 0 for each in true]),
        "rejected": np.mean([each.rejected for each in true]),
        "instead": dict(Counter(each for each in first if each != omitted)),
    }


if __name__ == "__main__":
    runs, rows = int(sys.argv[1]) if sys.argv[1:] else 40, {}
    for place, (name, case) in enumerate(CASES.items()):
        if not sys.argv[2:] or any(re.search(pattern, name) for pattern in sys.argv[2:]):
            start, rows[name] = time.process_time(), measured(*case, runs, 1000 + 2 * place)
            print(name, *rows[name].values(), f"{time.process_time() - start:.0f} s", file=sys.stderr)
    table = pd.DataFrame.from_dict(rows, orient="index")
    print(table.round(2).to_string(), table.mean(numeric_only=True).round(3).to_string(), sep="\n\n")
