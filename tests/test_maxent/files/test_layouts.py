"""Files in the layouts that people publish are read as what they are, or refused."""

import gzip
import io
import json
import tempfile
from itertools import combinations, zip_longest
from pathlib import Path

import networkx as nx
import pandas as pd
import pytest
import scipy.io
from hypothesis import given, settings
from hypothesis import strategies as st

import maxent
from maxent import Complex, InputError

CASES = Path(__file__).parents[2] / "cases"
EXPECTED = json.loads((CASES / "expected.json").read_text())
SETTLED_BY = {"authors-in-one-cell.csv": {"split": ";"}, "one-comma.txt": {"delimiter": "space"}}


@pytest.mark.parametrize("name", EXPECTED)
def test_case(name):
    case = EXPECTED[name]
    options = {key: CASES / each if key == "attributes" else each for key, each in case["options"].items()}
    if name in SETTLED_BY:
        assert case["may_refuse"]
        with pytest.raises(InputError, match=f"{next(iter(SETTLED_BY[name]))}="):
            maxent.read(CASES / name, **options)
    assert list(maxent.read(CASES / name, **options, **SETTLED_BY.get(name, {})).f_vector) == case["f"]


def lines(rows, mark=" "):
    return "".join(mark.join(map(str, row)) + "\n" for row in rows)


def cells(c):
    return c.to_adjacency().toarray().tolist()


def numbered(c, groups, first=1):
    return [[c.vertices.index(v) + first for v in group] for group in groups]


def neighbours(c):
    return [[u, *(v for v in c.vertices if v > u and (u, v) in c)] for u in c.vertices]


def written_by(write, value):
    write(value, stream := io.BytesIO())
    return stream.getvalue().decode()


def pajek_vertices(c):
    return lines([i, f'"{v}"'] for i, v in enumerate(c.vertices, 1))


def adjacency(c):
    return pd.DataFrame(cells(c), c.vertices, c.vertices)


def incidence(c):
    table = pd.DataFrame(c.to_incidence().toarray(), c.vertices)
    return table.rename(columns="club{}".format)


def edges(c, names=("source", "target")):
    return pd.DataFrame(c.simplices(1), columns=names)


def all_pairs(c, name):
    rows = [(u, v, int((u, v) in c)) for u, v in combinations(c.vertices, 2)]
    return pd.DataFrame(rows, columns=["from", "to", name])


def two_mode(c):
    n, facets = c.f(0), numbered(c, c.facets())
    ties = lines([v, n + g] for g, facet in enumerate(facets, 1) for v in facet)
    return f"*Vertices {n + len(facets)} {n}\n{pajek_vertices(c)}*Edges\n{ties}"


def mesh(c):
    faces = lines([len(each), *each] for each in numbered(c, c.facets(), 0))
    return f"OFF\n{c.f(0)} {len(c.facets())} 0\n" + "0 0.5 1\n" * c.f(0) + faces


def whole(c):
    return c


def graph(c):
    return c.skeleton(1)


def ties(c):
    return Complex(c.simplices(1))


def from_one(c):
    return c.relabel({v: i for i, v in enumerate(c.vertices, 1)})


def from_zero(c):
    return c.relabel({v: i for i, v in enumerate(c.vertices)})


def bare(c):
    return from_one(graph(c))


# A suffix, the text from a complex and a delimiter, and what the text keeps of the complex.
CERTAIN = {
    "json": (".json", lambda c, _: json.dumps(c.facets(), indent=1), whole),
    "wrapped": (".json", lambda c, _: json.dumps({"NAME": "x", "FACETS": c.facets(), "DIM": c.dim}), whole),
    "named": (
        ".txt",
        lambda c, _: "## made up\nm_1=" + json.dumps(c.facets()).replace("],", "],\n  "),
        whole,
    ),
    "tuples": (".txt", lambda c, _: lines([each] for each in c.facets()), whole),
    "gmt": (".gmt", lambda c, _: lines(([f"s{i}", "na", *g] for i, g in enumerate(c.facets())), "\t"), whole),
    "hmetis": (".hgr", lambda c, _: lines([[len(c.facets()), c.f(0)], *numbered(c, c.facets())]), from_one),
    "two-mode": (".net", lambda c, _: two_mode(c), whole),
    "pajek": (
        ".net",
        lambda c, _: f"*Vertices {c.f(0)}\n{pajek_vertices(c)}*Arcs\n{lines(numbered(c, c.simplices(1)))}",
        graph,
    ),
    "dl": (
        ".dl",
        lambda c, _: f"DL N={c.f(0)}\nlabels:\n{lines([c.vertices], ',')}data:\n{lines(cells(c))}",
        graph,
    ),
    "dimacs": (
        ".col",
        lambda c, _: (
            f"c x\np edge {c.f(0)} {c.f(1)}\n" + lines(["e", *e] for e in numbered(c, c.simplices(1)))
        ),
        bare,
    ),
    "sif": (
        ".sif",
        lambda c, _: lines([u, "pp", *rest] if rest else [u] for u, *rest in neighbours(c)),
        graph,
    ),
    "adjlist": (".adjlist", lambda c, _: lines(neighbours(c)), graph),
    "gexf": (".gexf", lambda c, _: written_by(nx.write_gexf, c.to_networkx()), graph),
    "graphml": (".graphml", lambda c, _: written_by(nx.write_graphml, c.to_networkx()), graph),
    "gml": (".gml", lambda c, _: written_by(nx.write_gml, c.to_networkx()), graph),
    "mtx": (".mtx", lambda c, _: written_by(lambda m, to: scipy.io.mmwrite(to, m), c.to_adjacency()), bare),
    "matrix": (".csv", lambda c, mark: adjacency(c).to_csv(sep=mark), graph),
    "bare matrix": (".txt", lambda c, _: lines(cells(c)), bare),
    "edges": (".csv", lambda c, mark: edges(c).to_csv(sep=mark, index=False), ties),
    "indexed edges": (".csv", lambda c, mark: edges(c).to_csv(sep=mark), ties),
    "all pairs": (".csv", lambda c, mark: all_pairs(c, "weight").to_csv(sep=mark, index=False), graph),
    "members": (".csv", lambda c, mark: c.to_pandas().to_csv(sep=mark, index=False), whole),
}
DOUBTFUL = {
    "off": (".off", lambda c, _: mesh(c), from_zero),
    "groups": (".csv", lambda c, mark: lines(c.facets(), mark), whole),
    "incidence": (".csv", lambda c, mark: incidence(c).to_csv(sep=mark), whole),
    "blanks": (".csv", lambda c, mark: adjacency(c).astype(object).replace(0, "").to_csv(sep=mark), graph),
    "unknown column": (".csv", lambda c, mark: all_pairs(c, "met").to_csv(sep=mark, index=False), graph),
    "R's header": (".csv", lambda c, mark: edges(c, ["V1", "V2"]).to_csv(sep=mark, index=False), ties),
    "pandas' header": (".csv", lambda c, mark: edges(c, [0, 1]).to_csv(sep=mark), ties),
    "one cell": (
        ".csv",
        lambda c, _: (
            "paper,authors\n"
            + lines(([f"p{i}", "; ".join(map(str, g))] for i, g in enumerate(c.facets())), ",")
        ),
        whole,
    ),
    "nominations": (
        ".csv",
        lambda c, mark: (
            pd.DataFrame(zip_longest(*neighbours(c)), dtype=object)
            .T.rename(columns=lambda i: f"friend{i}" if i else "id")
            .to_csv(sep=mark, index=False, na_rep="NA")
        ),
        graph,
    ),
}
VARIATIONS = [
    lambda text: text.encode(),
    lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    lambda text: text.rstrip("\n").encode(),
    lambda text: f"\n{text}\n\n".encode(),
    lambda text: gzip.compress(text.encode()),
]
NAMES = [
    range(1, 10),
    range(9),
    range(100, 1000, 100),
    ["ann", "bob", "cy", "di", "ed", "flo", "gus", "hal", "zoë"],
]


@st.composite
def complexes(draw):
    names = draw(st.sampled_from(NAMES))
    groups = st.lists(st.sampled_from(names), min_size=1, max_size=4, unique=True)
    return draw(st.lists(groups, min_size=2, max_size=9).map(Complex).filter(lambda c: c.f(1) > 1))


@pytest.mark.parametrize("layout", CERTAIN | DOUBTFUL)
@settings(max_examples=25)
@given(complexes(), st.sampled_from(",;\t"), st.sampled_from(VARIATIONS))
def test_a_file_gives_its_complex_or_a_refusal(layout, c, mark, saved):
    suffix, text_of, kept = (CERTAIN | DOUBTFUL)[layout]
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, f"data{suffix}")).write_bytes(saved(text_of(c, mark)))
        try:
            found = maxent.read(path)
        except InputError:
            if layout in CERTAIN:
                raise
        else:
            assert found == kept(c), text_of(c, mark)
