"""Does the check name the term that was left out, and leave a true model alone?

Data are drawn from a model, and fitted without its last term. "first" is the share of runs whose first suggestion is
that term, at any decay; "same decay" asks for the very text. "true model" is the share in which a model gets any
suggestion on its own draws, and should be at most 5%. Arguments: the number of runs, then words that pick cases.
"""

import re
import sys
import time

import numpy as np
import pandas as pd

import maxent

N = 60
_rng = np.random.default_rng(0)
PEOPLE = pd.DataFrame(
    {"class": _rng.choice(list("ABC"), N), "sex": _rng.choice(list("FM"), N), "age": _rng.normal(size=N)},
    range(1, N + 1),
)
GRAPHS, COMPLEXES = (maxent.Space(N, top, attributes=PEOPLE) for top in (1, 2))
ON_A_GRAPH = maxent.Space.given(maxent.Delta(N, [0.3], attributes=PEOPLE).sample(seed=1)[0], 1, 2)

# The space, θ with the term to leave out last, and whether the fit is layered.
CASES = {
    "match, edges": (GRAPHS, {"f(1)": 2.4, 'match("class", 1)': -0.9}, False),
    "match, two levels": (GRAPHS, {"f(1)": 2.6, 'match("class", 1)': -0.5, 'match("sex", 1)': -0.9}, False),
    "spread, edges": (GRAPHS, {"f(1)": 1.3, 'spread("age", 1)': 0.7}, False),
    "total, edges": (GRAPHS, {"f(1)": 2.0, 'total("age", 1)': 0.4}, False),
    "activity, edges": (GRAPHS, {"f(1)": 2.4, 'activity("class", 1)': [-0.8, 0, 0.2]}, False),
    "mix, edges": (GRAPHS, {"f(1)": 2.4, 'mix("class", 1)': [0, -1.4, 0, 0.5, 0.5, -1.2]}, False),
    "match, beside degrees": (
        GRAPHS,
        {"degree(1)": _rng.normal(1.2, 0.4, N), 'match("class", 1)': -1},
        False,
    ),
    "gw_s_star": (GRAPHS, {"f(1)": 3.6, "gw_s_star(0.5)": -0.7}, False),
    "gw_s_star, strong": (GRAPHS, {"f(1)": 4.4, "gw_s_star(0.25)": -1.4}, False),
    "gw_s_star, beside match": (
        GRAPHS,
        {"f(1)": 3.8, 'match("class", 1)': -0.7, "gw_s_star(0.7)": -0.6},
        False,
    ),
    "gw_degree, uneven": (GRAPHS, {"f(1)": 1.7, "gw_degree(0.7)": 2.5}, False),
    "gw_degree, even": (GRAPHS, {"f(1)": 4.2, "gw_degree(1)": -3.0}, False),
    "phi": (GRAPHS, {"f(1)": 1.2, "phi(2)": 0.8}, False),
    "match, triangles, layered": (ON_A_GRAPH, {"f(2)": 1.0, 'match("class", 2)': -1.2}, True),
    "spread, triangles, layered": (ON_A_GRAPH, {"f(2)": -0.3, 'spread("age", 2)': 0.6}, True),
    "gw_cofaces, layered": (ON_A_GRAPH, {"f(2)": 0.3, "gw_cofaces(2, 0.5)": 0.8}, True),
    "gw_cofaces, even": (ON_A_GRAPH, {"f(2)": 2.5, "gw_cofaces(2, 0)": -1.2}, False),
    "match, edges, chains": (COMPLEXES, {"f(1)": 2.6, "f(2)": 1.0, 'match("class", 1)': -0.9}, False),
    "match, triangles, chains": (COMPLEXES, {"f(1)": 2.0, "f(2)": 2.0, 'match("sex", 2)': -1.8}, False),
    "match, beside gw_s_star": (
        GRAPHS,
        {"f(1)": 3.6, "gw_s_star(0.5)": -0.5, 'match("class", 1)': -0.9},
        False,
    ),
}


def kind(term):
    return re.sub(r"^(gw_.*[( ])[\d.]+\)$", r"\1", term)


def suggestions(c, terms, space, layered, seed):
    if layered:
        fit = maxent.fit(c, ["f(1)", *terms], layered=True, seed=seed)
    else:
        fit = maxent.fit(c, terms, space=space, seed=seed)
    return fit.check(seed=seed, n_jobs=1)


def measured(space, theta, layered, runs):
    *kept, omitted = theta
    data = maxent.Ensemble(space, theta).sample(runs, seed=1)
    checks = [suggestions(c, kept, space, layered, seed) for seed, c in enumerate(data)]
    first = [next(iter(each.suggestions.index), "nothing") for each in checks]
    data = maxent.Ensemble(space, {term: theta[term] for term in kept}).sample(runs, seed=2)
    true = [suggestions(c, kept, space, layered, seed) for seed, c in enumerate(data)]
    return {
        "first": np.mean([kind(each) == kind(omitted) for each in first]),
        "same decay": np.mean([each == omitted for each in first]),
        "true model": np.mean([len(each.suggestions) > 0 for each in true]),
        "rejected": np.mean([each.rejected for each in true]),
        "instead": ", ".join(sorted({each for each in first if kind(each) != kind(omitted)})),
    }


if __name__ == "__main__":
    runs, rows = int(sys.argv[1]) if sys.argv[1:] else 40, {}
    for name, case in CASES.items():
        if not sys.argv[2:] or any(word in name for word in sys.argv[2:]):
            start, rows[name] = time.process_time(), measured(*case, runs)
            print(name, *rows[name].values(), f"{time.process_time() - start:.0f} s", file=sys.stderr)
    table = pd.DataFrame.from_dict(rows, orient="index")
    print(table.round(2).to_string(), table.mean(numeric_only=True).round(3).to_string(), sep="\n\n")
