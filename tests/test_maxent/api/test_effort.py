"""effort=, the status line, and terms that are too slow to wait for."""

import io
import time

import networkx as nx
import pytest
from typer.testing import CliRunner

import maxent
import observables as obs
from maxent import ConvergenceError, Ensemble, InputError, Space, TooLargeError, work
from maxent.command import app
from maxent.engines.montecarlo.budget import Budget

KARATE = maxent.Complex(nx.karate_club_graph())
THETA = {"f(1)": 3, "gw_s_star(0.5)": -0.5}


def test_effort_multiplies_the_budget_in_workers_too():
    usual = Budget.for_size(100).limit
    with work.settings(n_jobs=2, effort=4), work.settings(progress=False):
        assert [*work.parallel(lambda size: Budget.for_size(size).limit, [100, 100], None)] == [4 * usual] * 2
    assert work.effort() == 1


@pytest.mark.parametrize(
    "call",
    [
        lambda effort: maxent.fit(KARATE, "f(1) + gw_s_star(0.5)", seed=1, effort=effort),
        lambda effort: maxent.solve(Space(30, 1), {"f(1)": 40, "gw_s_star(0.5)": 15}, seed=1, effort=effort),
        lambda effort: maxent.Delta(20, [0.2, 0.2]).to_lambda(method="mcmc", seed=1, effort=effort),
        lambda effort: Ensemble(Space(30, 1), THETA, effort=effort).log_z,
        lambda effort: Ensemble(Space(30, 1), THETA, effort=effort).sample(1, seed=1),
        lambda effort: Ensemble(Space(30, 1), {"f(1)": 1}, effort=effort).sample(1, seed=1, method="mcmc"),
    ],
)
def test_effort_reaches_the_chains(call):
    with pytest.raises(ConvergenceError, match="did not mix"):
        call(1e-7)
    call(2)


@pytest.mark.parametrize("effort", [0, -1, True, "4", float("nan"), float("inf")])
def test_effort_is_a_positive_number(effort):
    with pytest.raises(InputError, match="effort must be"):
        maxent.fit(KARATE, "f(1)", effort=effort)


@pytest.mark.parametrize(
    "words", ["solve 30 f(1)=40 gw_s_star(0.5)=15", "sample 30 f(1)=3 gw_s_star(0.5)=-0.5"]
)
def test_effort_on_the_command(words):
    done = CliRunner().invoke(app, [*words.split(), "--max-dim", "1", "--seed", "1", "--effort", "1e-7"])
    assert isinstance(done.exception, ConvergenceError)


def shown(monkeypatch, terminal, progress, seconds):
    """What a call writes if it spends a hundredth of its work each second."""
    stream, clock = io.StringIO(), [0.0]
    stream.isatty = lambda: terminal
    monkeypatch.setattr("sys.stderr", stream)
    monkeypatch.setattr(time, "monotonic", lambda: clock[0])
    with work.settings(progress=progress):
        work.status("Stirring")
        budget = Budget(100)
        for clock[0] in range(1, seconds + 1):
            budget.spent += 1
    return stream.getvalue()


def test_the_status_line(monkeypatch):
    assert shown(monkeypatch, True, None, 2) == shown(monkeypatch, True, False, 60) == ""
    assert shown(monkeypatch, False, None, 60) == ""
    drawn, log = shown(monkeypatch, True, None, 60), shown(monkeypatch, False, True, 60)
    assert "\rStirring (60 s, 60% of the work allowed)" in drawn and "\n" not in drawn
    assert drawn.endswith(" \r")
    assert log.startswith("Stirring (3 s, 3% of the work allowed)\n") and 3 <= log.count("\n") <= 6


@obs.observable(symmetric=True, reads=1)
def leaves(c):
    return sum(degree == 1 for _, degree in nx.Graph(c.rows(1).tolist()).degree)


@pytest.mark.parametrize(
    "call",
    [
        lambda: maxent.fit(nx.gnm_random_graph(300, 600, seed=1), obs.f(1) + leaves),
        lambda: maxent.solve(Space(300, 1), {"f(1)": 600, leaves: 20}),
        lambda: Ensemble(Space(300, 1), {"f(1)": 4.3, leaves: 0.1}).sample(1),
        lambda: Ensemble(Space(300, 1), {leaves: 0.1}).log_z,
    ],
)
def test_a_plain_function_on_a_large_space_is_refused_before_chains_run(call, monkeypatch):
    monkeypatch.setattr("maxent.engines.montecarlo.chains.chain.SparseChain.run", None)
    with pytest.raises(TooLargeError, match=r"for leaves: .*change=.*effort=\d+"):
        call()


def test_the_effort_that_is_named_lifts_the_refusal(monkeypatch):
    terms, graph = obs.f(1) + leaves, nx.gnm_random_graph(300, 600, seed=1)
    with pytest.raises(TooLargeError) as refusal:
        maxent.fit(graph, terms)
    monkeypatch.setattr("maxent.engines.montecarlo.solving.solve_by_chains", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        maxent.fit(graph, terms, effort=int(str(refusal.value).split("effort=")[1]))
