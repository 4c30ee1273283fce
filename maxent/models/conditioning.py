"""Which statistics have an awkward unit or origin, judged from what single simplices add to them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice
from math import comb
from typing import Any, NamedTuple

import numpy as np

from maxent.spaces.space import Space
from observables.complexes.complex import Complex
from observables.complexes.filling import candidates
from observables.complexes.rows import VERTEX, subsets, unique_rows
from observables.errors import InputError
from observables.terms.statistics import Statistics
from solvers.errors import ConvergenceError
from solvers.families.family import FACE_TOLERANCE
from solvers.geometry.inequality import SIDE_TOLERANCE

ORDINARY = 2.0**5
"""Changes within this factor of 1, and an origin within this many spreads of 0, trouble no engine."""
_ENTANGLED = (
    2.0**12
)  # other near-dependence must be this close, since removing it can cost a chain its kernel
_FAR = 2.0**16  # beyond so many units, a constant in a function's value would blunt the solver's tolerance
_HOPELESS = 2.0**20  # its square is about where the solver takes a statistic for a combination of others
_ROUNDING = 1e-13  # a smaller share left unexplained is noise, which must not be magnified into a statistic
_SIDE_BLUR, _STATE_BLUR = 4 * SIDE_TOLERANCE, 10 * FACE_TOLERANCE  # the solver's, over the parts of a sum
_ROWS = 256  # simplices weighed, and ...
_MOVES = 24  # ... added in turn for a function, in each dimension: enough for an order of magnitude
_CELLS = 2**21  # fewer are weighed beside very many vertex parameters, to spare memory
_SPACES = 8  # of a pooled fit
_EARLIER = 8  # a component is held against at most so many like it, so that probes outnumber them

Setting = tuple[Space, Statistics]


class Step(NamedTuple):
    """x_k becomes (x_k − against·x − origin) / unit."""

    k: int
    against: np.ndarray
    origin: float
    unit: float


def steps_for(settings: Sequence[Setting], tapered: np.ndarray, held: np.ndarray) -> list[Step]:
    """The steps that leave every statistic with changes of order 1, and none nearly a multiple of others.

    Any steps give the same law, so a sample of changes is enough. Weighted counts come before functions.
    """
    stats, steps = settings[0][1], list[Step]()
    for components, allowed, changes, start in _probes(settings):
        for k, against, _, unit in steps:
            changes[:, k] = (changes[:, k] - changes @ against) / unit
            start[k] = (start[k] - start @ against) / unit
        counts, others = _regressors(stats, allowed & ~held)
        for k in components:
            for regressors, least in ((counts, ORDINARY), (others, _ENTANGLED)):
                against, ratio = _explained(changes[:, k], changes, regressors)
                if tapered[k] and ratio > _HOPELESS:
                    raise InputError(
                        f"{stats.names[k]} cannot be tapered, because its origin makes it nearly a multiple of "
                        "other terms; leave it out of taper=, or measure it from a typical value"
                    )
                against *= ratio > least and not (tapered[k] or held[k])  # those act on it as written
                changes[:, k] -= changes @ against
                start[k] -= start @ against
                size = _typical(changes[:, k]) or _rare_change(stats, k, start[k]) or 1.0
                unit = 1.0 if 1 / ORDINARY <= size <= ORDINARY else _power_of_two(size)
                origin = start[k] * (abs(start[k]) > _FAR * unit)
                changes[:, k], start[k] = changes[:, k] / unit, (start[k] - origin) / unit
                if against.any() or origin or unit != 1:
                    steps.append(Step(k, against, origin, unit))
            others = [*others[-_EARLIER - len(stats.by_term) :], *np.eye(int(not held[k]), stats.size, k)]
    return steps


def natural_units(settings: Sequence[Setting]) -> np.ndarray:
    """What is to each statistic as 1 is to a count: a typical weight, or a function's least change."""
    stats = settings[0][1]
    units = np.ones(stats.size)
    for components, _, changes, _ in _probes(settings):
        for k in components:
            sizes = abs(changes[:, k])
            if (typical := _typical(sizes)) and stats.is_covariate[k]:
                units[k] = typical
            elif typical and not 1 / ORDINARY <= (least := sizes[sizes > 1e-6 * typical].min()) <= ORDINARY:
                units[k] = least
    return units


def require_resolved(settings: Sequence[Setting], target: np.ndarray, suspects: np.ndarray) -> None:
    """Refuse a verdict about the hull's sides where a covariate's small weights are lost beside its large ones."""
    stats = settings[0][1]
    if not (suspects := suspects & stats.is_covariate).any():
        return
    for components, _, changes, _ in _probes(settings):
        for k in filter(suspects.__getitem__, components):
            peak = (sizes := abs(changes[:, k])).max(initial=0)
            least = sizes[sizes > _ROUNDING / 100 * peak].min(initial=np.inf)
            if least < max(_SIDE_BLUR * abs(target[k]), _STATE_BLUR * peak):
                raise ConvergenceError(
                    f"the weights of {stats.names[k]} differ by a factor of {peak / least:.3g}, and their total is "
                    "so near its limit that rounding hides the small ones; give the large ones a term of their own"
                ) from None


def _typical(values: np.ndarray) -> float:
    """The median size, which a few huge weights do not move."""
    sizes = np.sort(abs(values[values != 0]))
    return float(sizes[(len(sizes) - 1) // 2]) if len(sizes) else 0.0


def _rare_change(stats: Statistics, k: int, start: float) -> float:
    """Where the sample saw none: from the listed weights, or else from the data."""
    statistic, place = next((each, place) for _, each, place in stats if k < place.stop)
    if statistic.weights and (rows := statistic.weights[0].support) is not None:
        return _typical(statistic.weights[0].of(rows[:_ROWS]).data)
    return abs(statistic.value(stats.frame.example)[k - place.start] - start)


def _power_of_two(size: Any) -> Any:
    """Dividing by one rounds nothing."""
    return 2.0 ** np.floor(np.log2(size))


def _regressors(stats: Statistics, allowed: np.ndarray) -> tuple[list[np.ndarray], list[np.ndarray]]:
    """Sums over a term's components: the first that counts each dimension, and every one without a unit."""
    counts: dict[int, np.ndarray] = {}
    others = []
    for _, statistic, place in stats:
        if allowed[place].all():
            others.append(np.zeros(stats.size))
            others[-1][place] = 1
            if count := statistic.count:
                counts.setdefault(count.dim, others[-1])
    return list(counts.values()), others


def _explained(column: np.ndarray, changes: np.ndarray, sums: list[np.ndarray]) -> tuple[np.ndarray, float]:
    """The combination of the sums that is nearest the column, and the column's size over that of the rest."""
    nothing = np.zeros(changes.shape[1]), 0.0
    if not sums or not (peak := abs(column).max(initial=0)):
        return nothing
    design = changes @ np.transpose(sums)
    scales = np.maximum(abs(design).max(axis=0), 1e-300)
    effects = np.linalg.lstsq(design / scales, column / peak, rcond=1e-10)[0]
    rest = column / peak - design / scales @ effects
    ratio = float(np.linalg.norm(column / peak) / (np.linalg.norm(rest) + 1e-100))
    if ratio * _ROUNDING > 1:
        return nothing
    # Coefficients are cut to the digits that matter, so that whole numbers stay whole.
    grain = _power_of_two(peak / ratio / scales.clip(1e-100) / ORDINARY)
    return (effects * peak / scales.clip(1e-100) / grain).round() * grain @ np.array(sums), ratio


def _probes(settings: Sequence[Setting]) -> Iterator[tuple[list[int], np.ndarray, np.ndarray, np.ndarray]]:
    """Components with a unit, those they may be held against, a row of changes for each simplex, and x at the start."""
    stats, rng = settings[0][1], np.random.default_rng(0)
    settings = settings[:: -(-len(settings) // _SPACES)]
    dims = np.full(stats.size, -1)  # of each plain weighted count
    for _, statistic, place in stats:
        if len(parts := statistic.weights or ()) == 1 and not parts[0].boundary:
            dims[place] = parts[0].dim
    for dim in np.unique(dims[stats.is_covariate]).tolist():
        with suppress(InputError):  # a user's function need not know simplices that cannot occur
            rows = np.vstack([_weights(own, _simplices(space, own, dim, rng)) for space, own in settings])
            here = dims == dim
            components = np.flatnonzero(here & stats.has_unit).tolist()
            yield components, here & ~stats.has_unit, rows, np.zeros(stats.size)
    if (functions := stats.has_unit & ~stats.is_covariate).any():
        with suppress(InputError):
            walks = [np.array([*map(own.value, _walk(space, rng))]) for space, own in settings]
            changes = np.concatenate([np.diff(values, axis=0) for values in walks])
            yield np.flatnonzero(functions).tolist(), ~functions, changes, walks[0][0]


def _weights(stats: Statistics, rows: np.ndarray) -> np.ndarray:
    """`Model.weight_matrix` for a few rows, without the cost of sparse sums."""
    found = np.zeros((len(rows), stats.size))
    for part, place in stats.weights:
        if (part.dim + 1, part.boundary) == (rows.shape[1], False):
            found[:, place] += part.of(rows).toarray() if part.constant is None else part.constant
    return found


def _simplices(space: Space, stats: Statistics, dim: int, rng: np.random.Generator) -> np.ndarray:
    """A sample of the simplices that may come and go."""
    total = space.base.phi(dim) if dim == space.fixed_dim + 1 else comb(space.n, dim + 1)
    wanted = int(np.clip(_CELLS / stats.size, _MOVES, _ROWS))
    if not space.fixed_dim < dim <= space.max_dim or not total:
        rows = np.zeros((0, dim + 1), VERTEX)
    elif dim > 1 and dim == space.fixed_dim + 1:
        rows = candidates(space.base.rows(dim - 1), space.n, min(wanted / total, 1), rng)
    elif total <= wanted:
        rows = subsets(space.n, dim + 1)
    else:
        rows = np.sort(rng.integers(space.n - dim, size=(wanted, dim + 1), dtype=VERTEX), axis=1)
        rows += np.arange(dim + 1, dtype=VERTEX)
    return stats.frame.numbered(space.base, rows)


def _walk(space: Space, rng: np.random.Generator) -> Iterator[Complex]:
    """Complexes that grow a simplex at a time, on few enough vertices that higher simplices close."""
    base, attributes = space.base, space.base.attributes
    layers = [base.rows(dim) for dim in range(space.fixed_dim + 1)]
    some = np.sort(rng.permutation(space.n)[:7]).astype(VERTEX)
    yield base if layers else Complex()
    for dim in islice(space.free_dims, 4):
        if dim < 2:
            rows = some[subsets(len(some), dim + 1)]
        else:
            total = Complex.from_rows(base.labels, layers).phi(dim)
            rows = candidates(layers[-1], space.n, min(2 * _MOVES / max(total, 1), 1), rng)
        rows = rng.permutation(rows)[:_MOVES]
        for count in range(1, len(rows) + 1):
            layers[dim:] = [unique_rows(rows[:count], space.n)]
            yield space.completed(Complex.from_rows(base.labels, list(layers), attributes))
        if not len(rows):
            return
