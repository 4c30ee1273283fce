"""Which kind of chain serves a model at a given density."""

from __future__ import annotations

from math import comb

import numpy as np

from maxent.engines.montecarlo.chains.chain import Chain, SparseChain
from maxent.engines.montecarlo.chains.chain_model import ChainModel
from maxent.engines.montecarlo.chains.dense import MAX_DENSE_VERTICES, DenseChain
from maxent.engines.montecarlo.chains.facet_chain import FacetChain, FacetModel
from maxent.engines.montecarlo.chains.hamiltonian import Hamiltonian
from maxent.engines.montecarlo.chains.links import LinkChain
from observables.errors import InputError
from observables.terms.custom import check_symmetry

_ALWAYS_SWEPT = 150  # vertices; on more, sweeps pay if over one pair in so many is an edge


def new_chain(
    model: ChainModel, layers: list[np.ndarray], rng: np.random.Generator, local: bool = False
) -> Chain:
    """Sweeps over every pair where that pays and the model allows; else, or if `local`, local moves."""
    if isinstance(model, FacetModel):
        return FacetChain(model, layers, rng)
    offers, marks = model.proposals, model.symmetry.marks
    if not local and offers.dense_form and _prefers_sweeps(model, model.count(layers)):
        return DenseChain(model.programme, offers.dense_form, marks, layers, rng)
    if not (local or model.is_small) and model.counts_form:
        return LinkChain(model.programme, model.counts_form, marks, layers, rng)
    return SparseChain(model.programme, offers.pairs, offers.swaps, marks, layers, model.value(layers), rng)


def _prefers_sweeps(model: ChainModel, count: float) -> bool:
    n, possible = model.space.n, model.proposals.dense_form and model.source.is_linear
    return (
        bool(possible)
        and n <= MAX_DENSE_VERTICES
        and (n <= _ALWAYS_SWEPT or _ALWAYS_SWEPT * count > comb(n, 2))
    )


def suited(model: ChainModel, chain: Chain, count: float) -> Chain:
    """The chain, or its twin of the kind that suits the density it has reached."""
    if isinstance(chain, FacetChain) or _prefers_sweeps(model, count) == isinstance(chain, DenseChain):
        return chain
    twin = new_chain(model, chain.layers(), np.random.default_rng(chain.stream))
    twin.window = chain.window
    return twin


def survey(
    model: ChainModel,
    layers: list[np.ndarray],
    tries: int,
    rng: np.random.Generator,
    hamiltonian: Hamiltonian | None = None,
) -> tuple[np.ndarray, ...]:
    """See `SparseChain.survey`."""
    x = np.zeros(model.inner.size)
    chain = SparseChain(model.programme, model.proposals.pairs, None, model.symmetry.marks, layers, x, rng)
    if hamiltonian:
        chain.tune(hamiltonian)
    return chain.survey(tries)


def random_layers(model: ChainModel, density: float, rng: np.random.Generator) -> list[np.ndarray]:
    """The base, with this share of the lowest free dimension's candidates."""
    n = len(model.stats.frame.labels)
    if not model.lowest:
        return [np.flatnonzero(rng.random(n) < density).astype(np.int32)[:, None]]
    return [*model.base, model.bounds.filled(model.base[-1], density, rng)]


def check_changes(model: ChainModel, chain: Chain) -> None:
    """A user's change statistic must add up to the term's value."""
    suspects = [(term, each, place) for term, each, place in model.inner if term.source and not each.weights]
    if not suspects or not isinstance(chain, SparseChain | FacetChain):
        return
    c = (model.seen if isinstance(model, FacetModel) else model.programme.complex)(chain.layers())
    for term, statistic, place in suspects:
        if not np.allclose(chain.x[place], value := statistic.value(c), rtol=1e-6, atol=1e-6):
            raise InputError(
                f"the change statistic of {term.name} does not match its value: the changes add up to "
                f"{chain.x[place].tolist()} on a complex where the value is {value.tolist()}"
            )
        if statistic.symmetric and isinstance(
            chain, SparseChain
        ):  # draws are relabelled on the strength of it
            check_symmetry(term, statistic, [c], np.random.default_rng(0))


def chain_at_count(model: ChainModel, count: int, rng: np.random.Generator) -> Chain:
    """From that many of the lowest free simplices, at random."""
    *lower, rows = random_layers(model, min((count + 10 * count**0.5 + 10) / model.capacity, 1), rng)
    rows = model.bounds.free(rows)
    return new_chain(
        model, [*lower, model.bounds.with_kept(rows[np.sort(rng.permutation(len(rows))[:count])])], rng
    )


def expected_defects(model: ChainModel, layers: list[np.ndarray], hamiltonian: Hamiltonian) -> float:
    """The total weight of a complex's neighbours, beside its own."""
    changes, present, stands_for = survey(
        model, layers, int(min(20_000, 2e6 / model.inner.size)), np.random.default_rng(0)
    )
    rises = (1 - 2 * present) * (changes @ hamiltonian.gradient(model.value(layers)))
    return float(stands_for @ np.exp(-rises.clip(min=-50)))
