"""The two ways in which there is no θ to report."""


class InfeasibleError(ValueError):
    """No distribution on the sample space has these means."""


class ConvergenceError(RuntimeError):
    """The solver stalled or the chains disagree, so no estimate can be trusted."""
