"""Tables and objects that look like a list of edges or groups, and are not."""

import json

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import maxent
import observables as obs
from maxent import Complex, InputError

PATH = Complex([("a", "b"), ("b", "c")])


@pytest.mark.parametrize("rows", [1, 1000], ids=["short", "long"])
def test_a_weight_of_zero_is_no_edge(read, rows):
    body = "a,b,1\nb,c,0.5\na,c,0\nd,a,0.0\n" * rows
    assert read("source,target,weight\n" + body) == PATH.with_vertices(["d"])
    with pytest.raises(InputError, match='weight="met"'):
        read("source,target,met\n" + body.replace("0.5", "1"))
    assert read("source,target,met\n" + body, weight="met").f(1) == 2


def test_konect(read):
    assert read("% sym dynamic\n1 2 +1 1\n2 3 +1 2\n2 1 -1 3\n", "out.x").simplices(1) == [(2, 3)]
    assert read("% sym signed\n1 2 -1\n2 3 1\n", "out.x").f(1) == 2
    with pytest.raises(InputError, match="two-mode"):
        read("% bip unweighted\n1 1\n2 1\n", "out.x", columns=[0, 1])
    assert read("% bip unweighted\n1 1\n2 1\n", "out.x", format="members", columns=[1, 0]) == Complex(
        [(1, 2)]
    )


@pytest.mark.parametrize(
    ("text", "evidence"),
    [
        ("v 0 0 1\nv 1 0\nf 1 2 3\nf 2 3 4\n", "keyword"),
        ("4\n1 2 3\n2 4\n3 4\n1 4\n", "size line"),
        ("a likes b c\nb likes c\nc likes d\n", "always 'likes'"),
        ("club,members\nchess,a,b,c\ngolf,b,d\n", "columns|header"),
        ("group,member\nchess,a,b,c\ngolf,b,d\n", "more cells than the header"),
        ("1: 2 3\n2: 3\n3: 4\n", "neighbours"),
        ("3 1 2 3\n2 3 4\n2 4 5\n", "number of cells|repeat"),
        ("x=[[1,2],[2,3]]\ny=[[1,2]]\n", "several complexes"),
        ("id1,id2,id3,note\n0,1,1,x\n1,0,0,y\n1,0,0,z\n", "matrix"),
        ("1 2 # first\n2 3\n3 4\n", "syntax"),
        ("0,ann,bob,cy\n1,bob,di\n2,cy,di,ed\n", 'format="named"'),
        ("ann bob 3\nbob cy\ncy di 2\ndi ann\n", "weight"),
        ("Plant,Pollinator\nrose,bee\nrose,fly\niris,bee\n", "header"),
        ("('a', 'b', 3)\n('b', 'c', 1)\n", "weights"),
        (",a,b,c,Total\na,0,1,0,1\nb,1,0,1,2\nc,0,1,0,1\nTotal,1,2,1,4\n", "totals"),
        ("[[1,2],[2,3]\n", "closing"),
        ("paper,authors\np1,a; b; c\np2,c; d\n", 'split=";"'),
        ("OFF\n4 1 0\n0 0 0\n0 1 0\n1 1 0\n1 0 0\n4 0 1 2 3\n", "polygon"),
        (",a,b,c\na,0,1,x y\nb,1,0,1\nc,0,1,0\n", "columns"),
    ],
)
def test_evidence_against_groups(read, text, evidence):
    with pytest.raises(InputError, match=evidence):
        read(text)


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("id,sex,friend1,friend2\nb,F,a,c\na,M,b,\n", {}),
        ("Var1,Var2,Freq\na,b,1\nb,c,2\na,c,0\n", {"columns": [0, 1]}),
        ("g1: a b\ng2: b c\n", {"format": "named"}),
        ('"","V1","V2","V3"\n"1","a","b",NA\n"2","b","c",NA\n', {"format": "groups"}),
        ('{"e1": ["a", "b"], "e2": ["b", "c"]}', {}),
        (json.dumps(nx.node_link_data(PATH.to_networkx())), {}),
    ],
)
def test_what_is_no_vertex_is_left_out(read, text, options):
    assert read(text, **options) == PATH


def test_the_account_tells_what_was_dropped(read):
    said = []
    read("DL N=3 NM=2\nDATA:\n0 1 0\n0 0 0\n0 0 0\n0 0 0\n0 0 1\n0 0 0\n", "x.dl", tell=said.append)
    assert "2 matrices merged; directions dropped" in said[0] and "2 edges" in said[0]


def test_encodings_are_named_and_never_guessed(read):
    data = "source,target\nzoë,ann\n".encode("cp1252")
    with pytest.raises(InputError, match="line 2.*encoding="):
        read(data)
    assert read(data, encoding="cp1252").vertices == ("ann", "zoë")
    assert read("source,target\nzoe\u0308,ann\nzo\u00eb,bob\n").f(0) == 3


def test_sheets(tmp_path):
    with pd.ExcelWriter(path := tmp_path / "book.xlsx") as book:
        for name, rows in {"first": PATH.simplices(1), "second": [(1, 2)]}.items():
            pd.DataFrame(rows, columns=["source", "target"]).to_excel(book, sheet_name=name, index=False)
    with pytest.raises(InputError, match="'first', 'second'.*sheet="):
        maxent.read(path)
    assert maxent.read(path, sheet="first") == PATH
    assert maxent.read(path, sheet=1) == Complex([(1, 2)])


def test_missing_attributes_match_nothing(read, tmp_path):
    (people := tmp_path / "people.csv").write_text("id,team,age\na,NA,1\nb,,2\nc,x,3\nTotal,,6\n")
    c = read("source,target\na,b\nb,c\n", attributes=people)
    assert c == PATH and obs.total("age")(c) == 8
    with pytest.raises(InputError, match=r"\['a', 'b'\]"):
        obs.match("team")(c)


def test_graphml_defaults_and_gml_exponents(read):
    graph = nx.Graph(PATH.simplices(1), node_default={"team": "x"})
    graph.nodes["a"]["team"] = "y"
    assert read("\n".join(nx.generate_graphml(graph)), "g.graphml").attributes["team"].tolist() == [
        "y",
        "x",
        "x",
    ]
    c = read("graph [ node [ id 1 size 1e-05 ] node [ id 2 size 2E+3 ] edge [ source 1 target 2 ] ]", "g.gml")
    assert c.attributes.to_dict("list") == {"size": [1e-5, 2000]}


def test_objects():
    igraph, graph = pytest.importorskip("igraph"), nx.path_graph(4)
    for each in (
        graph.edges,
        graph.edges(data=True),
        nx.to_numpy_array(graph),
        nx.to_pandas_adjacency(graph),
    ):
        assert Complex(each) == Complex(graph)
    assert Complex(igraph.Graph.TupleList(PATH.simplices(1))) == PATH
    with pytest.raises(InputError, match="from_incidence"):
        Complex(np.array([[1, 0, 1], [0, 1, 1]]))
    with pytest.raises(InputError, match="missing"):
        Complex.from_incidence(np.array([[1, np.nan], [1, 1]]))
    with pytest.raises(InputError, match="cannot be read"):
        Complex(type("Net", (), {"nodes": (), "__iter__": lambda _: iter([(0, 0), (0, 1)])})())


def test_long_files_keep_their_labels_in_order(read):
    rng = np.random.default_rng(0)
    names = np.array(["".join(rng.choice(list("abéz日_0"), rng.integers(1, 8))) + "x" for _ in range(30_000)])
    pairs = rng.choice(names, (40_000, 2))
    text = "source,target\n" + "".join(f'{u}, "{v}"\n' for u, v in pairs)
    assert read(text) == Complex(pairs[pairs[:, 0] != pairs[:, 1]].tolist())
