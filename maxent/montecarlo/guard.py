"""The check on settled chains: nothing that they have not visited may hold a share of the probability."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import entr, expit

from maxent.montecarlo.chain import Chain, Tilt
from maxent.montecarlo.motifs import log_choose
from maxent.montecarlo.moves import COUNT, PENALTY
from maxent.montecarlo.phase import Phase
from maxent.montecarlo.rivals import NEAR, Rival, Rivals
from maxent.montecarlo.system import System
from observables.filling import count_candidates
from solvers.errors import ConvergenceError

_LIGHT = 15.0  # nats: a phase this much lighter than the heaviest is left out
_ENTROPY_DOUBT = 0.25  # the share of a difference in entropy that `_entropy` may get wrong
_FOLLOWED = 5
"""How many rivals get a chain of their own; three times as many in a small space, where that is cheap."""
_WORK_PER_SIMPLEX = 3000  # of the chains' effort, what pays for one simplex in the largest rival of each kind
_LEAST_SIMPLICES, _MOST_SIMPLICES = 1000, 100_000
_SURVEYED = 400
_BESIDE = 0.3


class _Weight(NamedTuple):
    entropy: float
    energy: float

    @property
    def log(self) -> float:
        return self.entropy - self.energy


def refuse_outweighed(phases: Sequence[Phase], tilt: Tilt, rng: np.random.Generator) -> None:
    """Raise ConvergenceError if a rival outweighs the phases, or a chain from it stays apart and may."""
    system, states = phases[0].system, [phase.chains[0].layers() for phase in phases]
    weights = [
        _Weight(_entropy(system, tilt, layers, phase.records, _SURVEYED, rng), _energy(tilt, phase.records))
        for phase, layers in zip(phases, states, strict=True)
    ]
    heaviest = int(np.argmax([each.log for each in weights]))
    own, typical, major = weights[heaviest], states[heaviest], phases[heaviest]
    limit = np.clip(
        major.budget.spent / _WORK_PER_SIMPLEX * system.compiled, _LEAST_SIMPLICES, _MOST_SIMPLICES
    )
    rivals = sorted(
        Rivals(system, tilt, typical, own.entropy, limit, rng).peaks(), key=lambda r: -r.log_weight
    )
    ceiling = max(_most_log_z(phase, tilt) for phase in phases) + _LIGHT
    near = [rival for rival in rivals if rival.is_near(own.log)]
    for rival in near:
        if rival.log_weight > ceiling and rival.layers and not rival.planted:
            raise _refusal(major, rival, rival.log_weight - ceiling + _LIGHT, "is at least")
        unexplained = rival.log_weight > ceiling or not any(_is_beside(each, rival) for each in phases)
        if rival.layers is None and rival.log_weight > own.log - NEAR and unexplained:
            raise _refusal(major, rival, rival.log_weight - own.log, "is too large to visit, and is about")
    for rival in [each for each in near if each.layers][: _FOLLOWED * (3 if system.is_small else 1)]:
        _follow(rival, phases, major, tilt, rng)


def _follow(
    rival: Rival, phases: Sequence[Phase], major: Phase, tilt: Tilt, rng: np.random.Generator
) -> None:
    """Run a chain from the rival until it joins a phase, or is seen to be light."""
    system, sweeps = major.system, 4
    chain = system.chain(rival.layers or [], rng)
    patience = 32 + 8 * max(phase.memory for phase in phases)
    while True:
        records = _run(chain, tilt, sweeps, major.budget.spent / 4)
        if any(_joins(phase, records) for phase in phases):
            return
        spent, sweeps = chain.work > major.budget.spent / 20, 2 * sweeps
        if sweeps < patience and not spent:
            continue
        gap, doubt = _gap(chain, records, rival, major, tilt, rng)
        if gap + doubt < -_LIGHT:
            return
        if sweeps > 8 * patience or chain.work > major.budget.spent / 2:
            raise _refusal(major, rival, gap, "starts a chain that stays apart from them, and is about")


def _run(chain: Chain, tilt: Tilt, sweeps: int, work: float) -> np.ndarray:
    chain.tune(tilt)
    return chain.run(tilt, min(sweeps, 16), max(sweeps / 16, 1), chain.work + work)[None]


def _joins(phase: Phase, records: np.ndarray) -> bool:
    return bool(phase.spans(records[0]).all(axis=1).any())


def _is_beside(phase: Phase, rival: Rival) -> bool:
    """Whether the rival is only the phase's own shape, without its defects."""
    close = abs(rival.x - phase.records[..., :COUNT].mean(axis=(0, 1))) <= _BESIDE * abs(rival.x)
    return bool((close | phase.spans(rival.x)).all())


def _gap(
    chain: Chain, records: np.ndarray, rival: Rival, major: Phase, tilt: Tilt, rng: np.random.Generator
) -> tuple[float, float]:
    """By how many nats the chain's surroundings outweigh the major phase, and how far that may be out."""
    system, found = major.system, []
    if not records.size:
        return rival.log_weight + _energy(tilt, major.records), np.inf
    for layers, own in ((chain.layers(), records), (major.chains[0].layers(), major.records)):
        tries = int(min(_SURVEYED + 20 * sum(map(len, layers[system.lowest :])), 2e7 / system.inner.size))
        entropy = _entropy(system, tilt, layers, own, tries if system.compiled else _SURVEYED, rng)
        found.append(_Weight(entropy, _energy(tilt, own[:, own.shape[1] // 2 :])))
    theirs, ours = found
    doubt = _ENTROPY_DOUBT * abs(theirs.entropy - ours.entropy) + 3 * np.sqrt(theirs.entropy + ours.entropy)
    return theirs.log - ours.log, doubt + rival.arrangements


def _energy(tilt: Tilt, records: np.ndarray) -> float:
    return float((records[..., :COUNT] @ tilt.theta + records[..., PENALTY]).mean())


def _entropy(
    system: System,
    tilt: Tilt,
    layers: list[np.ndarray],
    records: np.ndarray,
    tries: int,
    rng: np.random.Generator,
) -> float:
    """A phase's entropy, a little short: the sum of each simplex's own, given all the others."""
    changes, _, stands_for = system.survey(layers, tries, rng, tilt)
    pull = tilt.taper and 2 * tilt.taper.tau * (records[..., :COUNT].mean(axis=(0, 1)) - tilt.taper.centre)
    rise = changes @ (tilt.theta if pull is None else tilt.theta + pull)
    return min(float(stands_for @ (entr(expit(rise)) + entr(expit(-rise)))), _most_entropy(system, layers))


def _most_entropy(system: System, layers: list[np.ndarray]) -> float:
    """ln of the number of ways to choose each dimension's simplices from their candidates, and their number."""
    n, total = len(system.model.frame.labels), 0.0
    for dim in system.dims[: len(layers) - system.lowest + 1]:
        possible = system.most if dim == system.lowest else count_candidates(layers[dim - 1], n)
        total += log_choose(possible, len(layers[dim]) if dim < len(layers) else 0) + np.log1p(possible)
    return total


def _most_log_z(phase: Phase, tilt: Tilt) -> float:
    entropy = max(_most_entropy(phase.system, chain.layers()) for chain in phase.chains[:2])
    return 1.1 * entropy - _energy(tilt, phase.records)  # a tenth more, since counts vary within a phase


def _refusal(major: Phase, rival: Rival, gap: float, verb: str) -> ConvergenceError:
    return ConvergenceError(
        f"the chains agree, with about {major.count:,.0f} simplices of dimension {major.system.lowest}, but they "
        f"may be only metastable: {rival.description} {verb} e^{gap:.3g} times as likely as all that they visit"
    )
