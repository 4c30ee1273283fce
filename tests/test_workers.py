"""Work on other processes: the same numbers, sent once, and only where it repays them."""

import os
import pickle
import threading
import time
from functools import partial
from uuid import uuid4

import joblib
import numpy as np
import pytest
from distributed import Client, LocalCluster

import maxent
from maxent import Complex, Ensemble, Space, parcels, work, workers
from maxent.engines.exact import zeta
from maxent.engines.exact.counted import Counted
from maxent.engines.montecarlo.chains import parallel
from maxent.spaces.layout import layout_of

LOOPBACK = {"host": "127.0.0.1", "protocol": "tcp://", "dashboard_address": "127.0.0.1:0"}
LONG = 60.0
"""A piece's cost that repays any journey."""
RING = Complex([(i, (i + step) % 14) for i in range(14) for step in (1, 2) if (i + step) % 5])
SMALL = Complex([(1, 2, 3), (2, 4), (3, 4), (4, 5)])


@pytest.fixture(scope="module")
def client():
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **LOOPBACK) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture(params=["dask", "loky"])
def processes(request):
    extra = {"client": request.getfixturevalue("client")} if request.param == "dask" else {}
    return partial(joblib.parallel_config, request.param, n_jobs=2, **extra)


@pytest.fixture
def sent(monkeypatch):
    """Sends everything, however small, and lists the parcels."""
    found, send = [], workers._sent
    monkeypatch.setattr(workers, "WORTH_PROCESSES", 0)
    monkeypatch.setattr(workers, "BYTES_PER_SECOND", np.inf)
    monkeypatch.setattr(parallel, "_WORTH_A_THREAD", 0)
    monkeypatch.setattr(workers, "_sent", lambda parcel, *rest: found.append(parcel) or send(parcel, *rest))
    return found


def places(count=8, **options):
    return set(work.parallel(lambda _: os.getpid(), range(count), None, **options))


def chained():
    return Ensemble(Space(14, 1), {"f(1)": 1.5, "gw_s_star(0.5)": -0.1}, method="mcmc")


ENSEMBLES = {
    "counted": lambda: Ensemble(Space(5), {"f(1)": 0.2, "f(2)": -0.3}),
    "listed": lambda: Ensemble(Space(4), {"f(1)": 0.2, "betti(1)": -0.3}),
    "independent": lambda: Ensemble(Space(40, 1), {"f(1)": 2.0}),
    "chains": chained,
}


@pytest.mark.parametrize("make", ENSEMBLES.values(), ids=ENSEMBLES)
def test_draws_do_not_depend_on_the_backend(make, processes, sent):
    ensemble = make()

    def draws(**options):
        return ensemble.sample(30, seed=1, **options), ensemble.simulate("f(1)", 30, seed=2, **options).values

    expected = draws(n_jobs=1)
    for _ in range(2):  # a worker must not go on from the generators of the call before
        sent.clear()
        with processes():
            np.testing.assert_equal(draws(), expected)
        assert len(sent) == 2


def test_inference_does_not_depend_on_the_backend(processes, sent):
    fit = maxent.fit(SMALL, "f(1) + f(2)")
    calls = [
        lambda: fit.bootstrap(8, seed=1),
        lambda: fit.test("betti(1)", 30, seed=2)[["mean", "z"]],
        lambda: fit.check("phi(2)", 30, seed=3).table,
    ]
    for call in calls:
        expected = call()
        sent.clear()
        with processes():
            assert call().equals(expected) and sent


def test_a_refit_by_chains_does_not_depend_on_the_backend(client, sent):
    fit = maxent.fit(RING, "f(1) + gw_cofaces(1, 0.25)", seed=1, n_jobs=1)
    with joblib.parallel_config("dask", client=client):
        assert fit.bootstrap(2, seed=2).equals(fit.bootstrap(2, seed=2, n_jobs=1)) and len(sent) == 1


def test_a_worker_unpacks_the_function_once(processes):
    class Stamped:
        def __reduce__(self):
            return uuid4, ()

    stamp, ballast = Stamped(), np.zeros(2**18)
    with processes():
        seen = set(work.parallel(lambda i: (os.getpid(), stamp, ballast[i]), range(12), None, cost=LONG))
    owners = [pid for pid, *_ in seen]
    assert len(set(owners)) == len(owners) and os.getpid() not in owners


def test_a_worker_is_sent_the_sampler(monkeypatch):
    ensemble = ENSEMBLES["counted"]()
    expected = ensemble.sample(5, seed=1)
    monkeypatch.setattr(Counted, "weighted_sampler", None)
    assert pickle.loads(parcels.packed(ensemble)).sample(5, seed=1) == expected


@pytest.mark.parametrize(
    "make",
    [
        lambda: Ensemble(Space(5), {"degree(1)": np.linspace(-1, 1, 5), "f(2)": 0.2}),
        lambda: Ensemble(Space(5, all_vertices=False), {"f(1)": 0.2}),
        lambda: maxent.fit(SMALL, "f(1) + f(2)", layered=True).ensemble,
    ],
)
def test_other_samplers_can_be_sent(make):
    ensemble = make()
    expected = ensemble.sample(20, seed=1)
    assert pickle.loads(parcels.packed(ensemble)).sample(20, seed=1) == expected


def test_kernels_and_transforms_travel_by_name():
    transform = zeta.zeta_of(layout_of(Space(5)))
    transform.below(np.ones(len(transform.words)))
    assert len(parcels.packed(zeta._add)) < 200
    assert pickle.loads(parcels.packed(transform)) is transform


def test_work_that_would_not_repay_a_process_stays_at_home(processes):
    heavy = np.zeros(2**24)
    with processes():
        assert places() == places(cost=1e-3) == places(cost=workers.Rehearsal(0, 0.5)) == {os.getpid()}
        assert set(work.parallel(lambda i: heavy[i] + os.getpid(), range(3), None, cost=1.0)) == {os.getpid()}
        assert os.getpid() not in places(cost=LONG)


def test_the_first_pieces_are_timed_at_home(processes, sent):
    with processes():
        found = list(work.parallel(lambda i: (i, os.getpid(), work.n_jobs()), range(20), None))
    assert [(i, pid == os.getpid(), jobs) for i, pid, jobs in found] == [(i, i < 2, 1) for i in range(20)]


def test_what_cannot_be_pickled_runs_here_with_a_warning(processes):
    lock = threading.Lock()
    with processes(), pytest.warns(UserWarning, match="runs here.*lock"):
        assert [*work.parallel(lambda _: lock.locked(), range(3), None, cost=LONG)] == [False] * 3


def test_a_worker_has_the_effort_and_its_error_comes_back(processes):
    with processes(), work.settings(effort=3):
        assert [*work.parallel(lambda _: work.effort(), range(2), None, cost=LONG)] == [3, 3]
        with pytest.raises(maxent.InputError, match="seed must be"):
            list(work.parallel(work.generator, [1, -1], None, cost=LONG))


@pytest.mark.parametrize(("length", "seconds"), [(8, 1.0), (1000, 0.01), (10**5, 1e-4), (5, 1e-9), (40, 60)])
def test_tasks_are_few_and_even(length, seconds):
    runs, loads = list(workers.batches(range(length), 2, seconds)), [0, 0]
    for run in runs:
        loads[np.argmin(loads)] += len(run)
    assert [i for run in runs for i in run] == list(range(length))
    assert len(runs) <= max(16, length * seconds / 5) and abs(loads[0] - loads[1]) <= max(length / 20, 1)


def test_n_jobs_is_the_calls_then_joblibs_then_every_core():
    assert work.n_jobs() == joblib.cpu_count()
    for hints in ({}, {"prefer": "threads"}, {"backend": "threading"}, {"backend": "loky"}):
        with joblib.parallel_config(n_jobs=5, **hints):
            assert work.n_jobs() == 5
            with work.settings(n_jobs=3):
                assert work.n_jobs() == 3


def test_joblibs_n_jobs_sets_the_threads():
    together = threading.Barrier(5, timeout=60)
    with joblib.parallel_config(n_jobs=5):
        assert sorted(work.parallel(lambda _: together.wait(), range(5), None)) == list(range(5))
    with joblib.parallel_config(n_jobs=1):
        assert set(work.parallel(lambda _: threading.get_ident(), range(5), None)) == {threading.get_ident()}


def test_dask_is_held_to_n_jobs():
    def span(_):
        begun = time.monotonic()
        time.sleep(0.02)
        return begun, time.monotonic()

    with (
        Client(processes=False, n_workers=1, threads_per_worker=4, **LOOPBACK),
        joblib.parallel_config("dask"),
    ):
        assert work.n_jobs() == 4
        with work.settings(n_jobs=2):
            begun, ended = np.transpose([*work.parallel(span, range(8), None, cost=LONG)])
    assert ((begun <= begun[:, None]) & (begun[:, None] < ended)).sum(axis=1).max() <= 2
