"""Forecasts of closure by average precision, beside the harmonic mean of the edges' counts (Benson et al. 2018).

`held_out` forecasts from the first 80% of the records, and scores on the rest. `inside` does the same within that
first 80%, and is the one to look at while changing the model.
"""

import resource

import numpy as np
from harness import DATA, run, timed

import maxent

SETS = ("contact-high-school", "NDC-classes", "tags-ask-ubuntu")
OTHERS = {"hospital-lyon.json": {}, "primaryschool.csv.gz": {"format": "contacts"}}


def average_precision(scores, closed):
    """Equal scores share one threshold, so their order plays no part."""
    _, ranks = np.unique(-scores, return_inverse=True)
    hits = np.bincount(ranks, closed)
    return hits @ (np.cumsum(hits) / np.cumsum(np.bincount(ranks))) / hits.sum()


def earlier(groups):
    return groups.until(np.sort(groups.times)[int(0.8 * len(groups)) - 1])


def scored(groups):
    """Seconds, open triangles, those that closed, and the average precision of the forecast and of the mean."""
    past = earlier(groups)
    seconds, forecast = timed(lambda: maxent.forecast_closure(past))
    counts, filled = past.counts(1), groups.counts(2)
    triangles = forecast.probabilities.index
    closed = np.fromiter((each in filled for each in triangles), bool)
    inverses = np.fromiter(
        (1 / counts[u, v] + 1 / counts[u, w] + 1 / counts[v, w] for u, v, w in triangles), float
    )
    scores = forecast.probabilities.to_numpy(), -np.log(inverses).round(11)
    return seconds, len(closed), closed.sum(), *(average_precision(each, closed) for each in scores)


def _table(sets, cut):
    print(f"{'':<22}{'open':>10}{'closed':>8}{'forecast':>10}{'harmonic':>10}{'ratio':>7}{'seconds':>9}")
    ratios = []
    for name, options in sets.items():
        seconds, count, closed, ours, theirs = scored(
            cut(maxent.read_groups(DATA / "groups" / name, **options))
        )
        ratios.append(ours / theirs)
        print(
            f"{name:<22}{count:>10,}{closed:>8,}{ours:>10.4f}{theirs:>10.4f}{ratios[-1]:>7.3f}{seconds:>9.1f}"
        )
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    print(f"Mean ratio {np.mean(ratios):.2f}; peak memory, with the scoring, {peak:.2f} GB", flush=True)


def inside():
    _table(dict.fromkeys(SETS, {}), earlier)


def others():
    _table(OTHERS, lambda groups: groups)


def held_out():
    _table(dict.fromkeys(SETS, {}), lambda groups: groups)


if __name__ == "__main__":
    run(inside, others, held_out)
