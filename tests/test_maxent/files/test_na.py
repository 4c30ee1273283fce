"""A gap in an adjacency matrix is missing, not absent."""

import numpy as np
import pandas as pd
import pytest

import maxent
from maxent import Complex, InputError

NA = np.nan
# Gaps: on the diagonal; opposite a gap (0, 2); opposite a tie (1, 2); opposite 0 (1, 3).
MATRIX = np.array([[NA, 1, NA, 0], [1, 0, NA, NA], [NA, 1, 0, 1], [0, 0, 1, NA]])
EDGES, GAPS = [(0, 1), (1, 2), (2, 3)], [(0, 2), (1, 3)]


def named(pairs, names):
    return [(names[u], names[v]) for u, v in pairs]


@pytest.mark.parametrize(
    "make", [np.array, np.ndarray.tolist, pd.DataFrame, lambda m: pd.DataFrame(m).astype("Int64")]
)
def test_gaps_in_memory(make):
    c = Complex(make(MATRIX))
    assert (c.simplices(1), c.missing) == (EDGES, GAPS)
    back = Complex(c.to_adjacency())
    assert (back, back.missing) == (c, GAPS)
    assert np.argwhere(np.isnan(c.to_adjacency().toarray())).tolist() == [[0, 2], [1, 3], [2, 0], [3, 1]]


@pytest.mark.parametrize("names", ["abcd", [11, 12, 13, 14], None])
def test_gaps_in_files(read, names):
    labels = list(names or range(1, 5))
    text = pd.DataFrame(MATRIX, labels, labels).to_csv(na_rep="NA", header=bool(names), index=bool(names))
    told = []
    c = read(text, tell=told.append)
    assert (c.simplices(1), c.missing) == (named(EDGES, labels), named(GAPS, labels))
    assert "2 missing" in told[0]
    assert read(text, max_dim=0).missing == []


def test_what_is_no_gap(read):
    assert read(",a,b,c\na,-,1,0\nb,NA,-,1\nc,NA,NA,-\n").missing == []
    assert read(",a,b,c\na,-,1,0\nb,-,-,NA\nc,-,-,-\n").missing == [("b", "c")]
    with pytest.raises(InputError, match="dash"):
        read(",a,b,c\na,0,1,-\nb,1,0,1\nc,-,1,0\n")
    with pytest.raises(InputError, match="may mean no tie"):
        Complex(np.where(MATRIX == 1, 1, NA))


@pytest.mark.parametrize("group", [(1, 2, 3), tuple(range(1, 15))])
def test_gaps_follow_the_complex(group):
    plain = Complex([group, (3, 20), (2, 20)])
    c, gaps = plain.with_missing([[20, 3, 2], (20, 1), (1, 20)]), [(1, 20), (2, 3, 20)]
    assert (c.missing, plain.missing, c.with_missing([]).missing) == (gaps, [], [])
    assert c.with_vertices([0]).missing == c.with_attributes({"x": {1: 1}}).missing == gaps
    assert [c.skeleton(d).missing for d in range(3)] == [[], gaps[:1], gaps]
    assert c.relabel({1: "z", 20: 0}).missing == [(0, "z"), (0, 2, 3)]
    assert "missing" in repr(c)


@pytest.mark.parametrize("simplices", [[(1, 9)], [(1, 1)], [(1,)], [()], (1, 2), None])
def test_bad_gaps(simplices):
    with pytest.raises(InputError):
        Complex([(1, 2)]).with_missing(simplices)


def test_writing_loses_no_gap(tmp_path):
    c = Complex(MATRIX)
    maxent.write(c, tmp_path / "c.json")
    assert maxent.read(tmp_path / "c.json").missing == GAPS
    with pytest.raises(InputError, match="missing.*HIF"):
        maxent.write(c, tmp_path / "c.csv")
