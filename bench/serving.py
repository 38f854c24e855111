"""The C++ service on one and two threads, and the time that it takes to compile."""

import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np

import ivbandit as ivb
from measure import table

INCLUDE = Path(ivb.__file__).parent / "include"
COMPILE = ["c++", "-std=c++17", "-O2", f"-I{INCLUDE}", f"-I{INCLUDE}/eigen3"]
PROGRAM = """#include <ivbandit/ivbandit.hpp>
int main() {
  ivbandit::IVBandit policy;
  policy.observe(policy.choose_item({{"age", 31}}, {{"hat", {}}, {"cap", {}}}).id, 1);
  ivbandit::save(policy, "policy.ivb");
}
"""


def compiled(*arguments: object) -> float:
    start = time.perf_counter()
    subprocess.run([*COMPILE, *map(str, arguments)], check=True)
    return time.perf_counter() - start


def service(folder: Path) -> str:
    ivb.IVBandit().save(folder / "policy.ivb")
    (folder / "body.cpp").write_text("#include <ivbandit/serving/service_body.hpp>\n")
    compiled("-c", folder / "body.cpp", "-o", folder / "body.o")
    program = folder / "service"
    compiled(Path(__file__).with_name("service.cpp"), folder / "body.o", "-pthread", "-o", program)
    runs = [subprocess.check_output([program, folder / "policy.ivb"]).split() for _ in range(5)]
    one, two, usual, refitting = np.median(np.array(runs, float), axis=0)
    pairs = {
        "Decisions a second: one thread, and two": (one, two),
        "99th percentile in microseconds: usually, and during refits": (usual, refitting),
    }
    rows = [[name, f"{a:,.1f}", f"{b:,.1f}", f"{b / a:.2f}"] for name, (a, b) in pairs.items()]
    return table(["C++ service", "First", "Second", "Ratio"], rows)


def compiling(folder: Path) -> str:
    def timed(code: str, *flags: str) -> float:
        (folder / "one.cpp").write_text(code)
        return compiled("-c", folder / "one.cpp", "-o", folder / "one.o", *flags)

    files = {
        "`Eigen/Dense` alone": ("#include <Eigen/Dense>",),
        "`service.hpp` alone": ("#include <ivbandit/serving/service.hpp>",),
        "A policy, with `ivbandit::ivbandit`": (PROGRAM, "-DIVBANDIT_COMPILED"),
        "A policy, with `ivbandit::header_only`": (PROGRAM,),
    }
    times = np.median([[timed(*each) for each in files.values()] for _ in range(3)], axis=0)
    rows = [[name, f"{t:.1f}", f"{t / times[0]:.1f}"] for name, t in zip(files, times, strict=True)]
    return table(["A file with", "Seconds to compile", "Ratio"], rows)


def report() -> str:
    with tempfile.TemporaryDirectory() as folder:
        return "\n\n".join(part(Path(folder)) for part in (service, compiling))
