"""What a format's own documentation says that a file means."""

import json
import re
import zipfile

import openpyxl
import pandas as pd
import pyreadstat
import pytest

from ivbandit import logs
from tables.reading import read

ROLES = {"action": "action", "reward": "reward", "propensity": "probability"}


def test_a_folders_name_is_text_as_a_cell_is(tmp_path):
    for store in ("007", "7"):
        (folder := tmp_path / f"store={store}" / "week=3").mkdir(parents=True)
        pd.DataFrame({"x": [float(len(store))]}).to_parquet(folder / "0.parquet")
    assert read(tmp_path, "store", "week", "x")[0] == {
        "store": ["007", "7"],
        "week": [3, 3],
        "x": [3, 1],
    }


@pytest.mark.parametrize("part", ["", "week=3"])
def test_a_table_that_keeps_its_old_files_is_refused(tmp_path, part):
    for name in ("_delta_log", "week=3"):
        (tmp_path / name).mkdir()
    pd.DataFrame({"x": [1.0]}).to_parquet(tmp_path / "week=3" / "0.parquet")
    with pytest.raises(ValueError, match=r"Delta table.*deltalake"):
        read(tmp_path / part, "x")


def test_codes_that_share_a_label_stay_apart(tmp_path):
    labels = {"county": {11: "Clay", 23: "Adams", 47: "Clay", 9: "NA"}}
    frame = pd.DataFrame({"county": [11.0, 23, 47, 9]})
    pyreadstat.write_sav(frame, tmp_path / "log.sav", variable_value_labels=labels)
    found = read(tmp_path / "log.sav", groups=["county"])[0]
    assert found["county"] == ["Clay (11)", "Adams", "Clay (47)", "NA (9)"]


@pytest.mark.parametrize("last", [0, 6])
def test_formulas_that_all_store_zero_were_never_calculated(tmp_path, last):
    book = openpyxl.Workbook()
    for row in (["side", "size"], [0, "=A2*3"], [2, "=A3*3"]):
        book.active.append(row)
    book.save(tmp_path / "blank.xlsx")
    values = iter([0, last])
    with (
        zipfile.ZipFile(tmp_path / "blank.xlsx") as old,
        zipfile.ZipFile(tmp_path / "log.xlsx", "w") as new,
    ):
        for name in old.namelist():
            new.writestr(
                name,
                re.sub(
                    rb"</f><v ?(/>|></v>)",
                    lambda _: b"</f><v>%d</v>" % next(values),
                    old.read(name),
                ),
            )
    assert read(tmp_path / "log.xlsx", "side")[0] == {"side": [0, 2]}
    if last:
        assert read(tmp_path / "log.xlsx", "size")[0] == {"size": [0, 6]}
        return
    with pytest.raises(ValueError, match="formula with no stored value, in B2"):
        read(tmp_path / "log.xlsx", "size")


def test_repeated_features_add_up(tmp_path):
    (path := tmp_path / "log.vw").write_text("1:0:0.5 |a:2 seen seen:3 tag=y tag=x |a seen\n")
    assert read(path, "seen", "tag")[0] == {"seen": [9], "tag": ["x y"]}


def test_a_dropped_event_is_made_up_for(tmp_path):
    quiet = {
        "_label_cost": -1,
        "_label_probability": 1,
        "_label_Action": 1,
        "a": [1],
        "p": [1],
        "c": {},
    }
    events = [quiet] * 40 + [quiet | {"_label_cost": 0, "pdrop": 0.75}] * 10
    (path := tmp_path / "log.json").write_text("\n".join(map(json.dumps, events)))
    found = logs.evaluate(path, **ROLES)
    assert [
        each.estimate for each in (found.ips, found.snips, found.doubly_robust)
    ] == pytest.approx([0.5] * 3)


@pytest.mark.parametrize("counts", [(2, 6), (150, 150)])
@pytest.mark.parametrize("own_lines", [True, False])
def test_uniform_play_keeps_to_what_was_on_offer(tmp_path, counts, own_lines):
    decisions = []
    for t, count in enumerate(counts * 30):
        taken, label = t // 2 % count, f"-1:{1 / count} "
        lines = (f"0:{label}" * (at == taken) + f"| size:{at}\n" for at in range(count))
        listed = (f"{at + 1}:{label}" if at == taken else f"{at + 1} " for at in range(count))
        decisions.append("".join(lines) if own_lines else "".join(listed) + "| x")
    (path := tmp_path / "log.txt").write_text("\n".join(decisions))
    found = logs.evaluate(path, **ROLES)
    assert (found.rows, found.ips.estimate) == (60, pytest.approx(1))
