"""SQL scripts that create tables and views."""

import re
from bisect import bisect_left
from collections.abc import Iterator, Mapping
from itertools import accumulate

from common.errors import InvalidError
from interchange.reading import ImportTarget, ParsedSource, Reading, Skip
from interchange.registry import UnreadFiles, import_format
from sql_analysis import ddl
from sql_analysis.dialects import dialect_names, rules_of

_SUFFIXES = (".sql", ".ddl")
_DEFINES = re.compile(
    r"\bcreate\s[\w\s=@`'%.*/!()-]{0,200}?\b(table|view)\b|\b(alter|comment)\s", re.IGNORECASE
)
_DUMP_DIALECTS = ("postgres", "mysql", "tsql", "snowflake", "bigquery", "sqlite", "oracle")  # likeliest first
_SURELY_MARKED = ("postgres", "oracle")  # their dumps can also hold the marks of others


@import_format(_SUFFIXES, order=10)
def read_scripts(files: UnreadFiles, target: ImportTarget) -> Iterator[Reading]:
    scripts = {}
    for file in sorted(files.ending_in(_SUFFIXES), key=lambda file: _by_number(str(file))):
        if _DEFINES.search(text := file.text(target.options.encoding)):
            files.take([file])
            scripts[str(file)] = text
        else:
            files.refuse(file, "it creates no table or view")
    if scripts:
        reading = Reading("DDL", "ddl")
        add_ddl(reading, scripts, target.source(files.bundle.name), target)
        yield reading


def _by_number(path: str) -> str:
    """Migration V2 comes before V10."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), path)


def add_ddl(reading: Reading, scripts: Mapping[str, str], source: str, target: ImportTarget) -> None:
    """The scripts, by where they came from, are read as one: a key in one may lead to a table in another."""
    places = list(scripts)
    text = "\n;\n".join(scripts.values())
    starts = [0, *accumulate(script.count("\n") + 2 for script in scripts.values())]

    def place(line: int) -> str:
        index = bisect_left(starts, line, hi=len(places)) - 1
        return f"{places[index]}, line {line - starts[index]}"

    stated = target.dialect(source)
    refusals = []
    for dialect in [stated] if stated else _likely_dialects(text):
        try:
            script = ddl.read_ddl(text, dialect, source)
        except InvalidError as error:
            refusals.append(error)
            continue
        reading.sources.append(ParsedSource(source, script.catalog))
        reading.skips += [Skip(place(s.line), f"{s.statement}: {s.reason}") for s in script.skipped]
        if not stated:
            reading.note(f"The DDL was read as {dialect}. Give the dialect if it is another.")
        return
    hint = "" if stated else " If it is in another dialect, give that."
    cause, placed = re.subn(r"\bline (\d+)", lambda line: place(int(line[1])), str(refusals[0]), count=1)
    raise InvalidError(f"{cause}{hint}" if placed else f"{places[0]}: {cause}{hint}")


def _likely_dialects(text: str) -> list[str]:
    """Put first those whose marks are in the text: most DDL parses in several, which store it differently."""
    markers = {
        dialect: rules_of(dialect).ddl_marker
        for dialect in (*_SURELY_MARKED, *_DUMP_DIALECTS, *dialect_names())
    }
    evident = [dialect for dialect, marker in markers.items() if marker and re.search(marker, text)]
    return list(dict.fromkeys([*evident, *_DUMP_DIALECTS]))
