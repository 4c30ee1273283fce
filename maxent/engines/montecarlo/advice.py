"""What to try when chains have failed. Only what applies to this model, and has not been tried, is offered."""

from collections.abc import Iterator

from maxent import work
from maxent.engines.montecarlo.chains.chain_model import ChainModel
from maxent.engines.montecarlo.recomputing import kernel_advice
from maxent.engines.montecarlo.saturation import remedy, saturated
from maxent.models.model import Model
from maxent.models.problem import Problem

_STIFF = 0.1  # such a τ already holds a count to within a few units
_MORE_EFFORT = 4  # halves the errors; a smaller step seldom changes the outcome


def advice(problem: Problem, out_of_work: bool = False) -> str:
    """Sentences to append to an error, each after ". "; or nothing. `out_of_work` if the budget ended the fit."""
    problem = problem.stated
    options, sentences = list(alternatives(problem, out_of_work)), []
    if found := saturated(problem):
        sentences += [f"Note that {'; '.join(each.evidence for each in found)}", remedy(problem, found)]
    if options:
        sentences.append(f"Try {', or '.join(options)}")
    return "".join(f". {each}" for each in sentences)


def alternatives(problem: Problem, out_of_work: bool = False) -> Iterator[str]:
    model, has_data = problem.model, bool(problem.groups[0].observed)
    stats = model.stats
    if _has_layers(model):
        if has_data:
            yield "layered=True (Δ, each dimension given the one below)"
        elif stats.counts_only:
            yield "layered probabilities in place of targets (Delta, which needs no chains)"
    if model.taper:
        if model.taper.tau.max() < _STIFF:
            yield "a larger τ, as taper={term: τ}"
        yield "no taper (phases are then solved as a mixture)"
    elif len(problem.groups) == 1 and not (stats.per_vertex | stats.is_covariate).all():
        yield "taper=True in fit or solve (which constrains the spread too)"
    if triangles := _triangle_counts(model):
        yield f"gw_s_star in place of {' and '.join(triangles)}"
    if out_of_work:
        more = f"effort={_MORE_EFFORT * work.effort():g} (which allows more work)"
        yield kernel_advice(ChainModel(model.by_class)) or more


def _has_layers(model: Model) -> bool:
    """Whether the terms fall in several dimensions, and leave none between them empty."""
    space = model.space
    tops = (space.max_dim if term.reads is None else term.reads for term in model.stats.terms)
    dims = {min(max(top, space.fixed_dim + 1), space.max_dim) for top in tops}
    if any(term.by_layer for term in model.stats.terms):
        dims = set(space.free_dims)
    return not (space.flag or space.margins) and len(dims) > 1 and len(dims) == max(dims) - min(dims) + 1


def _triangle_counts(model: Model) -> list[str]:
    """The terms that count the triangles of a free graph."""
    return [
        term.name
        for term, statistic, _ in model.stats
        if model.space.fixed_dim < 1
        and [
            (part.dim, part.boundary or model.space.flag, part.constant is None)
            for part in statistic.weights or ()
        ]
        == [(2, True, False)]
    ]
