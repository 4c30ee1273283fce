import json
import sys

import pytest
from truth import EXPECTED

import maxent
from maxent.command import main


@pytest.fixture
def run(monkeypatch, capsys):
    """Run the command; gives its exit status or message, and what it printed."""

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["maxent", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code, capsys.readouterr().out

    return run


def test_fit_alone_is_kahle(run, data):
    status, out = run("fit", data / "groups/hyperedges-contact-high-school-classes.txt", "--json")
    assert status == 0
    assert json.loads(out)["p"] == pytest.approx({"f(1)": 5818 / 53301, "f(2)": 2370 / 34220}, rel=1e-12)


def test_a_large_facet_is_summarised_as_far_as_is_quick(run, data):
    file = data / "groups/pollinators_facet_list.txt"
    found = json.loads(run("summary", file, "--json")[1])
    assert found["f"] == EXPECTED["groups"][1]["f"] and found["facets"]["189"] == 1
    assert json.loads(run("summary", file, "--max-dim", 2, "--json")[1])["f"] == EXPECTED["groups"][1]["f"]


def test_solve(run):
    found = json.loads(run("solve", 6, "f(1)=10", "f(2)=4", "f(3)=0.2", "--json")[1])
    assert list(found["theta"].values()) == pytest.approx(EXPECTED["solve"][2]["theta"])
    assert json.loads(run("solve", 3, "f(1)=1", "f(2)=0", "--json")[1])["theta"]["f(2)"] == "inf"
    assert "3 f(2) ≤ f(1)" in run("solve", 3, "f(1)=1", "f(2)=0.5")[0]
    assert "f(1)=10" in run("solve", 3, "f(1)")[0]


def test_compare(run, tmp_path):
    found = json.loads(run("compare", 3, 0.6, 0.3, "--json", "--plot", tmp_path / "both.png")[1])
    assert found["kl"] == pytest.approx(EXPECTED["delta_against_lambda"][0]["kl_delta_lambda"])
    assert (tmp_path / "both.png").read_bytes().startswith(b"\x89PNG")


def test_convert(run, tmp_path):
    (tmp_path / "in.txt").write_text("1 2 3\n2 3 4\n")
    assert "--format" in run("convert", tmp_path / "in.txt", tmp_path / "out.json")[0]
    assert run("convert", tmp_path / "in.txt", tmp_path / "out.json", "--format", "groups")[0] == 0
    assert json.loads(run("summary", tmp_path / "out.json", "--json")[1])["f"] == [4, 5, 2]
    assert "is an input" in run("convert", tmp_path / "out.json", tmp_path / "out.json")[0]


def test_sample(run, tmp_path):
    arguments = (
        "sample",
        40,
        "f(1)=2",
        "f(2)=3",
        "--max-dim",
        2,
        "--count",
        2,
        "--seed",
        1,
        "--method",
        "perfect",
    )
    draws = json.loads(run(*arguments, "--json", "--output", tmp_path / "draw.csv")[1])["draws"]
    assert json.loads(run("summary", tmp_path / "draw-2.csv", "--json")[1])["f"] == draws[1]["f"]
    assert "780" in run("sample", 40, "--delta", "1,0")[1]


def test_from_a_file_to_a_conclusion(run, tmp_path):
    (tmp_path / "in.txt").write_text("1 2 3\n2 3 4\n4 5\n5 6\n4 6\n6 7\n")
    assert (
        run("fit", tmp_path / "in.txt", "--save", tmp_path / "fit.json", "--report", tmp_path / "out.html")[0]
        == 0
    )
    assert "Check against" in (tmp_path / "out.html").read_text()
    direct, saved = (
        run("test", tmp_path / name, "betti(1)", "--count", 50, "--seed", 1, "--json")[1]
        for name in ("in.txt", "fit.json")
    )
    assert direct == saved and [row["observed"] for row in json.loads(direct)] == [1, 1]
    assert (
        json.loads(run("check", tmp_path / "fit.json", "--count", 50, "--seed", 1, "--json")[1])["rejected"]
        is False
    )
    assert "is an input" in run("fit", tmp_path / "in.txt", "--save", tmp_path / "in.txt")[0]


def test_a_missing_file(run, tmp_path):
    assert "absent.txt" in run("fit", tmp_path / "absent.txt")[0]


def test_adjacency(run, tmp_path):
    c = maxent.holme_kim(300, 900, triad_probability=0.7, seed=1)
    maxent.write(c, tmp_path / "grown.json")
    status, text = run(
        "adjacency", tmp_path / "grown.json", "--seed", 1, "--json", "--plot", tmp_path / "a.png"
    )
    assert status == 0 and sum(json.loads(text)["s_star_histogram"]) == 900 and (tmp_path / "a.png").exists()
