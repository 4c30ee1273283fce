"""Every member of a small space, or one of every shape where labels do not matter."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
import pandas as pd

from maxent import work
from maxent.spaces.layout import Layout
from maxent.spaces.shapes import Shapes, has_few_shapes
from observables.errors import InputError, TooLargeError
from observables.terms.custom import check_symmetry
from observables.terms.term import Frame, Statistic, Term

MAX_CALLS = 2**21
MAX_CALLS_GIVEN = 2**25
_SPOT_CHECKS = 300


class Listing:
    def __init__(self, layout: Layout, symmetric: bool, frame: Frame | None = None) -> None:
        self.layout, space = layout, layout.space
        self.shapes = Shapes(layout) if has_few_shapes(layout) else None
        condition = space.where and space.where.expand(frame or space.frame)
        self.by_shape = self.shapes is not None and symmetric and (not condition or condition.symmetric)
        self.multiplicity: np.ndarray | None
        self.words, self.multiplicity = (
            self.shapes.representatives() if self.shapes and self.by_shape else (layout.words, None)
        )
        if space.where and condition:
            if not (wanted := self.values(space.where, condition)(slice(None))[0] != 0).any():
                raise InputError(f"the space is empty: there are no {space}")
            self.words = self.words[wanted]
            self.multiplicity = None if self.multiplicity is None else self.multiplicity[wanted]

    @property
    def size(self) -> int:
        return len(self.words) if self.multiplicity is None else round(self.multiplicity.sum())

    def values(self, term: Term, statistic: Statistic) -> Callable[[slice | np.ndarray], np.ndarray]:
        """From positions in `words` to a term's values, with one call for each input that it can tell apart."""
        layout, seen = self.layout, self.layout.up_to(term.reads)
        which, inputs = np.arange(len(self.words)), self.words
        if seen != layout.up_to(None):
            which, inputs = pd.factorize(self.words & seen)
        if statistic.symmetric and self.shapes and (inputs is not self.words or not self.by_shape):
            shape_of, inputs = pd.factorize(self.shapes.canonical(inputs, layout.space.n))
            which = shape_of[which]
        limit = MAX_CALLS_GIVEN if layout.space.fixed_dim > 0 else MAX_CALLS
        if len(inputs) > limit:
            hint = "" if statistic.symmetric else " If labels do not matter to it, declare it symmetric=True."
            raise TooLargeError(
                f"{term.name} would be called on {len(inputs):,} {layout.space}, past the limit of "
                f"{limit:,} calls.{hint} If it ignores high dimensions, declare reads="
            )
        if statistic.symmetric and term.source is not None:
            rng = np.random.default_rng(0)
            some = rng.permutation(inputs)[:_SPOT_CHECKS]
            check_symmetry(
                term, statistic, map(layout.complex, np.resize(some, _SPOT_CHECKS)), rng, layout.space.frame
            )
        words = work.tracked(inputs, len(inputs), f"Evaluating {term.name}")
        row = np.dtype((float, (len(statistic.names),)))
        values = np.fromiter((statistic.value(layout.complex(word)) for word in words), row, len(inputs))
        return lambda part: values[which[part]].T
