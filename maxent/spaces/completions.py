"""What a complex with missing simplices could have been."""

import numpy as np

from maxent.spaces.space import Space
from observables.complexes.complex import Complex, Simplex
from observables.complexes.filling import candidates, face_positions
from observables.complexes.rows import no_rows
from observables.complexes.sets import beyond, joined, supported, without
from observables.errors import InputError


def seen(c: Complex, space: Space) -> Complex:
    """`c` cut to the space, and without its missing simplices, unless they are faces of observed ones."""
    if space.margins or space.where:
        raise InputError(f"a complex with missing simplices cannot be fitted among the {space}")
    highest = len(c.missing[-1]) - 1
    own = c.skeleton(max(highest + 1, 1 if space.flag else space.max_dim))
    known = beyond(own, [c.missing_rows(dim) for dim in range(highest + 1)])
    for simplex in unseen(known.with_missing(c.missing), range(1, min(space.fixed_dim, highest) + 1))[:1]:
        raise InputError(f"{simplex} is missing, but the space takes every simplex of its dimension as given")
    if space.bounds and len(c.labels) == space.n:
        known = Complex.from_rows(c.labels, space.bounds.raised(known.layers()), c.attributes)
    return space.cut(space.completed(known).with_missing(c.missing))


def unseen(c: Complex, dims: range) -> list[Simplex]:
    """The missing simplices of these dimensions that `c` does not hold."""
    return [
        each for dim in dims for each in c.named(without(c.missing_rows(dim), c.rows(dim), len(c.labels)))
    ]


def completions(c: Complex, space: Space) -> Space:
    """The members that hold `c`, and differ from it only in missing simplices and those that they could complete."""
    n, listed = len(c.labels), {}
    possible = c.rows(given := max(space.fixed_dim, 0))
    for dim in range(given + 1, space.free_dims.stop):
        unknown = supported(c.missing_rows(dim), possible, n)
        if len(possible) > c.f(dim - 1):
            closed = candidates(possible, n)
            unknown = joined(unknown, closed[(face_positions(c.rows(dim - 1), closed, n) < 0).any(axis=1)], n)
        listed[dim] = space.bounds.free(without(unknown, c.rows(dim), n))
        if not len(possible := joined(c.rows(dim), listed[dim], n)):
            break
    listed |= {dim: no_rows(dim) for dim in range(1, given + 1)}
    return Space.above_least(c.with_missing(()), listed, space.max_dim, space.flag)


def hidden(c: Complex, like: Complex, fixed_dim: int) -> Complex:
    """`c` as it would be seen if what is missing from `like`, above `fixed_dim`, were missing from it."""
    if not np.array_equal(c.labels, like.labels):
        raise InputError("missing simplices cannot be carried over to a draw that has other vertices")
    n, layers = len(c.labels), [*c.layers(max(fixed_dim, 0))]
    for dim in range(len(layers), c.dim + 1):
        unknown = without(like.missing_rows(dim), like.rows(dim), n)
        layers.append(supported(without(c.rows(dim), unknown, n), layers[-1], n))
    gaps = unseen(like, range(1, len(like.missing[-1])))
    return Complex.from_rows(c.labels, layers, c.attributes).with_missing(gaps)


def imputed(space: Space, chances: np.ndarray, rng: np.random.Generator) -> Complex:
    """A completion, in which each simplex that could be present is, with its dimension's chance."""
    layers = [*space.base.layers()]
    for dim in space.free_dims:
        if not len(layers[-1]):
            break
        layers.append(space.bounds.filled(layers[-1], chances[dim], rng))
    return space.completed(Complex.from_rows(space.base.labels, layers, space.base.attributes))
