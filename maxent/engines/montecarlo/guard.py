"""The check on settled chains: nothing that they have not visited may hold a share of the probability."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.special import entr, expit

from maxent.engines.montecarlo.chains.chain import Chain
from maxent.engines.montecarlo.chains.chain_model import ChainModel
from maxent.engines.montecarlo.chains.hamiltonian import Hamiltonian
from maxent.engines.montecarlo.chains.moves import COUNT, PENALTY
from maxent.engines.montecarlo.chains.sampler import new_chain, survey
from maxent.engines.montecarlo.chains.settings import RIVALS
from maxent.engines.montecarlo.motifs import log_choose
from maxent.engines.montecarlo.phase import Phase
from maxent.engines.montecarlo.rivals import Rival, Rivals
from solvers.errors import ConvergenceError


class Outweighed(ConvergenceError):  # noqa: N818
    def __init__(self, text: str, rival: Rival) -> None:
        super().__init__(text)
        self.rival = rival

    def __reduce__(self) -> tuple[Any, ...]:
        return ConvergenceError, self.args


class _Weight(NamedTuple):
    entropy: float
    energy: float

    @property
    def log(self) -> float:
        return self.entropy - self.energy


def refuse_outweighed(phases: Sequence[Phase], hamiltonian: Hamiltonian, rng: np.random.Generator) -> None:
    """Raise ConvergenceError if a rival outweighs the phases, or a chain from it stays apart and may."""
    model, states = phases[0].model, [phase.chains[0].layers() for phase in phases]
    weights = [
        _Weight(
            _entropy(model, hamiltonian, layers, phase.records, RIVALS.surveyed, rng),
            _energy(hamiltonian, phase.records),
        )
        for phase, layers in zip(phases, states, strict=True)
    ]
    heaviest = int(np.argmax([each.log for each in weights]))
    own, typical, major = weights[heaviest], states[heaviest], phases[heaviest]
    limit = np.clip(major.budget.spent / RIVALS.work_per_simplex * model.compiled, *RIVALS.sizes)
    rivals = sorted(
        Rivals(model, hamiltonian, typical, own.entropy, limit, rng).peaks(), key=lambda r: -r.log_weight
    )
    ceiling = max(_most_log_z(phase, hamiltonian) for phase in phases) + RIVALS.light
    near = [rival for rival in rivals if rival.is_near(own.log)]
    for rival in near:
        if rival.log_weight > ceiling and rival.layers and not rival.planted:
            raise _refusal(major, rival, rival.log_weight - ceiling + RIVALS.light, "is at least")
        unexplained = rival.log_weight > ceiling or not any(is_beside(each, rival) for each in phases)
        if rival.layers is None and rival.log_weight > own.log - RIVALS.near and unexplained:
            raise _refusal(major, rival, rival.log_weight - own.log, "is too large to visit, and is about")
    for rival in [each for each in near if each.layers][: RIVALS.followed * (3 if model.is_small else 1)]:
        _follow(rival, phases, major, hamiltonian, rng)


def _follow(
    rival: Rival, phases: Sequence[Phase], major: Phase, hamiltonian: Hamiltonian, rng: np.random.Generator
) -> None:
    """Run a chain from the rival until it joins a phase, or is seen to be light."""
    model, sweeps = major.model, 4
    if any(phase.rival and is_beside(phase, rival) for phase in phases):
        return
    chain = new_chain(model, rival.layers or [], rng)
    patience = 32 + 8 * max(phase.tau_int for phase in phases)
    while True:
        records = _run(chain, hamiltonian, sweeps, major.budget.spent / 4)
        if any(_joins(phase, records) for phase in phases):
            return
        spent, sweeps = chain.work > major.budget.spent / 20, 2 * sweeps
        if sweeps < patience and not spent:
            continue
        gap, doubt = _gap(chain, records, rival, major, hamiltonian, rng)
        if gap + doubt < -RIVALS.light - np.log1p(_greater(rival, major)):
            return
        if sweeps > 8 * patience or chain.work > major.budget.spent / 2:
            raise _refusal(major, rival, gap, "starts a chain that stays apart from them, and is about")


def _greater(rival: Rival, major: Phase) -> float:
    """How many times greater a statistic is in the rival, so that a light one still moves its mean."""
    return float((abs(rival.x) / (abs(major.records[..., :COUNT]).mean(axis=(0, 1)) + 1)).max())


def _run(chain: Chain, hamiltonian: Hamiltonian, sweeps: int, work: float) -> np.ndarray:
    chain.tune(hamiltonian)
    return chain.run(hamiltonian, min(sweeps, 16), max(sweeps / 16, 1), chain.work + work)[None]


def _joins(phase: Phase, records: np.ndarray) -> bool:
    return bool(phase.spans(records[0]).all(axis=1).any())


def is_beside(phase: Phase, rival: Rival) -> bool:
    """Whether the rival is only the phase's own shape, without its defects."""
    close = abs(rival.x - phase.records[..., :COUNT].mean(axis=(0, 1))) <= RIVALS.beside * abs(rival.x)
    return bool((close | phase.spans(rival.x)).all())


def _gap(
    chain: Chain,
    records: np.ndarray,
    rival: Rival,
    major: Phase,
    hamiltonian: Hamiltonian,
    rng: np.random.Generator,
) -> tuple[float, float]:
    """By how many nats the chain's surroundings outweigh the major phase, and how far that may be out."""
    model, found = major.model, []
    if not records.size:
        return rival.log_weight + _energy(hamiltonian, major.records), np.inf
    for layers, own in ((chain.layers(), records), (major.chains[0].layers(), major.records)):
        tries = int(min(RIVALS.surveyed + 20 * sum(map(len, layers[model.lowest :])), 2e7 / model.inner.size))
        entropy = _entropy(model, hamiltonian, layers, own, tries if model.compiled else RIVALS.surveyed, rng)
        found.append(_Weight(entropy, _energy(hamiltonian, own[:, own.shape[1] // 2 :])))
    theirs, ours = found
    doubt = RIVALS.entropy_doubt * abs(theirs.entropy - ours.entropy) + 3 * np.sqrt(
        theirs.entropy + ours.entropy
    )
    return theirs.log - ours.log, doubt + rival.arrangements


def _energy(hamiltonian: Hamiltonian, records: np.ndarray) -> float:
    return float((records[..., :COUNT] @ hamiltonian.theta + records[..., PENALTY]).mean())


def _entropy(
    model: ChainModel,
    hamiltonian: Hamiltonian,
    layers: list[np.ndarray],
    records: np.ndarray,
    tries: int,
    rng: np.random.Generator,
) -> float:
    """A phase's entropy, a little short: the sum of each simplex's own, given all the others."""
    changes, _, stands_for = survey(model, layers, tries, rng, hamiltonian)
    rise = changes @ hamiltonian.gradient(records[..., :COUNT].mean(axis=(0, 1)))
    return min(float(stands_for @ (entr(expit(rise)) + entr(expit(-rise)))), _most_entropy(model, layers))


def _most_entropy(model: ChainModel, layers: list[np.ndarray]) -> float:
    """ln of the number of ways to choose each dimension's simplices from their candidates, and their number."""
    bounds, total = model.bounds, 0.0
    for dim in model.dims[: len(layers) - model.lowest + 1]:
        possible = model.capacity if dim == model.lowest else bounds.count(layers[dim - 1])
        total += log_choose(possible, len(bounds.free(layers[dim])) if dim < len(layers) else 0) + np.log1p(
            possible
        )
    return total


def _most_log_z(phase: Phase, hamiltonian: Hamiltonian) -> float:
    """A chain's present complex may be an unusually sparse one, so the phase's mean count is tried too."""
    model = phase.model
    entropy = max(_most_entropy(model, chain.layers()) for chain in phase.chains[:2])
    entropy = max(entropy, log_choose(model.capacity, round(phase.count)) + np.log1p(model.capacity))
    entropy += phase.rival.arrangements if phase.rival else 0
    return 1.1 * entropy - _energy(hamiltonian, phase.records)  # a tenth more, since counts vary in a phase


def _refusal(major: Phase, rival: Rival, gap: float, verb: str) -> ConvergenceError:
    return Outweighed(
        f"the chains agree, with about {major.count:,.0f} simplices of dimension {major.model.lowest}, but they "
        f"may be only metastable: {rival.description} {verb} e^{gap:.3g} times as likely as all that they visit",
        rival,
    )
