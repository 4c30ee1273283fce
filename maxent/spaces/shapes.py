"""Complexes up to relabelling: one word for each shape, with the number of members that have it."""

from math import factorial

import numpy as np

from maxent import work
from maxent.spaces.layout import WORD, Layout, grow
from observables.compiled import inlined, kernel, mix, trailing_zeros

MAX_SHAPES = 300_000
_MAX_VERTICES = 11


def has_few_shapes(layout: Layout) -> bool:
    space = layout.space
    return (
        space.symmetric and space.n <= _MAX_VERTICES and 2**layout.widest <= MAX_SHAPES * factorial(space.n)
    )


class Shapes:
    """Relabelling on the words of a symmetric space."""

    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        self.vertex_sets = np.array([(1 << row).sum() for row in layout.simplices], np.int64)
        self.bit_of = np.zeros(1 << layout.space.n, WORD)
        self.bit_of[self.vertex_sets] = WORD(1) << np.arange(len(self.vertex_sets), dtype=WORD)

    def representatives(self) -> tuple[np.ndarray, np.ndarray]:
        """A word for each shape and its multiplicity, built up a vertex at a time."""
        words, multiplicity = np.zeros(1, WORD), np.ones(1)
        for n in range(1, self.layout.space.n + 1):
            new_bits = np.bitwise_or.reduce(self.bit_of[1 << (n - 1) : 1 << n])
            room = np.empty(min(2 ** int(new_bits).bit_count(), 2**21), WORD)
            children = [room[: grow(room, word, self.layout.needs, new_bits)].copy() for word in words]
            inherited = np.repeat(multiplicity, [len(each) for each in children])
            words, which = np.unique(self.canonical(np.concatenate(children), n), return_inverse=True)
            multiplicity = np.bincount(which, inherited).astype(float)
        return words, multiplicity

    def canonical(self, words: np.ndarray, n: int) -> np.ndarray:
        """Each word with its first n vertices relabelled so that equal shapes nearly always agree.

        Where they do not, a shape merely gets two representatives, and every sum is still exact.
        """
        pieces = [words[part] for part in work.slices(len(words), 2**16)]
        done = work.parallel(
            lambda some: _canonical(some, n, self.vertex_sets, self.bit_of), pieces, "Sorting shapes"
        )
        return np.concatenate(list(done))

    def shuffled(self, word: np.uint64, rng: np.random.Generator) -> np.uint64:
        return WORD(_relabelled(word, rng.permutation(self.layout.space.n), self.vertex_sets, self.bit_of))


@kernel
def _relabelled(word: np.uint64, names: np.ndarray, vertex_sets: np.ndarray, bit_of: np.ndarray) -> np.uint64:
    image = np.uint64(0)
    while word:
        vertices, renamed = vertex_sets[trailing_zeros(word)], 0
        while vertices:
            renamed |= 1 << names[trailing_zeros(vertices)]
            vertices &= vertices - 1
        image |= bit_of[renamed]
        word &= word - np.uint64(1)
    return image


@inlined
def _refine(word: np.uint64, vertex_sets: np.ndarray, colours: np.ndarray, gathered: np.ndarray) -> None:
    """Recolour each vertex by the colours in the simplices that hold it."""
    for vertex in range(len(gathered)):
        gathered[vertex] = 0
    while word:
        simplex = vertices = vertex_sets[trailing_zeros(word)]
        colour = np.uint64(0)
        while vertices:
            colour += colours[trailing_zeros(vertices)]
            vertices &= vertices - 1
        colour = mix(colour)
        while simplex:
            gathered[trailing_zeros(simplex)] += colour
            simplex &= simplex - 1
        word &= word - np.uint64(1)
    for vertex in range(len(colours)):
        colours[vertex] = mix(colours[vertex] * np.uint64(3) + gathered[vertex])


@inlined
def _rank(colours: np.ndarray, ranks: np.ndarray) -> int:
    """Rank the vertices by colour. Returns one with the lowest colour that is shared, or -1."""
    tied = -1
    for vertex in range(len(colours)):
        ranks[vertex] = 0
        for other in range(len(colours)):
            same = other < vertex and colours[other] == colours[vertex]
            ranks[vertex] += same or colours[other] < colours[vertex]
            if same and (tied < 0 or colours[vertex] < colours[tied]):
                tied = vertex
    return tied


@kernel
def _canonical(words: np.ndarray, n: int, vertex_sets: np.ndarray, bit_of: np.ndarray) -> np.ndarray:
    images = np.empty_like(words)
    colours, gathered, ranks = np.empty(n, np.uint64), np.empty(n, np.uint64), np.empty(n, np.int64)
    for i, word in enumerate(words):
        colours[:] = 1
        _refine(word, vertex_sets, colours, gathered)
        for _ in range(n):
            _refine(word, vertex_sets, colours, gathered)
            _refine(word, vertex_sets, colours, gathered)
            tied = _rank(colours, ranks)
            if tied < 0:
                break
            colours[tied] += np.uint64(1)
        images[i] = _relabelled(word, ranks, vertex_sets, bit_of)
    return images
