import numpy as np
import pytest
from truth import EXPECTED, FIGURE_2, all_complexes

import maxent
from maxent import Complex, InputError, Space


def test_the_space_follows_what_the_terms_read():
    assert maxent.fit(FIGURE_2, "f(1) + phi(2)").space == Space(10, max_dim=1)
    fit = maxent.fit(FIGURE_2, "f(2) + f(1)")
    assert fit.space == Space(10, max_dim=2)
    assert fit.theta.tolist() == pytest.approx(EXPECTED["solve"][4]["theta"][::-1])
    assert fit.log_likelihood == pytest.approx(fit.ensemble.log_prob(FIGURE_2.skeleton(2)))
    assert fit.aic == pytest.approx(4 - 2 * fit.log_likelihood)


def test_layered_is_kahle():
    fit = maxent.fit(FIGURE_2, "f(2) + f(1) + f(3)", layered=True)
    assert fit.p.to_dict() == pytest.approx({"f(2)": 5 / 8, "f(1)": 16 / 45, "f(3)": 1})
    assert list(fit.theta.index) == ["f(2)", "f(1)", "f(3)"] and fit.status == "boundary"
    assert fit.stderr["f(2)"] == pytest.approx((8 * 5 / 8 * 3 / 8) ** -0.5)
    assert fit.log_likelihood == pytest.approx(fit.ensemble.log_prob(FIGURE_2))


def test_one_layer_keeps_the_skeleton_below():
    fit = maxent.fit(FIGURE_2, "f(2)", layered=True)
    assert all(c.skeleton(1) == FIGURE_2.skeleton(1) for c in fit.ensemble.sample(5, seed=1))
    assert fit.ensemble.mean("f(2)").item() == pytest.approx(5)


def test_pooled_sizes():
    complexes = [Complex([(1, 2, 3), (3, 4)]), Complex([("x", "y")], ["z"]), Complex([(1,)])]
    complexes += all_complexes(3)[4:]
    fit = maxent.fit(complexes, "f(1) + f(2)")
    assert fit.mean.tolist() == pytest.approx(fit.target.tolist())
    separately = [each.log_prob(c) for each, c in zip(fit.ensembles, complexes, strict=True)]
    assert fit.log_likelihood == pytest.approx(sum(separately))
    with pytest.raises(InputError, match="ensembles"):
        _ = fit.ensemble
    layered = maxent.fit(complexes, "f(1) + f(2)", layered=True)
    assert layered.p["f(1)"] == pytest.approx(
        sum(c.f(1) for c in complexes) / sum(c.phi(1) for c in complexes)
    )


def test_households(data):
    homes = maxent.read(
        data / "households/edges.csv", by="household", attributes=data / "households/members.csv"
    )
    fit, expected = maxent.fit(homes, "f(1) + phi(2)"), EXPECTED["households"]
    assert len(homes) == 318 and fit.status == "converged"
    assert fit.mean.tolist() == pytest.approx(expected["observed"], rel=1e-10)
    found = [*fit.theta, *fit.stderr, fit.log_likelihood]
    assert found == pytest.approx(
        [*expected["theta"], *expected["stderr"], expected["log_likelihood"]], abs=1e-8
    )


def test_labels_stay_text_in_html():
    html = maxent.fit(Complex([("<b>", "x"), ("x", "y")]), 'a("<b>", "x") + f(1)')._repr_html_()
    assert "<b>" not in html and "&lt;b&gt;" in html


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: maxent.fit([], "f(1)"), "empty"),
        (lambda: maxent.fit("groups.txt", "f(1)"), "maxent.read"),
        (lambda: maxent.fit(FIGURE_2, "f(1)", space=Space(4)), "no vertex 5"),
        (lambda: maxent.fit(FIGURE_2, "f(1) + f(3)", layered=True), r"add f\(2\)"),
        (lambda: maxent.fit(FIGURE_2, "f(1)", solver="simplex"), "solver must"),
        (lambda: maxent.solve(Space(3), {"f(1)": np.nan}), "finite"),
        (lambda: maxent.solve(Space(3), {"a(1, 9)": 0.5}), "no vertex 9"),
        (lambda: maxent.solve(Space(3), {"f(1) + f(2)": 1}), "one term"),
        (lambda: maxent.solve(3, {"f(1)": 1}), "Space"),
        (lambda: Space([1, 1, 2]), "repeat"),
        (lambda: Space(3, where=lambda c: False).size, "empty"),
    ],
)
def test_bad_arguments_name_the_cause(call, message):
    with pytest.raises(InputError, match=message):
        call()
