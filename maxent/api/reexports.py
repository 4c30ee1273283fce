"""Names from the other two packages that users reach as `maxent.Name`."""

from observables.complexes.complex import Complex
from observables.complexes.groups import Groups
from observables.errors import InputError, TooLargeError
from solvers.errors import ConvergenceError, InfeasibleError

__all__ = ["Complex", "ConvergenceError", "Groups", "InfeasibleError", "InputError", "TooLargeError"]
