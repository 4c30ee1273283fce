"""Records keep their members, times and repeats, in every format that has them."""

import json

import networkx as nx
import pandas as pd
import pytest

import maxent
from maxent import Complex, InputError

MEMBERS, TIMES, REPEATS = [(1, 2, 3), (1, 2), (3, 4)], [10, 30, 20], [1, 4, 2]
PAIRS = [(1, 2), (2, 3), (3, 4)]


@pytest.fixture
def read_groups(tmp_path):
    def read_groups(text, name="data.txt", **options):
        (tmp_path / name).write_text(text)
        groups = maxent.read_groups(tmp_path / name, **options)
        closed = [each.complex() for each in groups] if "by" in options else groups.complex()
        assert closed == maxent.read(tmp_path / name, **options)
        return groups

    return read_groups


def three_files(folder, groups, times):
    parts = {"nverts": map(len, groups), "simplices": sum(groups, ()), "times": times}
    for part, values in parts.items():
        (folder / f"x-{part}.txt").write_text("".join(f"{each}\n" for each in values))
    return folder


def graph_text(write):
    graph = nx.Graph(
        [(*pair, {"time": t, "weight": w}) for pair, t, w in zip(PAIRS, TIMES, REPEATS, strict=True)]
    )
    return "\n".join(write(graph))


HIF = {
    "incidences": [
        {"edge": edge, "node": v} for edge, group in zip("zab", MEMBERS, strict=True) for v in group
    ],
    "edges": [
        {"edge": e, "weight": w, "attrs": {"time": t}} for e, t, w in zip("zab", TIMES, REPEATS, strict=True)
    ][::-1],
}
XGI = {
    "edge-dict": dict(enumerate(MEMBERS)),
    "edge-data": {i: {"timestamp": TIMES[i], "count": REPEATS[i]} for i in (2, 0, 1)},
}


@pytest.mark.parametrize(
    ("text", "options", "members", "times", "repeats"),
    [
        (json.dumps(HIF), {}, MEMBERS, TIMES, REPEATS),
        (json.dumps(XGI), {}, MEMBERS, TIMES, REPEATS),
        ("time,count,node1,node2,node3\n10,1,1,2,3\n30,4,1,2,\n20,2,3,4,\n", {}, MEMBERS, TIMES, REPEATS),
        ("10 1 2 3\n30 1 2\n20 3 4\n", {"time": 0, "format": "groups"}, MEMBERS, TIMES, None),
        (
            "paper,author,year\na,1,9\na,2,10\nb,1,30\na,3,8\nb,2,30\nc,3,20\nc,4,20\n",
            {},
            MEMBERS,
            TIMES,
            None,
        ),
        (
            "paper,authors,time,count\na,1;2;3,10,1\nb,1;2,30,4\nc,3;4,20,2\n",
            {"split": ";"},
            MEMBERS,
            TIMES,
            REPEATS,
        ),
        ("3 4 1\n1 1 2 3\n4 1 2\n2 3 4\n", {"format": "hmetis"}, MEMBERS, None, REPEATS),
        (
            "source,target,time,count\n1,2,10,1\n2,2,5,9\n2,3,30,4\n1,4,7,0\n3,4,20,2\n",
            {},
            PAIRS,
            TIMES,
            REPEATS,
        ),
        (
            "source,target,when,n\n1,2,10,1\n2,3,30,4\n3,4,20,2\n",
            {"time": "when", "weight": "n"},
            PAIRS,
            TIMES,
            REPEATS,
        ),
        ("1,2,10\n2,3,30\n3,4,20\n", {"time": 2}, PAIRS, TIMES, None),
        ("% sym positive\n1 2 1 10\n2 3 4 30\n3 4 2 20\n", {}, PAIRS, TIMES, REPEATS),
        ("t,i,j,count\n10,1,2,1\n30,2,3,4\n20,3,4,2\n", {}, PAIRS, TIMES, REPEATS),
        ("t,i,j,count\n1,1,2,5\n1,2,3,2\n1,1,3,3\n2,1,2,4\n", {}, MEMBERS[:2], [1, 2], [2, 4]),
        ("source,target,weight\n1,2,0.5\n2,3,4\n3,4,2\n", {}, PAIRS, None, [0.5, 4, 2]),
        ("source,target,weight\n1,2,-1\n2,3,4\n3,4,2\n", {}, PAIRS, None, None),
        (graph_text(nx.generate_graphml), {}, PAIRS, TIMES, REPEATS),
        (graph_text(nx.generate_gml), {}, PAIRS, TIMES, REPEATS),
        ("0 1 0 0\n1 0 4 0\n0 4 0 2\n0 0 2 0\n", {}, PAIRS, None, REPEATS),
        ("0 1 0 0\n0 0 3 0\n0 1 0 0\n0 0 2 0\n", {}, PAIRS, None, REPEATS),
        ("DL N=4\nDATA:\n0 1 0 0\n1 0 4 0\n0 4 0 2\n0 0 2 0\n", {}, PAIRS, None, REPEATS),
        ("*Vertices 4\n*Edges\n1 2\n2 3 4\n3 4 2\n", {}, PAIRS, None, REPEATS),
        (
            "%%MatrixMarket matrix coordinate real symmetric\n4 4 3\n2 1 1\n3 2 4\n4 3 2\n",
            {},
            PAIRS,
            None,
            REPEATS,
        ),
    ],
)
def test_formats(read_groups, text, options, members, times, repeats):
    groups = read_groups(text, **options)
    assert groups.members == members
    assert (groups.times if times is None else groups.times.tolist()) == times
    assert groups.repeats.tolist() == (repeats or [1] * len(members))


def test_three_files(tmp_path):
    groups, times = (
        [(1, 2), (2, 3), (1, 3), (5,), (3, 4), (1, 2)],
        [86_000, 86_200, 86_500, 86_500, 87_000, 200_000],
    )
    folder = three_files(tmp_path, groups, times)
    assert maxent.read_groups(folder).times.tolist() == times
    assert maxent.read(folder, until=86_200) == Complex(groups[:2])
    assert maxent.read(folder, min_count=2) == Complex([(1, 2)], range(1, 6))
    merged = maxent.read_groups(folder, window=1000)
    assert set(zip(merged, merged.times, strict=True)) == {
        ((1, 2, 3), 86_000), ((5,), 86_000), ((3, 4), 87_000), ((1, 2), 200_000)
    }  # fmt: skip
    days = maxent.read(folder, by="day")
    assert dict(days.items()) == {0: Complex(groups[:2]), 1: Complex(groups[2:5]), 2: Complex(groups[5:])}
    with pytest.raises(InputError, match='by="day"'):
        maxent.read(folder, by="class")
    with pytest.raises(InputError, match="seconds"):
        maxent.read(three_files(tmp_path, groups, [6 * 10**13] * 6), by="day")
    assert maxent.read(three_files(tmp_path, groups, times[1:])) == Complex(groups)
    with pytest.raises(InputError, match="5 times for the 6 groups"):
        maxent.read_groups(folder)


@pytest.mark.parametrize("zone", ["", "+09:00", "Z"])
def test_days_end_at_midnight_and_windows_do_not(read_groups, zone):
    rows = ["2024-01-01T23:50:00{},a,b", "2024-01-02T00:10:00{},b,c", "2024-01-02T09:00:00{},a,c"]
    text = "time,source,target\n" + "".join(f"{row.format(zone)}\n" for row in rows)
    days = read_groups(text, by="day")
    assert (days.keys(), [*map(len, days)]) == (["2024-01-01", "2024-01-02"], [1, 2])
    assert read_groups(text, window=86_400).members == [("a", "b", "c")]
    assert read_groups(text, window=86_400, until=f"2024-01-02T01:00{zone}").members == [
        ("a", "b"),
        ("b", "c"),
    ]
    assert read_groups(text, by="day", until=f"2024-01-02T00:00{zone}").keys() == ["2024-01-01"]


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("group,member,time\n7,1,0\n7,2,0\n7,3,0\n8,3,5\n8,4,5\n9,2,6\n9,4,6\n", {}),
        ("time,node1,node2,node3\n0,1,2,3\n5,3,4,\n6,2,4,\n", {}),
        ("1,2,0\n1,3,0\n2,3,0\n3,4,5\n2,4,6\n", {"time": 2}),
    ],
)
def test_windows_of_other_tables(read_groups, text, options):
    assert sorted(read_groups(text, window=10, **options)) == [(1, 2, 3), (2, 3, 4)]


def test_a_column_called_day_comes_first(read_groups):
    assert read_groups("Day,source,target,time\nMon,1,2,5\nTue,2,3,6\n", by="day").keys() == ["Mon", "Tue"]


def test_limits_leave_the_records_whole(read_groups):
    text = "t,i,j\n" + "".join(f"1,{u},{v}\n" for u in range(4) for v in range(u)) + "2,0,1\n"
    groups = read_groups(text, max_dim=2, min_count=2)
    assert groups.members == [(0, 1, 2, 3), (0, 1)]
    assert groups.complex().f_vector == (4, 1)


def test_attributes_follow_the_records(read_groups):
    table = pd.DataFrame({"id": [1, 2, 3, 9], "age": [5, 6, 7, 8]})
    groups = read_groups("t,i,j\n1,1,2\n2,2,3\n", attributes=table)
    assert groups.until(1).complex().attributes["age"].to_dict() == {1: 5, 2: 6, 3: 7, 9: 8}


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("1 2\n2 3\n", {"until": 5}, "needs times"),
        ("1 2\n2 3\n", {"by": "day"}, "needs times"),
        ("1 2\n2 3\n", {"min_count": 0}, "min_count"),
        ("source,target,date\n1,2,01/02/2024\n", {"until": "2024-03-01"}, "ISO dates.*01/02/2024"),
        ("source,target,time\n1,2,5\n2,3,\n", {"until": 5}, "'' is not a number"),
        ("t,i,j\n5,1,2\n", {"until": "2024-03-01"}, "times are numbers"),
        ("t,i,j\n2024-03-01,1,2\n", {"until": 5}, "times are dates"),
        ("t,i,j\n5,1,2\n", {"until": 4}, "no record until 4"),
        ('source,target,count\n1,2,3\n2,3,"1,200"\n', {"min_count": 2}, "line 3 has '1,200'"),
        ("source;target;count\n1;2;3\n2;3;1.200\n", {"min_count": 2}, "line 3 has '1.200'"),
        ("source,target,count\n1,2,\n2,3,about 4\n3,4,1\n", {"min_count": 2}, "line 3 has 'about 4'"),
        ("t,i,j\n45304.4,1,2\n45305.5,2,3\n", {"by": "day"}, "seconds"),
        (json.dumps(XGI), {"time": "when"}, "time names 'when'"),
    ],
)
def test_refusals(read, text, options, message):
    with pytest.raises(InputError, match=message):
        read(text, **options)


def test_gaps_in_other_programs_matrices(read):
    assert read("DL N=3\nDATA:\n0 1 1E38\n1 0 0\n1E38 0 0\n").missing == [(1, 3)]
    assert read("%%MatrixMarket matrix coordinate real symmetric\n3 3 2\n2 1 1\n3 1 nan\n").missing == [
        (1, 3)
    ]


def test_the_high_school_has_five_days(data):
    days = maxent.read_groups(data / "groups/contact-high-school", by="day")
    assert days.keys() == [f"2013-12-0{day}" for day in range(2, 7)]
    assert sum(map(len, days)) == 172_035
