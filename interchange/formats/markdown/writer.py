"""A workspace as a folder to keep in git, and as two pages for agents that only read files."""

import json
import re
import textwrap
from collections.abc import Iterator, Sequence
from typing import Any

from django.utils import timezone

from corrections.content import Correction
from governance.entries.kinds import all_kinds
from interchange.documents import dump_yaml
from interchange.exporting import Export, ExportContents, ExportedEntry
from interchange.formats.markdown.layout import CATALOGS, INDEX, LESSONS, NOT_READ_BACK, entry_path, file_stem
from interchange.merging import fingerprint
from interchange.reading import stated_fields
from sql_analysis.catalog import Catalog, Table
from sql_analysis.markdown import code_block


def write_markdown(knowledge: ExportContents) -> Export:
    files = {INDEX: _page(_index(knowledge)), LESSONS: _page(_lessons(knowledge.entries))}
    for entry in knowledge.entries:
        fields = stated_fields(entry.content) | {"based_on": fingerprint(entry.content)}
        body = fields.pop("body", "")
        text = f"---\n{dump_yaml(fields)}---\n" + (f"\n{body}\n" if body else "")
        files[entry_path(entry.content.kind, entry.content.key)] = text
    for catalog in knowledge.catalogs:
        files[f"{CATALOGS}/{file_stem(catalog.name)}.json"] = _catalog(catalog)
    return Export({path: text.encode() for path, text in sorted(files.items())})


def _index(knowledge: ExportContents) -> Iterator[str]:
    yield f"# What {_inline(knowledge.workspace)} knows about its data"
    yield f"{NOT_READ_BACK} Read [{LESSONS}]({LESSONS}) before you write SQL."
    if pinned := [entry for entry in knowledge.entries if entry.content.pinned and entry.is_served]:
        yield "## Always applies"
    for entry in pinned:
        yield from (f"### {_inline(entry.content.title)}", _quoted(entry.render()), _citation(entry))
    for kind in all_kinds():
        if lines := [_listing(entry) for entry in knowledge.entries if entry.content.kind == kind.name]:
            yield from (f"## {kind.folder.capitalize()}", "\n".join(lines))


def _listing(entry: ExportedEntry) -> str:
    content = entry.content
    synonyms = f", also called {_inline(', '.join(content.synonyms))}" if content.synonyms else ""
    warning = "" if entry.is_served else " **Not in force: do not use it.**"
    link = f"[{_inline(content.title)}]({entry_path(content.kind, content.key)})"
    return f"- `{content.key}` {link}{synonyms}{warning}"


def _lessons(entries: Sequence[ExportedEntry]) -> Iterator[str]:
    yield from ("# Lessons", f"Mistakes that were made once, and the rules that avoid them. {NOT_READ_BACK}")
    for entry in entries:
        if not (isinstance(lesson := entry.content, Correction) and entry.is_served):
            continue
        yield f"## {_inline(lesson.title)}"
        if lesson.question or lesson.wrong_sql:
            yield "**What happened**"
            yield _quoted(lesson.question)
            yield (
                f"The wrong query was:\n\n{_quoted(code_block(lesson.wrong_sql))}" if lesson.wrong_sql else ""
            )
        yield from ("**The rule**", _quoted(entry.render()), _citation(entry))


def _citation(entry: ExportedEntry) -> str:
    content = entry.content
    facts = [
        f"[{_inline(content.key)}]({entry_path(content.kind, content.key)}), version {entry.version}",
        content.source and f"about {_inline(content.source)}",
        content.owner and f"owned by {_inline(content.owner)}",
        f"{'imported' if entry.basis == 'imported' else 'approved'} by {_inline(entry.approved_by)}",
        f"until {timezone.localdate(content.expires_at)}" if content.expires_at else "",
    ]
    return f"From {', '.join(filter(None, facts))}."


def _page(blocks: Iterator[str]) -> str:
    return "\n\n".join(filter(None, blocks)) + "\n"


def _quoted(text: str) -> str:
    """An entry's text cannot pass for the page's own headings or index."""
    return textwrap.indent("\n".join(text.splitlines()), "> ", lambda line: True)


def _inline(text: str) -> str:
    return re.sub(r"([\\`*\[\]<>()]|(?<!\w)_)", r"\\\1", " ".join(text.split()))


def _catalog(catalog: Catalog) -> str:
    """One table to a line. Without values or row counts, which are the warehouse's data and change daily."""
    head = json.dumps({"name": catalog.name, "dialect": catalog.dialect}, ensure_ascii=False).removesuffix(
        "}"
    )
    tables = ",\n".join(json.dumps(_table(table), ensure_ascii=False) for table in catalog.tables)
    return f'{head}, "tables": [\n{tables}\n]}}\n'


def _table(table: Table) -> dict[str, Any]:
    def present(item: object, *names: str) -> dict[str, Any]:
        return {name: value for name in names if (value := getattr(item, name))}

    named = (
        "database",
        "schema",
        "name",
        "kind",
        "description",
        "primary_key",
        "unique_keys",
        "partition_of",
    )
    parents = [present(parent, "database", "schema", "name") for parent in table.inherits]
    return present(table, *named) | {
        **({"inherits": parents} if parents else {}),
        "columns": [
            present(column, "name", "type", "description", "computed_from") for column in table.columns
        ],
        "foreign_keys": [
            present(key, "columns", "database", "schema", "table", "references") for key in table.foreign_keys
        ],
    }
