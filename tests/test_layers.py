"""Imports go one way."""

import ast

import pytest

from tests.conftest import ROOT

SOURCE = ROOT / "ocsvm_cli"
LAYERS = ["cli", "report", "detector", "pipeline", "detection", "features", "io", "svm", "table"]
FILES = [path for path in sorted(SOURCE.rglob("*.py")) if not path.name.startswith("__")]


def imports(path):
    """The modules of the package that a file imports, each as the parts after its first."""
    names = []
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.ImportFrom):
            assert not node.level
            names += [f"{node.module}.{alias.name}" for alias in node.names]
        elif isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
    return [name.split(".")[1:] for name in names if name.startswith("ocsvm_cli.")]


def layer_of(path):
    return path.relative_to(SOURCE).with_suffix("").parts[0]


def depth(layer):
    """The small modules that all may use lie under every layer."""
    return LAYERS.index(layer) if layer in LAYERS else len(LAYERS)


def test_every_package_is_a_layer():
    assert {layer_of(path) for path in FILES if path.parent != SOURCE} <= set(LAYERS)


def test_no_file_imports_from_above():
    upward = [
        (path.name, name)
        for path in FILES
        for name in imports(path)
        if depth(name[0]) < depth(layer_of(path))
    ]
    assert upward == []


@pytest.mark.parametrize(("layer", "stranger"), [("svm", "table"), ("io", "svm")])
def test_the_solver_and_the_files_know_nothing_of_each_other(layer, stranger):
    used = {name[0] for path in FILES if layer_of(path) == layer for name in imports(path)}
    assert stranger not in used


def test_the_commands_fit_read_and_score_only_through_the_detector():
    work = {"fit_model", "read_sample", "read_tables", "load_model", "save_model", "Run", "Worst"}
    used = {name[-1] for path in FILES if layer_of(path) == "cli" for name in imports(path)}
    assert "Detector" in used and not work & used
