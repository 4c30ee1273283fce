"""Checks, tests, the bootstrap, saved fits, reports and workers."""

import json

import joblib
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from truth import FIGURE_2, SAVED

import maxent
import observables as obs
from maxent import Complex, Delta, InputError, Space
from maxent.engines.montecarlo.chains.chain import SparseChain
from maxent.reports.summary import estimates_table

KINDS = pd.DataFrame({"kind": ["<b>x</b>", "$y$"] * 20}, range(1, 41))
DATA = Delta(40, [0.25, 0.4], attributes=KINDS).sample(1, seed=1)[0]


@obs.observable(symmetric=True, reads=2)
def hollow(c):
    return c.phi(2) - c.f(2)


def test_a_true_model_passes_and_a_false_one_fails():
    found = maxent.fit(DATA, "f(1) + f(2)", layered=True).check(seed=1)
    assert not found.rejected and set(found.table["null"]) == {"given the graph", "all redrawn"}
    assert set(found.table["statistic"]) == {
        "f",
        "phi",
        "betti",
        "degree",
        "2-simplices per edge",
        "facet size",
        "S*",
        "T*",
    }
    assert len(found.plot().axes) == 8
    cliques = Complex([range(start, start + 5) for start in range(0, 40, 4)])
    assert maxent.fit(cliques, "f(1)").check("phi(2)", 100, seed=1).rejected


def test_plain_p_values_match_the_exact_distribution():
    fit = maxent.fit(FIGURE_2, "f(1)")
    exact = fit.ensemble.distribution("phi(2)")
    found = fit.test("phi(2)", 4000, seed=1, adjust=False).iloc[0]
    tail = exact[exact.index >= 8].sum()
    assert found["p_value"] == pytest.approx(2 * tail, abs=9 * (tail / 4000) ** 0.5)
    assert fit.test("phi(2)", 4000, seed=1).iloc[0]["p_value"] < found["p_value"] / 2


def test_flags_and_both_nulls():
    fit = maxent.fit(DATA, "f(1) + f(2)", layered=True)
    table = fit.test("f(2) + phi(2) + betti(2)", 99, seed=1).set_index("null", append=True)
    assert len(table) == 6 and (table["p_value"] >= 0.02).all()
    assert (
        "fitted" in table["note"]["f(2)", "given the graph"]
        and "no variance" in table["note"]["phi(2)", "given the graph"]
    )
    assert "top Betti" in table["note"]["betti(2)", "all redrawn"]
    assert fit.test("phi(2)", 99, seed=1, given=0)["null"].tolist() == ["all redrawn"]
    with pytest.raises(InputError, match="given must"):
        fit.test("f(2)", given=2)
    with pytest.raises(InputError, match="no data"):
        maxent.solve(Space(4), {"f(1)": 2}).check()


def test_pooled_statistics_are_summed():
    fit = maxent.fit([FIGURE_2, DATA, DATA], "f(1)")
    row = fit.test("f(1)", 400, seed=1).iloc[0]
    assert row["observed"] == 16 + 2 * DATA.f(1) and abs(row["mean"] - row["observed"]) < 4.5 * row["sd"] / 20


def test_the_bootstrap_matches_the_standard_errors():
    fit = maxent.fit(DATA, 'f(1) + f(2) + match("kind", 1)', layered=True)
    assert fit.bootstrap(200, seed=1).std().tolist() == pytest.approx(fit.stderr.tolist(), rel=4.5 / 400**0.5)


def test_comparing_fits():
    kahle, mixed = (maxent.fit(DATA, terms, layered=True) for terms in ("f(1) + f(2)", 'mix("kind") + f(2)'))
    table = maxent.compare_fits({"kahle": kahle, "mixed": mixed})
    assert (
        table["aic"].to_dict() == {"kahle": kahle.aic, "mixed": mixed.aic} and table["delta_aic"].iloc[0] == 0
    )
    with pytest.raises(InputError, match="different data"):
        maxent.compare_fits(kahle, maxent.fit(FIGURE_2, "f(1) + f(2)", layered=True))
    for other in (maxent.fit(DATA, "f(1)"), maxent.fit(DATA, "f(2)", layered=True)):
        with pytest.raises(InputError, match="different spaces"):
            maxent.compare_fits(kahle, other)


FITS = {
    "exact": lambda: maxent.fit(FIGURE_2, "f(1) + f(2)", taper=True),
    "boundary": lambda: maxent.solve(
        Space([2**70, "Zoë", (1, "x")]), {"f(1)": 0.9, "f(2)": 0.3, "phi(1)": 3}
    ),
    "layered": lambda: maxent.fit(DATA, 'degree(1) + mix("kind", 2) + degree(2)', layered=True),
    "chains": lambda: maxent.fit(DATA, "f(1) + gw_s_star(0.5) + f(2)", layered=True, seed=1),
    "two-phase": lambda: Delta(30, [0.3, 0.5]).to_lambda(seed=1),
    "own": lambda: maxent.fit(FIGURE_2.skeleton(2), obs.f(2) + hollow, space=Space.given(FIGURE_2, 1, 2)),
}


@pytest.mark.parametrize("kind", FITS)
def test_a_loaded_fit_is_the_original(kind, tmp_path):
    fit = FITS[kind]()
    fit.save(tmp_path / "fit.json")
    loaded = maxent.load(tmp_path / "fit.json", terms=[hollow])
    assert str(loaded) == str(fit) and loaded.seed == fit.seed and loaded.theta.equals(fit.theta)
    draws = fit.ensemble.sample(20, seed=5)
    assert loaded.ensemble.sample(20, seed=5) == draws
    loaded.save(tmp_path / "again.json")
    assert (tmp_path / "again.json").read_text() == (tmp_path / "fit.json").read_text()
    assert loaded.ensemble.log_prob(draws[0]) == pytest.approx(fit.ensemble.log_prob(draws[0]))
    assert loaded.summary(full=True) == fit.summary(full=True)


def test_a_fit_saved_in_format_1_opens():
    fit = maxent.load(SAVED / "format-1.json")
    assert fit.target[["f(1)", "f(2)"]].tolist() == [16, 5] and fit.status == "converged"
    assert abs(fit.ensemble.simulate("f(1)", 300, seed=1).mean().item() - 16) < 2


def test_loading_refuses_what_it_cannot_trust(tmp_path):
    path = tmp_path / "fit.json"
    FITS["own"]().save(path)
    with pytest.raises(InputError, match="your own term hollow"):
        maxent.load(path)
    with pytest.raises(InputError, match="not those that were fitted"):
        maxent.load(path, terms={"hollow": lambda c: c.f(2)})
    document = json.loads(path.read_text())
    for change, message in [
        ({"version": 3}, "upgrade"),
        ({"fit": {}}, "checksum"),
        ({"format": "x"}, "not a saved fit"),
    ]:
        path.write_text(json.dumps(document | change))
        with pytest.raises(InputError, match=message):
            maxent.load(path)


def test_the_report_is_one_page_with_labels_as_text(tmp_path):
    fit = maxent.fit(DATA, 'mix("kind") + gw_s_star(0.5)', seed=1)
    fit.report(
        tmp_path / "out.html", fit.check('mix("kind") + phi(2)', 20, seed=1), fit.test("phi(2)", 20, seed=1)
    )
    page = (tmp_path / "out.html").read_text()
    assert (
        "<b>" not in page
        and "&lt;b&gt;x" in page
        and "http" not in page
        and page.count("data:image/png") == 2
    )


def results(n_jobs):
    chained, layered = maxent.fit(DATA, "f(1) + gw_s_star(0.5)", seed=1, n_jobs=n_jobs), FITS["layered"]()
    return [
        chained.theta.to_numpy(),
        chained.ensemble.simulate("phi(2)", 24, seed=2, n_jobs=n_jobs).to_numpy(),
        layered.test("betti(1)", 40, seed=3, n_jobs=n_jobs)[["mean", "z"]].to_numpy(),
        maxent.fit(FIGURE_2, "f(1) + f(2)").bootstrap(4, seed=4, n_jobs=n_jobs).to_numpy(),
    ]


def test_workers_do_not_change_results(monkeypatch):
    monkeypatch.setattr("maxent.workers.WORTH_PROCESSES", 0)
    alone = results(1)
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as cluster,
        Client(cluster) as client,
    ):
        with joblib.parallel_config(backend="dask"):
            remote = results(2)
        assert sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values()) > 10
    for other in (results(2), remote):
        for found, expected in zip(other, alone, strict=True):
            np.testing.assert_allclose(found, expected, rtol=1e-10)


def test_vertices_on_a_shared_side_are_not_called_full():
    path = maxent.fit(Complex([(1, 2), (2, 3), (3, 4)], vertices=range(1, 6)), "degree(1)")
    assert "1 of them with nothing filled" in " ".join(str(path).split()) and "everything" not in str(path)


def test_printing_and_saving_run_no_chain(tmp_path, monkeypatch):
    c = maxent.Delta(30, [0.3, 0.3]).sample(seed=1)[0]
    fit = maxent.fit(c, "f(1) + f(2) + gw_cofaces(2, 0)", layered=True, seed=1)
    with monkeypatch.context() as patch:
        patch.delattr(SparseChain, "run")
        patch.delattr(SparseChain, "__init__")
        fit.save(tmp_path / "fit.json")
        assert "summary(full=True)" in str(fit) and "AIC" not in fit._repr_html_()
    assert maxent.load(tmp_path / "fit.json").aic == fit.aic
    assert "AIC" in str(fit)


def test_a_summary_of_many_parameters_fits_a_screen():
    people = pd.DataFrame({"class": np.arange(90) % 9}, range(1, 91))
    c = maxent.Delta(90, [0.3, 0.5], attributes=people).sample(seed=1)[0]
    fit = maxent.fit(c, 'degree(1) + mix("class", 1) + f(2)', layered=True)
    assert len(str(fit).splitlines()) <= 40 < 136 < len(fit.summary(full=True).splitlines())
    assert estimates_table(fit).index.tolist() == ["f(2)", "degree(1) × 90", 'mix("class", 1) × 45']
