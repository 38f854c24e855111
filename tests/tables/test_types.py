"""Numbers stay numbers, and a category stays itself."""

import datetime
import decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest

from ivbandit import logs
from tables.reading import read

DECLARED = {
    "numbers": (pd.Categorical([3, 1, 3]), ["3", "1", "3"]),
    "floats": (pd.Categorical([3.0, 1.5, 3.0]), ["3", "1.5", "3"]),
    "words": (pd.Categorical(["NA", "-", "b"]), ["NA", "-", "b"]),
    "periods": (pd.period_range("2020-01", periods=3, freq="M"), ["2020-01", "2020-02", "2020-03"]),
    "dates": (
        pd.to_datetime(["2021-01-01"] * 2 + ["2021-03-09"]),
        ["2021-01-01"] * 2 + ["2021-03-09"],
    ),
    "bins": (pd.IntervalIndex.from_breaks([0, 1, 2, 3]), ["(0, 1]", "(1, 2]", "(2, 3]"]),
    "codes": (["00731", "12000", "00731"], ["00731", "12000", "00731"]),
}


@pytest.mark.parametrize("kind", DECLARED)
def test_categories_of_pandas_and_its_files(tmp_path, kind):
    column, expected = DECLARED[kind]
    frame = pd.DataFrame({"c": column})
    frame.to_parquet(tmp_path / "a")
    frame.to_feather(tmp_path / "b")
    for log in (frame, frame.set_index("c").assign(other=1), *tmp_path.iterdir()):
        assert read(log, "c")[0] == {"c": expected}


def test_categories_of_polars_and_its_files(tmp_path):
    text = pl.Series(["2", "10", "2"])
    kinds = {"a": text.cast(pl.Categorical), "b": text.cast(pl.Enum(["2", "10"]))}
    frame = pl.DataFrame(kinds | {"c": ["x", "y", "x"], "d": [datetime.date(2020, 1, 2)] * 3})
    frame.write_parquet(tmp_path / "a")
    expected = dict.fromkeys(kinds, text.to_list()) | {"c": list("xyx"), "d": ["2020-01-02"] * 3}
    for log in (frame, frame.lazy(), tmp_path / "a"):
        assert read(log, *expected)[0] == expected


def test_numbers_of_any_type():
    frame = pd.DataFrame(
        {
            "nullable": pd.array([1, 0], "Int8"),
            "truth": [True, False],
            "sparse": pd.arrays.SparseArray([1.0, 0.0], fill_value=0),
            "objects": [decimal.Decimal(1), "0"],
            7: np.float32([1, 0]),
        }
    )
    names = list(map(str, frame))
    assert read(frame.assign(unused=[[1], {"a": 2}]), *names)[0] == {name: [1, 0] for name in names}


def test_long_ids_stay_exact(saved):
    ids = [2**62 + 1, 2**62 + 2, 5]
    frame = pd.DataFrame({"id": ids})
    files = saved(frame.to_csv()), saved(frame.to_json(orient="records", lines=True), "b")
    for log in (frame, pl.DataFrame({"id": ids}), {"id": ids}, *files):
        assert read(log, groups=["id"])[0] == {"id": list(map(str, ids))}
    assert "rounded" in read(frame.astype(float), groups=["id"])[1].warnings()[0]


def test_respelt_categories_are_one():
    cells = ["café", "cafe\u0301", " café\u00a0", "\uff43afé", 7, 7.0, "7.0", " 7"]
    columns, table = read({"c": cells}, "c", categorical="c")
    assert (columns["c"], table.warnings()) == (["café"] * 4 + ["7"] * 4, [])


@pytest.mark.parametrize("pair", [("North", "north"), ("007", "7"), ("Inc", "Inc.")])
def test_likenesses_stay_apart_with_a_warning(pair):
    columns, table = read({"c": [*pair, "x"]}, groups=["c"])
    assert columns["c"] == [*pair, "x"]
    assert f"{pair[0]!r} and {pair[1]!r}" in table.warnings()[0]


def test_a_saved_policy_knows_its_categories_again():
    known = {"c": ["00731", "2.0", "NA", "North", "TRUE"]}
    assert read({"c": [731, 2, "NA", "NORTH", True]}, known=known)[0] == known
    with pytest.raises(ValueError, match="row 2: unknown category 'ab'"):
        read({"c": ["AB", "ab"]}, known={"c": ["AB", "Ab"]})


@pytest.mark.parametrize(
    ("cells", "options", "kept", "words"),
    [
        (["none", "gift", "NA"], {}, ["none", "gift"], "1 in 'c' (such as 'NA'"),
        (
            ["EU", "NA", "APAC"],
            {},
            ["EU", "NA", "APAC"],
            "'NA' in column 'c' is read as a category",
        ),
        (["EU", "NA", "n/a"], {"missing": ["NA"]}, ["EU", "n/a"], "dropped 1 row"),
        (["a", "NA", ""], {"missing": []}, ["a", "NA"], "dropped 1 row"),
        ([1, -999, 2], {"missing": ["-999"]}, [1, 2], "dropped 1 row"),
        (["1", "None", ".a"], {}, [1], "dropped 2 rows"),
        (["5%", "none", "10%"], {"choices": {"c": ()}}, ["5%", "none", "10%"], None),
        (["NA", "1", "2"], {"choices": {"c": ["NA", "1", "2"]}}, ["NA", "1", "2"], None),
    ],
)
def test_what_is_missing(cells, options, kept, words):
    columns, table = read({"c": cells}, "c", **options)
    assert columns["c"] == kept
    assert words in table.warnings()[0] if words else not table.warnings()


@pytest.mark.parametrize(
    ("name", "levels", "warned"),
    [
        ("store_id", range(1, 13), True),
        ("storeNo", range(1, 13), True),
        ("w", [10115, 20095, 50667, 80331], True),
        ("day", range(45_292, 45_300), True),
        ("year", range(2001, 2011), False),
        ("paid", range(12), False),
        ("PAID", range(12), False),
        ("age_squared", np.arange(20, 60) ** 2, False),
    ],
)
def test_a_control_that_looks_like_an_id(rng, name, levels, warned):
    log = {"y": rng.normal(size=300), "x": rng.normal(size=300), name: rng.choice(levels, 300)}
    fit = logs.fit(log, outcome="y", treatment="x", controls=name)
    assert any("looks like an id" in warning for warning in fit.warnings) == warned
