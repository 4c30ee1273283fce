"""What a check derives from a draw, against GUDHI and the definitions."""

import numpy as np
import pytest

import observables as obs
from maxent import Complex, Delta
from observables.complexes.anatomy import Anatomy
from observables.terms.adjacency import coface_counts


def by_gudhi(c):
    tree = c.to_gudhi()
    tree.compute_persistence(homology_coeff_field=2, persistence_dim_max=True)
    return tree.betti_numbers()


@pytest.mark.parametrize(("n", "p"), [(5, [0]), (30, [0.1, 1]), (30, [1, 0.1]), (25, [0.7, 0.7, 0.6, 0.5])])
def test_each_part_matches_its_definition(n, p):
    for c in Delta(n, p).sample(5, seed=1):
        anatomy = Anatomy(c, Anatomy(c.skeleton(1)), 1)
        assert anatomy.betti() == by_gudhi(c)
        assert [anatomy.phi(d) for d in range(5)] == [c.phi(d) for d in range(5)]
        for found, factors in [
            (anatomy.s_star(), obs.s_star_factors(c)),
            (anatomy.t_star(), obs.t_star_factors(c)),
            (anatomy.cofaces(2), coface_counts(c, 2)),
            (anatomy.facet_size(), [*map(len, c.facets())]),
        ]:
            assert found.tolist() == np.bincount(factors).tolist()


@pytest.mark.parametrize("passes", ["few", "many"])
def test_a_long_torus(passes):
    length = 3000
    names = np.arange(3 * length) if passes == "few" else np.random.default_rng(1).permutation(3 * length)
    grid = names.reshape(length, 3)
    across, down, both = np.roll(grid, 1, 0), np.roll(grid, 1, 1), np.roll(grid, (1, 1), (0, 1))
    c = Complex(np.vstack([np.stack([grid, side, both], -1).reshape(-1, 3) for side in (across, down)]))
    assert tuple(c.betti()) == (1, 2, 1)
