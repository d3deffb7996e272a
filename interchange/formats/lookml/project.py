"""A LookML project's views and Explores, with includes, constants, refinements and `extends` worked out."""

import posixpath
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import lkml

from common.errors import InvalidError
from interchange.bundle import File
from interchange.reading import Reading, Skip

Block = dict[str, Any]

FIELD_LISTS = ("dimensions", "dimension_groups", "measures", "filters", "parameters")
_MERGED_BY_NAME = (*FIELD_LISTS, "joins")
_ADDITIVE = ("filters__all", "access_filters", "extends__all")
_MEANING = ("type", "sql", "filters__all", "case", "tiers", "sql_distinct_key", "percentile", "convert_tz")
_MODEL_SETTINGS = ("case_sensitive", "week_start_day")
_MAX_EXTENDS = 50


@dataclass
class LookmlProject:
    """Each block has its `file`. `absent` names a parent that is not here, and `doubt` a conflict."""

    views: dict[str, Block] = field(default_factory=dict)
    explores: list[Block] = field(default_factory=list)


def blocks(holder: Block, name: str) -> list[Block]:
    return [each for each in holder.get(name, ()) if isinstance(each, dict)]


def read_project(files: Sequence[File], encoding: str | None, reading: Reading) -> LookmlProject:
    parsed = {str(file): tree for file in files if (tree := _parsed(file, encoding, reading)) is not None}
    constants = {project: _constants(project, parsed) for project in set(map(_project_of, parsed))}
    trees = {path: _with_constants(tree, constants[_project_of(path)]) for path, tree in parsed.items()}
    models = [path for path in trees if path.endswith(".model.lkml") and not _project_of(path)]
    included = [list(_included(path, trees, set(), reading)) for path in models] or [
        _all_in_order(trees, reading)
    ]
    for path in trees.keys() - {path for paths in included for path in paths}:
        if trees[path].keys() & {"views", "explores"}:
            reading.skips.append(Skip(path, "no model includes it"))
    reading.skips.sort(key=lambda skip: skip.where)
    if (
        len(
            connections := sorted(
                {str(tree["connection"]) for tree in trees.values() if "connection" in tree}
            )
        )
        > 1
    ):
        reading.note(
            f"Its models have several connections ({', '.join(connections)}), and all are read as one source."
        )
    project = LookmlProject()
    for paths in filter(None, included):
        settings = {name: value for name, value in trees[paths[-1]].items() if name in _MODEL_SETTINGS}
        for name, view in _Inheritance("views", paths, trees).resolved().items():
            project.views[name] = _agreed(project.views.get(name), settings | view)
        explores = _Inheritance("explores", paths, trees).resolved().values()
        project.explores += [each for each in explores if each not in project.explores]
    return project


def _parsed(file: File, encoding: str | None, reading: Reading) -> Block | None:
    text = file.text(encoding)
    try:
        # Looker's own generator doubles the backticks around a reserved word.
        return dict(lkml.load(re.sub(r"``(\w+)``", r"`\1`", text)))
    except (SyntaxError, KeyError, IndexError, ValueError, RecursionError) as error:
        cause = "a quote or a ;; is missing" if isinstance(error, IndexError) else str(error).strip("'.")
        # What a refinement, an Explore or a constant says may change the other files' numbers.
        if re.search(
            r"(?m)^\s*(view\s*:\s*\+|(explore|constant|include|connection)\s*:\s*(?!\"[^\"]*\.view))", text
        ):
            raise InvalidError(f"{file}: this is not valid LookML: {cause}.") from error
        reading.skips.append(Skip(str(file), f"this is not valid LookML: {cause}"))
        return None


def _constants(project: str, trees: Mapping[str, Block]) -> dict[Any, str]:
    """Return a project's own constants, as the projects that import it override them."""
    own = (tree for path, tree in trees.items() if _project_of(path) == project)
    stated = [each for tree in own for each in blocks(tree, "constants")]
    for tree in trees.values():
        for each in (*blocks(tree, "local_dependencies"), *blocks(tree, "remote_dependencies")):
            if project.endswith(f"/{each.get('project') or each.get('name')}/"):
                stated += blocks(each, "override_constants")
    return {each.get("name"): str(each.get("value", "")) for each in stated}


def _with_constants(value: Any, constants: Mapping[Any, str]) -> Any:
    if isinstance(value, dict):
        return {name: _with_constants(inner, constants) for name, inner in value.items()}
    if isinstance(value, list):
        return [_with_constants(inner, constants) for inner in value]
    return re.sub(r"@\{(\w+)\}", lambda found: constants.get(found[1], found[0]).replace('\\"', '"'), value)


def _all_in_order(trees: Mapping[str, Block], reading: Reading) -> list[str]:
    seen: set[str] = set()
    return [each for path in trees for each in _included(path, trees, seen, reading)]


def _included(start: str, trees: Mapping[str, Block], seen: set[str], reading: Reading) -> Iterator[str]:
    """Yield the files that this one includes, in order, and then itself."""
    paths = tuple(trees)
    pending = [(start, False)]
    while pending:
        path, has_waited = pending.pop()
        if has_waited:
            yield path
        elif path not in seen:
            seen.add(path)
            pending.append((path, True))
            for pattern in reversed(list(map(str, trees[path].get("includes", ())))):
                found = _matching(pattern, path, paths)
                pending += [(other, False) for other in reversed(found) if other not in seen]
                if not found and pattern.startswith("//"):
                    reading.note(
                        f"It includes the absent project {pattern.split('/')[2]}, whose changes are not "
                        "seen. Put it in a folder of that name under imported_projects."
                    )
                elif not (found or "dashboard" in pattern or "*" in pattern):
                    reading.note(f"{path} includes the absent file {pattern}, whose changes are not seen.")


def _project_of(path: str) -> str:
    """Return the folder of the imported project that holds the file, if any."""
    found = re.match(r"(.*/)?imported_projects/[^/]+/", path)
    return found[0] if found else ""


def _matching(pattern: str, holder: str, paths: Sequence[str]) -> list[str]:
    """Return the files that an include names. The project's root may lie above or below the import's."""
    is_foreign, folder = pattern.startswith("//"), posixpath.dirname(holder)
    whole = pattern[1:] if pattern.startswith("/") else posixpath.normpath(posixpath.join(folder, pattern))
    if is_foreign:
        whole = f"imported_projects{whole}"
    else:
        paths = [path for path in paths if _project_of(path) == _project_of(holder)]
    tries = [whole, f"**/{whole}"]
    if not (
        is_foreign or any("/" in path for path in paths)
    ):  # uploaded one by one, so without their folders
        tries.append(posixpath.basename(whole))
    for glob in tries:
        pieces = re.split(r"(\*\*/|\*+)", re.sub(r"(\*\*/)+", "**/", glob))
        regex = "".join("(?:.*/)?" if p == "**/" else "[^/]*" if "*" in p else re.escape(p) for p in pieces)
        if len(pieces) < 12 and (
            found := [path for path in paths if re.fullmatch(rf"{regex}(\.view)?(\.lkml)?", path)]
        ):
            return found
    return []


class _Inheritance:
    """Works out one model's views, or its Explores."""

    def __init__(self, section: str, paths: Sequence[str], trees: Mapping[str, Block]) -> None:
        self._own: dict[str, Block] = {}
        self._whole: dict[str, Block] = {}
        stated = [
            each | {"file": path} for path in paths for each in blocks(trees[path], section) if "name" in each
        ]
        for block in sorted(stated, key=lambda each: each["name"].startswith("+")):
            name = block["name"].removeprefix("+")
            own, earlier = block | {"name": name} | _with_files(block), self._own.get(name)
            if name == block["name"]:
                self._own[name] = _agreed(earlier, own)
            elif earlier:
                self._own[name] = _merged(earlier, own) | {"file": earlier["file"]}
            else:
                self._own[name] = own | {"absent": name}

    def resolved(self) -> dict[str, Block]:
        """Return those that can be used: not one that is only there to be extended."""
        whole = {name: self._resolved(name, ()) for name in self._own}
        replaced = {
            f"{name}_core" for name in whole if {f"{name}_core", f"{name}_config"} & {*whole[name]["parents"]}
        }
        return {
            name: block
            for name, block in whole.items()
            if self._own[name].get("extension") != "required" and name not in replaced
        }

    def _resolved(self, name: str, children: tuple[str, ...]) -> Block:
        if name not in self._whole:
            own, inherited = self._own[name], Block()
            stated = [str(each) for names in own.get("extends__all", ()) for each in names]
            parents = [self._stands_in(each) for each in stated]
            for parent in parents:
                if parent in self._own and parent not in (*children, name) and len(children) < _MAX_EXTENDS:
                    inherited = _merged(
                        inherited, self._resolved(parent, (*children, name)) | {"extends__all": []}
                    )
                else:
                    inherited["absent"] = parent
            if passed := [each for each in stated if each not in parents]:
                inherited["absent_config"] = passed[0]
            self._whole[name] = _merged(inherited, own) | {"parents": parents}
        return self._whole[name]

    def _stands_in(self, parent: str) -> str:
        """Return the name to extend: the parent's own, or its core's where a Block's config is absent.

        In a Looker Block, `x` extends another project's `x_config`, which extends this one's `x_core`.
        """
        core = f"{parent.removesuffix('_config')}_core"
        return (
            core if parent.endswith("_config") and parent not in self._own and core in self._own else parent
        )


def _with_files(block: Block) -> Block:
    """Return its fields and joins, each with the file that defines it."""
    lists = (name for name in _MERGED_BY_NAME if name in block)
    return {
        name: [each | {"file": block["file"]} for each in blocks(block, name) if "name" in each]
        for name in lists
    }


def _merged(base: Block, over: Block) -> Block:
    merged = base | over
    if "sql_table_name" in over and "derived_table" not in over:
        merged.pop("derived_table", None)
    for name in base.keys() & over.keys():
        if name in _MERGED_BY_NAME:
            named = {each["name"]: each for each in base[name]}
            for each in over[name]:
                named[each["name"]] = _merged(named.get(each["name"], {}), each)
            merged[name] = list(named.values())
        elif name == "derived_table" and isinstance(over[name], dict) and isinstance(base[name], dict):
            merged[name] = base[name] | over[name]
        elif name in _ADDITIVE:
            merged[name] = base[name] + [each for each in over[name] if each not in base[name]]
        elif isinstance(over[name], str) and isinstance(base[name], str):
            merged[name] = over[name].replace("${EXTENDED}", base[name])
    return merged


def _agreed(first: Block | None, second: Block) -> Block:
    """Return a block that is defined twice, as by two models, with a doubt on whatever differs."""
    if first is None:
        return second
    doubt = {"doubt": "it is defined in two ways, as by two models. Import each model's files alone"}
    merged = second | first
    if any(
        first.get(name) != second.get(name) for name in ("sql_table_name", "derived_table", *_MODEL_SETTINGS)
    ):
        merged |= doubt
    for section in FIELD_LISTS:
        named = {each["name"]: each for each in blocks(first, section)}
        for each in blocks(second, section):
            earlier = named.setdefault(each["name"], each)
            if any(earlier.get(name) != each.get(name) for name in _MEANING):
                named[each["name"]] = earlier | doubt
        merged[section] = list(named.values())
    return merged
