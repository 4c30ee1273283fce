"""Terms that count: simplices, boundaries, holes."""

import numpy as np

from observables.errors import whole_number
from observables.terms.term import Frame, Statistic, Term, Weights

HIGHEST_DIMENSION = 1000  # a simplex there already has 10^301 faces


def f(d: int) -> Term:
    """f_d: the number of d-simplices."""
    name = f"f({whole_number(d, 'the dimension in f(d)')})"
    return Term(name, d, lambda frame: Statistic.linear([name], frame, [Weights.uniform(d)]))


def phi(d: int) -> Term:
    """φ_d: the number of (d+1)-sets whose whole boundary is present. phi(2) counts closed triangles."""
    name = f"phi({whole_number(d, 'the dimension in phi(d)')})"
    weights = [Weights.uniform(d, boundary=d > 0)]
    return Term(name, max(d - 1, 0), lambda frame: Statistic.linear([name], frame, weights))


def euler() -> Term:
    """The Euler characteristic f_0 − f_1 + f_2 − …"""

    def expand(frame: Frame) -> Statistic:
        dims = range(min(frame.max_dim, HIGHEST_DIMENSION) + 1)
        return Statistic.linear(
            ["euler()"], frame, [Weights.uniform(d, (-1.0) ** d) for d in dims], nonnegative=False
        )

    return Term("euler()", None, expand)


def betti(k: int) -> Term:
    """The k-th Betti number, mod 2."""
    name = f"betti({whole_number(k, 'the dimension in betti(k)')})"
    return Term(
        name,
        k + 1,
        lambda _: Statistic(
            [name], lambda c: np.array([c.betti(k)], float), True, homology=k, nonnegative=k > 0
        ),
    )
