"""Forecasts against a known law of closure, and on data that teach nothing."""

import json
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from forecast import average_precision, earlier, scored
from scipy.special import expit, logit
from typer.testing import CliRunner

import maxent
from maxent import Groups, InputError
from maxent.command import app


@pytest.fixture(scope="module")
def meetings():
    """Pairs and triples that meet at fixed rates, a triple's being the product of its pairs'."""
    rng = np.random.default_rng(0)
    rates = {pair: rng.lognormal() for pair in combinations(range(30), 2)}
    rates |= {
        each: np.prod([rates[pair] for pair in combinations(each, 2)]) / 80
        for each in combinations(range(30), 3)
    }
    groups, chances = list(rates), np.array([*rates.values()])
    return Groups([groups[i] for i in rng.choice(len(groups), 4000, p=chances / chances.sum())], range(4000))


def test_calibrated_and_better_than_guessing(meetings):
    past = meetings.until(3199)
    forecast, c = maxent.forecast_closure(past), past.complex()
    chances = forecast.probabilities
    assert chances.index.tolist() == sorted(set(c.filled(2).simplices(2)) - set(c.simplices(2)))
    assert forecast.horizon == 800
    filled = meetings.counts(2)
    closed = np.array([each in filled for each in chances.index])
    assert abs(closed.sum() - chances.sum()) < 4 * np.sqrt(2 * chances.sum())
    assert average_precision(chances.to_numpy(), closed) > 3 * closed.mean()


def test_probabilities_follow_from_the_printed_model(meetings, tmp_path):
    forecast = maxent.forecast_closure(meetings)
    fit, triangle = forecast.fit, forecast.probabilities.idxmax()
    recent = Groups(meetings, repeats=0.5 ** (np.arange(4000)[::-1] / 250))
    edges, lately, vertices, active = (
        np.array([each.counts(d)[face] for face in combinations(triangle, d + 1)])
        for d in (1, 0)
        for each in (meetings, recent)
    )
    x = [1, np.log(3 / (1 / edges).sum()), *np.log([edges, 1 + lately, vertices, 1 + active]).mean(axis=1)]
    assert forecast.probabilities[triangle] == pytest.approx(expit(-fit.theta @ x))
    assert fit.mean["f(2)"] == pytest.approx(fit.target["f(2)"])
    assert all(name in str(fit) and name in str(forecast) for name in fit.theta.index)
    fit.save(tmp_path / "fit.json")
    assert maxent.load(tmp_path / "fit.json", terms=fit.terms).theta.equals(fit.theta)


def test_order_labels_and_units_play_no_part(meetings):
    order = np.random.default_rng(1).permutation(4000)
    members = meetings.members
    other = Groups([[f"v{v:02}" for v in members[i]] for i in order], pd.to_datetime(order, unit="h"))
    expected = maxent.forecast_closure(meetings).probabilities.to_numpy()
    assert maxent.forecast_closure(other).probabilities.to_numpy() == pytest.approx(expected)
    for times in (None, [7] * 4000):
        forecast = maxent.forecast_closure(Groups(members, times))
        assert forecast.probabilities.to_numpy() == pytest.approx(expected)
        assert "order of time" in forecast.notes[0]


def test_one_large_record_is_one_event():
    pairs = [*combinations(range(12), 2), (9, 10), (9, 11), (10, 11)]
    forecast = maxent.forecast_closure(Groups([*pairs, *[(0, 1)] * 30, range(8)], range(100)))
    assert len(forecast.fit.theta) == 2 and "harmonic mean alone" in forecast.notes[0]
    odds = logit(forecast.probabilities)
    assert odds[9, 10, 11] - odds[2, 8, 9] == pytest.approx(np.log(2))


@pytest.mark.parametrize(
    ("members", "dim", "expected"),
    [
        ([(1,)], 2, []),
        ([(1, 2, 3)] * 3, 2, []),
        ([(1, 2), (2, 3), (1, 3)], 2, [(1, 2, 3)]),
        ([(1, 2), (2, 3), (1, 3), (3, 4), (1, 2, 3)], 2, []),
        ([(1, "b"), ("b", "a"), (1, "a"), (3, 4), (4, 5), (5, 6)], 2, [(1, "a", "b")]),
        ([(1, 2), (2, 3)], 1, [(1, 3)]),
        ([*combinations(range(4), 3), (4, 5)], 3, [(0, 1, 2, 3)]),
    ],
)
def test_tiny_data(members, dim, expected):
    forecast = maxent.forecast_closure(Groups(members, np.arange(len(members)) // 2), dim)
    assert forecast.probabilities.index.tolist() == expected
    assert forecast.probabilities.between(0, 1, "neither").all() and np.isfinite(forecast.fit.theta).all()
    assert str(forecast) and str(forecast.fit)


def test_mistakes():
    for arguments in ((maxent.Complex([(1, 2)]),), (Groups(),), (Groups([(1, 2)]), 0)):
        with pytest.raises(InputError):
            maxent.forecast_closure(*arguments)


def test_the_command(tmp_path):
    (file := tmp_path / "contacts.csv").write_text("t,i,j\n1,a,b\n2,b,=c\n3,a,=c\n4,a,b\n5,a,d\n6,b,d\n")
    run = CliRunner().invoke
    found = json.loads(run(app, ["forecast", str(file), "--until", "5", "--json"]).stdout)
    assert [each["simplex"] for each in found["likeliest"]] == [["=c", "a", "b"]]
    assert "a, b, d" in run(app, ["forecast", str(file), "--output", str(tmp_path / "out.csv")]).stdout
    assert pd.read_csv(tmp_path / "out.csv")["vertex1"].tolist() == ["'=c", "a"]
    assert json.loads(run(app, ["summary", str(file), "--min-count", "2", "--json"]).stdout)["f"] == [4, 1]


def test_average_precision():
    assert average_precision(np.array([3, 2, 2, 1.0]), np.array([1, 0, 1, 1])) == pytest.approx(
        (1 + 2 / 3 + 3 / 4) / 3
    )


def test_the_high_school_beats_the_harmonic_mean(data):
    *_, ours, theirs = scored(earlier(maxent.read_groups(data / "groups/contact-high-school")))
    assert ours > 1.1 * theirs
