"""The examples in the README, the docs and the notebooks all run."""

import os
import re
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

import maxent
import observables
import solvers

ROOT = Path(__file__).parents[1]


@pytest.mark.parametrize(
    "page", [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))], ids=lambda path: path.name
)
def test_page(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text, names = page.read_text("utf-8"), {}
    for block in re.findall(r"^```python\n(.*?)^```", text, re.DOTALL | re.MULTILINE):
        exec(compile(block, page.name, "exec"), names)
    links = re.findall(r"\]\(([^):#]+)[)#]", text)
    assert [link for link in links if not (page.parent / link).exists()] == []


@pytest.mark.parametrize("path", sorted(ROOT.glob("notebooks/*.ipynb")), ids=lambda path: path.name)
def test_notebook(path, tmp_path, request):
    notebook = nbformat.read(path, 4)
    assert any(cell.get("outputs") for cell in notebook.cells), "notebooks are stored with their output"
    environment = {name: value for name, value in os.environ.items() if name != "MPLBACKEND"}
    if "MAXENT_TEST_DATA" in path.read_text("utf-8"):
        environment["MAXENT_TEST_DATA"] = str(request.getfixturevalue("data"))
    NotebookClient(notebook, timeout=600).execute(cwd=str(tmp_path), env=environment)


@pytest.mark.parametrize("package", [maxent, observables, solvers])
def test_the_reference_has_every_public_name(package):
    text = (ROOT / "docs" / "reference.md").read_text("utf-8")
    assert [name for name in package.__all__ if not re.search(rf"`{name}\b", text)] == []
