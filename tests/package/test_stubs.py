import ast
from pathlib import Path

from ivbandit import _core


def test_the_stub_names_what_the_extension_has():
    stub = ast.parse(Path(_core.__file__).with_name("_core.pyi").read_text())
    declared = {node.name: node for node in stub.body if hasattr(node, "name")}

    def methods(node):
        inherited = (methods(declared[base.id]) for base in node.bases)
        fields = {item.target.id for item in node.body if isinstance(item, ast.AnnAssign)}
        return {item.name for item in node.body if hasattr(item, "name")}.union(fields, *inherited)

    def public(names):
        return {name for name in names if not name.startswith("_")}

    constants = {node.target.id for node in stub.body if isinstance(node, ast.AnnAssign)}
    assert public({*declared, *constants}) == public(vars(_core))
    for name in public(declared):
        if isinstance(declared[name], ast.ClassDef):
            abstract = {"options"} if name.endswith("Policy") else set()
            assert public(methods(declared[name])) - abstract == public(
                dir(getattr(_core, name))
            ), name
