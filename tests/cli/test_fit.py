import json

import pytest

from logs.public_data import STUDIES


@pytest.mark.parametrize("study", STUDIES.values(), ids=STUDIES)
def test_published_estimates_are_reproduced_to_six_digits(command, study):
    study.frame().to_csv("log.csv", index=False)
    found = json.loads(command("fit", "log.csv", *study.flags(), "--kernel", "linear", "--json"))
    effect = found["effects"][study.treatment]
    assert found["rows"] == study.rows
    assert float(f"{effect['estimate']:.7g}") == study.estimate
    assert float(f"{effect['std_error']:.6g}") == study.std_error
