"""Nearly independent draws, from the complexes that settled chains have reached."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from maxent.engines.montecarlo.chains.chain import Chain
from maxent.engines.montecarlo.chains.chain_model import ChainModel
from maxent.engines.montecarlo.chains.hamiltonian import Hamiltonian
from maxent.engines.montecarlo.chains.parallel import branched, each_chain
from maxent.engines.montecarlo.chains.sampler import new_chain
from maxent.engines.montecarlo.chains.settings import SPACING


class PhaseState(NamedTuple):
    """One phase: its weight, its window, its autocorrelation time, and the complexes that its chains reached."""

    weight: float
    window: tuple[int, int]
    tau_int: float
    complexes: list[list[np.ndarray]]


class Drawer:
    def __init__(self, model: ChainModel, theta: np.ndarray, states: Sequence[PhaseState]) -> None:
        self.model, self.theta, self.states, self.hamiltonian = model, theta, states, model.hamiltonian(theta)
        rng = np.random.default_rng(0)
        self.chains = [[new_chain(model, layers, rng) for layers in state.complexes] for state in states]
        for state, chains in zip(states, self.chains, strict=True):
            for chain in chains:
                chain.window = state.window
                chain.run(self.hamiltonian, 1, 1)
                chain.tune(self.hamiltonian)

    def complexes(self, chain: Chain, count: int, sweeps: float, rng: np.random.Generator) -> np.ndarray:
        drawn, sweeps = (
            np.empty(count, object),
            SPACING.of_complexes(sweeps, chain.sweep, self.model.is_small),
        )
        for place in range(count):
            chain.run(self.hamiltonian, 1, sweeps)
            drawn[place] = self.model.complex(
                self.model.symmetry.shuffled(chain.layers(), rng), self.theta, rng
            )
        return drawn

    def values(self, chain: Chain, count: int, sweeps: float, rng: np.random.Generator) -> np.ndarray:
        return self.model.statistics(chain.run(self.hamiltonian, count, sweeps), self.theta, rng)

    def thinned(self, take: Callable[..., np.ndarray], count: int, rng: np.random.Generator) -> np.ndarray:
        """Choose each draw's phase by its weight, then `take` draws that are nearly independent."""
        drawn, totals = [], rng.multinomial(count, [state.weight for state in self.states])
        for state, ready, total in zip(self.states, self.chains, totals, strict=True):
            shares = [len(part) for part in np.array_split(range(total), len(ready)) if len(part)]
            chains = [branched(ready[i], rng) for i in rng.permutation(len(ready))[: len(shares)]]
            sweeps = SPACING.sweeps(state.tau_int)
            task = partial(_share, self.hamiltonian, take, shares, sweeps, rng.spawn(len(shares)))
            drawn += each_chain(task, chains, total * sweeps * ready[0].sweep / len(ready))
        # Within a phase, draws keep their order, so that what correlation is left can be seen.
        order = np.argsort(rng.permutation(np.repeat(range(len(totals)), totals)), kind="stable")
        return np.concatenate(drawn or [np.zeros(0)])[np.argsort(order)]


def _share(
    hamiltonian: Hamiltonian,
    take: Callable[..., Any],
    shares: list[int],
    sweeps: float,
    rngs: Any,
    index: int,
    chain: Chain,
) -> Any:
    """Every call starts from the same few complexes, so the first draw is twice as far from them."""
    chain.run(hamiltonian, 1, sweeps)
    return take(chain, shares[index], sweeps, rngs[index])
