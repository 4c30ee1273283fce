"""Where chains start, so that a second phase cannot hide."""

from functools import partial
from math import comb

import numpy as np
from scipy.special import expit

from maxent import work
from maxent.montecarlo.chain import EVERYWHERE, MAX_SIMPLICES, Chain, Tilt
from maxent.montecarlo.integration import Path
from maxent.montecarlo.phase import Apart, Budget, Phase, branched
from maxent.montecarlo.system import System
from observables.errors import TooLargeError
from observables.filling import candidates, count_candidates

MAX_VISITED = comb(2000, 2)
"""The most simplices of the lowest free dimension for which the complete complex is tried."""
_MAX_FILLED = 200_000
_DENSER = 4
_FEW_WEIGHTS = 10


def visits_complete(system: System) -> bool:
    """A taper rules the complete complex out by itself, unless it is near the targets."""
    return system.most <= (2000 if system.taper else MAX_VISITED)


def refuse_oversized(system: System, tilt: Tilt) -> None:
    """Where no coupling holds the lowest simplices back, there are at least as many as if they were independent."""
    rising = np.array([each.nonnegative for each in system.inner.statistics for _ in each.names])
    held = ~system.independent & ((tilt.theta > 0) | (~rising & (tilt.theta != 0)))
    if system.most > MAX_SIMPLICES and not tilt.taper and not held.any():
        family = system.reference
        if (
            count := family.trials @ expit(-family.weights @ (tilt.theta * system.independent))
        ) > MAX_SIMPLICES:
            raise TooLargeError(
                f"a draw would have over {count:,.0f} simplices, and a chain holds at most {MAX_SIMPLICES:,}"
            )


def explore(
    system: System, tilt: Tilt, budget: Budget, rng: np.random.Generator, near: Chain | None = None
) -> list[Phase]:
    """Settled chains from a sparse and a dense start, and from `near`: as one phase, or two, sparse first."""
    if _needs_easing(system, tilt):
        sparse, dense = work.parallel(partial(_eased, system, tilt), rng.spawn(2), "Starting chains")
    else:
        sparse, dense = warmed(system, system.random_layers(0, rng), tilt, rng), None
    if dense is None or visits_complete(system):
        usual = max(system.count(chain.layers()) for chain in (sparse, near or sparse))
        dense = dense_start(system, tilt, usual, rng)
    phase = Phase(system, [sparse, dense, branched(near or sparse, rng), branched(dense, rng)], budget)
    try:
        phase.settle(tilt, may_part=True)
    except Apart as apart:
        ends = [phase.chains[i] for i in (apart.counts.argmin(), apart.counts.argmax())]
        return parted(system, ends, int((apart.counts.min() + apart.counts.max()) / 2), tilt, budget, rng)
    return [phase]


def parted(
    system: System, ends: list[Chain], cut: int, tilt: Tilt, budget: Budget, rng: np.random.Generator
) -> list[Phase]:
    """A phase on each side of a cut in the lowest free dimension's count."""
    phases = [
        Phase(
            system,
            [end, _at_cut(system, edge, rng) if system.is_small else branched(end, rng)],
            budget,
            window,
        )
        for end, edge, window in zip(ends, (cut, cut + 1), windows(cut), strict=True)
    ]
    for phase in phases:
        phase.settle(tilt)
    return phases


def _at_cut(system: System, count: int, rng: np.random.Generator) -> Chain:
    """In a small space a phase can be a single frozen complex, which must not stand for its whole window."""
    *lower, rows = system.random_layers(1, rng)
    return system.chain([*lower, rows[np.sort(rng.permutation(len(rows))[:count])]], rng)


def windows(cut: int) -> list[tuple[int, int]]:
    return [(EVERYWHERE[0], cut), (cut + 1, EVERYWHERE[1])]


def warmed(
    system: System,
    layers: list[np.ndarray],
    tilt: Tilt,
    rng: np.random.Generator,
    window: tuple[int, int] = EVERYWHERE,
) -> Chain:
    """A chain after a few sweeps, of the kind that suits the density it has reached."""
    chain = system.chain(layers, rng)
    chain.window = window
    for _ in range(12):
        before = chain.sweep
        chain.run(tilt, 1, 3, chain.work + 2e7)
        chain.tune(tilt)
        if chain.sweep < 1.1 * before:
            break
    return system.suited(chain, system.count(chain.layers()))


def _needs_easing(system: System, tilt: Tilt) -> bool:
    """Far from its centre a taper pulls so hard that triangles would freeze in place before the hubs have grown."""
    return bool(tilt.taper) and system.independent.sum() > _FEW_WEIGHTS


def _eased(system: System, tilt: Tilt, rng: np.random.Generator) -> Chain:
    """A chain that has grown its simplices independently, and then had the couplings switched on slowly."""
    chain, path = system.chain(system.random_layers(0, rng), rng), Path(system, tilt, 0)
    for strength in (np.arange(-4, 25) / 25).clip(1e-4) ** 2:
        chain.tune(path.at(strength))
        chain.run(path.at(strength), 1, 2)
    return warmed(system, chain.layers(), tilt, rng)


def dense_start(system: System, tilt: Tilt, usual: int, rng: np.random.Generator) -> Chain:
    """The complete complex where it can be visited; else one several times denser than `usual`."""
    floor = min(_DENSER * max(usual, 1) / max(system.most, 1), 1.0)
    if not visits_complete(system):
        return system.chain(system.random_layers(floor, rng), rng)
    if len(system.dims) == 1:
        costly = system.most > 1000 and not system.dense_form
        return system.chain(
            _thinned(system, tilt, floor, rng) if costly else system.random_layers(1, rng), rng
        )
    layers, n = system.random_layers(1, rng), len(system.model.frame.labels)
    while len(layers) < system.dims.stop and 0 < count_candidates(layers[-1], n) <= _MAX_FILLED:
        layers.append(candidates(layers[-1], n))
    # The lowest layer waits, so that those above it have time to fill or to empty.
    return warmed(system, layers, tilt, rng, (system.most, system.most))


def _thinned(system: System, tilt: Tilt, floor: float, rng: np.random.Generator) -> list[np.ndarray]:
    """Skip the slow collapse of a complete layer, for as long as a typical simplex in it would soon go."""
    density = 1.0
    while density > floor:
        layers = system.random_layers(density, rng)
        changes, _, stands_for = system.survey(layers, 100, rng)
        kept = np.average(expit(-changes @ tilt.theta), weights=stands_for)
        if kept > density / 2:
            return layers
        density = max(kept, density / 8, floor)
    return system.random_layers(density, rng)
