"""Vertices that a model cannot tell apart share one parameter, so a million degrees are a few hundred."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from maxent.spaces.space import Space
from observables.complexes.labels import joint_codes
from observables.terms.statistics import Statistics

_NAMED = 3


@dataclass(frozen=True, eq=False)
class Ties:
    """`reduced` sums each per-vertex term over classes of vertices; `index` maps `full` components to its own."""

    full: Statistics
    reduced: Statistics
    index: np.ndarray

    @classmethod
    def of(cls, space: Space, stats: Statistics, *values: np.ndarray) -> Ties | None:
        """Vertices are tied if each of `values` agrees on them, and swapping them changes nothing else."""
        per_vertex = [(term, place) for term, statistic, place in stats if statistic.by_class]
        others = [
            statistic for statistic in stats.by_term if not statistic.by_class and not statistic.symmetric
        ]
        types = [part.types for each in others for part in each.weights or () if part.constant is None]
        if not per_vertex or space.where or space.n < len(stats.frame.labels):
            return None
        if (
            space.symmetric
            and all(each.weights for each in others)
            and all(each is not None for each in types)
        ):
            keys = [each for each in types if each is not None]
        elif space.fixed_dim > 0:  # only vertices that lie in no candidate, and so in no free simplex
            active = np.bincount(space.base.candidates(space.fixed_dim + 1).ravel(), minlength=space.n) > 0
            keys = [np.where(active, np.arange(space.n), -1)]
        else:
            return None
        keys += [each[place] for _, place in per_vertex for each in values]
        classes = joint_codes([key[::-1] for key in keys])[::-1]
        classes = classes.max() - classes  # in the order of their last vertices
        if classes.max() + 1 == space.n:
            return None
        labels = _class_labels(space.base.labels, classes)
        statistics = [
            each.by_class(classes, [f"{term.name}[{label}]" for label in labels]) if each.by_class else each
            for term, each, _ in stats
        ]
        reduced = Statistics.measuring(statistics, stats.frame)
        index = [
            place.start + (classes if each.by_class else np.arange(len(each.names)))
            for each, place in zip(stats.by_term, reduced.slices, strict=True)
        ]
        return cls(stats, reduced, np.concatenate(index))

    @cached_property
    def sizes(self) -> np.ndarray:
        """How many full components each reduced one stands for."""
        return np.bincount(self.index)

    def summed(self, x: np.ndarray) -> np.ndarray:
        return np.bincount(self.index, x)

    def common(self, theta: np.ndarray) -> np.ndarray:
        """Each class's one value."""
        found = np.zeros(self.reduced.size)
        found[self.index] = theta
        return found


def _class_labels(labels: np.ndarray, classes: np.ndarray) -> list[str]:
    sizes = np.bincount(classes)
    members = np.split(np.argsort(classes, kind="stable"), np.cumsum(sizes)[:-1])
    return [
        ", ".join(map(str, labels[each[:_NAMED]].tolist()))
        + f" and {len(each) - _NAMED:,} more" * (len(each) > _NAMED)
        for each in members
    ]
