"""The C++ examples, each in a namespace of its own.

They share one compilation and one link with the tests, which saves most of their time.
"""

import re
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
EXAMPLE = ROOT / "cpp" / "examples" / "embed"
TUTORIAL = ROOT / "docs" / "tutorials" / "cpp.md"
RELEASED = ROOT / "tests" / "compatibility" / "release-0.2.0" / "docs" / "tutorials-cpp.md"


def blocks(page, language):
    """Those of one language, joined."""
    text = page.read_text(encoding="utf-8")
    return "".join(re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL))


# The released tutorial is compiled too, once it differs from today's.
GUIDES = {"tutorial": TUTORIAL}
if any(blocks(RELEASED, kind) != blocks(TUTORIAL, kind) for kind in ("cpp", "python", "text")):
    GUIDES["tutorial_of_release_0_2"] = RELEASED


def sources():
    def read(name):
        return (EXAMPLE / name).read_text(encoding="utf-8")

    service = read("service.hpp").replace("#pragma once", "")
    return {
        "embed": read("main.cpp").replace('#include "service.hpp"', service),
        "serve": read("serve.cpp"),
        **{name: blocks(page, "cpp") for name, page in GUIDES.items()},
    }


def in_one_file():
    include = re.compile(r"^#include .*\n", re.MULTILINE)
    parts = ['#include "programs.hpp"\n']
    for name, code in sources().items():
        # Each ends with its main, and only the real main may leave out its return.
        body = include.sub("", code).rstrip().removesuffix("}") + "return 0;\n}\n"
        parts += [*include.findall(code), f"namespace {name}_program {{\n{body}"]
        parts.append(f'const bool added = add_program("{name}", main);\n}}\n')
    return "".join(parts)
