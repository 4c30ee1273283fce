"""Input that could mislead gets the right answer, or an error that names its cause."""

import os
import stat
from math import log

import numpy as np
import pytest
from scipy.special import expit
from truth import FIGURE_2, SAVED, all_complexes, law

import maxent
from maxent import Complex, Delta, Ensemble, InputError, Space, TooLargeError
from maxent.command.options import save_figure
from observables import f, match, observable, parse

HOMOPHILY = 'f(1) + match("g", 1)'


def grouped(simplices, groups):
    """A complex on the vertices 1, 2, … that have a letter in `groups`."""
    levels = {vertex: level for vertex, level in enumerate(groups, 1) if level != "-"}
    return Complex(simplices, levels, attributes={"g": levels})


# Within groups, 3 of the 4 pairs are joined, and between them 2 of the 8.
PAIR = [grouped([(1, 2), (3, 4), (1, 3)], "aabb"), grouped([(1, 3), (1, 4)], "abab")]
PAIR_THETA = [log(3), -log(9)]


@pytest.mark.parametrize("layered", [False, True])
@pytest.mark.parametrize("space", [None, Space(4, max_dim=1)])
def test_pooled_complexes_keep_their_attributes(space, layered, tmp_path):
    fit = maxent.fit(PAIR, HOMOPHILY, space=space, layered=layered)
    fit.save(tmp_path / "fit.json")
    for each in (fit, maxent.load(tmp_path / "fit.json")):
        assert each.theta.tolist() == pytest.approx(PAIR_THETA)
        assert [ensemble.mean("a(1, 2)").item() for ensemble in each.ensembles] == pytest.approx([0.75, 0.25])
        assert [own.sample(seed=1)[0].attributes["g"][2] for own in each.ensembles] == ["a", "b"]


def test_a_pooled_fit_saved_with_one_attribute_table_opens_with_its_numbers():
    fit = maxent.load(SAVED / "shared-attributes.json")
    assert fit.target.tolist() == [5, 2]  # both complexes of PAIR, grouped as the first is
    assert fit.theta.tolist() == pytest.approx([log(5 / 3), -log(5 / 3)])
    assert sum(map(fit.ensemble.log_prob, PAIR)) == pytest.approx(fit.log_likelihood)


def test_checks_use_each_complex_s_attributes_though_the_model_does_not():
    fit = maxent.fit(PAIR, "f(1)", space=Space(4, max_dim=1))
    assert fit.check('match("g", 1)', 10, seed=1).table["observed"].item() == 3
    assert fit.test('match("g", 1)', 20, seed=1)["observed"].item() == 3


@pytest.mark.parametrize("layered", [False, True])
def test_a_given_skeleton_does_not_impose_its_attributes(layered):
    graph = [(i, j) for i in range(1, 5) for j in range(1, i)]
    data = [grouped([*graph, (1, 2, 3)], "aaab"), grouped([*graph, (1, 2, 3)], "abbb")]
    fit = maxent.fit(data, 'f(2) + match("g", 2)', space=Space.given(data[0], 1, 2), layered=layered)
    assert fit.theta.tolist() == pytest.approx([log(5), -log(5)])  # 1 of 6 mixed triangles, and 1 of 2 alike


@pytest.mark.parametrize("layered", [False, True])
def test_absent_vertices_take_the_attributes_on_which_the_others_agree(layered):
    data = [grouped([(1, 2)], "aa-"), grouped([(1, 3)], "b-b"), grouped([(2, 3)], "aab"), grouped([], "aa-")]
    space, terms = Space(3, 1, all_vertices=False), f"f(0) + {HOMOPHILY}"
    fit = maxent.fit(data, terms, space=space, layered=layered)
    assert ["".join(each.base.attributes["g"]) for each in fit.spaces] == ["aab", "bab", "aab", "aab"]
    assert fit.target.tolist() == [9, 3, 2]
    if layered:
        assert fit.theta.tolist() == pytest.approx([-log(3), 0, 0], abs=1e-7)
    else:
        graphs, means = [c for c in all_complexes(3, False) if c.dim < 2], 0
        for groups in ("aab", "bab", "aab", "aab"):
            alike = [sum(groups[i - 1] == groups[j - 1] for i, j in c.simplices(1)) for c in graphs]
            x = np.array([[c.f(0), c.f(1), k] for c, k in zip(graphs, alike, strict=True)])
            weights = np.exp(-x @ fit.theta.to_numpy())
            means += weights @ x / weights.sum()
        assert means == pytest.approx([9, 3, 2])
    with pytest.raises(InputError, match=r"'g' is missing .* \[1\]"):  # vertex 1 is now a, now b
        maxent.fit([*data, grouped([], "-ab")], terms, space=space, layered=layered)


def test_an_empty_complex_has_its_own_layered_ensemble(tmp_path):
    space = Space(4, 1, all_vertices=False)
    data = [grouped([(1, 2), (3, 4)], "aabb"), Complex(), grouped([(1, 3)], "a-b-"), grouped([], "aa--")]
    fit = maxent.fit(data, f"f(0) + {HOMOPHILY}", space=space, layered=True)
    assert all(each is fit.spaces[0] for each in fit.spaces)
    fit.save(tmp_path / "fit.json")
    total = sum(map(maxent.load(tmp_path / "fit.json").ensemble.log_prob, data))
    assert total == pytest.approx(fit.log_likelihood)


def test_levels_are_shared_between_the_spaces():
    data = [PAIR[0], grouped([(1, 2), (2, 3)], "accb")]
    fit = maxent.fit(data, 'mix("g", 1)', space=Space(4, 1))
    assert fit.target.to_dict() == maxent.fit(data, 'mix("g", 1)').target.to_dict()
    assert fit.target.tolist() == [1, 1, 1, 1, 0, 1]


def test_a_space_s_attributes_fill_gaps_and_may_not_contradict_the_data():
    space = Space(4, 1, attributes=PAIR[0].attributes)
    with pytest.raises(InputError, match="complex 2 has g = 'b' for vertex 2, but the space has 'a'"):
        maxent.fit(PAIR, HOMOPHILY, space=space)
    fit = maxent.fit([PAIR[0], PAIR[1].with_attributes(None)], HOMOPHILY, space=space)
    assert fit.target.tolist() == [5, 2] and fit.space == space
    aged = Space(4, 1, attributes={"age": {1: 1, 2: 2, 3: 4, 4: 8}})
    assert maxent.fit(PAIR, f'{HOMOPHILY} + total("age")', space=aged).target.tolist() == [5, 3, 34]


def test_attributes_survive_where_the_terms_ask_for_vertices():
    data = [grouped([(1, 2)], "aa-"), grouped([(2, 3)], "-ab"), grouped([], "aab")]
    for vertices in ("a(dim=0)", "1 * a(dim=0)", "a(1) + a(2) + a(3)"):
        fit = maxent.fit(data, f"{vertices} + {HOMOPHILY}", layered=True)
        assert not fit.space.all_vertices and fit.p[:3].tolist() == pytest.approx([2 / 3, 1, 2 / 3])


@pytest.mark.parametrize("own", [False, True])
def test_ensembles_with_different_attributes_are_told_apart(own):
    term = observable(lambda c: match("g", 1)(c), name="alike") if own else match("g", 1)
    first, second = (Ensemble(Space(4, 1, attributes=c.attributes), {term: -1.0}) for c in PAIR)
    p = expit(1)
    kl = 2 * (p * log(2 * p) + (1 - p) * log(2 - 2 * p)) - log(4 * p * (1 - p))
    assert maxent.compare(first, second).kl == pytest.approx(kl)


@pytest.mark.parametrize("ensemble", [Ensemble(Space(3, 1), {"f(1)": 0}), Delta(3, [0.5])])
def test_log_prob_names_a_vertex_that_the_space_lacks(ensemble):
    for call in (ensemble.log_prob, ensemble.prob):
        with pytest.raises(InputError, match=r"no vertex 0; its vertices begin \[1, 2, 3\]"):
            call(Complex([(0, 1), (2,)]))
    assert Complex([(0, 1), (2,)]) not in ensemble.space
    assert ensemble.log_prob(Complex([(1, 2, 3)])) == ensemble.log_prob(Complex([(1, 2)])) == -np.inf
    assert maxent.is_maximum_entropy(
        ensemble, space=Space(4, 1, all_vertices=False)
    ).entropy == pytest.approx(log(8))


@pytest.mark.parametrize(
    "terms",
    [
        "f(1) + 1 * f(2)",
        "f(1) + 2 * f(2)",
        "cliques(2) + -0.5 * f(2)",
        "f(1) + f(2) + 3 * f(2)",
        "f(1) + euler()",
    ],
)
def test_p_does_not_depend_on_how_a_count_is_written(terms):
    c = FIGURE_2.skeleton(2)
    fit, plain = (maxent.fit(c, each, layered=True) for each in (terms, "f(1) + f(2)"))
    p = [c.f(d) / c.phi(d) for d in (1, 2)]
    assert fit.p.tolist() == pytest.approx(p + p[1:] * (len(fit.p) - 2))
    assert fit.ensemble.p == pytest.approx(p) and "Kahle" in fit.summary()
    values = fit.estimates[1].stats.value(c)  # at the fitted p, the data's counts are the expected ones
    assert fit.ensemble.layers[1].expected(c) == pytest.approx(values)
    tests = [each.test("betti(1)", 60, seed=1, given=0) for each in (fit, plain)]
    assert tests[0]["expected"].item() == pytest.approx(tests[1]["expected"].item())


def test_p_is_given_only_where_it_is_a_probability():
    c = FIGURE_2.skeleton(2)
    assert maxent.fit(c, "2 * cliques(2)").p.item() == pytest.approx(c.f(1) / 45)
    assert maxent.fit(c, "f(1) + 2 * f(2) + 2 * f(3)", layered=True).p.iloc[2] == 0
    named = observable(lambda c: c.f(1) ** 2, name="f(1)", symmetric=True, reads=1)
    path = Complex([(1, 2), (2, 3), (3, 4)])
    for fit in (
        maxent.fit(path, named, layered=True),
        maxent.fit(path, "f(1)", space=Space(4, 1, where=lambda c: c.f(1) > 1)),
        maxent.fit([path, Complex([(1, 2)], range(1, 5))], "a()", layered=True, taper=True),
    ):
        assert fit.p.isna().all()


def test_p_for_each_simplex():
    data = Delta(3, [0.7, 0.5]).sample(40, seed=1)
    shares = [np.mean([each in c for c in data]) for each in [(1, 2), (1, 3), (2, 3)]]
    shares.append(sum(c.f(2) for c in data) / sum(c.phi(2) for c in data))
    for terms in ("a()", "a(dim=1) + 2 * a(dim=2)", "a(1, 2) + a(1, 3) + -1 * a(2, 3) + f(2)"):
        fit = maxent.fit(data, terms, layered=True)
        assert fit.p.dropna().tolist() == pytest.approx(shares)
        assert sum(map(fit.ensemble.log_prob, data)) == pytest.approx(fit.log_likelihood)
    closed = [c for c in data if c.phi(2)]
    given = maxent.fit(closed, "a()", space=Space.given(closed[0], 1), layered=True)
    assert given.ensemble.mean("f(1) + f(2)").tolist() == pytest.approx([3, shares[-1]])


def test_scaled_components_can_be_named():
    space = Space(3, 1)
    ensemble = Ensemble(space, {"2 * a(dim=1)": {(2, 1): 0.5, (1, 3): 0, (2, 3): -1}})
    assert ensemble.mean("a(dim=1)").tolist() == pytest.approx(expit([-1, 0, 2]))
    theta = Ensemble(space, {"2 * degree(1)": [1, 2, 3]}).theta
    assert Ensemble(space, theta).theta.equals(theta)


def test_a_symmetric_term_where_vertices_may_be_absent():
    term = observable(lambda c: len(c.facets()), symmetric=True)
    space, members = Space(4, all_vertices=False), all_complexes(4, all_vertices=False)
    ensemble = Ensemble(space, {term: 0.4, "f(1)": -0.2})
    assert [ensemble.prob(c) for c in members] == pytest.approx(law(members, {term: 0.4, f(1): -0.2}))
    with pytest.raises(InputError, match="relabelling changes it"):
        Ensemble(space, {observable(lambda c: 1 in c.vertices, symmetric=True): 1.0})


C = PAIR[0]


@pytest.fixture(scope="module")
def fit():
    return maxent.fit(C, "f(1)", layered=True)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda fit: fit.predict(5), "list of simplices"),
        (lambda fit: fit.intervals("95%"), "level"),
        (lambda fit: fit.null("graph"), "given"),
        (lambda fit: fit.test("f(2)", "many"), "count"),
        (lambda fit: fit.test("f(2)", adjust="no"), "adjust"),
        (lambda fit: fit.check(jobs=2), "no option jobs="),
        (lambda fit: fit.save(5), "path"),
        (lambda fit: fit.report("page.html", check=True), "check"),
        (lambda fit: fit.report("page.html", test="betti(1)"), "test"),
        (lambda fit: fit.ensemble.sample(np.arange(3)), "count"),
        (lambda fit: fit.ensemble.sample(method=np.arange(3)), "method"),
        (lambda fit: fit.ensemble.sample(progress="no"), "progress"),
        (lambda fit: maxent.compare(fit, fit, names="ab"), "names"),
        (lambda fit: maxent.is_maximum_entropy(fit, "f(1)"), r"fit\.ensemble"),
        (lambda _: maxent.is_maximum_entropy(lambda c: "half", "f(1)", Space(2)), "must be a number"),
        (lambda _: maxent.draw(5), "takes a Complex"),
        (lambda _: maxent.draw([(1, 2)]), "takes a Complex"),
        (lambda _: maxent.draw(C, 5), "titles"),
        (lambda _: maxent.draw(C, columns=0), "columns"),
        (lambda _: maxent.draw(C, ax=5), "ax"),
        (lambda _: maxent.draw(C, positions=[1]), "positions"),
        (lambda _: maxent.draw(C, positions=dict.fromkeys(C.vertices, 1)), "positions"),
        (lambda _: maxent.write(C, None), "path"),
        (lambda _: maxent.read("edges.csv", columns=1), "columns"),
        (lambda _: maxent.read("edges.csv", header="no"), "header"),
        (lambda _: maxent.read("edges.csv", delimiter=1), "delimiter"),
        (lambda _: maxent.read("edges.csv", attributes={}), "attributes"),
        (lambda _: maxent.read("edges.csv", tell=True), "tell"),
        (lambda _: Space(3, flag="no"), "flag"),
        (lambda _: Space(3, all_vertices="no"), "all_vertices"),
        (lambda _: Space(3, attributes={"g": 1}), "attributes"),
        (lambda _: Delta(3, {(): 0.5}), "needs a vertex"),
        (lambda _: Complex([[(1, [2])]]), "vertex label"),
        (lambda _: Complex.from_incidence("matrix"), "matrix"),
        (lambda _: Complex.from_groups([1, 2], [3]), "sizes"),
        (lambda _: C.relabel([4, 3, 2, 1]), "mapping"),
        (lambda _: C.with_vertices(5), "vertices"),
        (lambda _: C.with_cliques("2"), "max_dim"),
        (lambda _: C.filled(None), "dimension"),
        (lambda _: 1 in C, "group of vertices"),
        (lambda _: parse(5), "text"),
        (lambda _: observable(len, symmetric="no"), "symmetric"),
        (lambda _: observable(len, change=1), "change"),
    ],
)
def test_a_wrong_kind_of_argument_is_named(fit, call, cause):
    with pytest.raises(InputError, match=cause):
        call(fit)


def test_too_many_draws_are_refused_at_once(fit):
    large = maxent.erdos_renyi(1000, 0.5)
    for call in (
        lambda: fit.ensemble.sample(10**12),
        lambda: large.sample(10**4),  # 2 MB each
        lambda: large.simulate("degree(1)", 10**7),
        lambda: Ensemble(Space(4), {"f(1)": 0}).simulate("f(1)", 10**12),
        lambda: large.mean("betti(0)", 10**12),
        lambda: fit.check(count=10**12),
        lambda: fit.test("f(2)", 10**12),
        lambda: fit.bootstrap(10**12),
    ):
        with pytest.raises(TooLargeError, match="limit of 8 GiB"):
            call()


WRITERS = {
    "fit.json": lambda fit, path: fit.save(path),
    "page.html": lambda fit, path: fit.report(path, fit.check("f(1)", 4, seed=1)),
    "groups.csv.gz": lambda _, path: maxent.write(C, path),
    "figure.svg": lambda _, path: save_figure(maxent.draw(C), path),
}


@pytest.mark.skipif(os.name != "posix", reason="modes and links are POSIX's")
@pytest.mark.parametrize("name", WRITERS)
def test_saving_over_a_file_keeps_its_permissions(fit, name, tmp_path):
    path, link, plain = tmp_path / name, tmp_path / f"link-{name}", tmp_path / "plain"
    WRITERS[name](fit, path)
    plain.touch()
    assert path.stat().st_mode == plain.stat().st_mode
    link.symlink_to(path)
    for mode, target in ((0o600, path), (0o664, link)):
        path.write_text("old")
        path.chmod(mode)
        os.utime(path, (0, 0))
        WRITERS[name](fit, target)
        assert stat.S_IMODE(path.stat().st_mode) == mode and path.read_bytes() != b"old"
        assert path.stat().st_mtime > 0
    assert link.is_symlink() and len(list(tmp_path.iterdir())) == 3


@pytest.mark.skipif(os.name != "posix", reason="owners are POSIX's")
def test_a_file_keeps_its_owner_or_its_protection(tmp_path):
    path = tmp_path / "groups.csv"
    path.write_text("old")
    if os.geteuid() == 0:  # who may write anything, but must not take it over
        os.chown(path, 1234, 5678)
        maxent.write(C, path)
        assert (path.stat().st_uid, path.stat().st_gid) == (1234, 5678)
    else:
        path.chmod(0o444)
        with pytest.raises(InputError, match="read-only"):
            maxent.write(C, path)
        assert path.read_text() == "old"


@pytest.mark.skipif(os.name != "posix", reason="named pipes are POSIX's")
def test_a_pipe_is_written_to_and_not_replaced(tmp_path):
    os.mkfifo(path := tmp_path / "groups.csv")
    with open(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb") as pipe:
        maxent.write(C, path)
        assert b"1,2\n" in pipe.read() and path.is_fifo()
