from .errors import ConvergenceError as ConvergenceError
from .errors import InfeasibleError as InfeasibleError
from .families.family import Family as Family
from .families.family import Pooled as Pooled
from .families.table import Table as Table
from .solution import Solution as Solution
from .solving import solve as solve
from .solving import solve_many as solve_many
