from .errors import ConvergenceError as ConvergenceError
from .errors import InfeasibleError as InfeasibleError
from .family import Family as Family
from .family import Pooled as Pooled
from .solution import Solution as Solution
from .solving import solve as solve
from .solving import solve_many as solve_many
from .table import Table as Table
