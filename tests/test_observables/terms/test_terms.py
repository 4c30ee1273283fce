import pytest
from truth import FIGURE_2

import maxent
import observables as obs
from maxent import Complex, InputError, Space, TooLargeError


def test_values_on_figure_2():
    values = [
        term(FIGURE_2) for term in obs.parse("f(2) + phi(2) + euler() + betti(1) + a(5, 4) + b(8, 9, 10)")
    ]
    assert values == [5, 8, -2, 3, 1, 1]
    assert obs.a(8, 9, 10)(FIGURE_2) == 0
    assert obs.a(dim=1)(FIGURE_2).sum() == 16
    assert obs.b()(FIGURE_2)["b(1, 4, 5)"] == 1


def test_text_and_objects_agree():
    assert obs.parse('f(1)+1e+6*phi(2) + a("x + y", 2)') == obs.f(1) + 1e6 * obs.phi(2) + obs.a(2, "x + y")
    assert obs.parse(repr(obs.a('say "hi"', "it's") + obs.b(dim=2))).terms[0] == obs.a("it's", 'say "hi"')


@pytest.mark.parametrize(
    "text",
    ["", "f", "f(1) +", "f(-1)", "f(1.5)", "f(1, 2)", "g(1)", "f(1) f(2)", "f(1) - f(2)", "a(1, 1)", "b(1)"]
    + ["f(len('a'))", "__import__('os').getcwd()", "f(1) # f(2)", "f(1))", "f(**{'d': 1})", "2 * 3"],
)
def test_bad_text_is_refused(text):
    with pytest.raises(InputError):
        obs.parse(text)


@pytest.mark.parametrize("text", ["f(" * 50, "f(1) + " * 20_000, "f(" + "-" * 5000 + "1)"])
def test_text_past_the_limits_is_refused(text):
    with pytest.raises(TooLargeError):
        obs.parse(text)


def test_functions_may_give_vectors():
    def sizes(c):
        return {"edges": c.f_vector[1], "triangles": c.f_vector[2]}

    fit = maxent.solve(Space(4), {sizes: [3, 0.5]})
    assert list(fit.theta.index) == ["sizes[edges]", "sizes[triangles]"]
    assert fit.theta.tolist() == pytest.approx(
        maxent.solve(Space(4), {"f(1)": 3, "f(2)": 0.5}).theta.tolist()
    )


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda c: c.f_vector, "same components"),
        (lambda c: None, "finite"),
        (lambda c: 1 / c.f(1), "failed on"),
    ],
)
def test_faulty_functions_are_named(function, message):
    with pytest.raises(InputError, match=message):
        maxent.fit(Complex([(1, 2, 3)]), function)


def test_a_false_claim_of_symmetry_is_caught():
    @obs.observable(symmetric=True)
    def first_edge(c):
        return (1, 2) in c

    with pytest.raises(InputError, match="relabelling changes it"):
        maxent.solve(Space(4), {first_edge: 0.3})
