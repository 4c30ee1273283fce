"""What every numba kernel shares: the decorator, bit counting, random numbers, a search and a hash table."""

import hashlib
import sys
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from types import FunctionType
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils, event
from numba.cpython.unsafe import numbers
from numba.extending import intrinsic


class _Notice(event.Listener):
    """Explains the one long wait. numba raises its event only where the cache has nothing."""

    given = False

    def on_start(self, started: event.Event) -> None:
        module = started.data["dispatcher"].py_func.__module__ or ""
        if not self.given and module.startswith(("maxent.", "observables.")):
            self.given = True
            print(
                "Compiling for this machine, which can take half a minute. Later runs reuse it.",
                file=sys.stderr,
            )

    def on_end(self, ended: event.Event) -> None:
        pass


event.register("numba:compile", _Notice())


@cache
def _digest(folder: Path) -> bytes:
    sources = (path.read_bytes() for path in sorted(folder.glob("*.py")))
    return hashlib.sha256(
        b"".join(each for each in sources if b"@kernel" in each or b"@inlined" in each)
    ).digest()


def stamped(function: Any) -> Any:
    """A copy whose name, and so whose cache file, changes with the helpers that it may call.

    numba watches only a function's own file, so an upgrade could otherwise leave old helpers running.
    """
    here = Path(__file__).parent
    digests = map(
        _digest, (here, here / "chain", here / "complexes", Path(function.__code__.co_filename).parent)
    )
    copy = FunctionType(
        function.__code__, function.__globals__, None, function.__defaults__, function.__closure__
    )
    copy.__qualname__ = f"{function.__qualname__}_{hashlib.sha256(b''.join(digests)).hexdigest()[:8]}"
    return copy


def kernel(function: Callable[..., Any] | None = None, **options: Any) -> Any:
    """Compile on first use, release the GIL, and keep the machine code on disk.

    A hot loop that allocates nothing passes `_nrt=False`, which drops numba's reference counting.
    """
    if function is None:
        return partial(kernel, **options)
    options = {"nogil": True, "error_model": "numpy", **options}
    try:
        return numba.njit(cache=True, **options)(stamped(function))
    except RuntimeError:  # numba found no folder it can write to
        return numba.njit(**options)(function)


def inlined(function: Callable[..., Any]) -> Any:
    """A small helper that is pasted into the kernels that call it."""
    return kernel(function, forceinline=True, _nrt=False)


def _popcount(typing_context: Any, word: Any) -> Any:
    """The number of bits set in a 64-bit word."""
    return numba.int64(word), lambda context, builder, signature, args: builder.ctpop(args[0])


def _prefetch(typing_context: Any, array: Any, place: Any) -> Any:
    """Begin to load an entry of a contiguous array, counted flat, and do not wait for it."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        entry = builder.gep(context.make_array(array)(context, builder, args[0]).data, [args[1]])
        pointer, word = ir.IntType(8).as_pointer(), ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [pointer, word, word, word])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [builder.bitcast(entry, pointer), word(0), word(3), word(1)])

    return numba.void(array, numba.int64), generate


popcount: Any = intrinsic(_popcount)
prefetch: Any = intrinsic(_prefetch)
trailing_zeros: Any = numbers.trailing_zeros


@inlined
def mix(word: np.uint64) -> np.uint64:
    """The SplitMix64 finaliser: a bijection of 64-bit words that scatters nearby ones."""
    word = (word ^ (word >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    word = (word ^ (word >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return word ^ (word >> np.uint64(31))


def random_stream(rng: np.random.Generator) -> np.ndarray:
    """State for `uniform`, which costs a kernel a fraction of what a numpy Generator does."""
    return rng.bit_generator.random_raw(1)


@inlined
def uniform(stream: np.ndarray) -> float:
    """The next SplitMix64 number, in [0, 1)."""
    stream[0] += np.uint64(0x9E3779B97F4A7C15)
    return np.int64(mix(stream[0]) >> np.uint64(11)) * 2.0**-53


@inlined
def first_not_below(ordered: Any, low: int, high: int, value: Any) -> int:
    """Binary search in ordered[low:high]."""
    while low < high:
        middle = (low + high) >> 1
        if ordered[middle] < value:
            low = middle + 1
        else:
            high = middle
    return low


@inlined
def slot_of(keys: Any, mask: int, key: np.uint64) -> np.int64:
    """Where a well-mixed key is, or would go, in an open-addressing table of mask + 1 slots; 0 marks a free one."""
    slot = np.int64(key) & mask
    while keys[slot] != key and keys[slot]:
        slot = (slot + 1) & mask
    return slot


@inlined
def store(keys: Any, values: Any, mask: int, key: np.uint64, value: Any) -> None:
    slot = slot_of(keys, mask, key)
    keys[slot], values[slot] = key, value


@inlined
def forget(keys: Any, ids: Any, mask: int, key: np.uint64) -> None:
    """Free the key's slot, whose id becomes −1, and pull back later keys so that no search meets a false gap."""
    gap = slot = slot_of(keys, mask, key)
    while True:
        slot = (slot + 1) & mask
        if not keys[slot]:
            break
        if (slot - np.int64(keys[slot])) & mask >= (slot - gap) & mask:
            keys[gap], ids[gap], gap = keys[slot], ids[slot], slot
    keys[gap], ids[gap] = 0, -1
