"""One θ to find: a model on each space, and the target."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from maxent.models.basis import units
from maxent.models.conditioning import Setting
from maxent.models.model import Model
from maxent.models.taper import Taper, tapered_terms
from observables.complexes.complex import Complex
from observables.errors import InputError, TooLargeError
from solvers.holding import Held


class Group(NamedTuple):
    """A model, and the complexes observed in its space, if any."""

    model: Model
    observed: Sequence[Complex] = ()

    @property
    def copies(self) -> int:
        return len(self.observed) or 1


@dataclass(frozen=True, eq=False)
class Problem:
    """The target is summed over every observed complex."""

    groups: Sequence[Group]
    target: np.ndarray
    start: np.ndarray | None = None
    """A finite θ that is thought to be near the answer, such as that of a neighbouring target."""
    unreduced: Problem | None = None
    held: np.ndarray | None = None
    """Each θ that is given, and NaN for the rest."""
    given_centres: Sequence[np.ndarray] | None = None

    @classmethod
    def of_data(cls, groups: Sequence[Group]) -> Problem:
        return cls(
            groups, np.sum([model.stats.value(c) for model, observed in groups for c in observed], axis=0)
        )

    @property
    def model(self) -> Model:
        """The first; the others have the same components."""
        return self.groups[0].model

    @property
    def centres(self) -> Sequence[np.ndarray]:
        """Each group's share of the target, for one complex."""
        if len(self.groups) == 1:
            return [self.target / self.groups[0].copies]
        return self.given_centres or [
            np.mean([*map(model.stats.value, observed)], axis=0) for model, observed in self.groups
        ]

    @cached_property
    def has_gaps(self) -> bool:
        """Whether some simplex that the models would choose was not observed."""
        return any(
            len(c.missing[-1]) > model.space.fixed_dim + 1
            for model, observed in self.groups
            for c in observed
            if c.missing
        )

    @cached_property
    def holding(self) -> Held:
        return Held.none(len(self.target)) if self.held is None else Held(self.held)

    @property
    def decays(self) -> tuple[int, ...]:
        """The components that stand for decays which are to be fitted."""
        return tuple(place.start + 1 for _, each, place in self.model.stats if each.decay is not None)

    @property
    def stated(self) -> Problem:
        """In the user's own terms and units, for messages."""
        return self.unreduced or self

    @property
    def models(self) -> list[Model]:
        return [group.model for group in self.groups]

    @property
    def copies(self) -> list[int]:
        return [group.copies for group in self.groups]

    @property
    def settings(self) -> list[Setting]:
        return [(model.space, model.by_class.stats) for model in self.models]

    @property
    def by_class_target(self) -> np.ndarray:
        return self.model.ties.summed(self.target) if self.model.ties else self.target

    def refuse_past(self, limit: int, what: str) -> None:
        if (size := self.model.by_class.stats.size) > limit:
            raise TooLargeError(
                f"the model has {size:,} distinct parameters, past the limit of {limit:,} for {what}. Vertices with "
                "equal degrees and attributes count once, so coarser attributes help; gw_degree and gw_cofaces "
                "describe degrees with one parameter"
            )

    def with_models(self, models: Sequence[Model]) -> Problem:
        return replace(
            self,
            groups=[Group(model, group.observed) for model, group in zip(models, self.groups, strict=True)],
        )

    def tapered(self, choice: Any) -> Problem:
        """Around its own target; `choice` is as `Taper.of` takes it."""
        if not tapered_terms(choice, self.model.stats.terms):
            return self
        if self.has_gaps:
            raise InputError(
                "a taper is centred on the data's statistics, which missing simplices leave unknown"
            )
        stats, margins, centre = self.model.stats, self.model.space.margins, self.target / sum(self.copies)
        taper = Taper.of(
            choice, stats, centre, units(self.settings), margins.ceilings(stats) if margins else np.inf
        )
        if taper and choice is True:
            taper = replace(taper, tau=taper.tau * ~self.holding.mask)
        if taper and len(self.groups) > 1:
            raise InputError("a taper has one centre, so it needs complexes on one space; these differ")
        return self.with_models([replace(model, taper=taper) for model in self.models])

    def tied(self) -> Problem:
        held = self.holding.mask, np.nan_to_num(self.holding.values)
        is_alone = len(self.groups) == 1 and not self.has_gaps
        return self.with_models([self.model.tied(self.target, *held)]) if is_alone else self

    @property
    def by_class_held(self) -> np.ndarray:
        return self.model.ties.common(self.holding.values) if self.model.ties else self.holding.values

    @cached_property
    def reduced(self) -> Problem:
        """In a basis, data are measured again, since their totals have already lost the digits that matter."""
        groups = [Group(model.reduced, observed) for model, observed in self.groups]
        start = None if self.start is None else self.model.reduced_theta(self.start)
        held = self.by_class_held * (self.model.basis.back.diagonal() if self.model.basis else 1)
        if self.model.basis and groups[0].observed:
            return replace(Problem.of_data(groups), start=start, unreduced=self, held=held)
        return Problem(groups, self.model.reduced_values(self.target)[0], start, self, held)
