"""Builds a program in each of the three ways, with the tutorial's CMake file.

The program is small and links `ivbandit::header_only`, as the library takes minutes to compile. The
tests marked `slow` build the real ones.
"""

import platform
import re
import sys
from pathlib import Path

import pytest

import ivbandit as ivb
from cpp.building import ROOT, build, eigen_package, installed_package, run, write_if_changed
from cpp.programs import EXAMPLE, GUIDES, blocks

TUTORIAL = GUIDES["tutorial"]
INCLUDE = ROOT / "cpp" / "include"
EIGEN = Path(ivb.__file__).parent / "include" / "eigen3"
UNIT_FILES = sorted(INCLUDE.glob("ivbandit/units/*.hpp"))
UNITS = {path.stem for path in UNIT_FILES}
WITHOUT_EIGEN = "-DCMAKE_DISABLE_FIND_PACKAGE_Eigen3=ON"
SMALL = """
#include <iostream>
#include <ivbandit/base/types.hpp>

int main() { std::cout << ivbandit::Vector::Ones(3).sum(); }
"""


def project(folder, code, cmake=None):
    write_if_changed(folder / "CMakeLists.txt", cmake or blocks(TUTORIAL, "cmake"))
    return write_if_changed(folder / "main.cpp", code).parent


def small_program_runs(folder, *definitions, cmake=None):
    cmake = f"""{cmake or blocks(TUTORIAL, "cmake")}
add_executable(small main.cpp)
target_link_libraries(small PRIVATE ivbandit::header_only)
add_executable(served main.cpp)
target_link_libraries(served PRIVATE ivbandit::service)
"""
    built = build(project(folder, SMALL, cmake), folder / "build", *definitions, target="small")
    assert run(built / "small") == "3"
    for target, units in {"my_service": UNITS, "served": UNITS | {"service_body"}}.items():
        commands = run("ninja", "-C", built, "-t", "commands", target)
        assert (
            set(re.findall(r"-DIVBANDIT_COMPILED .*ivbandit_units/(\w+)\.cpp", commands)) == units
        )
    return built


def test_each_body_is_in_one_unit():
    listed = re.findall('#include "(.*)"', "".join(map(Path.read_text, UNIT_FILES)))
    assert sorted(INCLUDE / name for name in listed) == sorted(INCLUDE.rglob("*-inl.hpp"))
    front = (INCLUDE / "ivbandit" / "ivbandit.hpp").read_text()
    assert set(re.findall(r"units/(\w+)", front)) == UNITS


@pytest.mark.skipif(platform.machine() != "x86_64", reason="the flag is for x86-64")
def test_a_program_that_allocates_unlike_the_library_does_not_link(tmp_path):
    compiler = "c++", "-std=c++17", "-DIVBANDIT_COMPILED", f"-I{INCLUDE}", f"-I{EIGEN}"
    body = write_if_changed(tmp_path / "body.cpp", "#include <ivbandit/base/linkage-inl.hpp>")
    main = write_if_changed(tmp_path / "main.cpp", SMALL)
    run(*compiler, "-c", body, cwd=tmp_path)
    run(*compiler, main, "body.o", cwd=tmp_path)
    with pytest.raises(AssertionError, match="give_ivbandit_your_march_and_sanitizer_flags<32"):
        run(*compiler, "-march=haswell", main, "body.o", cwd=tmp_path)


def test_from_the_wheel(tmp_path):
    small_program_runs(tmp_path, installed_package(), WITHOUT_EIGEN)


def test_as_a_subdirectory(tmp_path):
    added = f'add_subdirectory("{ROOT.as_posix()}" ivbandit)'
    cmake = blocks(TUTORIAL, "cmake").replace("find_package(ivbandit REQUIRED)", added)
    built = small_program_runs(tmp_path, eigen_package(), cmake=cmake)
    run("cmake", "--install", built, "--prefix", tmp_path / "prefix")
    assert not (tmp_path / "prefix").exists()


def test_from_a_cmake_install_without_python(tmp_path):
    build(ROOT, tmp_path / "library", eigen_package(), "-DCMAKE_DISABLE_FIND_PACKAGE_Python=ON")
    run("cmake", "--install", tmp_path / "library", "--prefix", tmp_path / "prefix")
    small_program_runs(tmp_path, f"-DCMAKE_PREFIX_PATH={tmp_path / 'prefix'}", eigen_package())


@pytest.mark.slow
def test_the_tutorial_builds_alone_from_the_wheel(tmp_path):
    source = project(ROOT / "build" / "tutorial", blocks(TUTORIAL, "cpp"))
    built = build(source, source / "build", installed_package(), WITHOUT_EIGEN)
    run(sys.executable, "-c", blocks(TUTORIAL, "python"), cwd=tmp_path)
    assert run(built / "my_service", cwd=tmp_path) == blocks(TUTORIAL, "text")


@pytest.mark.slow
def test_the_service_links_as_a_library(tmp_path):
    found = f"-DIVBANDIT_SOURCE={ROOT}", eigen_package()
    built = build(EXAMPLE, ROOT / "build" / "serve", *found, target="serve")
    ivb.IVBandit().save(path := tmp_path / "policy.ivb")
    assert re.fullmatch(r"\d+ clicks in 300 visits\n", run(built / "serve", path))


@pytest.mark.slow
def test_two_files_can_include_the_whole_library(tmp_path):
    cmake = blocks(TUTORIAL, "cmake").replace("ivbandit::ivbandit", "ivbandit::header_only")
    source = project(tmp_path, blocks(TUTORIAL, "cpp"), cmake.replace("main.cpp", "main.cpp b.cpp"))
    write_if_changed(source / "b.cpp", "#include <ivbandit/ivbandit.hpp>")
    built = build(source, source / "build", installed_package(), WITHOUT_EIGEN)
    run(sys.executable, "-c", blocks(TUTORIAL, "python"), cwd=tmp_path)
    assert run(built / "my_service", cwd=tmp_path) == blocks(TUTORIAL, "text")
