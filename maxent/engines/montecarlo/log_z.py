"""ln Z of a phase, by thermodynamic integration along a `Path` from independent simplices of the same density."""

from __future__ import annotations

from contextlib import suppress

import numpy as np
from numpy.polynomial import legendre
from scipy import sparse
from scipy.optimize import brentq
from scipy.special import bdtr, expit, softmax

from maxent import work
from maxent.engines.independent.engine import Independent
from maxent.engines.independent.logistic import leaning
from maxent.engines.montecarlo.chains.chain import EVERYWHERE, Chain
from maxent.engines.montecarlo.chains.chain_model import INFINITE, ChainModel
from maxent.engines.montecarlo.chains.hamiltonian import Hamiltonian
from maxent.engines.montecarlo.chains.moves import COUNT, PENALTY, SHAPE
from maxent.engines.montecarlo.chains.parallel import branched, each_chain
from maxent.engines.montecarlo.chains.sampler import expected_defects, new_chain, random_layers
from maxent.engines.montecarlo.chains.settings import INTEGRATION
from maxent.engines.montecarlo.path import Path, levelled
from maxent.engines.montecarlo.phase import Phase
from maxent.spaces.space import Space
from observables.complexes.filling import candidates
from observables.complexes.rows import locate
from observables.terms.counts import f
from observables.terms.statistics import Statistics
from observables.terms.term import Statistic, Weights
from solvers.errors import ConvergenceError


def _reference(phase: Phase, hamiltonian: Hamiltonian, count: float) -> tuple[float, float]:
    """The field that gives about `count` independent simplices, and their ln Z within its window."""
    model = phase.model
    whole, normal = model.reference, model.normal - model.coupled_normal
    family, sketch = whole.restrict(normal), whole.sketch.restrict(normal)
    theta = (hamiltonian.theta - INFINITE * model.normal) * model.independent
    forced = free = 0.0
    for block in whole.blocks():
        lean = leaning(block.weights, normal)
        forced, free = forced + block.trials @ (lean < 0), free + block.trials @ (lean == 0)
    if not free:
        return 0.0, family.log_z_and_mean(theta)[0]
    count = np.clip(count - forced, 0.25, free - 0.25)
    field = _field(sketch.weights @ theta, sketch.trials, count) if sketch.trials.sum() > 0.5 else 0.0
    log_z = -field * forced + sum(
        block.trials @ np.logaddexp(0, -(block.weights @ theta) - field) - theta @ block.offset
        for block in family.blocks()
    )
    low, high = (np.clip(edge - forced, -1, free) for edge in (phase.window[0] - 1, phase.window[1]))
    below = [
        bdtr(edge, int(free), count / free) if 0 <= edge < free else float(edge >= 0) for edge in (low, high)
    ]
    return field, float(log_z + np.log(below[1] - below[0]))


def is_mild(model: ChainModel, theta: np.ndarray) -> bool:
    return not model.normal.any() and Path(model, model.hamiltonian(theta), 0).strength < INTEGRATION.mild


def _ordered_path(
    phase: Phase, theta: np.ndarray, rng: np.random.Generator
) -> tuple[Phase, Path, float] | None:
    """For a phase that is complete in its low dimensions, or keeps to a motif: the same phase with the statistics
    that its path needs, the path, and ln Z at its start."""
    model, layers, frame = phase.model, phase.chains[0].layers(), phase.model.stats.frame
    if model.bounds:
        return None
    full, pivot, n = (
        random_layers(model, 1, rng) if phase.count > model.capacity / 2 else [],
        model.lowest,
        len(frame.labels),
    )
    while (
        0 < pivot < min(model.dims[-1], len(layers), len(full))
        and len(layers[pivot]) >= INTEGRATION.complete * len(full[pivot])
        and phase.window[1] >= model.capacity
    ):
        full, pivot = [*full, candidates(full[-1], n)], pivot + 1
    motif = phase.rival.motif if phase.rival and pivot == model.lowest and phase.is_anchored else None
    if (pivot == model.lowest and not motif) or model.normal.any() or not pivot:
        return None
    counted = Statistics.of([f(dim) for dim in model.dims], frame)
    if motif:
        inside = Weights(
            pivot,
            lambda rows: sparse.csr_array(1.0 * (locate(motif.rows, rows, n) >= 0)[:, None]),
            support=motif.rows,
        )
        counted += Statistics.measuring([Statistic.linear(["in the motif"], frame, [inside])], frame)
    wider = ChainModel(model.source.padded(model.stats + counted, 0))
    hamiltonian, first = wider.hamiltonian(np.pad(theta, (0, counted.size))), model.stats.size
    twin = Phase(
        wider, [new_chain(wider, each.layers(), rng) for each in phase.chains[:2]], phase.budget, phase.window
    )
    twin.tau_int, twin.records = (
        phase.tau_int,
        twin.run(hamiltonian, 16, max(phase.tau_int / 4, 0.5), tune=True),
    )

    below = model.space.base if pivot == model.lowest else model.programme.complex(full[:-1])
    family = Independent(Space.around(below, pivot - 1, pivot), wider.inner).family
    plain, axes = hamiltonian.theta * wider.independent_at(pivot), np.eye(wider.inner.size)
    count = axes[first + pivot - model.lowest]
    classes = [axes[first + counted.size - 1], count - axes[first + counted.size - 1]] if motif else [count]
    mean, fields = twin.records[..., :COUNT].mean(axis=(0, 1)), 0 * plain
    weights, trials = family.sketch.weights, family.sketch.trials
    for each in classes:
        fields += each * _field(weights @ plain, trials * (weights @ each), mean @ each)
    defects = np.sign(np.array(model.dims) - pivot) @ axes[first : first + len(model.dims)]
    holes = sum(map(len, full[model.lowest : pivot]))
    path = Path(wider, hamiltonian, 0, 0, pivot, fields, defects, holes)
    return twin, path, family.log_z_and_mean(plain + fields)[0] + (motif.arrangements if motif else 0)


def _field(energies: np.ndarray, trials: np.ndarray, count: float) -> float:
    """The further cost at which about `count` of these independent simplices are present."""
    count, reach = np.clip(count, 0.25, trials.sum() - 0.25), abs(energies).max() + 60
    return brentq(lambda field: trials @ expit(-energies - field) - count, -reach, reach)


def _one_complex(
    phase: Phase, hamiltonian: Hamiltonian, rng: np.random.Generator
) -> tuple[list[np.ndarray] | None, float]:
    """The complex to which the phase may keep, and its neighbours' weight. A path would never see such a phase move."""
    model, is_full = phase.model, phase.count > phase.model.capacity / 2
    if phase.rival and phase.rival.layers and phase.defects < INTEGRATION.dilute:
        return phase.rival.layers, phase.defects
    is_at_end = abs(phase.count - is_full * model.capacity) < INTEGRATION.dilute
    if not is_at_end or model.normal.any() or (is_full and len(model.dims) > 1):
        return None, np.inf
    layers = random_layers(model, is_full, rng)
    return layers, expected_defects(model, layers, hamiltonian)


def log_partition(
    phase: Phase, theta: np.ndarray, rng: np.random.Generator, rough: bool = False
) -> tuple[float, float]:
    """ln Z and its standard error, for about the work that the phase's sample took; or a `rough` look."""
    model, hamiltonian = phase.model, phase.model.hamiltonian(theta)
    anchored = phase.rival and phase.rival.arrangements if phase.is_anchored else 0
    layers, defects = _one_complex(phase, hamiltonian, rng)
    if layers and defects < INTEGRATION.dilute:
        x = model.value(layers)
        energy = hamiltonian.energy(x) + hamiltonian.vertex_penalty(layers) - INFINITE * x @ model.normal
        return (anchored or 0) + defects - energy, float(
            np.hypot(defects / 3, INTEGRATION.anchor_error * bool(anchored))
        )
    work.status("Integrating ln Z")
    if ordered := _ordered_path(phase, theta, rng):
        log_z, error = integral(*ordered, rng, rough)
        return log_z, float(np.hypot(error, INTEGRATION.anchor_error * bool(anchored)))

    is_plain = phase.window == EVERYWHERE and len(model.dims) == 1 and model.source.is_linear

    def starting_at(count: float) -> tuple[float, float]:
        field, reference = _reference(phase, hamiltonian, count)
        path = Path(model, hamiltonian, field, phase.records[0, -1, :COUNT] @ model.coupled_normal)
        if is_plain and not model.normal.any():
            path = levelled(path, phase.records.reshape(-1, phase.records.shape[-1]))
        return integral(phase, path, reference, rng, rough, cost=count / phase.count if count else 1)

    # A clustered phase melts at its own density, but not on the way from a greater one.
    denser = INTEGRATION.denser * phase.count
    if phase.window[0] > 0 and len(model.dims) == 1 and denser < min(phase.window[1], model.capacity) / 2:
        with suppress(ConvergenceError):
            return starting_at(denser)
    return starting_at(phase.count)


def log_partition_on_facets(phase: Phase, theta: np.ndarray, rng: np.random.Generator) -> tuple[float, float]:
    """In a configuration space, from the uniform law."""
    model, margins = phase.model, phase.model.space.margins
    level = phase.records[0, -1, :COUNT] @ model.normal
    work.status("Integrating ln Z")
    path = Path(model, model.hamiltonian(theta), 0, level, pivot=1, defects=0 * theta, is_slow=True)
    return integral(phase, path, np.log((margins and margins.known_size) or 1), rng, rough=False)


def allowance(phase: Phase) -> float:
    """The most work that an integral gets."""
    budget, sample = phase.budget, phase.wanted_size * phase.tau_int * phase.chains[0].sweep
    least = max(INTEGRATION.least_work / budget.spaces, INTEGRATION.work_per_simplex * phase.count)
    return min(max(INTEGRATION.samples * sample, budget.precision * least), budget.limit / 10)


def integral(
    phase: Phase, path: Path, reference: float, rng: np.random.Generator, rough: bool, cost: float = 1
) -> tuple[float, float]:
    """One chain walks the path each way; if they disagree, it has crossed a phase transition.

    A sweep on the way takes `cost` times the work of the phase's own.
    """
    tolerance = None if rough else INTEGRATION.tolerance(phase.count)
    effort = (phase.integration_work or allowance(phase)) * (INTEGRATION.plain if path.bend else 1)
    sweeps = effort / phase.chains[0].sweep / cost
    for order in (4,) if tolerance is None else (14 if sweeps > 4000 else 7, 40 if sweeps > 4000 else 14):
        even, weights = legendre.leggauss(order)
        nodes, stretch = path.spaced((even + 1) / 2)
        weights = weights * stretch / (weights @ stretch)
        lengths = np.full(
            order,
            INTEGRATION.batches
            if tolerance is None
            else int(np.clip(sweeps / order / 8, 2 * INTEGRATION.batches, 32 + 4 * phase.tau_int)),
        )
        batches, work = _walk(phase, path, nodes, lengths, rng)
        if tolerance is not None:
            noise = batches.std(axis=(0, 2), ddof=1) * np.sqrt(lengths / INTEGRATION.batches)
            spread = weights * np.convolve(np.pad(noise, 1, "edge"), [0.25, 0.5, 0.25], "valid")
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
        roughness = (abs(highest @ (means - weights @ means)) - 3 * np.sqrt(highest**2 @ variances)).max(
            initial=0
        )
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
        scaled = records * np.where(np.arange(-records.shape[1], 0) == PENALTY, t, 1)
        found[node] = chances @ path.slope(t, scaled) - means[node]
    return found


def _walk(
    phase: Phase, path: Path, nodes: np.ndarray, lengths: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Batch means of ∂H/∂t, shaped (directions, nodes, batches); and each node's work per sweep."""
    model, burn_in = phase.model, 3 + phase.tau_int
    upward = [] if path.pivot else random_layers(model, phase.count / max(model.capacity, 1), rng)
    inside = upward and phase.window[0] <= model.count(upward) <= phase.window[1]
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
            for _ in range(INTEGRATION.most_waits * path.is_slow):
                early, late = np.split(path.slope(nodes[node], chain.run(hamiltonian, 16, burn_in / 16)), 2)
                if abs(early.mean() - late.mean()) <= late.std():
                    break
            records = chain.run(
                hamiltonian, INTEGRATION.batches * each, lengths[node] / (INTEGRATION.batches * each)
            )
            found[node, :-1] = path.slope(nodes[node], records).reshape(INTEGRATION.batches, -1).mean(axis=1)
            found[node, -1] = (chain.work - begun) / (lengths[node] + burn_in)
        return found

    found = np.array(each_chain(task, chains, lengths.sum() * chains[0].sweep))
    return found[..., :-1], found[..., -1].sum(axis=0)
