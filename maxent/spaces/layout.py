"""A small space as 64-bit words, with a bit for each simplex that is free to be present or absent."""

from functools import cached_property, lru_cache

import numpy as np
from scipy import sparse

from maxent.spaces.definition import Definition
from observables.compiled import kernel
from observables.complexes.complex import Complex
from observables.complexes.filling import face_positions
from observables.complexes.rows import locate
from observables.errors import TooLargeError
from observables.terms.statistics import Statistics

MAX_LISTED = 2**26
WORD = np.uint64


class Layout:
    """Which bits each simplex needs: it is present when `word & mask == mask`.

    Bits go in order of a simplex's last vertex, then the one before, and so on. So faces come before
    their cofaces, and the first k vertices own the lowest bits.
    """

    def __init__(self, space: Definition) -> None:
        self.space, self.full = space, _fullest(space)
        dims = range(self.full.dim + 1)
        free = [
            (d, i)
            for d in dims
            if d in space.free_dims
            for i in np.flatnonzero(locate(space.bounds.kept(d), self.full.rows(d), space.n) < 0).tolist()
        ]
        free.sort(key=lambda place: self.full.rows(place[0])[place[1], ::-1].tolist())
        self.simplices = [self.full.rows(d)[i] for d, i in free]
        """The simplex of each bit."""
        self.masks = [np.zeros(self.full.f(d), WORD) for d in dims]
        """By dimension, the bits that each simplex of `full` needs."""
        for bit, (d, i) in enumerate(free):
            self.masks[d][i] = 1 << bit
        for d in dims[1:]:
            self.masks[d] |= self.boundary_masks(self.full.rows(d))
        self.needs = np.array([int(self.masks[d][i]) ^ (1 << bit) for bit, (d, i) in enumerate(free)], WORD)
        """For each bit, the lower bits that it needs."""
        self.widest = int(np.bincount([d for d, _ in free], minlength=1).max())
        """The most free simplices in one dimension; the space has at least 2^widest members."""

    def boundary_masks(self, rows: np.ndarray) -> np.ndarray:
        below = rows.shape[1] - 2
        positions = face_positions(self.full.rows(below), rows, self.space.n)
        return np.bitwise_or.reduce(self.masks[below][positions], axis=1)

    def up_to(self, dim: int | None) -> np.uint64:
        """The bits of the `dim`-skeleton."""
        return np.bitwise_or.reduce(np.concatenate(self.masks[: None if dim is None else dim + 1]))

    def complex(self, word: np.uint64) -> Complex:
        layers = [self.full.rows(d)[masks & word == masks] for d, masks in enumerate(self.masks)]
        return Complex.from_rows(self.full.labels, layers, self._attributes)

    @cached_property
    def _attributes(self) -> object:
        return self.full.attributes

    def weights(self, stats: Statistics) -> tuple[np.ndarray, sparse.csr_array]:
        """Distinct masks, and what each adds to the model's weighted counts when its bits are present."""
        masks, blocks = [np.zeros(0, WORD)], [sparse.csr_array((0, stats.size))]
        for dim, boundary in sorted({(part.dim, part.boundary) for part, _ in stats.weights}):
            if dim <= self.full.dim + boundary:
                rows = self.full.candidates(dim) if boundary else self.full.rows(dim)
                masks.append(self.boundary_masks(rows) if boundary else self.masks[dim])
                blocks.append(stats.weight_matrix(rows, boundary))
        distinct, which = np.unique(np.concatenate(masks), return_inverse=True)
        merge = sparse.csr_array(
            (np.ones(len(which)), (which, np.arange(len(which)))), (len(distinct), len(which))
        )
        matrix = merge @ sparse.vstack(blocks, "csr")
        used = np.diff(matrix.indptr) > 0
        return distinct[used], matrix[used]

    @cached_property
    def words(self) -> np.ndarray:
        """Every member, in increasing order, leaving `where` aside."""
        if 2**self.widest <= MAX_LISTED:
            # Pages that are never written cost nothing, so the buffer can be generous.
            words = np.empty(min(2 ** len(self.needs), MAX_LISTED), WORD)
            if count := grow(words, WORD(0), self.needs, WORD(2 ** len(self.needs) - 1)):
                return words[:count]
        raise TooLargeError(f"there are more than {MAX_LISTED:,} {self.space}, the most that can be listed")


def layout_of(space: Definition) -> Layout:
    """The layout; that of the last two spaces without attributes is kept, with its listing."""
    return _kept(space) if space.base.attributes is None else Layout(space)


_kept = lru_cache(maxsize=2)(Layout)


def _fullest(space: Definition) -> Complex:
    """The member that holds all the others."""
    full, bits = space.base, 0 if space.all_vertices else space.n
    for dim in range(max(space.fixed_dim, 0) + 1, space.max_dim + 1):
        if dim in space.free_dims:
            bits += space.bounds.count(full.rows(dim - 1))
        if bits > 64 or full.dim < dim - 1:
            break
        full = full.with_layer(space.bounds.filled(full.rows(dim - 1)))
    if bits > 64:
        raise TooLargeError(f"the {space} have more than 64 free simplices, too many to list")
    return full


@kernel
def grow(words: np.ndarray, start: np.uint64, needs: np.ndarray, allowed: np.uint64) -> int:
    """Fill `words` with every way to add `allowed` bits to `start`. Returns the count, or 0 if no room."""
    words[0], count = start, 1
    for position in range(len(needs)):
        bit, need = np.uint64(1) << np.uint64(position), needs[position]
        if allowed & bit:
            for word in words[:count]:
                if word & need == need:
                    if count == len(words):
                        return 0
                    words[count] = word | bit
                    count += 1
    return count


@kernel
def add_weights(
    words: np.ndarray,
    masks: np.ndarray,
    starts: np.ndarray,
    columns: np.ndarray,
    values: np.ndarray,
    out: np.ndarray,
) -> None:
    """Add to out[column, word] the weights of the masks that the word holds, given in CSR form."""
    for first in range(0, len(words), 2048):  # a block stays in the processor's cache
        block = words[first : first + 2048]
        for row in range(len(masks)):
            mask = masks[row]
            for entry in range(starts[row], starts[row + 1]):
                totals, value = out[columns[entry], first : first + 2048], values[entry]
                for i in range(len(block)):
                    totals[i] += value if block[i] & mask == mask else 0.0


def weighted_counts(words: np.ndarray, masks: np.ndarray, matrix: sparse.csr_array) -> np.ndarray:
    """A (components, words) array of weighted counts."""
    out = np.zeros((matrix.shape[1], len(words)))
    add_weights(
        words, masks, matrix.indptr.astype(np.int64), matrix.indices.astype(np.int64), matrix.data, out
    )
    return out


@kernel
def mask_totals(words: np.ndarray, weights: np.ndarray, groups: np.ndarray, masks: np.ndarray) -> np.ndarray:
    """For each group and mask, the total weight of the group's words that hold the mask."""
    totals = np.zeros((groups.max() + 1, len(masks)))
    for i, word in enumerate(words):
        row, weight = totals[groups[i]], weights[i]
        for j in range(len(masks)):
            row[j] += weight if word & masks[j] == masks[j] else 0.0
    return totals
