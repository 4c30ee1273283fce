"""Structured formats, round trips, other libraries, and the public data sets."""

import csv
import json

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import xgi
from hypothesis import given
from hypothesis import strategies as st
from truth import EXPECTED, FIGURE_2

import maxent
from maxent import Complex, InputError

awkward = st.sampled_from(
    ["7", "007", "C#", "#x", "%", "NA", "=1+1", "-x", " a ", "", "'", "a;b", "x\r\ny", "source"]
)
labels = (
    st.integers(-(2**70), 2**70)
    | awkward
    | st.text(st.characters(codec="utf-8", exclude_characters="\0"), max_size=4)
)
complexes = st.lists(st.lists(labels, min_size=1, max_size=4), max_size=6).map(Complex)
numbered = st.lists(st.lists(st.integers(0, 9), min_size=1, max_size=4), max_size=6).map(Complex)


@pytest.mark.parametrize("name", ["c.csv", "c.txt.gz", "c.json", "c.hif.gz"])
@given(c=complexes)
def test_file_round_trips(tmp_path_factory, name, c):
    path = tmp_path_factory.getbasetemp() / name
    maxent.write(c, path)
    assert maxent.read(path) == c


@given(complexes)
def test_object_round_trips(c):
    assert Complex(c.to_pandas()) == Complex(c.to_xgi()) == c
    assert Complex(c.to_networkx()) == c.skeleton(1)
    positions = c.relabel({vertex: i for i, vertex in enumerate(c.vertices)})
    assert Complex.from_incidence(c.to_incidence()) == positions
    assert Complex(c.to_adjacency()) == positions.skeleton(1)


@given(numbered)
def test_integer_round_trips(c):
    assert Complex(c.to_gudhi()) == Complex(c.to_toponetx()) == c


def test_attributes_survive(tmp_path):
    table = pd.DataFrame({"kind": ["x", "NA", None], "age": [1.5, np.nan, 3]}, [1, 2, 9])
    c = Complex([(1, 2)], [9], attributes=table)
    maxent.write(c, tmp_path / "c.json")
    for back in (
        maxent.read(tmp_path / "c.json"),
        *map(Complex, (c.to_xgi(), c.to_networkx(), c.to_toponetx())),
    ):
        pd.testing.assert_frame_equal(back.attributes, c.attributes, check_dtype=False)


def test_xgi_opens_what_we_write(tmp_path):
    c = Complex(FIGURE_2.facets(), [11])
    maxent.write(c, tmp_path / "c.json")
    assert Complex(xgi.read_hif(tmp_path / "c.json")) == c


def test_no_cell_is_a_formula(tmp_path):
    maxent.write(Complex([("=1+1", "+a", "@b"), ("-c", "\t=d", "e;=f")]), tmp_path / "c.csv")
    with open(tmp_path / "c.csv", newline="") as file:
        assert not [cell for row in csv.reader(file) for cell in row if cell[0] in "=+-@\t\r"]


def test_a_failed_write_leaves_the_old_file(tmp_path):
    (tmp_path / "c.csv").write_text("precious")
    with pytest.raises(InputError, match="relabel"):
        maxent.write(Complex([[(0, 0), (0, 1)]]), tmp_path / "c.csv")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["precious"]


def test_fit_takes_other_libraries_objects():
    expected = maxent.fit(FIGURE_2, "f(1) + phi(2)").theta.tolist()
    for way in ("networkx", "xgi", "gudhi", "toponetx", "adjacency", "pandas"):
        assert maxent.fit(getattr(FIGURE_2, f"to_{way}")(), "f(1) + phi(2)").theta.tolist() == pytest.approx(
            expected
        )
    assert maxent.fit(xgi.Hypergraph([range(100), [0, 100]]), "f(1)").target.item() == 4951


@pytest.mark.parametrize("writer", [nx.write_graphml, nx.write_gml, nx.write_pajek])
def test_graph_formats(tmp_path, writer):
    graph = nx.MultiDiGraph([("Ann Lee", "b"), ("b", "Ann Lee"), ("b", "b"), ("b", "c"), ("b", "c")])
    graph.add_node("alone")
    writer(graph, tmp_path / "graph")
    assert (
        maxent.read(tmp_path / "graph")
        == Complex(graph)
        == Complex([("Ann Lee", "b"), ("b", "c"), ("alone",)])
    )


@pytest.mark.parametrize(
    "text",
    [
        "%%MatrixMarket matrix coordinate real general\n4 4 3\n1 2 1\n3 2 -1\n1 4 0\n",
        '*Vertices 4\n1 "x"\n2 "x"\n*Edgeslist\n2 1 3\n',
        "*Vertices 4\n*Matrix\n0 1 0 0\n0 0 1 0\n0 0 0 0\n0 0 0 0\n",
    ],
)
def test_declared_vertices_stay(tmp_path, text):
    (tmp_path / "graph").write_text(text)
    assert maxent.read(tmp_path / "graph") == Complex([(1, 2), (2, 3), (4,)])


@pytest.mark.parametrize("case", EXPECTED["groups"], ids=lambda case: case["file"])
def test_public_groups(data, case):
    c = maxent.read(data / "groups" / case["file"], max_dim=2)
    assert (list(c.f_vector), list(c.phi_vector)) == (case["f"], case["phi"])


@pytest.mark.parametrize("case", EXPECTED["networks"], ids=lambda case: case["file"])
def test_public_networks(data, case):
    c = maxent.read(data / "networks" / case["file"])
    assert (*c.f_vector, c.phi(2)) == (case["nodes"], case["edges"], case["triangles"])


def test_other_public_files(data):
    assert maxent.read(data / "networks/email-dnc.edges") == maxent.read(
        data / "networks/out.dnc-temporalGraph"
    )
    quakers = maxent.read(data / "formats/quaker-edges.csv")
    assert quakers.f(0) == 96 and quakers == maxent.read(data / "formats/quakers-network.graphml")
    assert maxent.read(data / "formats/USAir97.net").f_vector == (332, 2126)
    assert "Myriel" in maxent.read(data / "formats/lesmis.gml").vertices
    hospital = json.loads((data / "groups/hospital-lyon.json").read_text())["edge-dict"]
    assert maxent.read(data / "groups/hospital-lyon.json") == Complex(
        map(int, each) for each in hospital.values()
    )
    people = {"attributes": data / "groups/metadata_primaryschool.txt", "names": ["id", "class", "sex"]}
    school = maxent.read(data / "groups/primaryschool.csv.gz", format="contacts", **people)
    assert school.f_vector[:3] == (242, 8317, 5139) and school.attributes["class"][1426] == "5B"


def test_the_hif_test_files(data):
    valid, invalid = (
        sorted((data / "hif" / folder).iterdir()) for folder in ("HIF-compliant", "HIF-non-compliant")
    )
    assert len([maxent.read(path) for path in valid]) == 15 and len(invalid) == 16
    for path in invalid:
        with pytest.raises(InputError, match="not valid HIF: .* must"):
            maxent.read(path)
