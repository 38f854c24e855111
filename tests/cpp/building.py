"""Builds C++ projects with the CMake and Ninja that are installed beside Python."""

import importlib.metadata
import os
import subprocess
import sys
import sysconfig
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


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
