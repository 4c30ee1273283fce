"""Sets of complexes on which an ensemble lives."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property
from math import comb
from typing import Any, cast

from maxent.spaces.count_table import count_table, counted_parts, has_count_table
from maxent.spaces.definition import Definition
from maxent.spaces.layout import layout_of
from maxent.spaces.listing import Listing
from maxent.spaces.margins import Margins
from observables.complexes.complex import Complex
from observables.errors import InputError, TooLargeError

_MAX_SIZE_BITS = 10**8


class Space(Definition):
    """Every complex on some vertices, or a part of them.

    `vertices` is a count (for labels 1 to n) or the labels. `max_dim` caps the dimension,
    `all_vertices=False` lets vertices be absent, `flag=True` keeps clique complexes, and
    `where` keeps the complexes for which a function is true.

    >>> Space(4).size, Space(4, all_vertices=False).size, Space(4, max_dim=1).size
    (114, 167, 64)
    """

    @cached_property
    def size(self) -> int:
        """The number of complexes."""
        if self.margins:
            return len(self.margins.members())
        if len(self.free_dims) < 2 and not self.where:
            if (bits := self.capacity) > _MAX_SIZE_BITS:
                raise TooLargeError(f"the space has 2^{bits:,} members, too long a number to write out")
            return 2**bits
        graphs = self.max_dim <= 2 or self.flag
        if not has_count_table(self, graphs):
            return Listing(layout_of(self), symmetric=True).size
        if self.n <= 7 or self.free_dims.stop < 3:
            return round(sum(counts.sum() for *_, counts in counted_parts(self, graphs))) + (
                not self.all_vertices
            )
        sizes = [self.n] if self.all_vertices else range(2, self.n + 1)  # past 2^53, so in whole numbers
        total = sum(comb(self.n, size) * _two_complexes(size) for size in sizes)
        return total if self.all_vertices else total + self.n + 1

    def member(self, index: int) -> Complex:
        """Of a configuration space that can be listed."""
        margins = cast(Margins, self.margins)
        return self.arranged(margins.layers_of(margins.members()[index]))

    @property
    def is_uncounted(self) -> bool:
        """Whether ln Z, entropies and likelihoods on it are relative to the uniform law."""
        return self.margins is not None and self.margins.known_size is None

    def __iter__(self) -> Iterator[Complex]:
        if self.margins:
            return map(self.member, range(self.size))
        layout = layout_of(self)
        listed = map(layout.complex, layout.words)
        if self.where is None:
            return listed
        condition = self.where.expand(self.frame)
        return (c for c in listed if condition.value(c).all())


def checked(space: Any) -> Space:
    if not isinstance(space, Space):
        raise InputError(
            f"expected a Space, such as maxent.Space(6) or Space.configuration(c); got {space!r}"
        )
    return space


def _two_complexes(n: int) -> int:
    table = count_table(n, True)
    hollow = table.rows[:, 0, 2] == 0
    return sum(
        int(count) << int(closed)
        for count, closed in zip(table.counts[hollow], table.rows[hollow, 1, 2], strict=True)
    )
