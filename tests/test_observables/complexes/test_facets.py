"""Complexes that are kept by their facets."""

import pickle
from itertools import combinations
from math import comb

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import maxent
from observables import Complex, TooLargeError

GROUPS = st.lists(st.sets(st.integers(0, 11), min_size=1, max_size=6), min_size=1, max_size=25)
LARGE = Complex([range(200), (0, 200), (200, 201), (201, 5), range(50), (300,)])


@given(GROUPS)
def test_facets_stand_for_their_faces(groups):
    whole = Complex(
        {face for each in groups for k in range(len(each)) for face in combinations(sorted(each), k + 1)}
    )
    whole = Complex.from_rows(whole.labels, whole.layers())
    kept = Complex.from_facets(whole.labels, whole.facet_layers())
    assert kept == whole and hash(kept) == hash(whole) and kept.simplices() == whole.simplices()
    assert [kept.betti(0), kept.betti(1)] == [
        whole.betti(0),
        whole.betti(1),
    ] and kept.betti() == whole.betti()
    assert all((each in kept) == (each in whole) for each in combinations(range(12), 3))
    assert kept.relabel({0: "x"}).with_vertices([-1]) == whole.relabel({0: "x"}).with_vertices([-1])


@pytest.mark.parametrize("count", [100, 400, 1500])
def test_loops_of_random_triangles_and_tetrahedra(count):
    rng = np.random.default_rng(count)
    c = Complex(
        [rng.choice(30 if count < 1000 else 70, rng.integers(2, 5), replace=False) for _ in range(count)]
    )
    assert Complex.from_facets(c.labels, c.facet_layers()).betti(1) == c.skeleton(2).betti(1)


def test_a_large_facet_is_never_expanded(tmp_path):
    c = LARGE
    assert c.dim == 199 and [*map(len, c.facets())] == [1, 2, 2, 2, 200]
    assert range(100) in c and (0, 200) in c and (1, 200) not in c
    assert c.f_vector[1] == comb(200, 2) + 3 and c.f_vector[:2] == c.skeleton(1).f_vector and c.f(199) == 1
    assert (c.betti(0), c.betti(1)) == (2, 1) and "5 facets" in repr(c)
    for name in ("c.csv", "c.json"):
        maxent.write(c, tmp_path / name)
        assert maxent.read(tmp_path / name) == c == pickle.loads(pickle.dumps(c)) == Complex(c.to_pandas())
    assert len(maxent.draw(c).axes[0].collections[0].get_paths()) == 1


@pytest.mark.parametrize(
    "call",
    [
        Complex.simplices,
        Complex.betti,
        Complex.to_gudhi,
        lambda c: c.f(9),
        lambda c: c.skeleton(9),
        lambda c: sum(c.f_vector),
    ],
)
def test_what_is_too_large_is_refused(call):
    with pytest.raises(TooLargeError, match="skeleton"):
        call(LARGE)
