"""Where chains start, so that a second phase cannot hide."""

from functools import partial

import numpy as np
from scipy.special import expit

from maxent import work
from maxent.engines.montecarlo.budget import Budget
from maxent.engines.montecarlo.chains.chain import EVERYWHERE, MAX_SIMPLICES, Chain
from maxent.engines.montecarlo.chains.chain_model import ChainModel
from maxent.engines.montecarlo.chains.hamiltonian import Hamiltonian
from maxent.engines.montecarlo.chains.parallel import branched
from maxent.engines.montecarlo.chains.sampler import chain_at_count, new_chain, random_layers, suited, survey
from maxent.engines.montecarlo.chains.settings import PHASES
from maxent.engines.montecarlo.path import Path
from maxent.engines.montecarlo.phase import Apart, Phase
from observables.errors import TooLargeError

_FEW_WEIGHTS = 10


def visits_complete(model: ChainModel) -> bool:
    """A taper rules the complete complex out by itself, unless it is near the targets."""
    return model.capacity <= (PHASES.most_visited if model.source.is_linear else PHASES.most_visited_tapered)


def refuse_oversized(model: ChainModel, hamiltonian: Hamiltonian) -> None:
    """Where no coupling holds the lowest simplices back, there are at least as many as if they were independent."""
    rising = model.inner.by_component(lambda each: each.nonnegative)
    held = ~model.independent & ((hamiltonian.theta > 0) | (~rising & (hamiltonian.theta != 0)))
    if model.capacity > MAX_SIMPLICES and model.source.is_linear and not held.any():
        family = model.reference.sketch
        if (
            count := family.trials @ expit(-family.weights @ (hamiltonian.theta * model.independent))
        ) > MAX_SIMPLICES:
            raise TooLargeError(
                f"a draw would have over {count:,.0f} simplices, and a chain holds at most {MAX_SIMPLICES:,}"
            )


def explore(
    model: ChainModel,
    hamiltonian: Hamiltonian,
    budget: Budget,
    rng: np.random.Generator,
    near: Chain | None = None,
) -> list[Phase]:
    """Settled chains from a sparse and a dense start, and from `near`: as one phase, or two, sparse first."""
    if _needs_easing(model):
        sparse, dense = work.parallel(partial(_eased, model, hamiltonian), rng.spawn(2), "Starting chains")
    else:
        sparse, dense = warmed(model, random_layers(model, 0, rng), hamiltonian, rng), None
    if dense is None or visits_complete(model):
        usual = max(model.count(chain.layers()) for chain in (sparse, near or sparse))
        dense = dense_start(model, hamiltonian, usual, rng)
    phase = Phase(model, [sparse, dense, branched(near or sparse, rng), branched(dense, rng)], budget)
    try:
        phase.settle(hamiltonian, may_part=True)
    except Apart as apart:
        ends = [phase.chains[i] for i in (apart.counts.argmin(), apart.counts.argmax())]
        return parted(
            model, ends, int((apart.counts.min() + apart.counts.max()) / 2), hamiltonian, budget, rng
        )
    return [phase]


def parted(
    model: ChainModel,
    ends: list[Chain],
    cut: int,
    hamiltonian: Hamiltonian,
    budget: Budget,
    rng: np.random.Generator,
) -> list[Phase]:
    """A phase on each side of a cut in the lowest free dimension's count."""
    phases = [
        Phase(
            model,
            [end, chain_at_count(model, edge, rng) if model.is_small else branched(end, rng)],
            budget,
            window,
        )
        for end, edge, window in zip(ends, (cut, cut + 1), windows(cut), strict=True)
    ]
    for phase in phases:
        phase.settle(hamiltonian)
    return phases


def windows(cut: int) -> list[tuple[int, int]]:
    return [(EVERYWHERE[0], cut), (cut + 1, EVERYWHERE[1])]


def warmed(
    model: ChainModel,
    layers: list[np.ndarray],
    hamiltonian: Hamiltonian,
    rng: np.random.Generator,
    window: tuple[int, int] = EVERYWHERE,
) -> Chain:
    """A chain after a few sweeps, of the kind that suits the density it has reached."""
    chain = new_chain(model, layers, rng)
    chain.window = window
    for _ in range(12):
        before = chain.sweep
        chain.run(hamiltonian, 1, 3, chain.work + 2e7)
        chain.tune(hamiltonian)
        if chain.sweep < 1.1 * before:
            break
    return suited(model, chain, model.count(chain.layers()))


def _needs_easing(model: ChainModel) -> bool:
    """Far from its centre a taper pulls so hard that triangles would freeze in place before the hubs have grown."""
    return not model.source.is_linear and model.independent.sum() > _FEW_WEIGHTS


def _eased(model: ChainModel, hamiltonian: Hamiltonian, rng: np.random.Generator) -> Chain:
    """A chain that has grown its simplices independently, and then had the couplings switched on slowly."""
    chain, path = new_chain(model, random_layers(model, 0, rng), rng), Path(model, hamiltonian, 0)
    for strength in (np.arange(-4, 25) / 25).clip(1e-4) ** 2:
        chain.tune(path.at(strength))
        chain.run(path.at(strength), 1, 2)
    return warmed(model, chain.layers(), hamiltonian, rng)


def dense_start(model: ChainModel, hamiltonian: Hamiltonian, usual: int, rng: np.random.Generator) -> Chain:
    """The complete complex where it can be visited; else one several times denser than `usual`."""
    floor = min(PHASES.denser * max(usual, 1) / max(model.capacity, 1), 1.0)
    if not visits_complete(model):
        return new_chain(model, random_layers(model, floor, rng), rng)
    if len(model.dims) == 1:
        costly = model.capacity > 1000 and not model.proposals.dense_form
        return new_chain(
            model, _thinned(model, hamiltonian, floor, rng) if costly else random_layers(model, 1, rng), rng
        )
    layers = random_layers(model, 1, rng)
    while len(layers) < model.dims.stop and 0 < model.bounds.count(layers[-1]) <= PHASES.most_filled:
        layers.append(model.bounds.filled(layers[-1]))
    # The lowest layer waits, so that those above it have time to fill or to empty.
    return warmed(model, layers, hamiltonian, rng, (model.capacity, model.capacity))


def _thinned(
    model: ChainModel, hamiltonian: Hamiltonian, floor: float, rng: np.random.Generator
) -> list[np.ndarray]:
    """Skip the slow collapse of a complete layer, for as long as a typical simplex in it would soon go."""
    density = 1.0
    while density > floor:
        layers = random_layers(model, density, rng)
        changes, _, stands_for = survey(model, layers, 100, rng)
        kept = np.average(expit(-changes @ hamiltonian.theta), weights=stands_for)
        if kept > density / 2:
            return layers
        density = max(kept, density / 8, floor)
    return random_layers(model, density, rng)
