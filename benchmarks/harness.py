"""Timing helpers that the benchmark scripts share."""

import json
import multiprocessing
import os
import subprocess
import sys
import textwrap
import time
from pathlib import Path

DATA = Path(os.environ.get("MAXENT_TEST_DATA", Path(__file__).parents[2] / "shared" / "data"))
"""The folder of public data sets, which is not part of the repository."""

_CHILD = """
import json, time
{setup}
start = time.perf_counter()
{code}
seconds = time.perf_counter() - start
peak = next(line for line in open("/proc/self/status") if line.startswith("VmHWM"))
print(json.dumps([seconds, int(peak.split()[1]) / 2**20]))
"""


def timed(function):
    """Seconds taken, and the result."""
    start = time.perf_counter()
    result = function()
    return time.perf_counter() - start, result


def best(function, repeats=3):
    """The least of several timings, which leaves out compiling."""
    return min(timed(function)[0] for _ in range(repeats))


def fresh(code, setup="import maxent", **environment):
    """Seconds that `code` takes in a new process, and that process's peak memory in GB (on Linux)."""
    script = _CHILD.format(setup=textwrap.dedent(setup), code=textwrap.dedent(code))
    done = subprocess.run(
        [sys.executable, "-c", script], env=os.environ | environment, stdout=subprocess.PIPE, check=True
    )
    return json.loads(done.stdout.splitlines()[-1])


def in_child(job, arguments, limit, check_limit):
    """Seconds, outcome and check, from a `job(send, *arguments)` that is stopped at the time limits."""
    context = multiprocessing.get_context("spawn")  # a fork can deadlock once JAX has threads
    ear, mouth = context.Pipe(duplex=False)
    child = context.Process(target=job, args=(mouth.send, *arguments))
    child.start()
    mouth.close()
    seconds, outcome = timed(lambda: _heard(ear, limit))
    check = _heard(ear, check_limit) if outcome != "out of time" else ""
    child.kill()
    child.join()
    return seconds, outcome, check


def _heard(ear, limit):
    try:
        return ear.recv() if ear.poll(limit) else "out of time"
    except EOFError:
        return ""


def report(job, seconds, peer=None, peer_seconds=None, gigabytes=None):
    line = f"{job:<66}{seconds:>9.3g} s"
    if gigabytes is not None:
        line += f"{gigabytes:>7.2f} GB"
    if peer:
        line += f"   {peer}: {peer_seconds:.3g} s, {peer_seconds / seconds:.3g} times ours"
    print(line, flush=True)


def run(*benchmarks):
    """Run them all, or those named on the command line."""
    for benchmark in benchmarks:
        if len(sys.argv) == 1 or benchmark.__name__ in sys.argv[1:]:
            benchmark()
