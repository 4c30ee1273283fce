"""ln Z of a phase, by thermodynamic integration from independent simplices of the same density.

Along t from 0 to 1, the couplings and the taper grow in proportion to t, and every simplex above the
lowest free dimension has its weight multiplied by t. At t = 0, ln Z is a closed form.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.polynomial import legendre
from scipy.optimize import brentq
from scipy.special import bdtr, expit, softmax

from maxent.engines.independent.logistic import leaning
from maxent.engines.montecarlo.chains.chain import Chain
from maxent.engines.montecarlo.chains.chain_model import INFINITE, ChainModel
from maxent.engines.montecarlo.chains.hamiltonian import Hamiltonian
from maxent.engines.montecarlo.chains.moves import COUNT, PENALTY, SHAPE, UPPER
from maxent.engines.montecarlo.chains.parallel import branched, each_chain
from maxent.engines.montecarlo.chains.sampler import new_chain, random_layers
from maxent.engines.montecarlo.chains.settings import INTEGRATION
from maxent.engines.montecarlo.phase import Phase
from solvers.errors import ConvergenceError


@dataclass(frozen=True, eq=False)
class Path:
    model: ChainModel
    hamiltonian: Hamiltonian
    field: float
    """The cost per lowest simplex at t = 0."""
    level: float = 0.0
    """The value of the coupled normal on the face. Off it, a complex's weight falls as a power of 1 − t."""

    @property
    def _couplings(self) -> np.ndarray:
        return (self.hamiltonian.theta - INFINITE * self.model.normal) * ~self.model.independent

    def at(self, t: float) -> Hamiltonian:
        normal, taper = self.model.coupled_normal, self.hamiltonian.taper and self.hamiltonian.taper.scaled(t)
        theta = self.hamiltonian.theta - (1 - t) * self._couplings - (INFINITE + np.log1p(-t)) * normal
        return Hamiltonian(theta, taper, (1 - t) * self.field, -np.log(t))

    def spaced(self, even: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """t, and its derivative, for points from 0 to 1. Strong couplings do their work early, so t starts slowly."""
        strength, taper = 0.01 + abs(self._couplings).sum() / 4, self.hamiltonian.taper
        strength += np.expm1(min(_upper_gain(self.model, self.hamiltonian), 300))
        if taper:
            strength += 2 * (taper.tau * (abs(taper.centre) + 1)).max() + 2 * taper.degrees.prod(axis=1).max(
                initial=0
            )
        rate = np.log1p(strength)
        return np.expm1(rate * even) / strength, rate * np.exp(rate * even) / strength

    def slope(self, t: float, records: np.ndarray) -> np.ndarray:
        """∂H/∂t, whose mean is −∂lnZ/∂t."""
        x = records[:, :COUNT]
        own = x @ self._couplings + (x @ self.model.coupled_normal - self.level) / (1 - t)
        own -= self.field * records[:, COUNT]
        return own + (records[:, PENALTY] - records[:, UPPER]) / t


def _upper_gain(model: ChainModel, hamiltonian: Hamiltonian) -> float:
    """About the most by which the weights on one simplex above the lowest dimension lower H."""
    n, rng, gain = len(model.stats.frame.labels), np.random.default_rng(0), 0.0
    theta = (hamiltonian.theta - INFINITE * model.normal) * model.independent
    for dim in {part.dim for part, _ in model.inner.weights} & set(model.dims[1:]):
        rows = np.sort(
            [rng.choice(n, dim + 1, replace=False) for _ in range(1 if model.inner.counts_only else 50)]
        )
        gain = max(gain, -(model.inner.weight_matrix(rows) @ theta).min())
    return gain


def _reference(phase: Phase, hamiltonian: Hamiltonian) -> tuple[float, float]:
    """The field that gives independent simplices the phase's density, and their ln Z within its window."""
    model = phase.model
    whole, normal = model.reference, model.normal - model.coupled_normal
    family = whole.restrict(normal)
    theta = (hamiltonian.theta - INFINITE * model.normal) * model.independent
    forced = whole.trials @ (leaning(whole.weights, normal) < 0)
    energies, trials = family.weights @ theta, family.trials
    if not trials.sum():
        return 0.0, float(-theta @ family.offset)
    count = np.clip(phase.count - forced, 0.25, trials.sum() - 0.25)
    reach = abs(energies).max() + 60
    field = brentq(lambda field: trials @ expit(-energies - field) - count, -reach, reach)
    log_z = trials @ np.logaddexp(0, -energies - field) - theta @ family.offset - field * forced
    low, high = (np.clip(edge - forced, -1, trials.sum()) for edge in (phase.window[0] - 1, phase.window[1]))
    below = [
        bdtr(edge, int(trials.sum()), count / trials.sum()) if 0 <= edge < trials.sum() else float(edge >= 0)
        for edge in (low, high)
    ]
    return field, float(log_z + np.log(below[1] - below[0]))


def log_partition(
    phase: Phase, hamiltonian: Hamiltonian, rng: np.random.Generator, rough: bool = False
) -> tuple[float, float]:
    """ln Z and its standard error, for a little more work than the phase's sample took; or a `rough` look.

    One chain walks the path each way; if they disagree, it has crossed a phase transition.
    """
    tolerance = None if rough else INTEGRATION.tolerance(phase.count)
    effort = min(
        max(1.5 * phase.wanted_size * phase.tau_int * phase.chains[0].sweep, 3e6, 2e4 * phase.count),
        phase.budget.limit / 10,
    )
    field, reference = _reference(phase, hamiltonian)
    path = Path(phase.model, hamiltonian, field, phase.records[0, -1, :COUNT] @ phase.model.coupled_normal)
    sweeps = effort / phase.chains[0].sweep
    for order in (4,) if tolerance is None else (14 if sweeps > 4000 else 7, 40 if sweeps > 4000 else 14):
        even, weights = legendre.leggauss(order)
        nodes, stretch = path.spaced((even + 1) / 2)
        weights = weights * stretch / 2
        lengths = np.full(
            order,
            INTEGRATION.batches
            if tolerance is None
            else int(np.clip(sweeps / order / 8, 2 * INTEGRATION.batches, 32 + 4 * phase.tau_int)),
        )
        batches, work = _walk(phase, path, nodes, lengths, rng)
        if tolerance is not None:
            spread = weights * batches.std(axis=(0, 2), ddof=1) * np.sqrt(lengths / INTEGRATION.batches)
            wanted = spread * spread.sum() / tolerance**2 / 2
            wanted *= min(1, effort / max(wanted @ work, 1))
            if wanted.sum() > lengths.sum():
                batches, _ = _walk(phase, path, nodes, np.maximum(wanted, lengths).astype(int), rng)
        means, variances = (
            batches.mean(axis=(0, 2)),
            batches.var(axis=2, ddof=1).mean(axis=0) / (2 * INTEGRATION.batches),
        )
        error = np.sqrt(weights**2 @ variances)
        gap = abs(weights @ np.diff(batches.mean(axis=2), axis=0)[0]) / 2
        # The highest Legendre coefficients show whether the nodes resolve the integrand.
        highest = weights * legendre.legval(even, np.eye(order)[:, -1 - (order > 4) :]) * order**0.5
        roughness = (abs(highest @ means) - 3 * np.sqrt(highest**2 @ variances)).max(initial=0)
        missed = weights @ _missed(phase, path, nodes, means) if tolerance else 0
        if tolerance is None or roughness <= max(error, tolerance):
            break
    if tolerance is not None and gap > max(INTEGRATION.gap_errors * error, 1.0):
        raise ConvergenceError(
            f"ln Z cannot be estimated: integrating to and from independent simplices gave values {2 * gap:.3g} "
            f"apart, against an error of {error:.2g}, so a phase transition lies between"
        )
    if tolerance is not None and roughness > INTEGRATION.most_rough * max(error, tolerance):
        raise ConvergenceError(
            "ln Z cannot be estimated: the path from independent simplices has a sudden step"
        )
    return reference - weights @ means, float(
        np.hypot(max(error, gap * (gap > 3 * error), abs(missed) / 2), roughness)
    )


def _missed(phase: Phase, path: Path, nodes: np.ndarray, means: np.ndarray) -> np.ndarray:
    """Near t = 1, what the phase's own sample adds to each node's mean. It is longer, and has seen rarer complexes."""
    records, found = phase.records.reshape(-1, phase.records.shape[-1]), np.zeros(len(nodes))
    x, own = records[:, :COUNT], records[:, :COUNT] @ phase.theta + records[:, PENALTY]
    for node in reversed(range(len(nodes))):
        hamiltonian = path.at(t := nodes[node])
        energy = x @ hamiltonian.theta + records[:, COUNT:SHAPE] @ [hamiltonian.lowest, hamiltonian.upper, t]
        chances = softmax(own - energy)
        if len(chances) * (chances @ chances) > 2 or phase.model.coupled_normal.any():
            break
        found[node] = chances @ path.slope(t, records) - means[node]
    return found


def _walk(
    phase: Phase, path: Path, nodes: np.ndarray, lengths: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Batch means of ∂H/∂t, shaped (directions, nodes, batches); and each node's work per sweep."""
    model, burn_in = phase.model, 3 + phase.tau_int
    upward = random_layers(model, phase.count / max(model.capacity, 1), rng)
    inside = phase.window[0] <= len(upward[-1]) <= phase.window[1]
    chains = [
        branched(phase.chains[0], rng),
        new_chain(model, upward, rng) if inside else branched(phase.chains[-1], rng),
    ]
    chains[1].window = phase.window

    def task(ascending: int, chain: Chain) -> np.ndarray:
        found = np.zeros((len(nodes), INTEGRATION.batches + 1))
        for node in range(len(nodes))[:: 1 if ascending else -1]:
            hamiltonian, each, begun = (
                path.at(nodes[node]),
                int(min(lengths[node] // INTEGRATION.batches, 256)),
                chain.work,
            )
            chain.run(hamiltonian, 1, burn_in)
            chain.tune(hamiltonian)
            records = chain.run(
                hamiltonian, INTEGRATION.batches * each, lengths[node] / (INTEGRATION.batches * each)
            )
            found[node, :-1] = path.slope(nodes[node], records).reshape(INTEGRATION.batches, -1).mean(axis=1)
            found[node, -1] = (chain.work - begun) / (lengths[node] + burn_in)
        return found

    found = np.array(each_chain(task, chains, lengths.sum() * chains[0].sweep))
    return found[..., :-1], found[..., -1].sum(axis=0)
