"""Builds C++ projects with the CMake and Ninja that are installed beside Python."""

import os
import subprocess
import sys
import sysconfig
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


def run(*command, cwd=None):
    path = os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])
    words = [str(word) for word in command]
    done = subprocess.run(
        words, cwd=cwd, env=os.environ | {"PATH": path}, capture_output=True, text=True, check=False
    )
    assert done.returncode == 0, done.stdout[-6000:] + done.stderr[-6000:]
    return done.stdout


def installed_package():
    return f"-Divbandit_DIR={run(sys.executable, '-m', 'ivbandit', '--cmake-dir').strip()}"


def build(source, folder, *definitions):
    run("cmake", "-S", source, "-B", folder, "-G", "Ninja", *definitions)
    run("cmake", "--build", folder)
    return folder
