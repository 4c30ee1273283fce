"""The change in Σ score(T*) over closed triangles, when an edge (u, v) is added.

The data is the score of each T*, then the `reach`: the T* beyond which the score is constant. T* is at
least the spread of S* over a triangle's edges, which rules out most triangles when the reach is short.
"""

from observables.chain import view
from observables.chain.state import State, adjacent, edge_id
from observables.compiled import inlined

_BUCKETS, _SHORT_LIST, _SHORT_REACH = 64, 24, 8


def t_star_change(c: State) -> float:
    """The new triangles' scores, and the shift of each triangle (u, w, x) on an edge to a common neighbour w."""
    reach, change = int(c.data[c.n + 2]), 0.0
    for index in range(c.shared):
        change += c.data[_new_factor(c, index, reach)]
    for end in range(2):
        u, v, sorted_ = c.simplex[end], c.simplex[1 - end], False
        for index in range(c.shared):
            w, own = c.common[index], view.partners(c, index, end)
            if not own:
                continue
            if c.shared > 3 and reach < _SHORT_REACH and min(c.degree[u], c.degree[w]) > _SHORT_LIST:
                if not sorted_:
                    _sort_by_s_star(c, u)
                sorted_, found = True, _corners_by_bucket(c, u, w, own - reach, own + reach + c.present)
            else:
                found = _corners_by_scan(c, u, w, own - reach, own + reach + 1)
            for i in range(found):
                if c.scratch[i] != v:
                    change += _shift(c, u, v, w, c.scratch[i], own, reach)
    return change


@inlined
def _new_factor(c: State, index: int, reach: int) -> int:
    first, second, inner = view.partners(c, index, 0), view.partners(c, index, 1), 0
    if _spread(c.shared - 1, first, second) > reach:
        return reach + 1
    for other in range(c.shared):
        inner += adjacent(c, c.common[index], c.common[other])
    return c.shared - 1 + first + second - 3 * inner


@inlined
def _spread(a: int, b: int, c: int) -> int:
    return max(a, b, c) - min(a, b, c)


@inlined
def _corners_by_scan(c: State, u: int, w: int, least: int, most: int) -> int:
    """Start `scratch` with the third corners of triangles on (u, w), leaving out some whose S* is out of range."""
    few, many, found = (u, w, 0) if c.degree[u] < c.degree[w] else (w, u, 0)
    for position in range(c.start[few], c.start[few] + c.degree[few]):
        c.scratch[found] = x = c.neighbours[position]
        found += max(least, 1) <= c.partners[c.edges[position]] <= most and adjacent(c, many, x)
    c.work += c.degree[few] >> 4
    return found


@inlined
def _sort_by_s_star(c: State, u: int) -> None:
    """Chain u's edges by their S*: `scratch` gets the buckets' heads from n on, and then each edge's successor."""
    for bucket in range(_BUCKETS):
        c.scratch[c.n + bucket] = -1
    for place in range(c.degree[u]):
        head = c.n + (c.partners[c.edges[c.start[u] + place]] & (_BUCKETS - 1))
        c.scratch[c.n + _BUCKETS + place], c.scratch[head] = c.scratch[head], place
    c.work += c.degree[u] >> 5


@inlined
def _corners_by_bucket(c: State, u: int, w: int, least: int, most: int) -> int:
    found = 0
    for factor in range(max(least, 1), most + 1):
        place = c.scratch[c.n + (factor & (_BUCKETS - 1))]
        while place >= 0:
            position = c.start[u] + place
            c.scratch[found] = x = c.neighbours[position]
            found += (c.partners[c.edges[position]] == factor) & adjacent(c, w, x)
            place = c.scratch[c.n + _BUCKETS + place]
    return found


@inlined
def _shift(c: State, u: int, v: int, w: int, x: int, own: int, reach: int) -> float:
    """v becomes adjacent to two corners of (u, w, x); or to all three, if x is a common neighbour too."""
    twice = adjacent(c, v, x)
    if twice and x < w:
        return 0.0
    far = c.partners[edge_id(c, w, x)] - twice
    if abs(far - own) > reach:
        return 0.0
    near = c.partners[edge_id(c, u, x)] - c.present * twice
    if _spread(own, near, far) > reach:
        return 0.0
    few, one, other = (w, u, x) if c.degree[w] < c.degree[u] else (u, w, x)
    if c.degree[x] < c.degree[few]:
        few, other = x, few
    all_three, just_two = 0, -2  # the other two corners are in the list as well
    for position in range(c.start[few], c.start[few] + c.degree[few]):
        y = c.neighbours[position]
        joined = (adjacent(c, one, y) + adjacent(c, other, y)) * (y != v)
        all_three, just_two = all_three + (joined == 2), just_two + (joined == 1)
        if just_two > reach:
            return 0.0
    c.work += 1 + (c.degree[few] >> 4)
    others = own + near + far - 3 - 3 * all_three  # T* without v
    return c.data[others + 1 - twice] - c.data[others + twice]
