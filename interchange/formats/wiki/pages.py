"""A page of Markdown or HTML as a tree of sections, without what its wiki puts around it."""

import re
from collections.abc import Iterator, Sequence
from copy import copy
from dataclasses import dataclass, field
from typing import Any

from bs4 import BeautifulSoup, Tag
from bs4.element import NavigableString
from markdown_it import MarkdownIt
from markdown_it.token import Token

from interchange.bundle import File
from interchange.html_text import as_markdown, with_stray_brackets_escaped

MARKDOWN_SUFFIXES = (".md", ".markdown")
FRONT_MATTER = re.compile(r"\s*---[ \t]*\n(.*?)^---[ \t]*$(.*)", re.DOTALL | re.MULTILINE)
NOTION_ID = re.compile(r" ([0-9a-f]{32})(?:_all)?$")
SEPARATOR = re.compile(r"\s*(?:[:：=–—]|-\s)\s*")

_FURNITURE = """script, style, svg, nav, footer, .icon, .toc-macro, .toc, .headerlink, .hash-link,
    .anchor-link, .pageSection, .plugin_pagetree, .childpages-macro, .link-to-page, .collection-title,
    .page-header-icon, .property-row-created_time, .property-row-created_by, .property-row-last_edited_time,
    .property-row-last_edited_by"""
_WRAPPERS = ("div", "section", "article", "main", "header", "details", "html", "body")
_BLOCKS = ("p", "ul", "ol", "dl", "table", "pre", "blockquote", "figure", "aside", "hr", "summary")
_HEADING = re.compile(r"h([1-6])")
BELOW_HEADINGS = 7  # the level of a toggle, or of a line in bold
_DECORATION = re.compile(
    r"^(?:[\u2600-\u27bf\U0001f000-\U0001faff\ufe0f\s]+|\d+(?:\.\d+)*[.)]\s|\d+(?:\.\d+)+\s(?=[A-Z]))+"
)
_FRONT_TITLE = re.compile(r"""^title:[ \t]*["']?(.+?)["']?[ \t]*$""", re.MULTILINE)
_TABLE_ROW = re.compile(r"^ *\|.*", re.MULTILINE)
_PROPERTY = re.compile(r"^([^:\n]{1,50}): ", re.MULTILINE)


@dataclass
class PageSection:
    title: str
    level: int = 0
    blocks: list[Tag] = field(default_factory=list)
    children: list["PageSection"] = field(default_factory=list)

    def descendants(self) -> Iterator["PageSection"]:
        for child in self.children:
            yield child
            yield from child.descendants()


@dataclass(frozen=True)
class WikiPage:
    file: File
    root: PageSection
    properties: list[tuple[str, str]]  # of a row of a Notion database, or Confluence's page properties

    @property
    def citation(self) -> str:
        notion = NOTION_ID.search(self.file.path.stem)
        return (
            f"the page “{self.root.title}”, {f'https://www.notion.so/{notion[1]}' if notion else self.file}"
        )


def read_page(file: File, text: str) -> WikiPage:
    title = ""
    if file.suffix in MARKDOWN_SUFFIXES:
        if front := FRONT_MATTER.match(text):
            title, text = "".join(_FRONT_TITLE.findall(front[1])[:1]), front[2]
        text = _MARKDOWN.render(_TABLE_ROW.sub(_with_code_whole, text))
    soup = BeautifulSoup(text, "html.parser")
    for element in soup.select(_FURNITURE):
        element.decompose()
    for choice in soup.select(".selected-value + .selected-value"):
        choice.insert_before(", ")
    if heading := soup.select_one("#title-text, h1.page-title"):  # Confluence writes "Space : Page"
        title = name_in(heading).split(" : ", 1 if heading.name == "span" else 0)[-1]
        heading.decompose()
    tables = soup.select("table.properties, .plugin-tabmeta-details table")
    properties = pairs_in(tables[0].extract()) if len(tables) == 1 and has_row_headers(tables[0]) else []
    content = soup.select_one("#main-content") or soup.select_one("article, main") or soup.body or soup
    blocks = list(_blocks(content, soup))
    tops = [block for block in blocks if block.name == "h1"]
    if len(tops) == 1 and not heading and not any(map(_level, blocks[: blocks.index(tops[0])])):
        title, blocks = name_in(tops[0]), blocks[blocks.index(tops[0]) + 1 :]
    if (
        file.suffix == ".md"
        and NOTION_ID.search(file.path.stem)
        and blocks
        and _PROPERTY.match(blocks[0].get_text())
    ):
        parts = _PROPERTY.split(as_markdown(blocks.pop(0)))[1:]
        properties = [(name, value.strip()) for name, value in zip(parts[::2], parts[1::2], strict=True)]
    title = title or (soup.title and name_in(soup.title)) or NOTION_ID.sub("", file.path.stem)
    return WikiPage(file, _outline(title, blocks), properties)


def _with_code_whole(row: re.Match[str]) -> str:
    """Escape the bars in a row's code, at which `a || b` would lose the rest of its cell."""
    return re.sub(r"`[^`]*`", lambda code: re.sub(r"(?<!\\)\|", r"\\|", code[0]), row[0])


def name_in(element: Tag) -> str:
    """Return its text on one line, without numbering, a leading emoji, an anchor or a closing colon."""
    text = " ".join(_DECORATION.sub("", text_in(element)).split())
    return re.sub(r"\s*\{#[^{}]*\}$", "", text).rstrip(":：¶ ")


def text_in(element: Tag) -> str:
    return as_markdown(_inside(element), plain=True, links=False)


def markdown_in(element: Tag) -> str:
    return as_markdown(_inside(element))


def _inside(element: Tag) -> Tag:
    """Return its content alone, so that a cell or a heading is not converted as one."""
    content = copy(element)
    content.name = "div"
    return content


def rows_in(table: Tag) -> list[list[Tag]]:
    rows = (row for row in table.find_all("tr") if row.find_parent("table") is table)
    return [list(row.find_all(["th", "td"], recursive=False)) for row in rows]


def has_row_headers(table: Tag) -> bool:
    """Return whether each row is a name and its text, with no header above them."""
    return all([cell.name for cell in row] == ["th", "td"] for row in rows_in(table))


def pairs_in(table: Tag) -> list[tuple[str, str]]:
    return [(name_in(row[0]), markdown_in(row[1])) for row in rows_in(table) if len(row) > 1]


def bold_lead(block: Tag) -> Tag | None:
    """Return the words in bold with which the block starts."""
    first = next((text for text in block.find_all(string=True) if _DECORATION.sub("", text).strip()), None)
    bold = first.find_parent(["b", "strong"]) if first else None
    return bold if bold and any(parent is block for parent in bold.parents) else None


def _blocks(parent: Tag, soup: BeautifulSoup) -> Iterator[Tag]:
    """Yield its paragraphs, headings, lists and tables, out of the wrappers that only lay them out."""
    loose = soup.new_tag("p")
    for child in [*parent.children, soup.new_tag("hr")]:
        if not isinstance(child, Tag) or not _is_block(child):
            if isinstance(child, Tag) or type(child) is NavigableString:
                loose.append(child)
            continue
        yield from [loose] * bool(loose.get_text(strip=True))
        loose = soup.new_tag("p")
        classes = child.get_attribute_list("class")
        if "expand-control" in classes:  # Confluence's toggle
            child.name = "summary"
        if child.name in _WRAPPERS or "toggle" in classes or child.name == "li":
            yield from _blocks(child, soup)
        elif child.get_text(strip=True):
            yield from _lines_led_in_bold(child, soup) if child.name == "p" else [child]


def _lines_led_in_bold(paragraph: Tag, soup: BeautifulSoup) -> Iterator[Tag]:
    """Cut a paragraph before each line such as `**MRR**: …`, since writers leave no empty line between."""
    part, starts_a_line = soup.new_tag("p"), False
    for child in list(paragraph.children):
        if starts_a_line and isinstance(child, Tag) and child.name in ("b", "strong"):
            following = child.next_sibling.get_text() if child.next_sibling else ""
            if child.get_text().rstrip().endswith((":", "：")) or SEPARATOR.match(following):
                yield from [part] * bool(part.get_text(strip=True))
                part = soup.new_tag("p")
        starts_a_line = child.name == "br" if isinstance(child, Tag) else child.get_text().endswith("\n")
        part.append(child)
    yield part


def _is_block(element: Tag) -> bool:
    return element.name in (*_WRAPPERS, *_BLOCKS, "li") or bool(_HEADING.fullmatch(element.name))


def _level(block: Tag) -> int:
    """Return its level as a heading, or zero."""
    if heading := _HEADING.fullmatch(block.name):
        return int(heading[1])
    bold = bold_lead(block) if block.name == "p" else None
    is_all_bold = bold and name_in(bold) == name_in(block) and not name_in(bold).endswith((".", "!"))
    return BELOW_HEADINGS if is_all_bold or block.name == "summary" else 0


def _outline(title: str, blocks: Sequence[Tag]) -> PageSection:
    path = [PageSection(title)]
    for block in blocks:
        if level := _level(block):
            path = [
                *(section for section in path if section.level < level),
                PageSection(name_in(block), level),
            ]
            path[-2].children.append(path[-1])
        else:
            path[-1].blocks.append(block)
    return path[0]


def _html_inline(_renderer: Any, tokens: Sequence[Token], index: int, *_: Any) -> str:
    return with_stray_brackets_escaped(tokens[index].content)


_MARKDOWN = MarkdownIt("commonmark").enable(["table", "strikethrough"])
_MARKDOWN.add_render_rule("html_inline", _html_inline)
