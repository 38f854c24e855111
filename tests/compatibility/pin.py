"""Records a release: `python -m compatibility.pin`, from the folder `tests`.

It adds files for the current format version and for this release's interface. Those of an earlier
release are never rewritten.
"""

import json
import lzma
import pickle
import struct
from pathlib import Path

import ivbandit as ivb
from compatibility import histories, interface, later_scenarios, published, scenarios

HERE = Path(__file__).parent


def write_json(path, entries):
    lines = (f"{json.dumps(key)}: {json.dumps(entries[key])}" for key in sorted(entries))
    with path.open("x", encoding="utf-8") as file:
        file.write("{\n" + ",\n".join(lines) + "\n}\n")


def pin_files():
    (version,) = struct.unpack_from("<Q", ivb.Uniform()._to_bytes(), 8)
    if (folder := HERE / f"version-{version}").exists():
        return
    folder.mkdir()
    items = {name: scenario.played() for name, scenario in scenarios.POLICIES.items()}
    items |= {name: make() for name, make in scenarios.MODELS.items()}
    files = {f"{name}.ivb": item._to_bytes() for name, item in items.items()}
    write_json(
        folder / "knowledge.json", {name: scenarios.knowledge(items[name]) for name in items}
    )

    with_schema = scenarios.from_a_table()
    ivb.logs.decide(with_schema, scenarios.RECORDS)
    files["schema.ivb"] = with_schema._to_bytes()
    write_json(folder / "schema.json", scenarios.table_knowledge(with_schema))

    later = {name: scenario.played() for name, scenario in later_scenarios.SCENARIOS.items()}
    files |= {f"{name}.ivb": item._to_bytes() for name, item in later.items()}
    known = {name: later_scenarios.SCENARIOS[name].knowledge(later[name]) for name in later}
    write_json(folder / "later-knowledge.json", known)

    logging = later_scenarios.SCENARIOS["records"]
    policy = logging.make()
    policy.log_decisions(folder / "decisions.csv")
    logging.advanced(policy, 60, seed=0).log_decisions(None)
    for name in histories.LOGS:
        histories.write_log(name, folder / f"decisions-{name}.csv")
    write_json(folder / "experiment.json", histories.write_store(folder / "experiment.runs"))

    small = ("forgetting", "kernel-igw", "kernel-ts", "divels", "dual-iv-given", "kernel-glm")
    files["objects.pickle"] = pickle.dumps({name: items[name] for name in small})
    for name, data in files.items():
        (folder / f"{name}.xz").write_bytes(lzma.compress(data))


if __name__ == "__main__":
    pin_files()
    if not (path := HERE / "published.json").exists():
        write_json(path, {name: published.decisions(name) for name in published.RUNS})
    (folder := HERE / f"release-{ivb.__version__}").mkdir(exist_ok=True)
    write_json(folder / "python.json", interface.python_names())
    write_json(folder / "command.json", interface.command_flags())
