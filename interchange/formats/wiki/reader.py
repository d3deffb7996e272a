"""Decides which of an import's files are wiki pages, and reads them as one origin."""

import re
from collections.abc import Iterator

from interchange.bundle import MEGABYTE, File
from interchange.formats.sheets.columns import UnknownColumnsError
from interchange.formats.wiki.entries import PageReader
from interchange.formats.wiki.pages import MARKDOWN_SUFFIXES, NOTION_ID, WikiPage, read_page
from interchange.formats.wiki.terms import shared_headings
from interchange.reading import ImportTarget, Reading, Skip
from interchange.registry import UnreadFiles, import_format

_HTML = (".html", ".htm")
_SUFFIXES = (*MARKDOWN_SUFFIXES, *_HTML)
_MAX_PAGE = 10 * MEGABYTE
_ABOUT_A_PROJECT = re.compile(r"readme|changelog|contributing|licen[cs]e|code.of.conduct|_sidebar|_footer")


@import_format((), order=5)
def pass_over_attachments(files: UnreadFiles, _target: ImportTarget) -> Iterator[Reading]:
    """Keep the other formats from reading what only came along with a wiki's export."""
    if extras := _extras(files):
        files.take(extras)
        yield Reading("", "", skips=[Skip(str(file), reason) for file, reason in extras.items()])


def _extras(files: UnreadFiles) -> dict[File, str]:
    pages = [file for file in files.bundle.files if file.suffix in _SUFFIXES]
    folders = {
        page.path.parent.with_name(NOTION_ID.sub("", page.path.parent.name))
        for page in pages
        if page.path.parent.name
    }
    is_confluence = any(page.suffix in _HTML and b'id="main-content"' in page.data for page in pages)
    paths = {file.path for file in files.bundle.files}
    extras = {}
    for file in files.bundle.files:
        database = NOTION_ID.sub("", file.path.stem)
        if is_confluence and "attachments" in file.path.parts[:-1]:
            extras[file] = "it is attached to a page. Import it by itself"
        elif file.suffix == ".csv" and database != file.path.stem and file.path.parent / database in folders:
            extras[file] = "its rows are read from their pages"
        elif (
            file.suffix == ".csv"
            and database != file.path.stem
            and file.path.with_name(f"{file.path.stem}_all.csv") in paths
        ):
            extras[file] = "its rows are read from the file that ends in _all.csv"
    return extras


@import_format(_SUFFIXES, order=90)
def read_wiki(files: UnreadFiles, target: ImportTarget) -> Iterator[Reading]:
    candidates = files.ending_in(_SUFFIXES)
    if not candidates:
        return
    reading = Reading("wiki pages", target.origin("wiki", NOTION_ID.sub("", files.bundle.name)))
    is_mixed = _is_beside_other_formats(files, target)
    pages = [page for file in candidates if (page := _parsed(file, files, target))]
    reader = PageReader(reading, target, shared_headings(pages))
    wanted = []
    for page in pages:
        is_aside = is_mixed or (len(pages) > 1 and _ABOUT_A_PROJECT.fullmatch(page.file.path.stem.lower()))
        if is_aside and not reader.is_glossary(page):
            files.refuse(
                page.file, "it does not look like a glossary. To read it as a wiki page, import it by itself"
            )
        else:
            reader.read(page)
            wanted.append(page.file)
    if not files.take(wanted):
        return
    if (
        reading.sheet_columns
        and not reading.drafts
        and not is_mixed
        and not any(skip.key for skip in reading.skips)
    ):
        causes = "\n".join(f"{skip.where}: {skip.reason}." for skip in reading.skips[:5])
        raise UnknownColumnsError(causes, reading.sheet_columns)
    reading.columns = reader.choices.to_remember
    yield reading


def _is_beside_other_formats(files: UnreadFiles, target: ImportTarget) -> bool:
    """Return whether the pages may be a project's notes, or entries that have lost their front matter."""
    unread, extras = {skip.where for skip in files.skips()}, _extras(files)
    others = (file for file in files.bundle.files if file not in extras)
    has_others = any(str(file) not in unread or file.suffix in (".csv", ".xlsx") for file in others)
    return has_others or target.origin("markdown", files.bundle.name) in target.origins


def _parsed(file: File, files: UnreadFiles, target: ImportTarget) -> WikiPage | None:
    if len(file.data) > _MAX_PAGE:
        files.refuse(file, f"a page can be up to {_MAX_PAGE // MEGABYTE} MB")
        return None
    try:
        return read_page(file, file.text(target.options.encoding))
    except RecursionError:
        files.refuse(file, "its markup is nested too deeply")
        return None
