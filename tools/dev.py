"""Sets up .venv with ivbandit built from this checkout, then runs something in it.

python tools/dev.py run [ARGUMENTS]     ivbandit run
python tools/dev.py test [ARGUMENTS]    every test, the C++ ones included
python tools/dev.py lint                ruff, mypy, clang-format and clang-tidy
python tools/dev.py bench [NAMES]       the benchmarks, beside their peers
"""

import hashlib
import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
VENV = ROOT / ".venv"
BIN = VENV / ("Scripts" if os.name == "nt" else "bin")
PYTHON = BIN / "python"


def call(*command: str | Path) -> None:
    environment = os.environ | {"PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}"}
    status = subprocess.run(command, cwd=ROOT, env=environment, check=False).returncode
    if status != 0:
        sys.exit(status)


def files(*patterns: str) -> list[Path]:
    found = {path for pattern in patterns for path in ROOT.glob(pattern)}
    return sorted(path for path in found if path.is_file() and "__pycache__" not in path.parts)


def install(*extras: str) -> None:
    """Builds only when a source has changed, and then only what depends on it."""
    if not (VENV / "pyvenv.cfg").exists():
        venv.create(VENV, with_pip=True)
    digest = hashlib.sha256()
    for path in files("pyproject.toml", "CMakeLists.txt", "cpp/**/*", "python/**/*"):
        digest.update(path.name.encode() + path.read_bytes())
    stamp = VENV / "ivbandit.stamp"
    installed = stamp.read_text().split() if stamp.exists() else []
    if {digest.hexdigest(), *extras} <= set(installed):
        return
    print("Building ivbandit. The first build takes a few minutes.", flush=True)
    pip = (PYTHON, "-m", "pip", "install", "--quiet", "--disable-pip-version-check")
    call(*pip, *build_requirements(), "cmake", "ninja")
    extras = tuple(sorted({*extras, *installed[1:]}))
    target = f".[{','.join(extras)}]" if extras else "."
    call(*pip, "--no-build-isolation", "--config-settings=build-dir=build/wheel", target)
    stamp.write_text(" ".join([digest.hexdigest(), *extras]))


def build_requirements() -> list[str]:
    import tomllib

    settings = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))
    return list(settings["build-system"]["requires"])


def lint() -> None:
    call(BIN / "ruff", "check")
    call(BIN / "ruff", "format", "--check")
    call(BIN / "mypy")
    call(BIN / "clang-format", "--dry-run", "--Werror", *files("cpp/**/*.?pp", "tests/**/*.?pp"))
    eigen = next(VENV.rglob("cmeel.prefix/include/eigen3"))
    flags = ("-x", "c++", "-std=c++17", "-Icpp/include", "-isystem", eigen)
    call(BIN / "clang-tidy", "--quiet", "cpp/include/ivbandit/ivbandit.hpp", "--", *flags)


def main() -> None:
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("ivbandit needs Python 3.11 or later")
    match sys.argv[1:]:
        case ["run", *arguments]:
            install()
            call(PYTHON, "-m", "ivbandit", "run", *arguments)
        case ["test", *arguments]:
            install("test")
            call(PYTHON, "-m", "pytest", *arguments)
        case ["lint"]:
            install("lint")
            lint()
        case ["bench", *arguments]:
            install("bench")
            call(PYTHON, "bench/run.py", *arguments)
        case _:
            sys.exit(__doc__)


if __name__ == "__main__":
    main()
