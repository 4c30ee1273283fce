import pickle
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from truth import FIGURE_2, closure, has_boundary

from maxent import Complex, Delta, InputError, TooLargeError

groups = st.lists(st.lists(st.integers(0, 8), min_size=1, max_size=6), max_size=10)


@given(groups)
def test_closure_has_every_face_and_nothing_else(groups):
    c, faces = Complex(groups), closure(groups)
    assert set(c.simplices()) == faces
    assert set(c.facets()) == {s for s in faces if not any(set(s) < set(t) for t in faces)}
    assert Complex(c.facets()) == Complex(faces) == c
    assert Complex(groups, max_dim=1) == c.skeleton(1)


@given(groups, st.integers(1, 5))
def test_filling_finds_every_boundary(groups, dim):
    c = Complex(groups)
    expected = [s for s in combinations(c.vertices, dim + 1) if has_boundary(closure(groups), s)]
    assert c.filled(dim).simplices(dim) == expected
    assert c.phi_vector[dim] == len(expected)


@given(groups, st.permutations("abcdefghi"))
def test_relabelling_keeps_the_shape(groups, letters):
    c = Complex(groups)
    renamed = c.relabel(dict(enumerate(letters)))
    assert renamed == Complex([[letters[v] for v in group] for group in groups])
    assert (renamed.f_vector, renamed.phi_vector, renamed.betti()) == (c.f_vector, c.phi_vector, c.betti())
    signs = (-1) ** np.arange(len(c.f_vector))
    assert signs @ c.betti() == signs @ c.f_vector


def test_figure_2():
    assert FIGURE_2.f_vector == (10, 16, 5, 1)
    assert FIGURE_2.phi_vector == (10, 45, 8, 1)
    assert FIGURE_2.f_vector[7] == FIGURE_2.betti(7) == 0
    assert (4, 6) in FIGURE_2 and (8, 9, 10) not in FIGURE_2
    assert pickle.loads(pickle.dumps(FIGURE_2)) == FIGURE_2
    assert pickle.loads(pickle.dumps(FIGURE_2.betti())) == FIGURE_2.betti()


def test_betti_numbers_are_mod_2():
    triangles = "124 126 134 135 156 235 236 245 346 456"
    assert Complex([tuple(each) for each in triangles.split()]).betti() == (1, 1, 1)  # the projective plane


def test_wide_rows_and_hubs():
    labels = range(0, 70_000)
    assert Complex([range(69_990, 70_000)], vertices=labels).f_vector[4] == 252
    spokes = np.arange(1, 100_001)
    wheel = Complex(np.r_[np.c_[np.zeros_like(spokes), spokes], np.c_[spokes, np.roll(spokes, 1)]])
    assert wheel.phi_vector[2] == 100_000


def test_labels_of_mixed_kinds_and_attributes():
    c = Complex([("b", 2**70), (7, "007", (1, 2))], attributes=pd.DataFrame({"x": [1, 2]}, ["b", 7]))
    assert c.vertices == (7, 2**70, "007", "b", (1, 2))
    assert c.attributes["x"]["b"] == 1


@pytest.mark.parametrize("simplices", [[1, 2], ["ab"], [(1, None)], [(1, np.nan)], 5, [[[1], 2]]])
def test_bad_simplices_are_refused(simplices):
    with pytest.raises(InputError):
        Complex(simplices)


def test_a_huge_closure_is_refused():
    with pytest.raises(TooLargeError, match="max_dim"):
        Complex([range(189)], max_dim=9)
    assert Complex([range(189)], max_dim=2).f_vector[2] == 1_107_414


@pytest.mark.parametrize("p", [[0.05, 0.5, 0.5], [0.2, 0.3, 0.9], [0.15, 1, 1, 1], [0.2, 1, 0.5]])
def test_betti_numbers_of_large_complexes_agree_with_gudhi(p):
    c = Delta(int(20 / p[0]), p).sample(1, seed=1)[0]
    tree = c.to_gudhi()
    tree.compute_persistence(homology_coeff_field=2, persistence_dim_max=True)
    assert list(c.betti()) == [c.betti(k) for k in range(c.dim + 1)] == tree.betti_numbers()
