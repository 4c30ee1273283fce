"""Groups against counts made by listing every subset, and against xgi."""

from collections import Counter
from datetime import datetime, timedelta
from itertools import combinations

import numpy as np
import pandas as pd
import pytest

import maxent
import observables as obs
from maxent import Complex, Groups, InputError
from observables.complexes import simpliciality


def random_records(seed, largest=9):
    rng = np.random.default_rng(seed)
    members = [rng.integers(12, size=rng.integers(largest + 3)).tolist() for _ in range(25)]
    return members, rng.integers(1, 3, 25).tolist()


@pytest.mark.parametrize("seed", range(6))
def test_counts_and_thresholds(seed):
    members, repeats = random_records(seed)
    truth = Counter()
    for group, times in zip(members, repeats, strict=True):
        for size in range(1, 12):
            truth.update(dict.fromkeys(combinations(sorted(set(group)), size), times))
    groups = Groups(members, repeats=repeats)
    for dim in range(4):
        assert groups.counts(dim) == {each: count for each, count in truth.items() if len(each) == dim + 1}
    for least in (1, 2, 3, 5, 99):
        for top in (None, 0, 2, 3):
            kept = [each for each, count in truth.items() if count >= least]
            assert groups.complex(top, least) == Complex(kept, groups.vertices, max_dim=top)


def test_large_groups_are_never_expanded():
    groups = Groups([range(100), range(40, 160), (0, 1)])
    assert groups.complex(min_count=2) == Complex([range(40, 100), (0, 1)], range(160))
    needed = (2**100 - 101) + (2**120 - 121) - (2**60 - 61) - 2
    assert groups.simpliciality()["edit_simpliciality"] == pytest.approx(1 / needed, abs=0)


def test_counts_are_weights():
    counts = Groups([("a", "b", 3), ("b", "a"), ("z", "a")]).counts(1)
    assert [counts["b", "a"], counts["a", 3], counts["b", "z"], counts(("b", 3))] == [2, 1, 0, 1]
    assert obs.weighted(counts, 1)(Complex([("a", "b"), (3, "a"), ("b", "new")])) == 3


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("few", [0, 10**7])
def test_simpliciality_against_xgi(seed, few, monkeypatch):
    xgi = pytest.importorskip("xgi")
    monkeypatch.setattr(simpliciality, "_FEW_ENTRIES", few)
    members = random_records(seed, 2 + seed)[0] + [(20, 21, 22), (20, 21), (20, 22), (21, 22)]
    hypergraph = xgi.Hypergraph([sorted(each) for each in dict.fromkeys(map(frozenset, members)) if each])
    found = Groups(members).simpliciality()
    assert found.to_dict() == pytest.approx({name: getattr(xgi, name)(hypergraph) for name in found.index})


def test_simpliciality_at_its_ends():
    assert Groups(Complex([(1, 2, 3, 4)]).simplices()).simpliciality().tolist() == [1, 1, 1]
    assert Groups([(1, 2, 3)]).simpliciality().tolist() == [0, 0, 0]
    assert Groups([(1, 2)]).simpliciality().isna().all()


START = datetime(2024, 1, 1, 12)


@pytest.mark.parametrize(
    ("clock", "window"),
    [
        (int, 10),
        (lambda t: t / 10, 1.0),
        (lambda t: START + timedelta(hours=t), "10h"),
        (lambda t: str(START + timedelta(seconds=t)), 10),
        (lambda t: pd.Timestamp(START, tz="Asia/Tokyo") + timedelta(days=t), timedelta(days=10)),
    ],
)
def test_until_and_split(clock, window):
    groups = Groups([(4, 5), (1, 2), (2, 3), (1, 3)], [*map(clock, (35, 3, 13, 12))], [1, 2, 3, 4])
    early = groups.until(clock(12))
    assert (early.members, early.repeats.tolist(), early.vertices) == ([(1, 2), (1, 3)], [2, 4], (1, 2, 3))
    parts = groups.split(window)
    assert [part.members for part in parts] == [[(1, 2), (1, 3)], [(2, 3)], [], [(4, 5)]]
    assert {part.complex().vertices for part in parts} == {(1, 2, 3, 4, 5)}
    nothing = groups.until(clock(0))
    assert (len(nothing), nothing.complex(), nothing.split(window), nothing.counts(1)) == (
        0,
        Complex(),
        [],
        {},
    )


def test_description():
    groups = Groups([(1, 2), (2, 3)], [5, 9], [1, 3])
    assert repr(groups) == "<Groups: 2 records on 3 vertices, 4 with repeats, from 5 to 9>"
    assert groups.to_pandas().to_dict("list") == {
        "members": [(1, 2), (2, 3)],
        "time": [5, 9],
        "repeats": [1, 3],
    }


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: Groups([(1, 2)], [1, 2]), "one entry per record"),
        (lambda: Groups([(1, 2)], ["Monday"]), "ISO dates"),
        (lambda: Groups([(1, 2), (2, 3)], [1, np.nan]), "not a number"),
        (lambda: Groups([(1, 2)], repeats=[0]), "positive"),
        (lambda: Groups([(1, 2)]).until(1), "needs times"),
        (lambda: Groups([(1, 2)], [1]).split(0), "positive length"),
        (lambda: maxent.fit(Groups([(1, 2)]), "f(1)"), "takes a Complex"),
    ],
)
def test_mistakes(mistake, message):
    with pytest.raises(InputError, match=message):
        mistake()


def test_a_cutoff_needs_a_zone_if_the_times_have_one():
    groups = Groups([(1, 2), (2, 3)], ["2024-01-01T23:30:00-05:00", "2024-01-02T01:00:00-05:00"])
    assert len(groups.until("2024-01-01 23:45-05:00")) == len(groups.until(groups.times[0])) == 1
    with pytest.raises(InputError, match="needs one too"):
        groups.until("2024-01-01 23:45")


def test_counts_of_another_dimension_are_no_weights():
    with pytest.raises(InputError, match="must have 2 vertices"):
        obs.weighted(Groups([(1, 2, 3)]).counts(2))
