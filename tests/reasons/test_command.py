import subprocess
import sys

import pandas as pd
import pytest
from click.testing import CliRunner
from numpy.testing import assert_allclose

import representer as rp
from representer.cli.explain import explain
from representer.tables import read_table


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch, fitted, rows):
    monkeypatch.chdir(tmp_path)
    fitted("ivm", "outcome").save("m")
    rows.assign(id=["007", "=1+1", *"abcde"]).to_csv("rows.csv", index=False)


def test_the_command_writes_what_python_returns_without_scikit_learn():
    arguments = "explain m rows.csv -o out.csv --keep id --top 2 --points points.csv"
    command = [sys.executable, "-X", "importtime", "-m", "representer", *arguments.split()]
    told = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert "sklearn" not in told
    assert "pandas" not in told
    result = rp.explain(rp.load("m"), "rows.csv", top=2)
    assert result.statement in told
    assert f"job = {result.baseline_row['job']}" in told

    written = pd.read_csv("out.csv", dtype={"id": str})
    assert list(written) == ["id", *result.to_dict()]
    assert written.id[:2].tolist() == ["007", "'=1+1"]
    total = written.filter(like="from_").sum(axis=1)
    assert_allclose(total, written.score - written.baseline, rtol=0, atol=1e-9)
    assert_allclose(written.score, result.score)
    assert set(written.point_1) <= set(pd.read_csv("points.csv").point)


def test_batches_make_one_table(monkeypatch):
    table = read_table("rows.csv")
    batches = [table.take([0, 1, 2]), table.take([3, 4, 5, 6])]
    monkeypatch.setattr("representer.tables.stream_table", lambda *_: iter(batches))
    assert "7 rows" in CliRunner().invoke(explain, "m rows.csv -o out.parquet").output
    expected = rp.explain(rp.load("m"), "rows.csv").contributions
    assert_allclose(pd.read_parquet("out.parquet").filter(like="from_"), expected, atol=1e-9)


@pytest.mark.parametrize(
    ("method", "points", "message"),
    [("boost", "p.csv", "no points"), ("ivm", "out.csv", "different"), ("ivm", "m", "an input")],
)
def test_points_that_cannot_be_written_stop_it_at_once(fitted, tmp_path, method, points, message):
    fitted(method, "outcome").save("m")
    ended = CliRunner().invoke(explain, f"m rows.csv -o out.csv --points {points}")
    assert message in f"{ended.output} {ended.exception}"
    assert not (tmp_path / "out.csv").exists()
