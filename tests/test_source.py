"""Conventions of the source that no linter checks."""

import ast
import tomllib
from collections import defaultdict
from pathlib import Path

import pytest

from governance.content import schemas
from sql_analysis.dialects import dialect_names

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
    "groundbook/console/exploring/",
    "groundbook/console/pages/metric_preview.py",
    "groundbook/console/pages/value_counts.py",
)
KNOWS_ITS_DIALECT = ("sql_analysis/dialects/", "warehouses/connectors/")
# Here the same words name something else, or only say what to try first.
NOT_TESTS_FOR_A_DIALECT = {
    "groundbook/cli/base.py": {"sqlite", "duckdb"},  # URL schemes
    "groundbook/embedded/servers.py": {"postgres"},  # a process
    "interchange/formats/dbt/artifacts.py": {"fabric"},  # an adapter of dbt's
    "interchange/formats/ddl.py": {"oracle", "postgres", "mysql", "tsql", "snowflake", "bigquery", "sqlite"},
}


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


def test_shared_code_never_tests_for_a_dialect(modules):
    """What differs between dialects is a fact of `DialectRules`, which each dialect's module states."""
    tested = {
        path: names
        for path, tree in modules.items()
        if not path.startswith(KNOWS_ITS_DIALECT) and (names := dialects_tested(tree))
    }
    assert tested == NOT_TESTS_FOR_A_DIALECT


@pytest.mark.parametrize(
    "code",
    [
        "dialect != 'mysql'",
        "dialect in ('mysql', 'other')",
        "LENIENT = {'mysql'}",
        "SYNTAX = {'mysql': 1}",
        "match dialect:\n case 'mysql': pass",
        "rules_of('mysql')",
    ],
)
def test_each_way_to_test_for_a_dialect_is_seen(code):
    assert dialects_tested(ast.parse(code)) == {"mysql"}


def dialects_tested(tree):
    values = []
    for node in ast.walk(tree):
        match node:
            case ast.Compare(left, _, others):
                values += [left, *others]
            case ast.MatchValue(value) | ast.Call(ast.Name("rules_of"), [value]):
                values.append(value)
            case ast.Tuple(items) | ast.List(items) | ast.Set(items) | ast.Dict(items):
                values += items
    return {value.value for value in values if isinstance(value, ast.Constant)} & set(dialect_names())
