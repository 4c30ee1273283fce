"""Long and short calls on a local Dask cluster. The ratios need two idle cores."""

import time
from contextlib import contextmanager
from functools import cache

import joblib
import networkx as nx
import numpy as np
from distributed import Client, LocalCluster
from harness import run, timed

import maxent


@cache
def client():
    return Client(
        LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0")
    )


@contextmanager
def on_dask(n_jobs):
    """With one job, as with a cluster of one worker, joblib runs everything in the calling process."""
    with joblib.parallel_config(backend="dask", client=client(), n_jobs=n_jobs):
        yield


def cpu_seconds():
    return np.array([time.process_time(), *client().run(time.process_time).values()])


def measured(name, call):
    before = cpu_seconds()
    seconds, result = timed(call)
    parent, *workers = cpu_seconds() - before
    print(f"  {name:<16}{seconds:>6.2f} s; CPU seconds: {parent:.2f} here, {np.round(workers, 2)} on workers")
    return seconds, result


def one_against_two(title, call, count):
    print(title, flush=True)
    with on_dask(2):  # each process imports, and JAX compiles for the shapes that it meets
        measured("warming up", lambda: call(count // 3))
    with on_dask(1):
        call(count // 6)
        one, expected = measured("one worker", lambda: call(count))
    with on_dask(2):
        two, found = measured("two workers", lambda: call(count))
    print(f"  {one / two:.2f} times the speed; the same numbers: {found.equals(expected)}", flush=True)


def chains():
    fit = maxent.fit(maxent.Complex(nx.karate_club_graph().edges), "f(1) + gw_cofaces(1, 0.25)", seed=1)
    one_against_two("Bootstrap of a fit by chains", lambda count: fit.bootstrap(count, seed=2), 72)


def exact():
    graph = nx.barabasi_albert_graph(300, 4, seed=1)
    fit = maxent.fit(maxent.Complex(graph.edges), "degree(1)")
    one_against_two("Bootstrap of an exact fit", lambda count: fit.bootstrap(count, seed=2), 900)


def sampler():
    """Its sampler takes seconds to build, and a draw well under a millisecond."""
    ensemble = maxent.Ensemble(maxent.Space(10, 2), {"f(1)": 0.2, "f(2)": 0.1})
    print("Draws from the count table at n = 10", flush=True)
    measured("the first", ensemble.sample)
    for count in (500, 20_000):

        def call(count=count):
            return ensemble.simulate("betti(1)", count, seed=1)

        expected = measured(f"{count}, threads", call)[1]
        with on_dask(2):
            found = measured(f"{count}, Dask", call)[1]
        print(f"  the same numbers: {found.equals(expected)}", flush=True)


if __name__ == "__main__":
    run(chains, exact, sampler)
    client().shutdown()
