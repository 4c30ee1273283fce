"""Models that are ill posed for the data, and the advice that follows a failure."""

import re

import networkx as nx
import numpy as np
import pytest

import maxent
import observables as obs
from maxent import Complex, ConvergenceError, work
from maxent.engines.montecarlo.advice import advice
from maxent.engines.montecarlo.saturation import refuse_ill_posed
from maxent.estimation.observed import Observed
from maxent.models.problem import Group, Problem
from observables.chain import view
from observables.terms.term import as_terms

KARATE = Complex(nx.karate_club_graph()).with_cliques(2)
FIRST, SECOND = "f(1) + gw_s_star(0.5)", "f(1) + gw_s_star(1) + gw_degree(0.7)"
HOSPITAL, SCHOOL = "groups/hospital-lyon.json", "groups/hyperedges-contact-high-school-classes.txt"
OWN = obs.observable(
    lambda c: (0.5 ** np.bincount(c.rows(1).ravel(), minlength=c.f(0))).sum(),
    name="mine",
    reads=1,
    change=lambda c: (
        -(0.5 ** (view.cofaces(c, 0) + 1)) - 0.5 ** (view.cofaces(c, 1) + 1) if c.size == 2 else 0.0
    ),
)


def problem_of(data, terms, layer=None, taper=None):
    terms = as_terms(terms)
    return Observed.of(data, terms, None).problem(terms, layer).tapered(taper).reduced


def with_pendants(n, p, count):
    graph = nx.gnp_random_graph(n, p, seed=1)
    graph.add_edges_from((v, n + v) for v in range(count))
    return graph


def refusal(data, terms, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(ConvergenceError, match="ill posed") as error:
        patch.setattr("maxent.engines.montecarlo.chains.chain.SparseChain.run", None)
        maxent.fit(data, terms, taper=True)
    return str(error.value)


@pytest.mark.parametrize(
    ("terms", "verdict"),
    [
        (FIRST, "gw_s_star(0.5) is almost a multiple of f(1)"),
        ("f(1) + gw_degree(0.7)", "gw_degree(0.7) is nearly constant"),
        ("f(1) + 1e-6 * gw_degree(0.7)", "gw_degree(0.7) is nearly constant"),
        (obs.f(1) + OWN, "mine is nearly constant"),
    ],
)
def test_a_saturated_term_is_named_with_a_call_that_works(terms, verdict, monkeypatch):
    data = with_pendants(80, 0.6, 2)
    text = refusal(data, terms, monkeypatch)
    assert verdict in text
    assert (
        eval(re.search(r"maxent\.fit\(.*?\);", text)[0][:-1], {"maxent": maxent, "data": data}).status
        == "converged"
    )
    with work.settings(effort=2):
        refuse_ill_posed(problem_of(data, terms))


@pytest.mark.parametrize(
    ("path", "terms", "ending"),
    [
        (HOSPITAL, FIRST, "Leave out gw_s_star(0.5), as in maxent.fit(data, 'f(1)')"),
        (HOSPITAL, SECOND, "Leave out gw_s_star(1) and gw_degree(0.7), as in maxent.fit(data, 'f(1)')"),
        (SCHOOL, SECOND, "maxent.fit(data, 'f(1) + gw_s_star(1)', taper=True)"),
    ],
)
def test_ill_posed_on_contacts(data, path, terms, ending, monkeypatch):
    assert ending in refusal(maxent.read(data / path, max_dim=1), terms, monkeypatch)


@pytest.mark.parametrize(
    ("path", "terms"),
    [
        (HOSPITAL, FIRST + " + gw_degree(3)"),
        (HOSPITAL, FIRST + " + gw_s_star(3)"),
        (HOSPITAL, "f(1) + gw_s_star(3) + gw_degree(3)"),
        (SCHOOL, FIRST),
        (SCHOOL, "f(1) + gw_s_star(1)"),
        ("formats/USAir97.net", SECOND),
    ],
)
def test_real_models_that_chains_fit_are_let_through(data, path, terms):
    refuse_ill_posed(problem_of(maxent.read(data / path, max_dim=1), terms))


@pytest.mark.parametrize("terms", [FIRST, SECOND, "f(1) + gw_degree(0) + gw_s_star(0)"])
def test_saturation_alone_is_no_fault(terms):
    isolates = nx.gnp_random_graph(1000, 0.011, seed=1)
    isolates.add_nodes_from(range(1000, 1020))
    graphs = [
        nx.gnp_random_graph(n, p, seed) for n, p in [(40, 0.5), (75, 0.46), (60, 0.9)] for seed in range(8)
    ]
    for graph in [
        *graphs,
        isolates,
        nx.barabasi_albert_graph(100, 8, 1),
        nx.complete_graph(20),
        nx.empty_graph(20),
        KARATE,
    ]:
        refuse_ill_posed(problem_of(graph, terms))


def offered(problem, **options):
    return set(
        re.findall(
            r"layered=|layered prob|taper=True|larger τ|gw_s_star in|effort=|change=",
            advice(problem, **options),
        )
    )


def test_advice_is_true_of_the_model():
    assert offered(problem_of(KARATE, "f(1) + f(2)")) == {"layered=", "taper=True"}
    assert ". Try layered=True" in advice(problem_of(KARATE, "f(1) + f(2)"))
    assert offered(problem_of(KARATE, "f(1) + f(2)", taper=True)) == {"layered=", "larger τ"}
    assert offered(problem_of(KARATE, FIRST)) == {"taper=True"}
    assert offered(problem_of(KARATE, "f(1) + phi(2)")) == {"taper=True", "gw_s_star in"}
    assert offered(problem_of(KARATE, "f(2) + gw_cofaces(2, 1)", layer=2)) == {"taper=True"}
    assert "layered=" not in offered(problem_of(KARATE.with_cliques(3), "f(1) + f(3)"))
    assert advice(problem_of([nx.path_graph(20), nx.path_graph(30)], FIRST)) == ""
    model = problem_of(KARATE, "f(1) + f(2)").model
    assert offered(Problem([Group(model)], np.array([78.0, 45]))) == {"layered prob", "taper=True"}


def test_more_work_is_offered_where_it_ran_out():
    assert offered(problem_of(KARATE, FIRST), out_of_work=True) == {"taper=True", "effort="}
    own = obs.f(1) + obs.observable(obs.gw_degree(1), name="mine", reads=1)
    with work.settings(effort=4):
        assert "effort=16" in advice(problem_of(KARATE, FIRST), out_of_work=True)
    assert offered(problem_of(KARATE, own), out_of_work=True) == {"taper=True", "change="}


def test_a_doubtful_term_is_named_after_a_failure():
    problem = problem_of(nx.random_geometric_graph(80, 0.3, seed=1), "f(1) + gw_degree(0.7)")
    refuse_ill_posed(problem)
    assert "Leave out gw_degree(0.7)" in advice(problem)
