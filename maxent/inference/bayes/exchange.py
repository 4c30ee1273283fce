"""The exchange algorithm (Murray, Ghahramani and MacKay 2006): a draw at the proposed θ cancels the unknown Z.

Proposals are Crank–Nicolson steps that leave a Student's t near the posterior unchanged. With a few terms
they are independent of the present θ, and with many they shorten to a random walk.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Protocol

import numpy as np

from maxent import work
from maxent.engines.montecarlo.auxiliary import Auxiliary
from maxent.engines.montecarlo.budget import Budget
from maxent.inference.bayes.unknowns import Part, Unknowns
from maxent.inference.bayes.walking import CHAINS, LEAST_STEPS, Shape, converged
from solvers.errors import ConvergenceError

_FREEDOM = 8  # of the t; heavier tails would waste draws, and lighter ones let a chain stick
_ACCEPTED = 0.25
_WARM_UP = 100, 200  # steps in each stage, for a few terms
_NEWTON_ROUNDS = 40
_FITS = 4  # a posterior may do the work allowed to so many fits
_UNAUDITED = 0.01  # the share of the draws that may lie beyond an audited one
_MOST_AUDITED = 6  # components, each at both ends


class Known(Protocol):
    """The terms of the log posterior that can be computed: the prior, and any exact ln Z."""

    def values(self, points: np.ndarray) -> np.ndarray: ...

    def derivatives(self, u: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]: ...


def exchange_draws(
    unknowns: Unknowns, parts: Sequence[Part], known: Known, length: int, rng: np.random.Generator
) -> np.ndarray:
    """The unknowns, shaped (chains, length, unknowns). `parts` are those that `known` leaves out."""
    walk = _Walk(unknowns, parts, known, rng)
    walk.audit(walk.shape.centre)
    walk.audit_edges(walk.warm_up(length))
    while True:
        draws = converged(walk.advance, unknowns, length, walk.most_steps(length))
        if not walk.audit_edges(draws):
            return draws


class _Walk:
    """Several chains in θ, each with auxiliary chains of its own."""

    def __init__(
        self, unknowns: Unknowns, parts: Sequence[Part], known: Known, rng: np.random.Generator
    ) -> None:
        self.unknowns, self.known, self.rng, self.size = unknowns, known, rng, len(unknowns.start)
        self.parts = [(part.theta, Auxiliary(part.group, CHAINS, rng)) for part in parts]
        self.shape = self._laplace()
        self.points = self.shape.points(rng.standard_normal((CHAINS, self.size)))
        self.stride = min(2.4 / np.sqrt(self.size), 1)
        """1 for independent proposals."""
        self._mode, self._directions = self.shape.centre, self._risky_directions()
        self._heights = np.full(len(self._directions), np.finfo(float).eps)
        """How far from the mode each direction has been audited."""
        self._log_stretches = np.zeros(len(self._directions))
        """What the slowest auxiliary chains needed there."""

    def _laplace(self) -> Shape:
        """Newton's method on sampled moments, within a reach that shrinks when it turns back."""
        work.status("Finding the posterior's mode")
        u, reach, last = self.unknowns.start, 2.0, np.zeros(self.size)
        for _ in range(_NEWTON_ROUNDS):
            _, slope, curvature = self.known.derivatives(u)
            slope, precision = slope - self.unknowns.target, -curvature
            for theta, chains in self.parts:
                mean, covariance = chains.moments(theta(u), 40 * self.size * chains.copies)
                slope = slope + mean @ theta.matrix
                precision = precision + theta.matrix.T @ covariance @ theta.matrix
            shape = Shape.of(u, precision)
            distance = np.linalg.norm(z := slope @ shape.scale)
            if distance < 0.5:
                return shape._replace(centre=shape.points(z))
            reach *= 0.5 if slope @ last < 0 else 1.3
            last = shape.scale @ z * min(reach / distance, 1)
            u = u + last
        return shape

    def most_steps(self, length: int) -> float:
        allowed = _FITS * Budget.for_size(sum(chains.simplices for _, chains in self.parts)).limit
        stretch = self._stretches(self.shape.points(self.rng.standard_normal((400, self.size)))).mean()
        steps = allowed / CHAINS / sum(chains.cost(stretch) for _, chains in self.parts)
        if not steps >= LEAST_STEPS:
            raise ConvergenceError(
                f"the auxiliary chains mix so slowly that the work allowed pays for {steps:,.0f} steps of θ, of at "
                f"least {LEAST_STEPS:,}. Try a narrower prior, taper=True in the fit, or "
                f"effort={np.ceil(4 * work.effort() * LEAST_STEPS / steps):.0f}"
            )
        return steps * max(length / LEAST_STEPS, 1)

    def warm_up(self, length: int) -> np.ndarray:
        """Fit the proposals to the posterior. Returns the last stage's draws."""
        most = self.most_steps(length)
        for steps in _WARM_UP:
            draws = self.advance(int(min(steps * max(self.size / 3, 1), most / 4)), tune=True)
            self.shape = self.shape.refined(draws)
        return draws

    def advance(self, steps: int, tune: bool = False) -> np.ndarray:
        rng, size, u = self.rng, self.size, self.points
        z, draws = self.shape.standard(u), np.empty((CHAINS, steps, size))
        weights = self._log_weights(u, z)
        for step in range(steps):
            work.status("Warming up" if tune else "Drawing from the posterior")
            spread = np.sqrt((_FREEDOM + (z * z).sum(axis=1)) / rng.chisquare(_FREEDOM + size, CHAINS))
            noise = self.stride * spread[:, None] * rng.standard_normal((CHAINS, size))
            new_u = self.shape.points(new_z := np.sqrt(1 - self.stride**2) * z + noise)
            gain = (new_weights := self._log_weights(new_u, new_z)) - weights
            stretches = self._stretches(new_u).tolist()
            for theta, chains in self.parts:
                gain += [*map(chains.log_ratio, range(CHAINS), theta(u), theta(new_u), stretches)]
            taken = gain > -rng.standard_exponential(CHAINS)  # never where it is NaN
            u[taken], z[taken], weights[taken] = new_u[taken], new_z[taken], new_weights[taken]
            draws[:, step] = u
            if tune:
                self.stride = min(self.stride * np.exp((taken.mean() - _ACCEPTED) / np.sqrt(10 + step)), 1)
        return draws

    def _log_weights(self, u: np.ndarray, z: np.ndarray) -> np.ndarray:
        """The posterior over the t, but for the unknown Z."""
        student = -(_FREEDOM + self.size) / 2 * np.log1p((z * z).sum(axis=1) / _FREEDOM)
        return self.known.values(u) - (u - self.shape.centre) @ self.unknowns.target - student

    def _risky_directions(self) -> np.ndarray:
        """Another phase takes over, if anywhere, where a coupling or the data's energy is most extreme."""
        found = [self.unknowns.target]
        for theta, chains in self.parts:
            found += [*theta.matrix[~chains.model.independent[: len(theta.matrix)]]]
            if chains.model.per_top is not None:
                found.append(chains.model.per_top @ theta.matrix)
        distinct = [*{each.tobytes(): each for each in found if each.any()}.values()][:_MOST_AUDITED]
        return np.reshape([sign * each for each in distinct for sign in (1, -1)], (-1, self.size))

    def _stretches(self, points: np.ndarray) -> np.ndarray:
        """Chains slow down towards some edges of the posterior, so their runs lengthen on the way there."""
        shares = np.minimum((points - self._mode) @ self._directions.T / self._heights, 1)
        return np.exp((shares * self._log_stretches).max(axis=-1, initial=0))

    def audit_edges(self, draws: np.ndarray) -> bool:
        """Audit the outermost draws. True if the auxiliary runs were under half as long as one of them needs."""
        points = draws.reshape(-1, self.size)
        heights = (points - self._mode) @ self._directions.T
        due = (heights > self._heights).mean(axis=0) > _UNAUDITED
        rows, places = np.unique(heights.argmax(axis=0)[due], return_inverse=True)
        used, needed = self._stretches(points[rows]), np.array([*map(self.audit, points[rows])])
        self._heights[due] = heights.max(axis=0)[due]
        self._log_stretches[due] = np.maximum(self._log_stretches[due], np.log(needed[places]))
        return bool((needed > 2 * used).any())

    def audit(self, u: np.ndarray) -> float:
        work.status("Checking the auxiliary chains")
        try:
            return max(chains.audit(theta(u)) for theta, chains in self.parts)
        except ConvergenceError as error:
            pairs = [*zip(self.unknowns.names, self.unknowns.theta(u), strict=True)]
            where = ", ".join(f"{value:.3g} for {name}" for name, value in pairs[-_MOST_AUDITED:])
            raise ConvergenceError(
                f"the posterior reaches a θ where its auxiliary chains cannot be trusted ({where}): {error}. A fit "
                "with taper=True or layered=True may have no second phase, and a narrower prior may keep clear of it"
            ) from None
