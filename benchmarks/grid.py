"""Λ over a grid of Δ(n; p), each in its own process on one thread.

Name `every_dimension`, `low_dimensions` or `forced` to run only those.
"""

import os
from itertools import product

os.environ["OPENBLAS_NUM_THREADS"] = "1"

from harness import in_child, run

import maxent

SECONDS = 120


def solved(send, delta, exact):
    """The outcome; and then its distance from the `exact` θ."""
    try:
        fit = delta.to_lambda(method="mcmc", seed=1, n_jobs=1, progress=False)
    except (maxent.ConvergenceError, maxent.TooLargeError) as error:
        send(f"refused: {str(error)[:150]}")
        return
    send(f"solved in {len(fit.phases)} phases, θ = {fit.theta.round(3).tolist()}")
    if exact:
        errors = abs(fit.theta - delta.to_lambda(method="exact").theta) / fit.error.theta
        send(f"θ is at most {errors.max():.1f} errors from the exact one")


def table(cases, exact=False):
    maxent.Delta(7, [0.8] * 6).to_lambda(method="mcmc", seed=1, n_jobs=1)  # compiles the kernels
    count = 0
    for n, dims, p in cases:
        seconds, outcome, check = in_child(solved, (maxent.Delta(n, [p] * dims), exact), SECONDS, SECONDS)
        count += outcome.startswith("solved")
        print(f"Δ({n}; {dims} × {p}) {seconds:>6.1f} s  {outcome}  {check}", flush=True)
    print(f"{count} of {len(cases)} solved")


def every_dimension():
    table([(n, n - 1, p) for n, p in product((8, 9, 10), (0.7, 0.9))])


def low_dimensions():
    table([*product((15, 25, 40), (3, 4), (0.4, 0.7))])


def forced():
    table([(7, 6, p) for p in (0.5, 0.6, 0.7, 0.8, 0.9)], exact=True)


if __name__ == "__main__":
    run(every_dimension, low_dimensions, forced)
