"""Builds C++ projects with the CMake and Ninja that are installed beside Python.

`python -m cpp.building`, from the folder `tests`, builds the C++ tests.
"""

import functools
import importlib.metadata
import os
import subprocess
import sys
import sysconfig
from pathlib import Path

from cpp.programs import ROOT, in_one_file


def run(*command, **options):
    path = os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])
    words = [str(word) for word in command]
    done = subprocess.run(
        words, env=os.environ | {"PATH": path}, capture_output=True, text=True, **options
    )
    assert done.returncode == 0, done.stdout[-6000:] + done.stderr[-6000:]
    return done.stdout


def installed_package():
    return f"-Divbandit_DIR={run(sys.executable, '-m', 'ivbandit', '--cmake-dir').strip()}"


def eigen_package():
    """An Eigen of the embedder's own."""
    prefix = importlib.metadata.distribution("cmeel-eigen").locate_file("cmeel.prefix")
    return f"-DEigen3_DIR={next(Path(prefix).rglob('Eigen3Config.cmake')).parent}"


def catch2_package():
    """Where pip put Catch2's header. Without it, CMake must find the system's."""
    try:
        files = importlib.metadata.files("comma-deps-catch2")
    except importlib.metadata.PackageNotFoundError:
        return []
    header = next(file for file in files if file.name == "catch.hpp")
    return [f"-DCATCH2_INCLUDE_DIR={Path(header.locate()).parents[1]}"]


def build(source, folder, *definitions, target="all"):
    run("cmake", "-S", source, "-B", folder, "-G", "Ninja", *definitions)
    run("cmake", "--build", folder, "--target", target)
    return folder


def write_if_changed(path, text):
    """So that a second run of the tests compiles nothing."""
    path.parent.mkdir(parents=True, exist_ok=True)
    if not path.exists() or path.read_text(encoding="utf-8") != text:
        path.write_text(text, encoding="utf-8")
    return path


def build_tests(name, *definitions):
    """The folder that has the program core_tests."""
    folder = ROOT / "build" / f"tests-{name}"
    programs = write_if_changed(folder / "programs.cpp", in_one_file())
    found = eigen_package(), *catch2_package(), f"-DIVBANDIT_PROGRAMS={programs}"
    return build(ROOT / "tests" / "cpp", folder, *found, *definitions)


def wheels_library():
    """The library that tools/dev.py compiled for the wheel, unless a source has changed since."""
    library = ROOT / "build" / "wheel" / "libivbandit_compiled_core.a"
    edited = max(path.stat().st_mtime for path in (ROOT / "cpp" / "include").rglob("*.*"))
    return library if library.exists() and library.stat().st_mtime >= edited else None


@functools.cache
def native_tests():
    """IVBANDIT_SANITIZE=address,undefined or thread adds sanitizers."""
    sanitize = os.environ.get("IVBANDIT_SANITIZE", "")
    name = sanitize.replace(",", "-") or "plain"
    library = "" if sanitize else wheels_library() or ""
    options = f"-DIVBANDIT_SANITIZE={sanitize}", f"-DIVBANDIT_LIBRARY={library}"
    return build_tests(name, *options) / "core_tests"


if __name__ == "__main__":
    native_tests()
