from itertools import combinations
from math import comb

import numpy as np
import pytest
from scipy.stats import binom
from truth import EXPECTED, all_complexes, assert_drawn_from, assert_means, has_boundary

import maxent
import observables as obs
from maxent import Complex, Delta, Ensemble, InputError, Space


def varied(simplex):
    return 0.95 - 0.04 * sum(simplex) - 0.02 * len(simplex)


def with_certainties(simplex):
    return {(1,): 1, (2, 3): 1, (1, 4): 0, (1, 2, 3): 1}.get(simplex, varied(simplex))


def by_definition(c, p, n=4):
    """Equation 7.4."""
    present = set(c.simplices())
    every = (s for size in range(1, n + 1) for s in combinations(range(1, n + 1), size))
    return np.prod([p(s) if s in present else 1 - p(s) for s in every if has_boundary(present, s)])


SPARSE = {(1,): 0.9, 2: 0.8, (3,): 1, (2, 1): 0.7, (1, 3): 0.6, (2, 3): 0.9, (3, 2, 1): 0.5}
CASES = {
    "kahle": ([0.8, 0.7, 0.6], lambda s: [1, 0.8, 0.7, 0.6][len(s) - 1]),
    "certain": ([0.7, 1, 0], lambda s: [1, 0.7, 1, 0][len(s) - 1]),
    "function": (varied, varied),
    "function with 0 and 1": (with_certainties, with_certainties),
    "mapping": (SPARSE, lambda s: SPARSE.get(s, SPARSE.get(s[::-1], 0.8 * (s == (2,))))),
}


@pytest.mark.parametrize("case", CASES)
def test_against_the_definition(case):
    p, chance = CASES[case]
    delta = Delta(4, p)
    members = all_complexes(4, delta.space.all_vertices)
    chances = np.array([by_definition(c, chance) for c in members])
    terms = "f(0) + f(2) + phi(3) + euler() + a(1, 2) + b(1, 2, 3) + betti(1)"
    values = [[term(c) for term in obs.parse(terms)] for c in members]
    for form in (delta, delta.to_ensemble()):
        assert [form.prob(c) for c in members] == pytest.approx(chances)
        assert form.entropy == pytest.approx(-chances[chances > 0] @ np.log(chances[chances > 0]))
        assert form.mean(terms).tolist() == pytest.approx(chances @ values)
    assert_drawn_from(delta.sample(20_000, seed=1), members, chances)


def test_hollow_simplices_stay_hollow():
    assert Delta(4, [1, 0, 1]).sample(1)[0].f_vector == (4, 6)
    assert Delta(4, [1, 1, 0]).sample(1)[0].f_vector == (4, 6, 4)
    assert Delta(50, [0]).sample(1)[0].f_vector == (50,)


def test_named_models():
    assert maxent.erdos_renyi(30, 0.2).mean("f(1) + phi(2) + f(2)").tolist() == pytest.approx([87, 32.48, 0])
    flag = maxent.random_flag(25, 0.5).sample(1, seed=1)[0]
    assert flag in Space(25, flag=True) and flag.dim > 3
    assert_means(maxent.linial_meshulam(9, 0.1, d=2).simulate("f(2) + f(3)", 300, seed=1), [84, 12.6])


def test_a_million_vertices():
    n, p = 10**6, 2e-6
    delta = Delta(n, [p, 0.5])
    assert delta.mean("f(1) + f(2) + a(1, 2, 3)").tolist() == pytest.approx(
        [comb(n, 2) * p, comb(n, 3) * p**3 / 2, p**3 / 2], rel=1e-12, abs=0
    )
    c = delta.sample(1, seed=1)[0]
    assert c.f(0) == n and abs(c.f(1) - 999_999) < 4.5 * 1000
    assert delta.to_ensemble().log_prob(c) == pytest.approx(delta.log_prob(c))
    assert maxent.random_flag(n, p).entropy == pytest.approx(maxent.erdos_renyi(n, p).entropy)
    assert maxent.random_flag(n, 0.5).mean("f(30)").item() == pytest.approx(comb(n, 31) / 2**465)


def test_rare_simplices_on_a_dense_skeleton():
    assert_means(Delta(1000, [0.5, 1e-6]).simulate("f(2)", 30, seed=1), [comb(1000, 3) / 8e6])


@pytest.mark.parametrize("n", range(3, 8))
def test_solving_recovers_equation_6_7(n):
    p = np.array([0.6, 0.55, 0.7, 0.4, 0.8, 0.3])[: n - 1]
    ensemble = Delta(n, p).to_ensemble()
    expected = [*np.log((1 - p) / p), *-np.log(1 - p[1:])]
    assert ensemble.theta.tolist() == pytest.approx(expected)
    fit = maxent.solve(Space(n), ensemble.mean(ensemble.terms))
    assert [*fit.theta, fit.log_z] == pytest.approx([*expected, -comb(n, 2) * np.log(0.4)], abs=1e-7)


@pytest.mark.parametrize("n", range(3, 6))
def test_solving_recovers_equation_7_6(n):
    delta = Delta(n, varied)
    p = np.array([varied(s) for size in range(1, n + 1) for s in combinations(range(1, n + 1), size)])
    fit = maxent.solve(delta.space, delta.mean("a() + b()"))
    assert fit.theta.tolist() == pytest.approx([*np.log((1 - p) / p), *-np.log(1 - p[n:])], abs=1e-7)


@pytest.mark.parametrize("p1", [0.1, 0.5, 0.9])
@pytest.mark.parametrize("p2", [0.05, 0.4, 0.95])
def test_the_appendix(p1, p2):
    f1, f2 = 3 * p1, p1**3 * p2
    delta = maxent.solve(Space(3), {"f(1)": f1, "f(2)": f2, "phi(2)": p1**3})
    assert np.exp([*-delta.theta, delta.log_z]) == pytest.approx(
        [p1 / (1 - p1), p2 / (1 - p2), 1 - p2, (1 - p1) ** -3]
    )
    lam, gap = Delta(3, [p1, p2]).to_lambda(), f1 / 3 - f2
    expected = [gap / (1 - p1), f2 * (1 - f2) ** 2 / gap**3, (1 - f2) ** 2 / (1 - p1) ** 3]
    assert np.exp([*-lam.theta, lam.log_z]) == pytest.approx(expected)
    for c in Space(3):
        e, t = c.f(1), c.f(2)
        a24 = gap ** (e - 3 * t) * (1 - p1) ** (3 - e) * f2**t * (1 - f2) ** (2 * t - 2)
        a25 = p1**e * (1 - p1) ** (3 - e) * p2**t * (1 - p1**2 * p2) ** (e - 3 * t) * (1 - f2) ** (2 * t - 2)
        assert [a24, a25] == pytest.approx([lam.ensemble.prob(c)] * 2)


@pytest.mark.parametrize("case", EXPECTED["delta_against_lambda"], ids=lambda case: str(case["n"]))
def test_delta_against_lambda(case):
    delta = Delta(case["n"], case["p"])
    lam = delta.to_lambda()
    found = maxent.compare(delta, lam)
    assert lam.target.tolist() == pytest.approx(case["mean_f"], rel=1e-10, abs=0)
    assert lam.theta.tolist() == pytest.approx(case["lambda_theta"], abs=1e-7, rel=0)
    names = ["lambda_log_z", "entropy_delta", "entropy_lambda", "kl_delta_lambda", "total_variation"]
    values = [lam.log_z, *found.entropy, found.kl, found.total_variation]
    assert values == pytest.approx([case[name] for name in names], abs=1e-7, rel=0)
    assert found.kl == pytest.approx(lam.entropy - delta.entropy)
    assert found.means.loc["f(2)"].tolist() == pytest.approx([case["mean_f"][1]] * 2)


def test_per_simplex_lambda():
    case = EXPECTED["per_simplex"]
    simplices = [tuple(each) for each in case["simplices"]]
    delta = Delta(4, dict(zip(simplices, case["p"], strict=True)))
    lam = delta.to_lambda()
    names = [f"a({', '.join(map(str, each))})" for each in simplices]
    assert lam.target[names].tolist() == pytest.approx(case["mean_a"])
    found = [*lam.theta[names], lam.log_z, maxent.compare(delta, lam).kl]
    assert found == pytest.approx(
        [*case["lambda_theta"], case["lambda_log_z"], case["kl_delta_lambda"]], abs=1e-7
    )


def test_per_simplex_fits_to_a_list():
    observed = Delta(4, with_certainties).sample(300, seed=3)
    lam, delta = maxent.fit(observed, "a()"), maxent.fit(observed, "a()", layered=True)
    assert lam.status == "boundary" and lam.mean.tolist() == pytest.approx(lam.target.tolist())
    filled, possible = (
        sum(test(c) for c in observed) for test in (lambda c: (1, 2) in c, lambda c: (2,) in c)
    )
    assert delta.p["a(1, 2)"] == pytest.approx(filled / possible)
    for fit in (lam, delta):
        assert fit.log_likelihood == pytest.approx(sum(map(fit.ensemble.log_prob, observed)))
    same_vertices = Delta(4, [0.7, 0.6]).sample(100, seed=1)
    fit = maxent.fit(same_vertices, "a()", layered=True)
    assert fit.log_likelihood == pytest.approx(sum(map(fit.ensemble.log_prob, same_vertices)))
    assert "a(1, 2)" in fit.summary()


def test_compare_by_drawing_matches_the_closed_form():
    first, second = maxent.erdos_renyi(40, 0.1), maxent.erdos_renyi(40, 0.11)
    found = maxent.compare(first, second, seed=1)

    p, q = (binom(780, each).pmf(range(781)) for each in (0.1, 0.11))
    assert found.kl == pytest.approx(780 * (0.1 * np.log(0.1 / 0.11) + 0.9 * np.log(0.9 / 0.89)))
    assert abs(found.total_variation - abs(p - q).sum() / 2) < 4 * found.error["total_variation"] < 0.05


def test_compare_with_different_supports():
    found = maxent.compare(Delta(4, [0.5, 0.5]), Delta(4, [0.5, 0]))
    assert found.kl == np.inf and found.reverse_kl == pytest.approx(0.5 * np.log(2))
    assert len(found.plot().axes) == 2
    with pytest.raises(InputError, match="one space"):
        maxent.compare(Delta(4, [0.5]), Ensemble(Space(5), {"f(1)": 0}))


def test_the_lemmas():
    rng, members = np.random.default_rng(0), all_complexes(3)
    arbitrary = dict(zip(members[1:], rng.dirichlet(np.ones(8)), strict=True))
    assert maxent.is_maximum_entropy(arbitrary, space=Space(3))
    verdict = maxent.is_maximum_entropy(arbitrary, "f(1) + f(2)", Space(3))
    kl = sum(p * (np.log(p) - verdict.fit.ensemble.log_prob(c)) for c, p in arbitrary.items())
    assert not verdict and verdict.missing_entropy == pytest.approx(kl)
    assert maxent.is_maximum_entropy(maxent.random_flag(4, 0.3), "f(1)", Space(4, flag=True))
    assert not maxent.is_maximum_entropy(maxent.random_flag(4, 0.3), "f(1)")
    with pytest.raises(InputError, match="sum to 1"):
        maxent.is_maximum_entropy(lambda c: 0.5, "f(1)", Space(3))


def test_drawings_tell_hollow_from_filled():
    figure = maxent.draw(Complex([(1, 2, 3), (2, 4), (3, 4)]))
    hollow, filled, solid = figure.axes[0].collections[:3]
    assert [len(each.get_paths()) for each in (hollow, filled, solid)] == [1, 1, 0]


@pytest.mark.parametrize(
    "p",
    [[1.2], [np.nan], 0.5, "ab", lambda s: 2, {(1, 2): 0.5}, {(9,): 0.5}, {(1,): 1, 1: 0.5}, {(1, 1): 0.5}],
)
def test_bad_probabilities(p):
    with pytest.raises(InputError):
        Delta(4, p)
