"""The configuration space, against brute force and published nulls."""

import json
from collections import Counter
from itertools import combinations, product

import numpy as np
import pytest
from scipy.stats import chisquare
from truth import assert_means
from typer.testing import CliRunner

import maxent
import observables as obs
from maxent import Complex, ConvergenceError, Ensemble, InputError, Space, TooLargeError
from maxent.command import app
from observables.chain import view

SMALL = Complex(
    [(1, 2, 3), (2, 3, 4), (1, 5, 6), (4, 5, 7), (6, 7), (2, 5)],
    attributes={
        "team": dict(zip(range(1, 8), "aabbaab", strict=True)),
        "age": {v: 1000.0 + v**2 for v in range(1, 8)},
    },
)


def random_complex(seed):
    rng = np.random.default_rng(seed)
    n = rng.integers(4, 7)
    return Complex([rng.choice(n, rng.integers(1, 5), replace=False) for _ in range(rng.integers(4, 9))])


def by_brute_force(c):
    """Sets of facets."""
    degrees, sizes = Counter(v for each in c.facets() for v in each), Counter(map(len, c.facets()))
    choices = (combinations(combinations(c.vertices, size), count) for size, count in sizes.items())
    found = (sum(parts, ()) for parts in product(*choices))
    return {
        frozenset(facets)
        for facets in found
        if Counter(v for each in facets for v in each) == degrees
        and not any(set(first) < set(second) for first, second in product(facets, facets))
    }


def reached_by_exchanges(c):
    members, reached = {frozenset(each.facets()) for each in Space.configuration(c)}, [frozenset(c.facets())]
    for here in reached:
        for first, second in combinations(here, 2):
            for u, v in product(set(first) - set(second), set(second) - set(first)):
                traded = {tuple(sorted(set(each) ^ {u, v})) for each in (first, second)}
                if (there := here - {first, second} | traded) in members and there not in reached:
                    reached.append(there)
    return reached


APART = [
    [(1, 5), (3, 5), (4, 5), (0, 1, 2, 3), (0, 1, 2, 4), (0, 1, 3, 4)],
    [(3, 5), (0, 1, 5), (0, 1, 2, 3), (0, 1, 2, 4), (0, 1, 3, 4)],
    [(0, 2), (1, 2), (2, 4, 5), (0, 1, 3, 5), (0, 1, 4, 5), (1, 3, 4, 5)],
    [(3, 4), (1, 2, 3), (0, 1, 2, 4), (0, 1, 2, 5), (1, 2, 4, 5)],
]


@pytest.mark.parametrize("c", [*map(random_complex, range(30)), *map(Complex, APART)], ids=lambda c: "")
def test_listing_and_chains_are_uniform(c):
    space, members = Space.configuration(c), by_brute_force(c)
    assert {frozenset(each.facets()) for each in space} == members and space.size == len(members)
    if 1 < len(members) < 100:
        draws = Ensemble(space, {}, method="mcmc").sample(20 * len(members), seed=1)
        seen = Counter(frozenset(each.facets()) for each in draws)
        assert set(seen) == members and chisquare([*seen.values()]).pvalue > 1e-4


@pytest.mark.parametrize("facets", APART)
def test_exchanges_of_two_would_not_do(facets):
    assert len(reached_by_exchanges(Complex(facets))) < Space.configuration(Complex(facets)).size


STARS = obs.observable(
    lambda c: sum(d * (d - 1) / 2 for d in np.bincount(c.rows(1).ravel())),
    reads=1,
    name="stars",
    change=lambda c: view.degree(c, c.simplex[0]) + view.degree(c, c.simplex[1]) if c.size == 2 else 0,
)


@pytest.mark.parametrize(
    "terms",
    [
        'f(1) + match("team", 1)',
        'facet_match("team") + spread("age", 2)',
        "gw_s_star(0.5) + gw_cofaces(2, 0.5)",
        "phi(2)",
        "betti(1)",
        STARS,
    ],
    ids=str,
)
def test_chains_agree_with_sums(terms):
    space, terms = Space.configuration(SMALL), obs.Terms(()) + terms
    theta = dict(zip(terms, [0.6, -0.02], strict=False))
    exact, sampled = (Ensemble(space, theta, method=method) for method in ("exact", "mcmc"))
    assert_means(sampled.simulate(terms, 600, seed=1), exact.mean(terms))
    assert abs(sampled.log_z - exact.log_z) < 4 * sampled.error["log_z"]
    fit = maxent.solve(space, dict(zip(terms, exact.mean(terms), strict=True)), method="mcmc", seed=1)
    assert (abs(fit.theta - exact.theta) < 4 * fit.error.theta).all()


@pytest.mark.parametrize("options", [{}, {"taper": True}])
def test_a_fit_is_saved_checked_and_reported(options, tmp_path):
    space, terms = Space.configuration(SMALL), 'f(1) + match("team", 1) + f(0)'
    exact, fit = (
        maxent.fit(SMALL, terms, space=space, method=each, seed=1, **options) for each in ("exact", "mcmc")
    )
    assert np.isnan(fit.theta["f(0)"]) and (abs(fit.theta - exact.theta) < 4 * fit.error.theta)[:2].all()
    assert abs(fit.log_likelihood - exact.log_likelihood) < 4 * fit.error.log_likelihood
    for each in (exact, fit):
        each.save(tmp_path / "fit.json")
        again = maxent.load(tmp_path / "fit.json")
        assert again.space == space and again.ensemble.sample(3, seed=1) == each.ensemble.sample(3, seed=1)
    assert (
        not fit.check(count=50, seed=1).rejected and fit.test("betti(1)", 99, seed=1)["p_value"].item() > 0.05
    )
    assert fit.predict([(1, 2)]).item() == pytest.approx(exact.predict([(1, 2)]).item(), abs=0.07)


def test_targets_on_a_bound():
    apart = Complex([(1, 2, 3), (3, 4, 5), (5, 6, 1), (2, 4), (6, 7)])
    exact, fit = (
        maxent.fit(apart, "f(1)", space=Space.configuration(apart), method=each, seed=1)
        for each in ("exact", "mcmc")
    )
    assert fit.theta.item() == exact.theta.item() == -np.inf
    assert abs(fit.log_likelihood - exact.log_likelihood) < 4 * fit.error.log_likelihood
    with pytest.raises(maxent.InfeasibleError):
        maxent.solve(fit.space, {"f(1)": 12}, method="mcmc")


def test_few_draws_seldom_reject_a_true_null():
    rng = np.random.default_rng(2)
    c = Complex([rng.choice(30, rng.integers(2, 6), replace=False) for _ in range(22)])
    null = Ensemble(Space.configuration(c), {})
    rejected = [null.check(each, count=19, seed=i).rejected for i, each in enumerate(null.sample(40, seed=1))]
    assert np.mean(rejected) < 0.05 + 3 * (0.05 / 40) ** 0.5


def test_bad_input():
    for only in (Complex([range(200)]), Complex(combinations(range(80), 79))):
        with pytest.raises(InputError, match="one member"):
            Ensemble(Space.configuration(only), {}).test(only, "betti(1)")
        with pytest.raises(InputError, match="one member"):
            maxent.fit(only, "f(1)", space=Space.configuration(only))
    space = Space.configuration(SMALL)
    with pytest.raises(InputError, match="3 facets of size 2, and the space has 2"):
        Ensemble(space, {}).test(Complex([*SMALL.facets(), (1, 7)]), "f(1)")
    with pytest.raises(InputError, match="vertex 1 is in 3 facets, not 2"):
        maxent.fit(SMALL.relabel({1: 2, 2: 1}), "f(1)", space=space)
    with pytest.raises(InputError, match="layered"):
        maxent.fit(SMALL, "f(1)", space=space, layered=True)


@pytest.mark.parametrize(
    "space", [Space(4), Space(30, 1), Space(12, 2), Space(3, all_vertices=False)], ids=str
)
def test_no_terms_is_uniform_on_any_space(space):
    null = Ensemble(space, {})
    assert null.theta.empty and not len(null.terms) and list(null.phases) == ["weight"]
    if space.n != 12:
        assert null.log_z == pytest.approx(np.log(float(space.size)))
    c = null.sample(seed=1)[0]
    assert null.test(c, "f(1)", 99, seed=2)["observed"].item() == c.f(1)
    assert not null.check(c, "f(1)", seed=2).rejected


@pytest.mark.parametrize(
    ("name", "terms", "observed", "mean", "sd"),
    [
        ("crime", "betti(0) + betti(1) + f(1)", [20, 23, 2343], [34.9, 84.9, 2424.5], [3.7, 4.4, 3.8]),
        ("pollinators", "betti(0) + betti(1)", [2, 17], [2.9, 18.1], [0.9, 4.1]),
    ],
)
def test_known_nulls(data, name, terms, observed, mean, sd):
    """The pollinators' are from long runs, which a plain sampler of exchanges confirms."""
    c = maxent.read(data / "groups" / f"{name}_facet_list.txt")
    found = Ensemble(Space.configuration(c), {}).test(c, terms, seed=1)
    assert found["observed"].tolist() == observed
    assert (abs(found["mean"] - mean) < 0.05 + 4 * np.array(sd) * (2 / 999) ** 0.5).all()
    assert (abs(found["sd"] - sd) < 0.05 + 4 * np.array(sd) / 999**0.5).all()


def test_two_phases_are_refused_and_a_taper_cures_them(data):
    c = maxent.read(data / "groups" / "crime_facet_list.txt")
    with pytest.raises(ConvergenceError, match="taper=True"):
        maxent.fit(c, "f(1)", space=Space.configuration(c), seed=1)
    fit = maxent.fit(c, "f(1)", space=Space.configuration(c), taper=True, seed=1)
    assert_means(fit.ensemble.simulate("f(1)", 200, seed=1), [2343])
    assert "relative to the uniform" in " ".join(str(fit).split())
    with pytest.raises(TooLargeError, match="relative"):
        fit.ensemble.prob(c)


def test_the_command(tmp_path):
    maxent.write(SMALL, path := str(tmp_path / "c.json"))
    space, run = Space.configuration(SMALL), CliRunner().invoke
    (row,) = json.loads(run(app, ["test", path, "betti(1)", "--null", "configuration", "--json"]).stdout)
    assert abs(row["mean"] - Ensemble(space, {}).mean("betti(1)").item()) < 5 * row["sd"] / 999**0.5
    found = json.loads(
        run(app, ["fit", path, "--space", "configuration", "--terms", "f(1)", "--json"]).stdout
    )
    assert found["theta"]["f(1)"] == pytest.approx(maxent.fit(SMALL, "f(1)", space=space).theta.item())
