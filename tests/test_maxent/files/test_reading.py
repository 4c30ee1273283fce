"""Delimited text, as people save it."""

import gzip
import re

import numpy as np
import pandas as pd
import pytest

from maxent import Complex, InputError

EDGES = "source,target,weight\n1,2,0.5\n2,3,1\n3,1,2\n3,4,1\n"
GROUPS = "1,2,3\n3,4\n5\n"
NAMES = 'source,target\nAnn Lee,"Smith, J."\nZoë,Ann Lee\n'
SAVED = {
    "semicolons": lambda text: re.sub(",(?! )", ";", text),
    "tabs": lambda text: re.sub(",(?! )", "\t", text),
    "spaces": lambda text: re.sub(",(?! )", " ", text.replace("Ann Lee", '"Ann Lee"')),
    "padded": lambda text: re.sub(",(?! )", ", ", text),
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "CR": lambda text: text.replace("\n", "\r"),
    "BOM": lambda text: "\ufeff" + text,
    "blank lines": lambda text: "\n" + text.replace("\n", "\n\n"),
    "title": lambda text: ("Our survey, spring 2024\n" if "source" in text else "# Our survey\n") + text,
    "capitals": lambda text: text.replace("source,target", "SOURCE,Target"),
    "empty cells": lambda text: text.replace("\n", ",,\n") + ",,,\n",
    "no final newline": str.rstrip,
    "comments": lambda text: text.replace("\n", "\n# it's \"odd\n"),
}


@pytest.mark.parametrize("way", SAVED)
@pytest.mark.parametrize("repeats", [1, 1500], ids=["short", "long"])
def test_saved_any_way_it_reads_the_same(read, way, repeats):
    for text, expected in [
        (EDGES, [(1, 2), (2, 3), (1, 3), (3, 4)]),
        (GROUPS, [(1, 2, 3), (3, 4), (5,)]),
        (NAMES, [("Ann Lee", "Smith, J."), ("Zoë", "Ann Lee")]),
        ("1,2\n2,30\n", [(1, 2), (2, 30)]),
    ]:
        body = text.partition("\n")[2] if "source" in text else text
        assert read(SAVED[way](text + body * (repeats - 1))) == Complex(expected)


@pytest.mark.parametrize("padding", [0, 3000])
def test_labels_survive(read, padding):
    usual = "1,2\n" * padding
    assert {"C#", "NA", "007", "7", "Zoë"} <= set(read(usual + "C#,NA\n007,7\nZoë,7\n").vertices)
    assert {"007", "7"} <= set(read(usual + "1,2\n007,7\n").vertices)
    for big in (2**63, 2**64 + 1):
        assert read(usual + f"1,2\n{big},{big + 1}\n").vertices == (1, 2, big, big + 1)


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        ("1 1\n2 3 4\n", {}, [(1,), (2, 3, 4)]),
        ("1 1\n2 3\n", {}, [(2, 3)]),
        ("1 1\n2 3\n", {"format": "groups"}, [(1,), (2, 3)]),
        ("1 2 3", {}, [(1, 2, 3)]),
        ("a,b\nb,c\n", {}, ["ab", "bc"]),
        ("node1,node2\nnode3,node4\n", {}, [("node1", "node2"), ("node3", "node4")]),
        ("node1,node2\n3,4\n", {}, [(3, 4)]),
        ("u v\n3 4\n", {}, [(3, 4)]),
        ("v1,v2,v3\n1,2,3\n3,4,\n", {}, [(1, 2, 3), (3, 4)]),
        (",source,target\n0,7,8\n1,8,9\n", {}, [(7, 8), (8, 9)]),
        ("1 2 {'weight': 3}\n2 3 {}\n", {}, [(1, 2), (2, 3)]),
        ("% sym\n% 2 3 3\n1 2 1 99\n2 3 1 99\n", {}, [(1, 2), (2, 3)]),
        ("#source\ttarget\ttime\n1\t2\t99\n2\t3\t99\n", {}, [(1, 2), (2, 3)]),
        ("9 1 2\n8 2 3\n", {"columns": [1, 2]}, [(1, 2), (2, 3)]),
        ("x;y;z\na;b;0,5\n", {"columns": "X,y"}, ["ab"]),
        ("paper,author\n1,1\n1,2\n1,3\n2,3\n2,4\n", {}, [(1, 2, 3), (3, 4)]),
        ("t,i,j\n0,1,2\n0,2,3\n0,1,3\n20,3,4\n20,1,4\n", {}, [(1, 2, 3), (3, 4), (1, 4)]),
        ("5 1 2\n9 2 3\n14 1 3\n15 3 4\n", {"window": 10}, [(1, 2, 3), (3, 4)]),
        ("2024-01-01 09:00,1,2\n2024-01-01 09:01,2,3\n2024-01-01 09:02,1,3\n", {"window": 300}, [(1, 2, 3)]),
        ("#a #b\n#b #c #d\n", {"format": "groups"}, [("#a", "#b"), ("#b", "#c", "#d")]),
        ("1,2,3.0\n3,4,\n", {}, [(1, 2, 3), (3, 4)]),
        ("a|b\nb|c\n", {"delimiter": "|"}, ["ab", "bc"]),
    ],
)
def test_what_the_rows_mean(read, text, options, expected):
    assert read(text, **options) == Complex(map(tuple, expected))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "empty"),
        ("# nothing\n", "no data"),
        ("source,target\n", "no data"),
        (b"\x89PNG\0\1", "binary"),
        ("Zoë,Ann\n".encode("latin-1"), "UTF-8"),
        (gzip.compress(b"1 2\n", mtime=0)[:-4], "cannot be read"),
        ("1 2 3\n2 3 4\n", 'format="groups".*columns='),
        ("1\n2\n3\n", "one column"),
        ("household,source,target\n1,1,2\n", 'by="household".*columns='),
        ("source,target\n1,2\n3,\n", "line 3"),
        ("1,2\n2 3\n3,4\n", "one delimiter"),
        ("a,b\nb;c\nc,d\n", "one delimiter"),
        ('a,"b\nb,c\n', "quote"),
        ("1 2\n2 3 0.5\n", "weight"),
        ("13 12\n" + "".join(f"{i} {i + 1}\n" for i in range(12)), "size line"),
        ("source,target,time\n1,2,5\n2,3,5\n1,3,5\n", 'format="contacts"'),
        ("target,weight\n1,2\n", "which hold vertices"),
        ("1,2\n#REF!,3\n3,4\n4,5\n", "spreadsheet"),
        ("1,2,NA\n3,4,NA\n1,2,3,4\n", "padding"),
        ("t,i,j\n1,1,2\nsoon,2,3\n", "not a number"),
        ("% bip\n1 1\n", "two-mode"),
        ("#a #b\nb c\n", "comment"),
        ("Person,Friend\nAnn,Bob\n", "header=True"),
    ],
)
def test_doubt_is_refused(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)


def test_it_says_how_it_read(read):
    said = []
    read(gzip.compress(b"1 2\n2 1\n3 3\n", mtime=0), tell=said.append)
    assert re.search(
        "edge list.*1 edge on 2 vertices; merged 1 repeat; dropped 1 self-loop and 1 vertex", said[0]
    )


def test_attributes_join_by_label(read, tmp_path):
    people = tmp_path / "people.csv"
    people.write_text("Our class\nage;ID;room\n30;2;007\nNA;1;NA\n9;8;\n")
    c = read("1 2\n2 3\n", attributes=people)
    assert c.vertices == (1, 2, 3, 8)
    assert c.attributes["age"].tolist() == pytest.approx([np.nan, 30, np.nan, 9], nan_ok=True)
    assert c.attributes["room"].fillna("missing").tolist() == ["missing", "007", "missing", "missing"]
    people.write_text("2\tx\n1\ty\n")
    with pytest.raises(InputError, match="names="):
        read("1 2\n2 3\n", attributes=people)
    assert read("1 2\n2 3\n", attributes=people, names=["id", "kind"]).attributes["kind"][1] == "y"
    frame = pd.DataFrame({"kind": ["x", "y"]}, index=[7, "007"])
    assert read("7 007\n", attributes=frame).attributes["kind"].to_dict() == {"007": "y", "7": "x"}
    people.write_text("id,kind\n1,x\n1,y\n")
    with pytest.raises(InputError, match="twice"):
        read("1 2\n2 3\n", attributes=people)


def test_by_splits_a_file(read, tmp_path):
    (tmp_path / "people.csv").write_text("home,member,role\nA,1,x\nA,2,y\nA,3,y\nB,1,z\nB,2,z\nC,1,x\n")
    homes = read("home,source,target\nB,1,2\nA,1,2\n", by="home", attributes=tmp_path / "people.csv")
    assert {key: c.f_vector for key, c in homes.items()} == {"A": (3, 1), "B": (2, 1), "C": (1,)}
    assert [c.attributes["role"][1] for c in homes] == ["x", "z", "x"]
