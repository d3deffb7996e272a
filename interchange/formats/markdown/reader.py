"""A folder of Markdown files with front matter, one for each entry."""

import re
from collections.abc import Iterator
from typing import Any

from common.errors import InvalidError
from governance.content import schemas
from governance.entries.kinds import all_kinds
from interchange.bundle import File
from interchange.catalogs import to_catalog
from interchange.documents import load_yaml
from interchange.formats.markdown.layout import INDEX, LESSONS, is_exported_catalog, listed_files
from interchange.formats.sheets.cells import parse_cell, type_of
from interchange.formats.wiki.pages import FRONT_MATTER
from interchange.formats.wiki.terms import is_glossary_name
from interchange.reading import ImportTarget, Options, ParsedSource, Reading, key_from
from interchange.registry import UnreadFiles, import_format
from knowledge.row_expressions import RowExpression

_HEADING = re.compile(r"\s*# +(.+)")


@import_format([".md"], order=30)
def read_markdown(files: UnreadFiles, target: ImportTarget) -> Iterator[Reading]:
    pages = [file for file in files.bundle.files if file.suffix == ".md"]
    candidates = files.ending_in((".md", ".json")) if pages else []
    reading = Reading("Markdown", target.origin("markdown", files.bundle.name))
    reading.unread_texts.update(*(clues_to_entry(page) for page in pages if not page.data.strip()))
    wiki_pages = []
    candidates = [file for file in candidates if file.suffix == ".md" or is_exported_catalog(file)]
    for file in candidates:
        with reading.collecting_errors():
            text = file.text(target.options.encoding)
            if is_exported_catalog(file):
                _supply_catalog(files.document(file), file, target, reading)
            elif _is_wiki_page(file, text, reading.origin, target):
                wiki_pages.append(file.path)
                reading.unread_texts |= clues_to_entry(file, text)
            elif file.path.name == INDEX:
                reading.listed_keys.update(listed_files(text))
            elif file.path.name != LESSONS:
                add_entry(file, text, target.options, reading)
    is_known = reading.origin in target.origins
    if files.take(file for file in candidates if file.path not in wiki_pages) or (wiki_pages and is_known):
        yield reading


def _is_wiki_page(file: File, text: str, origin: str, target: ImportTarget) -> bool:
    """Return whether it has no front matter, or is a glossary with only that of a site's generator."""
    if file.path.name in (INDEX, LESSONS):
        return False
    if not (parts := FRONT_MATTER.match(text)):
        return not text.lstrip().startswith("---")
    stated = load_yaml("\n" + parts[1], str(file))
    if not isinstance(stated, dict) or not stated.keys().isdisjoint({"kind", "key", "based_on"}):
        return False
    was_an_entry = origin in target.origins and key_from(file.path.stem) in target.key_holders()
    is_filed = any(kind.folder == file.path.parent.name for kind in all_kinds())
    return not (was_an_entry or is_filed) and is_glossary_name(str(stated.get("title") or file.path.stem))


def _supply_catalog(document: Any, file: File, target: ImportTarget, reading: Reading) -> None:
    """Only where the source is missing, as in an empty workspace: an export never replaces a catalog."""
    if not isinstance(document, dict):
        raise InvalidError(f"{file}: this is not a catalog.")
    source = str(document.get("name") or file.path.stem)
    if not target.own_catalog(source, reading.origin):
        reading.sources.append(ParsedSource(source, to_catalog(document, str(file), source)))


def add_entry(file: File, text: str, options: Options, reading: Reading) -> None:
    parts = FRONT_MATTER.match(text)
    if parts is None:
        raise InvalidError(f"{file}: it needs front matter, between two lines of three dashes.")
    stated = load_yaml("\n" + parts[1], str(file)) or {}  # the blank line keeps line numbers true
    if not isinstance(stated, dict):
        raise InvalidError(f"{file}: its front matter must be lines of `name: value`.")
    fields = {str(name): _value(str(name), value, file, options) for name, value in stated.items()}
    fields = {name: value for name, value in fields.items() if value is not None}
    based_on = str(fields.pop("based_on", ""))
    unread = []
    if "kind" not in fields:  # written for another tool, which has properties of its own
        fields["kind"] = _kind_in(file.path.parent.name, fields)
        for name in [name for name in fields if name not in schemas[fields["kind"]].model_fields]:
            unread.append((name, fields.pop(name)))
            reading.note(f"The property {name} was not read.")
    body = parts[2]
    if "title" not in fields and (heading := _HEADING.match(body)):
        fields["title"], body = heading[1], body[heading.end() :]
    fields["body"] = f"{fields.get('body', '')}\n{body}"
    named = {"key": key_from(file.path.stem), "title": file.path.stem}
    reading.add(named | fields, str(file), based_on=based_on, has_own_key="key" in fields, unread=unread)


def _kind_in(folder: str, fields: dict[str, Any]) -> str:
    """Return the folder's kind. A page in `dimensions/` or `segments/` that has no SQL only describes one."""
    kind = next((each for each in all_kinds() if each.folder == folder), None)
    is_prose = kind and issubclass(kind.schema, RowExpression) and "expression" not in fields
    return kind.name if kind and not is_prose else "dictionary"


def clues_to_entry(file: File, text: str = "") -> set[str]:
    """What may still show which entry a page without front matter was."""
    heading = _HEADING.match(text)
    clues = (file.path.stem, key_from(file.path.stem), heading[1] if heading else "", text)
    return {clue.strip().casefold() for clue in clues}


def _value(name: str, value: Any, file: File, options: Options) -> Any:
    """Dates, numbers and lists may be typed as in a spreadsheet."""
    if not isinstance(value, str) or type_of(name) is str:
        return value
    try:
        return parse_cell(name, value, options.date_order)
    except ValueError as error:
        raise InvalidError(f"{file}: {name}: {error}.") from error
