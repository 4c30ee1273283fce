"""Linear relations between statistics, judged and written out."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from solvers.errors import InfeasibleError

SIDE_TOLERANCE = 1e-12
_TERMS_SHOWN = 6


@dataclass(frozen=True, eq=False)
class Inequality:
    """direction·x ≥ bound on every state; or equal to it, if `equality`."""

    direction: np.ndarray
    bound: float
    equality: bool = False

    @classmethod
    def through(
        cls, direction: np.ndarray, point: np.ndarray, equality: bool = False, noise: float = SIDE_TOLERANCE
    ) -> "Inequality":
        """The relation that is tight at `point`, with a bound that is only rounding set to 0."""
        bound = float(direction @ point)
        if abs(bound - round(bound)) <= noise * (abs(direction) @ abs(point)):
            bound = float(round(bound))
        return cls(direction, bound, equality)

    def slack(self, target: np.ndarray, tolerance: float = SIDE_TOLERANCE) -> np.ndarray:
        """direction·target − bound, or 0 where that is rounding next to the relation's own terms."""
        slack = target @ self.direction - self.bound
        size = abs(target) @ abs(self.direction) + abs(self.bound)
        return np.where(abs(slack) <= tolerance * size, 0.0, slack)

    def excludes(self, target: np.ndarray, on_face: bool) -> bool:
        """Whether the target breaks the relation. Rounding it onto a face may have moved it a little."""
        slack = self.slack(target, SIDE_TOLERANCE * (100 if on_face else 1))
        return bool(slack != 0 if self.equality else slack < 0)

    def text(self, names: Sequence[str], equality: bool = False) -> str:
        """Such as "3 f(2) ≤ f(1)"."""
        left = _side(-self.direction, max(self.bound, 0), names)
        right = _side(self.direction, max(-self.bound, 0), names)
        if not (self.direction < 0).any():
            return f"{right} {'=' if equality or self.equality else '≥'} {left}"
        return f"{left} {'=' if equality or self.equality else '≤'} {right}"

    def refusal(
        self, target: np.ndarray, names: Sequence[str], face: Sequence["Inequality"]
    ) -> InfeasibleError:
        used = np.flatnonzero(self.direction)
        values = ", ".join(f"{names[k]} = {target[k]:.15g}" for k in used[: 2 * _TERMS_SHOWN])
        forced = " and ".join(side.text(names, equality=True) for side in face[:_TERMS_SHOWN])
        where = f"they require {forced}, and every such state" if face else "every state of the space"
        error = InfeasibleError(
            f"no distribution has these targets: {where} has {self.text(names)}, but the targets have {values}"
        )
        vars(error)["relations"] = (self, *face)  # for a caller that has its own coordinates
        return error


def tidy(direction: np.ndarray, ranges: np.ndarray) -> np.ndarray:
    """The direction without its rounding noise, in small whole numbers where it has them."""
    effect = abs(direction) * ranges
    direction = np.where(effect > 1e-9 * effect.max(), direction, 0.0)
    direction /= abs(direction[direction != 0]).min()
    multiples = np.arange(1, 361)[:, None] * direction
    whole = (abs(multiples - multiples.round()) <= 1e-10 * abs(multiples)).all(axis=1)
    return multiples[whole.argmax()].round() if whole.any() and abs(direction).max() < 1e4 else direction


def _side(coefficients: np.ndarray, constant: float, names: Sequence[str]) -> str:
    used = np.flatnonzero(coefficients > 0)
    parts = [
        names[k] if (size := coefficients[k]) == 1 else f"{size:.{6 if size < 1e6 else 15}g} {names[k]}"
        for k in used[:_TERMS_SHOWN]
    ]
    if len(used) > _TERMS_SHOWN:
        parts.append(f"… ({len(used) - _TERMS_SHOWN:,} more)")
    if constant or not parts:
        parts.append(f"{constant + 0.0:.12g}")
    return " + ".join(parts)
