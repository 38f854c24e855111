"""Files as people save them."""

import gzip
import re

import numpy as np
import pandas as pd
import polars as pl
import pytest

from ivbandit import logs

ROLES = {
    "outcome": "sales",
    "treatment": "price",
    "instruments": "cost",
    "controls": ["café", "sunny"],
}


@pytest.fixture
def frame(rng):
    cost, e = rng.normal(size=(2, 60)).round(3)
    return pd.DataFrame(
        {
            "sales": (5000 + 900 * (e - cost)).round(2),
            "price": (cost + e).round(3),
            "cost": cost,
            "café": rng.choice(["crème", "noir", "thé"], 60),
            "sunny": rng.integers(2, size=60),
        }
    )


def found(log, **reading):
    fit = logs.fit(log, **ROLES, curves=False, reading=logs.ReadOptions(**reading))
    return fit.rows, fit.dropped, pytest.approx(fit.effects["price"].estimate, rel=1e-12)


def text(frame, **options):
    return frame.to_csv(index=False, lineterminator="\n", **options)


def grouped(frame, pattern):
    return frame.assign(sales=frame.sales.map(pattern.format))


SPELLINGS = {
    "semicolons": lambda f: text(f, sep=";", decimal=",").encode(),
    "tabs": lambda f: text(f, sep="\t").encode(),
    "byte-order mark": lambda f: text(f).encode("utf-8-sig"),
    "utf-16": lambda f: text(f, sep="\t").encode("utf-16"),
    "windows": lambda f: text(f).replace("\n", "\r\n").encode("cp1252"),
    "title": lambda f: f"Sales, by day\n\n,,,,\n{text(f)}".encode(),
    "blank rows": lambda f: (
        text(f[:9]) + "\n  \n,,,,\n" + text(f[9:], header=False) + "\n"
    ).encode(),
    "spaces": lambda f: text(f).replace(",", " , ").encode(),
    "capitals": lambda f: text(f.rename(columns=str.upper)).encode(),
    "truths": lambda f: text(f.assign(sunny=f.sunny.map({0: "FALSE", 1: "TRUE"}))).encode(),
    "thousands": lambda f: text(grouped(f, "{:,.2f}")).encode(),
    "currency": lambda f: text(grouped(f, "${:,.2f}")).encode(),
    "german": lambda f: (
        text(grouped(f, "{:_.2f}"), sep=";").replace(".", ",").replace("_", ".").encode()
    ),
    "trailing minus": lambda f: re.sub(r"-([\d.]+)", r"\1-", text(f)).encode(),
    "json lines": lambda f: f.to_json(orient="records", lines=True).encode(),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_a_spelling_changes_nothing(tmp_path, frame, spelling):
    (path := tmp_path / "log").write_bytes(SPELLINGS[spelling](frame))
    assert found(path) == found(frame)


def test_other_formats(tmp_path, frame):
    frame.to_parquet(tmp_path / "log.parquet", row_group_size=7)
    frame.to_excel(tmp_path / "log.xlsx", startrow=2, startcol=1, index=False)
    (tmp_path / "log.csv.gz").write_bytes(gzip.compress(text(frame).encode()))
    for log in [
        *tmp_path.iterdir(),
        pl.from_pandas(frame),
        frame.astype({"café": "category", "price": object}),
    ]:
        assert found(log) == found(frame)


@pytest.mark.parametrize("missing", ["", "NA", "n/a", "NULL", "#N/A", ".", "NaN"])
def test_rows_with_missing_values_are_counted(tmp_path, frame, missing):
    holed = frame.astype(object)
    holed.loc[3, "price"] = holed.loc[8, "café"] = missing
    (path := tmp_path / "log.csv").write_text(text(holed), encoding="utf-8")
    assert found(path) == (58, 2, found(frame.drop([3, 8]))[2])
    assert "dropped 2 rows" in logs.fit(path, **ROLES).summary()


@pytest.mark.parametrize(
    ("column", "cell", "words"),
    [
        ("sunny", "cloudy", "column 'sunny', row 42: 'cloudy' is not a number"),
        ("sales", "lots", "column 'sales', row 42: 'lots' is not a number"),
        ("cost", "inf", "column 'cost', row 42: 'inf' is not a number"),
        ("cost", "1,5", "row 42 has 6 cells"),
    ],
)
def test_a_stray_cell_is_an_error_with_its_row(tmp_path, frame, column, cell, words):
    frame = frame.astype(object)
    frame.loc[40, column] = cell
    (path := tmp_path / "log.csv").write_text(text(frame).replace('"', ""), encoding="utf-8")
    with pytest.raises(ValueError, match=words):
        found(path)


def test_numbers_with_units_are_no_categories(frame):
    with pytest.raises(ValueError, match="column 'cost', row 1: .* kg' is not a number"):
        found(frame.assign(cost=frame.cost.map("{} kg".format)))


def test_an_ambiguous_mark_needs_an_option(tmp_path, frame):
    whole = frame.assign(
        sales=frame.sales.round(), price=(9 * frame.price).round(), cost=(9 * frame.cost).round()
    )
    whole = whole.astype(dict.fromkeys(["price", "cost"], int))
    (path := tmp_path / "log.csv").write_text(
        text(grouped(whole, "{:,.0f}"), sep=";"), encoding="utf-8"
    )
    with pytest.raises(ValueError, match="column 'sales', row 2: .* --decimal"):
        found(path)
    assert found(path, decimal=".") == found(whole)


def test_a_long_file_streams_to_the_same_result(tmp_path, rng):
    z, e = rng.normal(size=(2, 200_000))
    pd.DataFrame({"y": 2 * (z + e) + e, "x": z + e, "z": z}).to_parquet(
        path := tmp_path / "log.parquet"
    )
    read = []
    reading = logs.ReadOptions(progress=lambda rows, total: read.append(rows))
    fit = logs.fit(path, outcome="y", treatment="x", instruments="z", curves=False, reading=reading)
    assert fit.effects["x"].estimate == pytest.approx(
        2 + np.cov(z, e)[0, 1] / np.cov(z, z + e)[0, 1]
    )
    assert (sum(read), max(read)) == (400_000, 65_536)
