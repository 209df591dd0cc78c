"""Rules for the source as a whole."""

import ast
import doctest
import graphlib
import importlib
from collections import Counter
from pathlib import Path

import grimp
import pytest

import hedgerow

PACKAGE = Path(hedgerow.__file__).parent
FILES = {
    ".".join(file.relative_to(PACKAGE.parent).with_suffix("").parts).removesuffix(".__init__"): file
    for file in sorted(PACKAGE.rglob("*.py"))
}


@pytest.mark.parametrize(
    "module", [name for name, file in FILES.items() if ">>> " in file.read_text("utf-8")]
)
def test_the_examples_in_docstrings_run(module, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    results = doctest.testmod(importlib.import_module(module))
    assert results.attempted
    assert not results.failed


def test_no_two_classes_have_one_name():
    nodes = (node for file in FILES.values() for node in ast.walk(ast.parse(file.read_bytes())))
    names = Counter(node.name for node in nodes if isinstance(node, ast.ClassDef))
    assert [name for name, count in names.items() if count > 1] == []


def test_no_files_import_each_other_in_a_circle():
    """Imports inside functions, and those only for type checking, count too."""
    graph = grimp.build_graph("hedgerow", cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    assert set(graphlib.TopologicalSorter(imports).static_order()) >= FILES.keys()
