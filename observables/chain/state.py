"""The mutable complex as kernels see it: one record of counts and raw pointers, passed as `c`.

Raw pointers let separately compiled kernels call one another for a nanosecond or two, and stay cached
on disk. `MutableComplex` owns the arrays behind them. Simplices above vertices have ids, edges first.
An edge is found in its ends' lists. Above dimension 1, all are also `keyed` by the sum of their vertices' salts.
"""

from typing import Any, TypeAlias

import numba
import numpy as np
from llvmlite import ir
from numba.extending import intrinsic, models, register_model

from observables.compiled import inlined, slot_of, trailing_zeros, uniform

State: TypeAlias = Any
LANES = 16

POINTERS: dict[str, Any] = {
    "simplex": np.int32,  # the proposal's vertices, in no order
    "common": np.int32,  # for an edge, the neighbours of both its ends
    "sides": np.int32,  # and the ids of the two edges to each of those
    "data": np.float64,  # the running kernel's own numbers
    "delta": np.float64,  # the change in each component; `touched` lists those that are `marked`
    "touched": np.int32,
    "marked": np.uint8,
    "scratch": np.int32,
    "count": np.int64,  # by dimension: simplices present, first id, and where its vertices start
    "first": np.int64,
    "corner_start": np.int64,
    "corners": np.int32,
    "order": np.int32,  # each dimension's ids, those in use first; `slot` is the inverse
    "slot": np.int32,
    "cofaces": np.int32,
    "partners": np.int32,  # closed triangles on each edge
    "place": np.int32,  # where each edge stands in its two ends' lists
    "salt": np.uint64,
    "keys": np.uint64,  # the hash table; 0 is a free slot
    "ids": np.int32,
    "alive": np.uint8,
    "degree": np.int32,
    "start": np.int64,  # each vertex's list in the pool of `neighbours` and their `edges`
    "room": np.int32,
    "neighbours": np.int32,
    "edges": np.int32,
    "hints": np.uint64,  # for each vertex, the `hint` of every neighbour, and maybe of some former ones
    "bits": np.uint64,  # rows of the adjacency matrix, `words` long: every vertex's if they are few, else the hubs'
    "row": np.int32,  # where each vertex's row starts, or -1
    "links": np.uint64,  # the adjacency matrix among `common`, once `linked`
    "random": np.uint64,  # the chain's stream
}
NUMBERS: dict[str, Any] = {
    "n": np.int64,
    "size": np.int64,  # of the proposal
    "present": np.int64,  # 1 if the proposal is in the complex now
    "shared": np.int64,  # the length of `common`
    "linked": np.int64,
    "entries": np.int64,  # the length of `touched`
    "offset": np.int64,  # the running kernel's first component, how many it has, and its factor
    "width": np.int64,
    "scale": np.float64,
    "keyed": np.int64,
    "mask": np.int64,
    "words": np.int64,
    "pool_used": np.int64,
    "pool_size": np.int64,
    "work": np.int64,  # roughly, simplices visited so far
    "halt": np.int64,  # set to make a chain return to Python
    "falling": np.int64,  # 1 while edges are being removed, 0 while they are being added
}
HEADER = np.dtype([*((name, np.uint64) for name in POINTERS), *NUMBERS.items()])

_TYPES = [numba.types.CPointer(numba.from_dtype(kind)) for kind in POINTERS.values()]
_TYPES += [numba.from_dtype(kind) for kind in NUMBERS.values()]


class _PointerRecord(numba.types.Record):
    dtype = HEADER  # numba would derive this itself, but numpy has no pointer type


register_model(_PointerRecord)(models.RecordModel)
STATE = _PointerRecord(
    [
        (name, {"type": kind, "offset": 8 * i})
        for i, (name, kind) in enumerate(zip([*POINTERS, *NUMBERS], _TYPES, strict=True))
    ],
    HEADER.itemsize,
    aligned=True,
)


def _pointer_cast(target: Any) -> Any:
    def cast(typing_context: Any, address: Any) -> Any:
        return target(numba.int64), lambda context, builder, _, args: builder.inttoptr(
            args[0], context.get_value_type(target)
        )

    return intrinsic(cast)


def _call(typing_context: Any, address: Any, c: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        function = ir.FunctionType(ir.DoubleType(), [args[1].type])
        return builder.call(builder.inttoptr(args[0], function.as_pointer()), [args[1]])

    return numba.float64(numba.int64, STATE), generate


def _matches(typing_context: Any, numbers: Any, start: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        word = ir.IntType(32)
        lanes = ir.VectorType(word, LANES)
        block = builder.load(builder.bitcast(builder.gep(args[0], [args[1]]), lanes.as_pointer()), align=4)
        wanted = builder.insert_element(ir.Constant(lanes, None), args[2], word(0))
        wanted = builder.shuffle_vector(wanted, wanted, ir.Constant(lanes, None))
        equal = builder.bitcast(builder.icmp_signed("==", block, wanted), ir.IntType(LANES))
        return builder.zext(equal, ir.IntType(64))

    return numba.int64(numbers, numba.int64, numba.int32), generate


matches: Any = intrinsic(_matches)
"""matches(numbers, start, value): a bit for each of the next `LANES` numbers that equals the value, all at once."""
state_at: Any = _pointer_cast(STATE)
numbers_at: Any = _pointer_cast(numba.types.CPointer(numba.float64))
call: Any = intrinsic(_call)
"""call(address, c): run the compiled change statistic at that address."""


@inlined
def random_below(c: State, limit: int) -> np.int64:
    return np.int64(uniform(c.random) * limit)


@inlined
def key_of(c: State) -> np.uint64:
    """The proposal's key."""
    key = c.salt[c.simplex[0]]
    for i in range(1, c.size):
        key += c.salt[c.simplex[i]]
    return key


@inlined
def find(c: State, key: np.uint64) -> int:
    """The id of the simplex with this key, or -1."""
    return c.ids[slot_of(c.keys, c.mask, key)]


@inlined
def _position(c: State, u: int, v: int) -> int:
    """Where the edge stands in u's list, or in v's if that is far shorter; -1 if they are not joined."""
    if c.degree[u] > LANES and c.degree[u] > 4 * c.degree[v]:
        u, v = v, u
    start, end = c.start[u], c.start[u] + c.degree[u]
    found = matches(c.neighbours, start, v)
    while start + LANES < end and not found:
        start += LANES
        found = matches(c.neighbours, start, v)
    position = start + trailing_zeros(found | 1 << LANES)
    return position if position < end else -1


@inlined
def edge_id(c: State, u: int, v: int) -> int:
    """For an edge that is present."""
    return c.edges[_position(c, u, v)]


@inlined
def hint(vertex: int) -> np.uint64:
    return np.uint64(1) << np.uint64(vertex & 63)


@inlined
def row_of(c: State, vertex: int) -> int:
    return c.row[vertex] if c.words else -1


@inlined
def adjacent(c: State, u: int, v: int) -> bool:
    return adjacent_by(c, row_of(c, u), u, v)


@inlined
def adjacent_by(c: State, row: int, u: int, v: int) -> bool:
    """For a loop over v, with u's row looked up beforehand."""
    if row >= 0:
        return bool(c.bits[row + (v >> 6)] >> np.uint64(v & 63) & np.uint64(1))
    return bool(c.hints[u] & hint(v)) and _position(c, u, v) >= 0


@inlined
def corner(c: State, dim: int, simplex: int) -> int:
    """Where the vertices of the simplex with this id start in `corners`."""
    return c.corner_start[dim] + (simplex - c.first[dim]) * (dim + 1)


@inlined
def find_common(c: State) -> None:
    """Fill `common` and `sides` for the proposed edge, from its end with fewer neighbours."""
    c.shared = c.linked = 0
    if not c.hints[c.simplex[0]] & c.hints[c.simplex[1]]:
        return
    near = np.int64(c.degree[c.simplex[1]] < c.degree[c.simplex[0]])
    u, v, shared = c.simplex[near], c.simplex[1 - near], 0
    start, row = c.start[u], row_of(c, v)
    for position in range(start, start + c.degree[u]):
        w = c.neighbours[position]
        c.common[shared], c.sides[2 * shared + near] = w, c.edges[position]
        shared += adjacent_by(c, row, v, w)
    for i in range(shared):
        c.sides[2 * i + 1 - near] = edge_id(c, v, c.common[i])
    c.shared = shared
    c.work += (shared >> 1) + (c.degree[u] >> 4)


@inlined
def emit(c: State, component: int, value: float) -> None:
    """Add to the change in one of the running term's components."""
    index = c.offset + min(max(component, 0), c.width - 1)
    c.touched[c.entries] = index
    c.entries += 1 - c.marked[index]
    c.marked[index] = 1
    c.delta[index] += c.scale * value


@inlined
def clear_changes(c: State) -> None:
    for entry in range(c.entries):
        c.delta[c.touched[entry]], c.marked[c.touched[entry]] = 0.0, 0
    c.entries = 0
