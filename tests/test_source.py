"""Conventions of the source that no linter checks."""

import ast
import tomllib
from collections import defaultdict
from pathlib import Path

import pytest

from governance.content import schemas

ROOT = Path(__file__).parents[1]
PACKAGES = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["importlinter"]["root_packages"]
# These define a kind, or a feature of one. A format has to say which kind each of its own things becomes.
KNOWS_ITS_KINDS = (
    "knowledge/",
    "playbooks/",
    "corrections/",
    "querying/",
    "suggestions/",
    "interchange/formats/",
    "groundbook/console/pages/metric_preview.py",
)


@pytest.fixture(scope="module")
def modules():
    paths = (path for package in PACKAGES for path in (ROOT / package).rglob("*.py"))
    return {
        path.relative_to(ROOT).as_posix(): ast.parse(path.read_text())
        for path in paths
        if "migrations" not in path.parts
    }


def test_no_two_classes_share_a_name(modules):
    places = defaultdict(list)
    for path, tree in modules.items():
        for node in ast.walk(tree):
            if isinstance(node, ast.ClassDef) and node.name != "Meta":
                places[node.name].append(path)
    assert {name: paths for name, paths in places.items() if len(paths) > 1} == {}


def test_shared_code_never_tests_for_a_kind(modules):
    found = {path for path, tree in modules.items() if any(map(is_test_for_a_kind, ast.walk(tree)))}
    assert "knowledge/queries.py" in found
    assert [path for path in sorted(found) if not path.startswith(KNOWS_ITS_KINDS)] == []


def is_test_for_a_kind(node):
    match node:
        case ast.Call(ast.Name("isinstance"), [_, tested]) | ast.MatchClass(tested):
            classes = {schema.__name__ for schema in schemas.values()}
            return any(getattr(each, "id", None) in classes for each in ast.walk(tested))
        case (
            ast.Compare(ast.Attribute(attr="kind") | ast.Name("kind"))
            | ast.keyword(arg="revision__entry__kind")
        ):
            return any(each.value in schemas for each in ast.walk(node) if isinstance(each, ast.Constant))
    return False
