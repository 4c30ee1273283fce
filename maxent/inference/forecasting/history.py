"""What the records up to some moment say about each open simplex, as weights on simplices."""

from functools import cached_property, partial

import numpy as np
import pandas as pd
from scipy import sparse

from observables.complexes.complex import Complex
from observables.complexes.filling import face_positions
from observables.complexes.groups import Groups
from observables.complexes.labels import label_index
from observables.complexes.rows import VERTEX, locate
from observables.terms.term import Frame, Statistic, Term, Weights

HALF_LIFE = 1 / 16
"""In a recent count, a record weighs half once this share of the records has followed it."""


class History:
    """The complex that timed records make, on all their labels, with the counts of its faces and vertices."""

    def __init__(self, groups: Groups, dim: int) -> None:
        self.dim, n = dim, len(groups.labels)
        seen = [groups.occurrences(each) for each in range(dim + 1)]
        layers = [np.arange(n, dtype=VERTEX)[:, None], *(each.rows for each in seen[1:])]
        self.complex, self.filled = Complex.from_rows(groups.labels, layers), seen[dim]
        # Age is counted in records, so that nights, holidays and the unit of time play no part.
        ages = 1 - pd.Series(groups.times).rank(pct=True).to_numpy()
        plain, recent = groups.repeats.astype(float), groups.repeats * 0.5 ** (ages / HALF_LIFE)
        of_vertices = [
            np.bincount(seen[0].rows[seen[0].places, 0], each[seen[0].records], n) for each in (plain, recent)
        ]
        of_faces = of_vertices if dim == 1 else [seen[dim - 1].totals(each) for each in (plain, recent)]
        self._inverses, face = (
            1 / _positive(of_faces[0]),
            {1: "vertex", 2: "edge", 3: "triangle"}.get(dim, "face"),
        )
        self._logs = {
            f"mean log {name}": (values, is_face)
            for kind, (counts, lately), is_face in ((face, of_faces, True), ("vertex", of_vertices, False))
            for name, values in (
                (f"{kind} count", np.log(_positive(counts))),
                (f"recent {kind} count", np.log1p(lately)),
            )
        }
        self.names = [f"log harmonic mean of {face} counts", *self._logs]

    @cached_property
    def open(self) -> np.ndarray:
        """Rows for the simplices that have their whole boundary, and that no record holds."""
        rows = self.complex.candidates(self.dim)
        return rows[locate(self.filled.rows, rows, self.complex.f(0)) < 0]

    def weights(self, rows: np.ndarray, names: list[str]) -> np.ndarray:
        """A column for each name. A simplex without its whole boundary weighs 0."""
        faces = face_positions(self.complex.rows(self.dim - 1), rows, self.complex.f(0))
        found = np.zeros((len(rows), len(names)), order="F")
        if (whole := (faces >= 0).all(axis=1)).any():
            for column, name in zip(found.T, names, strict=True):
                if name in self._logs:
                    values, is_face = self._logs[name]
                    column[:] = values[faces if is_face else rows].mean(axis=1)
                else:  # rounded, so that equal means tie whatever the order of their faces
                    column[:] = -np.log(self._inverses[faces].mean(axis=1)).round(12)
                column *= whole
        return found

    def term(self, name: str) -> Term:
        return Term(name, self.dim, partial(self._statistic, name), source=self)

    def _statistic(self, name: str, frame: Frame) -> Statistic:
        own = label_index(self.complex.labels).get_indexer(frame.index).astype(VERTEX)

        def of(rows: np.ndarray) -> sparse.csr_array:
            rows = own[rows]
            column, known = np.zeros(len(rows)), (rows >= 0).all(axis=1)
            column[known] = self.weights(rows[known], [name])[:, 0]
            return sparse.csr_array(
                (column, np.zeros(len(rows), VERTEX), np.arange(len(rows) + 1)), (len(rows), 1)
            )

        return Statistic.linear([name], frame, [Weights(self.dim, of)], nonnegative=False)


def _positive(counts: np.ndarray) -> np.ndarray:
    """Only a vertex that is in no record yet has none."""
    return np.where(counts > 0, counts, 0.5)
