"""The entries that pages define, each under one key and with its page as evidence."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from common.errors import TooLargeError
from interchange.formats.sheets.cells import parse_cell
from interchange.formats.sheets.columns import ColumnChoices, how_to_choose
from interchange.formats.sheets.entries import RowReader
from interchange.formats.sheets.grids import Grid
from interchange.formats.sheets.headers import IGNORE
from interchange.formats.sheets.rows import rows_of
from interchange.formats.wiki.pages import WikiPage, has_row_headers
from interchange.formats.wiki.tables import table_grid
from interchange.formats.wiki.terms import TermFinder, is_glossary_name, whole_text
from interchange.reading import MAX_ENTRIES, ImportTarget, ParsedEntry, Reading, Skip, key_from, short_hash

_PROPERTIES = ("synonyms", "owner", "status")
_NO_TABLE = (
    "it lists columns, but not their table. Add a Table column, or choose term for the column of their names"
)


class PageReader:
    def __init__(self, reading: Reading, target: ImportTarget, template: set[str]) -> None:
        self.choices = ColumnChoices(target, reading.origin)
        self._reading = reading
        self._options = target.options
        self._template = template
        self._places: dict[str, int] = {}  # of the drafts, by key

    def is_glossary(self, page: WikiPage) -> bool:
        """Return whether its name, or a table in it, says that it lists terms."""
        is_named = is_glossary_name(page.root.title) or is_glossary_name(page.file.path.stem)
        return is_named or any(header is not None for _, header, _ in self._tables(page))

    def read(self, page: WikiPage) -> None:
        finder, tables = TermFinder(page, self._template), list(self._tables(page))
        said = len(self._reading.drafts) + len(self._reading.skips)
        is_only_a_table = len(tables) == len(page.root.blocks) == 1 and not (
            page.properties or page.root.children
        )
        tables_of_terms = sum(header is not None for _, header, _ in tables)
        if not is_only_a_table and finder.is_about_one_term(tables_of_terms):
            self._add(page, self._page_fields(page), str(page.file), "")
            return
        own = None if tables_of_terms else finder.own_term()
        for term in [*filter(None, [own]), *finder.terms()]:
            self._add(
                page, {"title": term.title, "body": term.body}, f"{page.file}, {term.title}", term.under
            )
        if finder.left_out:
            self._reading.note(f"{page.file}: these sections were not read: {', '.join(finder.left_out)}.")
        for grid, header, under in tables:
            if header is None:
                self._offer(grid)
                continue
            for where, fields, unread in rows_of(grid, header, self.choices, self._reading):
                self._add(page, fields, where, under, unread)
        if said == len(self._reading.drafts) + len(self._reading.skips) and not tables:
            self._reading.skips.append(Skip(str(page.file), "no definition was found in it"))

    def _tables(self, page: WikiPage) -> Iterator[tuple[Grid, int | None, str]]:
        sections = [page.root, *page.root.descendants()]
        tables = [(block, each) for each in sections for block in each.blocks if block.name == "table"]
        for number, (table, section) in enumerate(tables, 1):
            if not has_row_headers(table):
                grid, header = table_grid(table, f"{page.file}, table {number}", self.choices)
                yield grid, header, "" if section is page.root else section.title

    def _offer(self, grid: Grid) -> None:
        columns = self.choices.unknown(grid)
        self._reading.sheet_columns += columns
        self._reading.skips.append(
            Skip(grid.where, how_to_choose(columns) if grid.header(self.choices.score) is None else _NO_TABLE)
        )
        self._reading.unread_texts.update(cell.casefold() for row in grid.rows.values() for cell in row)

    def _page_fields(self, page: WikiPage) -> dict[str, Any]:
        """Return the page as one term. Its properties are fields, or else lines of its body."""
        fields: dict[str, Any] = {"title": page.root.title}
        definitions, others = [], []
        named = self.choices.fields([name for name, _ in page.properties])
        for (name, value), field in zip(page.properties, named, strict=True):
            if value and field in _PROPERTIES:
                fields[field] = parse_cell(field, value, None) or ""
            elif value and field == "body":
                definitions.append(value)
            elif value and field != IGNORE:
                others.append(f"{name}: {value}")
        text = [*definitions, whole_text(page.root)]
        fields["body"] = "\n\n".join(filter(None, [*text, *others])) if any(text) else ""
        return {name: value for name, value in fields.items() if value}

    def _add(
        self,
        page: WikiPage,
        fields: dict[str, Any],
        where: str,
        under: str,
        unread: Sequence[tuple[str, str]] = (),
    ) -> None:
        """Read it as a row. A wiki is not written for importing, so a mistake costs only its own entry."""
        name = str(fields.get("title") or fields.get("metric") or "")
        if name.startswith("~~") and name.endswith("~~"):
            self._reading.skips.append(Skip(where, "its name is struck out"))
            return
        row = Reading("", "")
        with row.collecting_errors():
            RowReader(row, self._options).read(fields, where, unread)
        faults = (error.removeprefix(f"{where}: ").rstrip(".") for error in row.errors)
        self._reading.skips += [
            *row.skips,
            *(Skip(where, fault, key_from(name) if name else "") for fault in faults),
        ]
        for note in row.notes:
            self._reading.note(note)
        evidence = f"From {page.citation}" + (f" under “{under}”" if under else "")
        for draft in row.drafts:
            self._keep(replace(draft, evidence=evidence), under or page.root.title)

    def _keep(self, draft: ParsedEntry, context: str) -> None:
        """Keep the fuller of two texts that say the same of a name, and both of two that differ."""
        drafts, content = self._reading.drafts, draft.content
        if len(drafts) >= MAX_ENTRIES:
            raise TooLargeError(f"{draft.where}: one import takes up to {MAX_ENTRIES:,} entries.")
        for key in (
            content.key,
            key_from(context, content.key),
            key_from(content.key, short_hash(draft.where)),
        ):
            keyed = replace(draft, content=content.model_copy(update={"key": key}))
            place = self._places.setdefault(key, len(drafts))
            if place == len(drafts):
                drafts.append(keyed)
                return
            earlier = drafts[place].content
            shorter, longer = sorted((set(each.body.split("\n\n")) for each in (earlier, content)), key=len)
            if earlier.kind == content.kind == "dictionary" and shorter <= longer:
                drafts[place] = keyed if len(content.body) > len(earlier.body) else drafts[place]
                return
            self._reading.note(
                f"{content.title} is defined more than once, in different words. Untick all but one."
            )
