import json
from pathlib import Path

import pandas as pd
import pytest

import ivbandit as ivb
from logs.public_data import STUDIES


@pytest.mark.parametrize("study", STUDIES.values(), ids=STUDIES)
def test_published_estimates_are_reproduced_to_six_digits(command, study):
    study.frame().to_csv("log.csv", index=False)
    found = json.loads(command("fit", "log.csv", *study.flags(), "--adjust", "linear", "--json"))
    effect = found["effects"][study.treatment]
    assert found["rows"] == study.rows
    assert float(f"{effect['estimate']:.7g}") == study.estimate
    assert float(f"{effect['std_error']:.6g}") == study.std_error


def test_a_panel_by_flags_and_by_formula(command):
    STUDIES["401k"].frame().to_csv("log.csv", index=False)
    design = "--cluster", "age,fsize", "--weights", "inc", "--json"
    flags = "--outcome", "nettfa", "--treatment", "p401k", "--instruments", "e401k"
    by_flags, by_formula = (
        json.loads(command("fit", "log.csv", *roles, *design))
        for roles in (
            [*flags, "--absorb", "age"],
            ["--formula", "nettfa ~ 1 | age | p401k ~ e401k"],
        )
    )
    assert by_flags["errors"] == "clustered (by age and fsize)"
    assert by_flags["effects"]["p401k"] == pytest.approx(by_formula["effects"]["p401k"])


def test_the_report_and_the_table_can_be_audited(command):
    study, labels = STUDIES["401k"], {0: "=1+1", 1: "<b>married</b>"}
    frame = study.frame().assign(status=lambda rows: rows.marr.map(labels))
    frame.loc[:6, "inc"] = None
    frame.to_csv("savings.csv", index=False)
    outputs = "--by", "status", "--report", "page.html", "--table", "effects.csv"
    printed = command("fit", "savings.csv", *study.flags(), *outputs)
    assert "intention to treat" in printed
    page = Path("page.html").read_text(encoding="utf-8")
    for words in ("savings.csv", "e401k", "age25sq", "missing values</td><td>7<", ivb.__version__):
        assert words in page
    assert "&lt;b&gt;married" in page
    assert "<b>" not in page
    table = pd.read_csv("effects.csv").fillna("")
    assert list(table.segment) == ["", "<b>married</b>", "'=1+1"]
    assert table.rows[0] == table.rows[1:].sum() == study.rows - 7
