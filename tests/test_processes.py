"""What only a new process shows."""

import os
import subprocess
import sys


def run(code, **environment):
    return subprocess.run(
        [sys.executable, "-c", code], env=os.environ | environment, capture_output=True, text=True, check=True
    )


def test_no_global_state_changes():
    code = """
import random, jax, numpy as np
def state():
    return dict(jax.config.values), random.getstate(), str(np.random.get_state(legacy=False)), np.geterr()
before = state()
import maxent, observables, solvers
[getattr(package, name) for package in (maxent, observables, solvers) for name in package.__all__]
maxent.solve(maxent.Space(4), {"f(1)": 4, "f(2)": 1}, solver="lbfgs")
print(state() == before)
"""
    assert run(code).stdout == "True\n"


def test_help_loads_no_numerical_library():
    code = "import sys, maxent.command; print({'numpy', 'pandas', 'numba', 'jax'} & set(sys.modules))"
    assert run(code).stdout == "set()\n"


def test_compiling_is_announced_and_happens_once(tmp_path):
    code = """
from numba.core import event
import maxent
with event.install_recorder("numba:run_pass") as passes:
    maxent.Ensemble(maxent.Space(40, 1), {"f(1)": 3, "gw_s_star(0.5)": -0.2}).sample(1, seed=1)
print(bool(passes.buffer))
"""
    first, second = (run(code, NUMBA_CACHE_DIR=str(tmp_path)) for _ in range(2))
    assert (first.stdout, first.stderr.count("Compiling")) == ("True\n", 1)
    assert (second.stdout, second.stderr) == ("False\n", "")
