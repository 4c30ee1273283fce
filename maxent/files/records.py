"""What a reader finds in a file, before closure."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from observables.complexes.complex import Complex
from observables.complexes.labels import label_array


@dataclass
class Records:
    """Groups of labels laid end to end, with whatever else the file said."""

    members: np.ndarray
    sizes: np.ndarray
    vertices: np.ndarray | None = None
    """Vertices that the file declares, whether or not they are in a group."""
    attributes: pd.DataFrame | None = None
    unit: str = "group"
    """What one group is called in the line that says how the file was read."""
    dropped: dict[str, int] = field(default_factory=dict)
    labels: np.ndarray | None = None
    """If set, `members` are positions among these sorted labels."""

    def closure(self, max_dim: int | None) -> Complex:
        c = Complex.from_groups(
            self.members, self.sizes, self.vertices, max_dim=max_dim, attributes=self.attributes
        )
        if self.labels is None:
            return c
        return Complex.from_rows(
            label_array(self.labels[c.labels]), [c.rows(d) for d in range(max(c.dim, 0) + 1)]
        )

    @classmethod
    def of_edges(
        cls, pairs: np.ndarray, vertices: np.ndarray | None = None, attributes: pd.DataFrame | None = None
    ) -> "Records":
        """Self-loops are dropped, and with them any undeclared vertex that is seen nowhere else."""
        loops = pairs[:, 0] == pairs[:, 1]
        dropped = {"self-loop": int(loops.sum())}
        if loops.any():
            looped, pairs = (
                np.unique(pairs[loops, 0]) if vertices is None else (),
                pairs.compress(~loops, axis=0),
            )
            dropped["vertex seen only in self-loops"] = (
                int(np.isin(looped, pairs, invert=True).sum()) if len(looped) else 0
            )
        return cls(pairs.ravel(), np.full(len(pairs), 2, np.int32), vertices, attributes, "edge", dropped)

    @classmethod
    def of_memberships(cls, groups: np.ndarray, members: np.ndarray, **rest: object) -> "Records":
        codes = pd.factorize(groups)[0]
        return cls(members[np.argsort(codes, kind="stable")], np.bincount(codes), **rest)  # type: ignore[arg-type]
