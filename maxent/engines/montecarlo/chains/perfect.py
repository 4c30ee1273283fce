"""Exact draws by coupling from the past (Propp and Wilson).

With weights on simplices only, a heat-bath update keeps one complex inside another, whatever θ is. So
if the empty and the full complex meet, every start has. Each sweep's random numbers come from its own
seed, and are the same each time the past is lengthened.
"""

from collections.abc import Callable
from itertools import pairwise
from math import comb

import numpy as np
from scipy.special import expit

from maxent import work
from maxent.engines.montecarlo.chains.chain_model import INFINITE, ChainModel
from maxent.engines.montecarlo.chains.dense import edges_of, flip_bits, has_bit, shared_neighbours
from maxent.models.model import Model
from observables.compiled import kernel, mix, uniform
from observables.complexes.complex import Complex
from observables.complexes.filling import face_positions
from observables.errors import InputError, TooLargeError
from solvers.errors import ConvergenceError

MAX_VERTICES = 10_000
MAX_SIMPLICES = 20_000_000
MAX_UPDATES = 5e8

Attempt = Callable[[np.uint64, int], list[np.ndarray] | tuple[int, int]]
"""From a seed and a number of sweeps: the layers of the complex, or the two unequal sizes reached."""


def perfect_draws(source: Model, theta: np.ndarray, count: int, rng: np.random.Generator) -> list[Complex]:
    model = ChainModel(
        source.on(direction / abs(direction[direction != 0]).min() for direction in source.face)
    )
    _require_monotone(model)
    attempt, updates = _on_bits(model, theta) if model.proposals.dense_form else _on_simplices(model, theta)

    def draw(own: np.random.Generator) -> Complex:
        seed, sweeps = own.bit_generator.random_raw(1)[0], 4
        while isinstance(found := attempt(seed, sweeps), tuple):
            if (sweeps := 2 * sweeps) > max(
                MAX_UPDATES / updates, 64
            ):  # giving up is fine; drawing again would bias the law
                raise ConvergenceError(
                    f"coupling from the past did not coalesce in {sweeps // 2:,} sweeps: from the empty "
                    "complex there are "
                    f"{found[0]:,} free simplices, and from the full one {found[1]:,}. Two phases compete; "
                    'use method="mcmc"'
                )
        return model.complex(found, theta, own)

    generators = rng.spawn(count)
    blocks = [generators[part] for part in work.slices(count, max(int(3e5 / (updates + 2000)), 1))]
    first = [draw(own) for own in blocks[0]]  # a model that cannot coalesce fails once, not in every thread
    return first + [
        c
        for block in work.parallel(lambda some: [draw(own) for own in some], blocks[1:], "Drawing")
        for c in block
    ]


def _require_monotone(model: ChainModel) -> None:
    space, reasons = model.space, []
    for term, statistic, _ in model.stats:
        parts = statistic.weights
        if parts is None or any(
            part.boundary and model.lowest < part.dim <= space.max_dim + 1 for part in parts
        ):
            reasons.append(f"the term {term.name} is not a weight on simplices")
        elif space.flag and any(part.dim > 1 for part in parts):
            reasons.append(f"{term.name} counts cliques on a flag space")
    if reasons := reasons + ["it is tapered"] * (not model.source.is_linear):
        raise InputError(
            f'perfect sampling needs a monotone model, and this one is not: {reasons[0]}. Use method="mcmc"'
        )


def _on_bits(model: ChainModel, theta: np.ndarray) -> tuple[Attempt, int]:
    form, n = model.proposals.dense_form, model.space.n
    if form is None or n > MAX_VERTICES:
        raise TooLargeError(
            f"perfect sampling starts from the complete graph, so it stops at {MAX_VERTICES:,} vertices; use "
            'method="mcmc"'
        )
    odds = form.odds_against(model.hamiltonian(theta))
    full = np.packbits(
        ~np.eye(n, -(-n // 64) * 64, dtype=bool) & (np.arange(-(-n // 64) * 64) < n),
        axis=1,
        bitorder="little",
    ).view(np.uint64)

    def attempt(seed: np.uint64, sweeps: int) -> list[np.ndarray] | tuple[int, int]:
        low, high = np.zeros_like(full), full.copy()
        for part in reversed(work.slices(sweeps, max(int(2e7 / n**2), 1))):
            _sweep_bits(low, high, *odds, seed, part.start, min(part.stop, sweeps), np.zeros(1, np.uint64))
        if np.array_equal(low, high):
            return [*model.base, edges_of(low)]
        return int(np.bitwise_count(low).sum()) // 2, int(np.bitwise_count(high).sum()) // 2

    return attempt, comb(n, 2)


@kernel(_nrt=False)
def _sweep_bits(
    low: np.ndarray,
    high: np.ndarray,
    by_pair: np.ndarray,
    by_shared: np.ndarray,
    seed: np.uint64,
    last: int,
    first: int,
    stream: np.ndarray,
) -> None:
    """The sweeps from `first` steps in the past until `last`."""
    for age in range(first, last, -1):
        stream[0], pair = mix(seed + np.uint64(age)), -1
        for u in range(len(low)):
            for v in range(u + 1, len(low)):
                pair += 1
                chance, own = uniform(stream), by_pair[pair] if len(by_pair) else 1.0
                if chance * (1 + own * by_shared[shared_neighbours(high, u, v)]) < 1:
                    in_high, in_low = True, chance * (1 + own * by_shared[shared_neighbours(low, u, v)]) < 1
                else:
                    in_high = in_low = False
                if in_high != has_bit(high, u, v):
                    flip_bits(high, u, v)
                if in_low != has_bit(low, u, v):
                    flip_bits(low, u, v)


def _on_simplices(model: ChainModel, theta: np.ndarray) -> tuple[Attempt, int]:
    """Every possible simplex by number, with the numbers of its free faces."""
    n, lowest = len(model.stats.frame.labels), model.lowest
    layers = model.base.copy() or [model.stats.frame.example.rows(0)]
    while len(layers) < model.space.free_dims.stop and len(layers[-1]):
        if sum(map(len, layers[lowest:])) + model.bounds.count(layers[-1]) > MAX_SIMPLICES:
            raise TooLargeError(
                f'perfect sampling holds the full complex, which passes {MAX_SIMPLICES:,} simplices; use method="mcmc"'
            )
        layers.append(model.bounds.filled(layers[-1]))
    free = [*map(model.bounds.free, layers[lowest:])]
    ends = np.cumsum([0, *map(len, free)])
    faces = [np.zeros((ends[1], 0), int), *(face_positions(below, rows, n) for below, rows in pairwise(free))]
    own = [each[each >= 0] + start for each, start in zip(faces, [0, *ends], strict=False)]
    faces_flat = np.concatenate(own).astype(np.int32)
    starts = np.r_[0, np.cumsum(np.concatenate([(each >= 0).sum(axis=1) for each in faces]))]
    limiting = theta + INFINITE * np.sum([0 * theta, *model.source.face], axis=0)
    chances = np.concatenate([expit(-(model.stats.weight_matrix(rows) @ limiting)) for rows in free])
    cofaces = np.bincount(faces_flat, minlength=ends[-1]).astype(np.int32)

    def attempt(seed: np.uint64, sweeps: int) -> list[np.ndarray] | tuple[int, int]:
        present, above = np.repeat([[False], [True]], ends[-1], axis=1), np.array([0 * cofaces, cofaces])
        for part in reversed(work.slices(sweeps, max(int(2e7 / ends[-1]), 1))):
            _sweep_simplices(
                present,
                above,
                chances,
                faces_flat,
                starts,
                seed,
                part.start,
                min(part.stop, sweeps),
                np.zeros(1, np.uint64),
            )
        if (sizes := present.sum(axis=1))[0] < sizes[1]:
            return int(sizes[0]), int(sizes[1])
        return [
            *model.base,
            *(
                model.bounds.with_kept(rows[kept])
                for rows, kept in zip(free, np.split(present[0], ends[1:-1]), strict=True)
            ),
        ]

    return attempt, int(ends[-1]) * 2


@kernel(_nrt=False)
def _sweep_simplices(
    present: np.ndarray,
    above: np.ndarray,
    chances: np.ndarray,
    faces: np.ndarray,
    starts: np.ndarray,
    seed: np.uint64,
    last: int,
    first: int,
    stream: np.ndarray,
) -> None:
    """The same for two complexes as flags, where `above` counts each simplex's cofaces."""
    for age in range(first, last, -1):
        stream[0] = mix(seed + np.uint64(age))
        for simplex in range(len(chances) - 1, -1, -1):
            wanted = uniform(stream) < chances[simplex]
            for which in range(2):
                free = wanted != present[which, simplex] and not above[which, simplex]
                for entry in range(starts[simplex], starts[simplex + 1] if free else 0):
                    free = free and present[which, faces[entry]]
                if free:
                    present[which, simplex] = wanted
                    for entry in range(starts[simplex], starts[simplex + 1]):
                        above[which, faces[entry]] += 2 * wanted - 1
