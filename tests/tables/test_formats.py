"""Each format gives back what was written, and any other file is named for what it is."""

import bz2
import gzip
import io
import json
import lzma
import pickle
import subprocess
import sys
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pyreadstat
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from ivbandit import logs
from ivbandit.tables import _source, _statistical
from tables.reading import read


def in_folder(frame, path):
    path.mkdir()
    for start in range(0, len(frame), 17):
        frame[start : start + 17].to_parquet(path / f"{start:03}.parquet")


WRITERS = {
    "csv": lambda f, path: f.to_csv(path, index=False),
    "german.csv": lambda f, path: f.to_csv(path, sep=";", decimal=",", encoding="utf-8-sig"),
    "txt": lambda f, path: f.to_csv(path, sep="\t", encoding="utf-16", lineterminator="\r\n"),
    "r.txt": lambda f, path: f.to_csv(path, sep=" ", index_label=False, quoting=2, na_rep="NA"),
    "jsonl": lambda f, path: f.to_json(path, orient="records", lines=True, double_precision=15),
    "json": lambda f, path: f.to_json(path, orient="records", indent=2, double_precision=15),
    "xlsx": lambda f, path: f.to_excel(path, startrow=1),
    "parquet": lambda f, path: f.to_parquet(path),
    "feather": lambda f, path: f.to_feather(path),
    "polars.feather": lambda f, path: pl.from_arrow(pa.table(f)).write_ipc(path),
    "folder": in_folder,
    "dta": lambda f, path: f.fillna({"town": ""}).to_stata(path, version=118),
    "sav": lambda f, path: pyreadstat.write_sav(f.fillna({"town": ""}), str(path)),
    "xpt": lambda f, path: pyreadstat.write_xport(f.fillna({"town": ""}), str(path)),
}
TOWNS = ["Malmö", 'the "Hub"', "a,b", "x;y|z", "東京", "none", "two\nlines", "St. John's", "1st"]


@pytest.mark.parametrize("kind", WRITERS)
@settings(max_examples=6, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(seed=st.integers(0, 999), towns=st.sets(st.sampled_from(TOWNS), min_size=2))
def test_a_random_table_gives_the_same_fit(tmp_path_factory, blocks, kind, seed, towns):
    rng = np.random.default_rng(seed)
    n, scale = rng.integers(50, 120), 10.0 ** rng.integers(-3, 6)
    z, e = rng.normal(size=(2, n))
    frame = pd.DataFrame({"y": scale * (z + 2 * e), "x": z + e, "z": z.round(2)})
    frame = frame.assign(size=1.0 * rng.integers(9, size=n), town=rng.choice(sorted(towns), n))
    frame = frame.mask(rng.random(frame.shape) < 0.03)
    WRITERS[kind](frame, path := tmp_path_factory.mktemp("t") / f"log.{kind}")
    roles = {"outcome": "y", "treatment": "x", "instruments": "z", "controls": ["size", "town"]}
    found, expected = logs.fit(path, **roles), logs.fit(frame.dropna(), **roles)
    assert (found.rows, found.dropped) == (expected.rows, n - expected.rows)
    assert found.missing_by_column == {k: v for k, v in frame.isna().sum().items() if v}
    assert found.effects["x"].estimate == pytest.approx(expected.effects["x"].estimate, rel=1e-8)


def zipped(data, *names):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        for name in names or ["a.csv"]:
            archive.writestr(name, data)
    return file.getvalue()


PACKERS = [gzip.compress, bz2.compress, lzma.compress, zipped]
PACKERS += [lambda data, kind=kind: pa.compress(data, kind, True) for kind in ("zstd", "lz4")]


@pytest.mark.parametrize("pack", PACKERS)
def test_compressions(saved, pack):
    frame = pd.DataFrame({"a": [1.5, 2], "b": ["é", "x"]})
    for data in (frame.to_csv().encode("cp1252"), frame.to_parquet()):
        assert read(saved(pack(data)), "a", "b")[0] == frame.to_dict("list")


def test_standard_input_serves_a_fit_and_a_policy(tmp_path, rng):
    frame = pd.DataFrame(rng.normal(size=(99, 2)), columns=["y", "x"])
    line = f"-m ivbandit fit - --outcome y --treatment x --json --save {tmp_path / 'p.ivb'}"
    done = subprocess.run(
        [sys.executable, *line.split()], input=frame.to_csv().encode(), capture_output=True
    )
    assert (done.returncode, json.loads(done.stdout)["source"]) == (0, "standard input")


def test_a_folder_gives_columns_and_joins_unlike_files(tmp_path):
    for week, columns in {"3": {"a": [1]}, "4": {"a": [2.5], "b": [7.0]}}.items():
        (tmp_path / f"week={week}").mkdir()
        pd.DataFrame(columns).to_parquet(tmp_path / f"week={week}" / "part.parquet")
    (tmp_path / "_SUCCESS").touch()
    assert read(tmp_path, "a", groups=["week"])[0] == {"a": [1, 2.5], "week": ["3", "4"]}
    assert read(tmp_path, "b")[1].missing == {"b": 1}


@pytest.mark.parametrize("version", [114, 117, 119])
def test_a_stata_file_of_several_chunks(tmp_path, monkeypatch, version):
    monkeypatch.setattr(_statistical, "_CHUNK_CELLS", 4)
    pd.DataFrame({"a": range(12)}).to_stata(tmp_path / "a.dta", version=version)
    assert read(tmp_path / "a.dta", "a")[0] == {"a": list(range(12))}


def test_value_labels(tmp_path):
    frame = pd.DataFrame({"area": [1.0, 2, 3], "took": [0.0, 1, 1], "age": [30.0, 41, 99]})
    labels = {"area": {1: "N", 2: "S", 3: "W"}, "took": {0: "no", 1: "yes"}, "age": {99: "old"}}
    pyreadstat.write_sav(frame, str(tmp_path / "a.sav"), variable_value_labels=labels)
    expected = frame.to_dict("list") | {"area": ["N", "S", "W"]}
    assert read(tmp_path / "a.sav", *frame)[0] == expected


def test_json_with_mixed_types_late_keys_and_nesting(saved, blocks):
    records = [{"a": i + 0.5, "user": {"age": i}} for i in range(1200)]
    records[700]["a"], records[1100]["late"] = "$3.50", 2**70 + 1
    path = saved("\n".join(map(json.dumps, records)))
    columns, _ = read(path, "a", "age")
    assert (columns["a"][699:702], columns["age"][-1]) == ([699.5, 3.5, 701.5], 1199)
    columns, table = read(path, "a", groups=["late"])
    assert (columns["late"], table.rows, table.dropped) == ([str(2**70 + 1)], [1101], 1199)


def test_vowpal_wabbit_text(saved):
    path = saved("2:-1:0.25 |u:2 age:3 new city=Oslo | cost:9\n| x\n1:0.5:.5 'tag|u city=Rome\n")
    columns, table = read(
        path, "action", "reward", "probability", "age", "u.new", "city", "feature.cost"
    )
    assert list(columns.values()) == [
        ["2", "1"], [1, -0.5], [0.25, 0.5], [6, 0], [2, 0], ["Oslo", "Rome"], [9, 0],
    ]  # fmt: skip
    assert table.missing == {"action": 1, "reward": 1, "probability": 1}


def test_vowpal_wabbit_with_features_of_actions(saved):
    text = "shared |u age:{}\n{}|a item=hat\n{}|a item=cap\n"
    lines = saved(text.format(20, "", "0:-1:0.8 ") + "\n" + text.format(30, "0:0:0.2 ", ""))
    events = [
        {"_label_cost": cost, "_label_probability": p, "_label_Action": action, "a": [1, 2]}
        | {"c": {"u": [{"age": age}], "_multi": [{"a": {"item": "hat"}}, {"a": {"item=cap": 1}}]}}
        for cost, p, action, age in [(-1, 0.8, 2, 20), (0, 0.2, 1, 30)]
    ]
    dsjson = saved("\n".join(map(json.dumps, [*events, events[0] | {"_skipLearn": True}])), "b")
    for path in (lines, dsjson):
        columns, _ = read(path, "action", "reward", "probability", "age", "item")
        assert list(columns.values()) == [["2", "1"], [1, 0], [0.8, 0.2], [20, 30], ["cap", "hat"]]


def workbook(*rows):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    book.save(file := io.BytesIO())
    return file.getvalue()


def test_a_workbook_keeps_its_numbers_beside_text(saved):
    path = saved(workbook(["a", "b"], [1.234, "3,5"], [], ["2,5", "1.000,5"]))
    columns, table = read(path, "a", "b")
    assert (columns, table.rows) == ({"a": [1.234, 2.5], "b": [3.5, 1000.5]}, [2, 4])


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (workbook(["a", "b"], [1, 2], ["=1+1", "=A3"]), "row 3 has a formula with no stored value"),
        (workbook(["a"], [1])[:-200], "damaged"),
        (pd.DataFrame({"a": [1]}).to_parquet()[:-9], "damaged"),
        (gzip.compress(b"a\n" + b"1\n" * 999)[:-12], "damaged"),
        (zipped(b"a\n1\n", "one", "two"), "archive of 2 files"),
        (pickle.dumps([1]), "pickle"),
        (gzip.compress(b"RDX3\nX\n\0\0\0\3"), "R data"),
        (b"%PDF-1.4\n1 0 obj", "application/pdf"),
        (b"SQLite format 3\0" + bytes(99), "is a database"),
        (bytes(range(256)), "binary"),
        (b"<html><table><tr><td>a", "HTML"),
        (b'{"a": 1}\n{"a": 2', "row 2 is not JSON"),
        (b'{"a": [1]}', "holds a list"),
        (b"a\n", "no rows"),
        (b" \n", "empty"),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_what_cannot_be_read_is_one_clean_line(saved, content, words):
    with pytest.raises(ValueError, match=words) as refusal:
        read(saved(content), "a")
    assert str(refusal.value).isprintable()


def test_what_cannot_be_streamed_has_a_limit(saved, monkeypatch):
    monkeypatch.setattr(_source, "MOST_WHOLE_BYTES", 100)
    for content in (workbook(["a"], [1]), json.dumps([{"a": 1}] * 50)):
        with pytest.raises(ValueError, match="cannot be streamed"):
            read(saved(content), "a")
