"""Test files stand alone, so each can be moved or split without breaking another."""

import ast

from tests.tables import ROOT


def imported_names(path):
    """Each part of each dotted name that a file imports, at any depth of its code."""
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.Import | ast.ImportFrom):
            for alias in node.names:
                yield from alias.name.split(".")
        if isinstance(node, ast.ImportFrom) and node.module:
            yield from node.module.split(".")


def test_no_test_file_imports_another():
    files = sorted((ROOT / "tests").rglob("test_*.py"))
    modules = {path.stem for path in files}
    imports = [
        f"{path.relative_to(ROOT)} imports {name}"
        for path in files
        for name in imported_names(path)
        if name in modules
    ]
    assert not imports, "Move what they share to a plain module in tests/, or to conftest.py."
