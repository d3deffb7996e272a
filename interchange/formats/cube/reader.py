"""A Cube project's files as one semantic model."""

import re
from collections.abc import Iterator
from typing import Any

from common.errors import InvalidError
from interchange.bundle import PROGRAMS, File
from interchange.documents import validated
from interchange.formats.cube import members
from interchange.formats.cube.schemas import CubeDefinition
from interchange.formats.semantic.model import ImportedModel, ModelDataset, ModelFilter
from interchange.formats.semantic.planner import dialect_for, plan_models
from interchange.formats.semantic.tables import likely_dialect
from interchange.reading import ImportTarget, Reading, Skip
from interchange.registry import UnreadFiles, import_format

_SUFFIXES = (".yaml", ".yml")
_SETTINGS = ("cube.py", "cube.js")
_NAMED_LISTS = ("joins", "dimensions", "measures", "segments")
_HIDES_ROWS = re.compile(r"(?i)access_?policy|security_?context|query_?rewrite|user_?attributes")
_JAVASCRIPT = (
    "Cube's JavaScript is never run, so it cannot be read. Rewrite it as YAML, which Cube also takes; "
    "its Playground generates YAML from the tables"
)
_TEMPLATE = (
    "its Jinja is never run, so it cannot be read. Render the template, and import the YAML that it gives"
)


def _why_unreadable(file: File, files: UnreadFiles) -> str:
    text = file.data.decode(errors="replace")
    if file.suffix in PROGRAMS:
        is_cubes = re.search(r"(?m)^\s*(cube|view)\s*\(\s*[`'\"]|\bqueryRewrite\b", text)
        return _JAVASCRIPT if is_cubes else ""
    if file.suffix in _SUFFIXES and re.search(r"(?m)^(cubes|views):", text) and re.search(r"\{[{%]", text):
        try:
            files.document(file)
        except InvalidError:
            return _TEMPLATE
    return ""


@import_format(_SUFFIXES, order=-10)  # before any format parses the YAML files
def set_programs_aside(files: UnreadFiles, target: ImportTarget) -> Iterator[Reading]:
    for file in files.ending_in((*PROGRAMS, *_SUFFIXES)):
        if reason := _why_unreadable(file, files):
            files.set_aside(file, reason)
    return iter(())


def _is_cubes(file: File, document: Any) -> bool:
    if document is None:  # the example that a new project has, all in comments
        return b"# views:" in file.data or b"# cubes:" in file.data
    return (
        isinstance(document, dict) and bool(document) and document.keys() <= {"cubes", "views", "view_groups"}
    )


@import_format(_SUFFIXES, order=35)
def read_cubes(files: UnreadFiles, target: ImportTarget) -> Iterator[Reading]:
    found = [file for file in files.ending_in(_SUFFIXES) if _is_cubes(file, files.document(file))]
    documents = {file: files.document(file) or {} for file in found}
    if not any(_listed(document, "cubes") for document in documents.values()):
        for file in (
            file for file in found if any("cubes" in view for view in _listed(documents[file], "views"))
        ):
            files.set_aside(file, "it holds only Cube's views. Import the folder that also has their cubes")
        return
    files.take(found)
    source = target.source(files.bundle.name)
    reading = Reading("Cube model", target.origin("cube", files.bundle.name), source=source)
    cubes = _cubes(documents, reading)
    texts = " ".join(each.sql for cube, _ in cubes for each in (*cube.dimensions, *cube.measures))
    likely = likely_dialect(" ".join([texts, *(cube.sql_table or cube.sql for cube, _ in cubes)]))
    dialect = dialect_for(reading, source, target, likely=likely)
    if len(sources := sorted({cube.data_source for cube, _ in cubes})) > 1:
        reading.note(
            f"Its cubes have several data sources ({', '.join(sources)}), and all are read as {source}."
        )
    if not files.take(file for file in files.bundle.files if file.name in _SETTINGS):
        reading.note(
            "There is no cube.py or cube.js here. Add yours, so that a query_rewrite in it is found."
        )
    reading.skips += _unread_restrictions(files, documents)
    model = ImportedModel(
        name=files.bundle.name,
        where=files.bundle.name,
        datasets=tuple(_dataset(cube, where, dialect) for cube, where in cubes),
        joins=tuple(members.join(each, cube, where) for cube, where in cubes for each in cube.joins),
        measures=tuple(members.measure(each, cube, where) for cube, where in cubes for each in cube.measures),
        filters=tuple(each for cube, where in cubes for each in _policies(cube, where)),
        has_stored_days=True,
    )
    yield plan_models(reading, [model], source, dialect, target)


def _listed(holder: dict[str, Any], name: str) -> list[dict[str, Any]]:
    items = holder.get(name)
    return [each for each in items if isinstance(each, dict)] if isinstance(items, list) else []


def _cubes(documents: dict[File, dict[str, Any]], reading: Reading) -> list[tuple[CubeDefinition, str]]:
    """Return each cube with what it extends, and its place."""
    stated: dict[str, tuple[dict[str, Any], str]] = {}
    for file, document in documents.items():
        for cube in _listed(document, "cubes"):
            name = str(cube.get("name"))
            if name in stated:
                raise InvalidError(f"{file}: the cube {name} is also defined in {stated[name][1]}.")
            stated[name] = (cube, f"{file}, cube {name}")
    cubes = []
    for name, (cube, where) in stated.items():
        seen, whole = [name], cube
        while (parent := str(stated[seen[-1]][0].get("extends") or "").strip("{} ")) in stated.keys() - seen:
            seen.append(parent)
            whole = _extended(stated[parent][0], whole)
        try:
            if parent:
                raise InvalidError(f"it extends {parent}, which is not in these files or extends it in turn")
            cubes.append((validated(CubeDefinition, whole, "it cannot be read"), where))
        except InvalidError as error:
            hides_rows = _HIDES_ROWS.search(str(whole))
            reading.skips.append(Skip(where, str(error), lost_filter="access" if hides_rows else None))
    return cubes


def _extended(parent: dict[str, Any], cube: dict[str, Any]) -> dict[str, Any]:
    has_own_rows = cube.keys() & {"sql", "sql_table", "sqlTable"}
    inherited = {
        k: v for k, v in parent.items() if not (has_own_rows and k in ("sql", "sql_table", "sqlTable"))
    }
    lists = {
        name: list(
            {str(each.get("name")): each for each in (*_listed(parent, name), *_listed(cube, name))}.values()
        )
        for name in _NAMED_LISTS
    }
    policies = [
        each
        for one in (parent, cube)
        for name in ("access_policy", "accessPolicy")
        for each in _listed(one, name)
    ]
    return inherited | cube | lists | {"access_policy": policies}


def _dataset(cube: CubeDefinition, where: str, dialect: str) -> ModelDataset:
    return ModelDataset(
        name=cube.name,
        where=where,
        title=cube.title,
        description=cube.description,
        source=cube.sql_table or cube.sql,
        keys=(tuple(each.name for each in cube.dimensions if each.primary_key),),
        fields=(
            *(members.dimension(each, cube, where, dialect) for each in cube.dimensions),
            *(members.segment(each, cube, where) for each in cube.segments),
        ),
    )


def _policies(cube: CubeDefinition, where: str) -> Iterator[ModelFilter]:
    if _HIDES_ROWS.search(cube.sql + cube.sql_table):
        refusal = "its SQL depends on who asks. Write that as a row policy"
        yield ModelFilter(
            name=f"{cube.name}_sql", where=f"{where}, sql", dataset=cube.name, scope="policy", refusal=refusal
        )
    yield from members.policy(cube, f"{where}, access_policy")


def _unread_restrictions(files: UnreadFiles, documents: dict[File, dict[str, Any]]) -> Iterator[Skip]:
    for file, document in documents.items():
        for view in _listed(document, "views"):
            where = f"{file}, view {view.get('name')}"
            if view.get("access_policy") or view.get("accessPolicy"):
                reason = "a view's access_policy is not read. Write it as a row policy on the view's tables"
                yield Skip(where, reason, lost_filter="access")
            elif view.get("default_filters") or view.get("defaultFilters"):
                yield Skip(where, "a view's default filters are not read", lost_filter="always-on")
    for file in files.bundle.files:
        is_program = file.name in _SETTINGS or _why_unreadable(file, files)
        if is_program and _HIDES_ROWS.search(file.data.decode(errors="replace")):
            yield Skip(
                f"{file}, access rules", "the file cannot be read, and may hide rows", lost_filter="access"
            )
