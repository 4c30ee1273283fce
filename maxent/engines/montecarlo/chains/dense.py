"""Heat-bath sweeps over rows of bits, for graphs with weights on edges and a count of triangles."""

from collections.abc import Callable
from functools import cached_property
from math import comb

import numpy as np
from scipy import sparse

from maxent.engines.montecarlo.chains.chain import Chain
from maxent.engines.montecarlo.chains.hamiltonian import Hamiltonian
from maxent.engines.montecarlo.chains.moves import COUNT, SHAPE
from maxent.engines.montecarlo.chains.programme import Programme
from observables.compiled import inlined, kernel, popcount, uniform
from observables.complexes.rows import VERTEX
from observables.terms.statistics import Statistics

MAX_DENSE_VERTICES = 2048
_PAIRS_PER_CALL = 30_000_000


class EdgesAndTriangles:
    """A model as x = constant + per_edge·f_1 + per_triangle·φ_2 + the varying weights of the edges present."""

    def __init__(self, stats: Statistics, flag: bool) -> None:
        self.stats, self.n = stats, len(stats.frame.labels)
        counts = stats.count_matrix(2).reshape(2, 3, -1)
        self.per_edge, self.per_triangle = counts[0, 1], counts[1, 2] + flag * counts[0, 2]
        self.constant = stats.value(stats.frame.example.skeleton(0))

    @classmethod
    def of(cls, programme: Programme) -> "EdgesAndTriangles | None":
        stats, top = programme.stats, programme.cliques_to or 1
        seen = [part for part, _ in stats.weights if 1 <= part.dim - part.boundary <= top]
        simple = all(part.dim == 1 or (part.dim == 2 and part.constant is not None) for part in seen)
        return cls(stats, top > 1) if stats.linear and simple and programme.dims == range(1, 2) else None

    @cached_property
    def varying(self) -> sparse.csr_array:
        """A row for each pair, in order; none if all pairs weigh the same."""
        if all(part.constant is not None for part, _ in self.stats.weights if part.dim == 1):
            return sparse.csr_array((0, self.stats.size))
        return self.stats.weight_matrix(np.column_stack(np.triu_indices(self.n, 1)), constants=False)

    def odds_against(self, hamiltonian: Hamiltonian) -> tuple[np.ndarray, np.ndarray]:
        """Factors of an edge's odds of being absent: one per pair, and one per number of shared neighbours."""
        each, by_pair = (
            hamiltonian.theta @ self.per_edge + hamiltonian.lowest,
            self.varying @ hamiltonian.theta,
        )
        by_shared = hamiltonian.theta @ self.per_triangle * np.arange(self.n) + each * (not len(by_pair))
        return np.exp((by_pair + each).clip(-350, 350)), np.exp(by_shared.clip(-350, 350))


def bit_rows(n: int, edges: np.ndarray) -> np.ndarray:
    matrix = np.zeros((n, max(-(-n // 64), 2) * 64), bool)
    matrix[edges[:, 0], edges[:, 1]] = matrix[edges[:, 1], edges[:, 0]] = True
    return np.packbits(matrix, axis=1, bitorder="little").view(np.uint64)


def edges_of(bits: np.ndarray) -> np.ndarray:
    return np.argwhere(np.triu(np.unpackbits(bits.view(np.uint8), axis=1, bitorder="little"))).astype(VERTEX)


class DenseChain(Chain):
    def __init__(
        self,
        programme: Programme,
        form: EdgesAndTriangles,
        marks: np.ndarray,
        layers: list[np.ndarray],
        rng: np.random.Generator,
    ) -> None:
        super().__init__(programme, marks, rng)
        self.form, self.sweep = form, max(comb(form.n, 2) / (25 if form.n > 128 else 10), 1)
        c = programme.complex(layers, reads=1)
        self.bits, self.totals = bit_rows(form.n, c.rows(1)), np.array([c.f(1), c.phi(2)])
        self.weighted = programme.stats.weight_matrix(c.rows(1), constants=False).sum(axis=0)

    def layers(self) -> list[np.ndarray]:
        return [np.arange(self.form.n, dtype=VERTEX)[:, None], edges_of(self.bits)]

    def refresh(self, value: Callable[[list[np.ndarray]], np.ndarray]) -> None:
        if (self.weighted != self.weighted.round()).any():
            self.weighted = self.programme.stats.weight_matrix(edges_of(self.bits), constants=False).sum(
                axis=0
            )

    def run(
        self, hamiltonian: Hamiltonian, draws: int, sweeps: float, work_limit: float = np.inf
    ) -> np.ndarray:
        form, spacing = self.form, float(max(sweeps, 1))
        draws = int(max(min(draws, (work_limit - self.work) / (spacing * self.sweep) + 1), 0))
        out, totals = self._blank(draws), np.zeros((draws, 2))
        varying = (
            form.varying.indptr.astype(np.int64),
            form.varying.indices.astype(np.int64),
            form.varying.data,
        )
        odds, each_call = form.odds_against(hamiltonian), max(int(_PAIRS_PER_CALL / (spacing * form.n**2)), 1)
        for part in (slice(start, start + each_call) for start in range(0, draws, each_call)):
            state = (
                self.bits,
                np.bitwise_count(self.bits).sum(axis=1, dtype=np.int64),
                self.totals,
                self.weighted,
                self.stream,
            )
            _sweeps(*state, *odds, *varying, self.window, spacing, self.marks, out[part], totals[part])
        for amounts, per_unit in (
            (1.0, form.constant),
            (totals[:, :1], form.per_edge),
            (totals[:, 1:], form.per_triangle),
        ):
            out[:, :COUNT] += amounts * per_unit
        out[:, COUNT] = totals[:, 0]
        self.work += draws * spacing * self.sweep
        return out


@inlined
def shared_neighbours(bits: np.ndarray, u: int, v: int) -> int:
    if bits.shape[1] == 2:
        return popcount(bits[u, 0] & bits[v, 0]) + popcount(bits[u, 1] & bits[v, 1])
    shared = 0
    for word in range(bits.shape[1]):
        shared += popcount(bits[u, word] & bits[v, word])
    return shared


@inlined
def has_bit(bits: np.ndarray, u: int, v: int) -> np.int64:
    """Indices are made unsigned, so that numba does not test for negative ones."""
    return np.int64(bits[np.uint64(u), np.uint64(v) >> np.uint64(6)] >> np.uint64(v & 63) & np.uint64(1))


@inlined
def flip_bits(bits: np.ndarray, u: int, v: int, bit: int = 1) -> None:
    bits[np.uint64(u), np.uint64(v) >> np.uint64(6)] ^= np.uint64(bit) << np.uint64(v & 63)
    bits[np.uint64(v), np.uint64(u) >> np.uint64(6)] ^= np.uint64(bit) << np.uint64(u & 63)


@kernel(_nrt=False)
def _sweeps(
    bits: np.ndarray,
    degrees: np.ndarray,
    totals: np.ndarray,
    weighted: np.ndarray,
    stream: np.ndarray,
    by_pair: np.ndarray,
    by_shared: np.ndarray,
    starts: np.ndarray,
    components: np.ndarray,
    values: np.ndarray,
    window: tuple[int, int],
    spacing: float,
    marks: np.ndarray,
    out: np.ndarray,
    totals_out: np.ndarray,
) -> None:
    for row in range(len(out)):
        for _ in range(int(spacing * (row + 1) + 0.5) - int(spacing * row + 0.5)):
            if len(by_pair) or bits.shape[1] > 2:
                _sweep(
                    bits,
                    degrees,
                    totals,
                    stream,
                    by_pair,
                    by_shared,
                    (weighted, starts, components, values),
                    window,
                )
            else:
                _small_sweep(bits, totals, stream, by_shared, window)
        totals_out[row, 0], totals_out[row, 1] = totals[0], totals[1]
        for k in range(len(weighted) if len(by_pair) else 0):
            out[row, k] = weighted[k]
        shape = 0.0
        for v in range(len(bits)):
            shape += marks[v] * (shared_neighbours(bits, v, v) + 1) ** 2
        out[row, SHAPE] = shape


@inlined
def _sweep(
    bits: np.ndarray,
    degrees: np.ndarray,
    totals: np.ndarray,
    stream: np.ndarray,
    by_pair: np.ndarray,
    by_shared: np.ndarray,
    varying: tuple[np.ndarray, ...],
    window: tuple[int, int],
) -> None:
    (weighted, starts, components, values), favoured, pair = varying, by_shared[-1] <= by_shared[0], -1
    for u in range(len(bits)):
        for v in range(u + 1, len(bits)):
            pair += 1
            chance, own = uniform(stream), by_pair[pair] if len(by_pair) else 1.0
            present = has_bit(bits, u, v)
            if bits.shape[1] > 2:  # the degrees bound the shared neighbours, which often settles it
                fewest, most = max(degrees[u] + degrees[v] - len(bits), 0), min(degrees[u], degrees[v])
                if (chance * (1 + own * by_shared[fewest if present == favoured else most]) < 1) == present:
                    continue
            shared = shared_neighbours(bits, u, v)
            step = (chance * (1 + own * by_shared[shared]) < 1) - present
            if step and window[0] <= totals[0] + step <= window[1]:
                flip_bits(bits, u, v)
                degrees[u], degrees[v] = degrees[u] + step, degrees[v] + step
                totals[0], totals[1] = totals[0] + step, totals[1] + step * shared
                if len(by_pair):
                    for entry in range(starts[pair], starts[pair + 1]):
                        weighted[components[entry]] += step * values[entry]


@kernel(_nrt=False)
def _small_sweep(
    bits: np.ndarray, totals: np.ndarray, stream: np.ndarray, by_shared: np.ndarray, window: tuple[int, int]
) -> None:
    """Rows of two words and equal weights need no branch. Pairs along a diagonal share no row, so they overlap."""
    edges, triangles = totals[0], totals[1]
    for gap in range(1, len(bits)):
        for first in range(len(bits) - gap):
            u, v = np.uint64(first), np.uint64(first + gap)
            shared = shared_neighbours(bits, u, v)
            step = (uniform(stream) * (1 + by_shared[np.uint64(shared)]) < 1) - has_bit(bits, u, v)
            if np.uint64(edges + step - window[0]) <= np.uint64(window[1] - window[0]):
                flip_bits(bits, u, v, step & 1)
                edges, triangles = edges + step, triangles + step * shared
    totals[0], totals[1] = edges, triangles
