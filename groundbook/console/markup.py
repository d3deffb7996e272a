"""Users' Markdown and SQL as HTML that is safe to show."""

import re
from collections import Counter
from html import unescape

import nh3
from django.utils.safestring import SafeString, mark_safe
from markdown_it import MarkdownIt
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers.sql import SqlLexer

_WORD = re.compile(r"[^\W\d_]+")
_FENCE = re.compile(r"^\s*(?:```+|~~~+) ?\w{0,12}\s*$", re.MULTILINE)
_LEXER = SqlLexer(stripnl=False, ensurenl=False)
_FORMATTER: "HtmlFormatter[str]" = HtmlFormatter(nowrap=True, classprefix="tok-")


def highlighted(sql: str) -> SafeString:
    """Spans for the inside of a code element. Pygments escapes the text."""
    return mark_safe(highlight(sql, _LEXER, _FORMATTER).removesuffix("\n"))


def _highlight_fence(code: str, language: str, attributes: str) -> str:
    return highlighted(code) if language.casefold() == "sql" else ""


# Raw HTML stays text. Images are off, since loading one would tell its host who reads the page.
_MARKDOWN = (
    MarkdownIt("commonmark", {"html": False, "breaks": True, "highlight": _highlight_fence})
    .enable(["table", "strikethrough"])
    .disable("image")
)
_CLEANER = nh3.Cleaner(
    attributes={"a": {"href", "title"}, "span": {"class"}, "ol": {"start"}},
    url_schemes={"http", "https", "mailto"},
    link_rel="noopener noreferrer nofollow",
)


def plain_text(markdown: str) -> str:
    """Its words without their marks, for an excerpt."""
    inline = (child for block in _MARKDOWN.parse(markdown) for child in (*(block.children or ()), None))
    return "".join(
        " " if not each or each.type.endswith("break") else each.content for each in inline
    ).strip()


def from_markdown(text: str) -> SafeString:
    return mark_safe(_CLEANER.clean(_MARKDOWN.render(text)))


def unseen_lines(markdown: str) -> list[str]:
    """Lines with words that agents get and the rendered form drops, such as a link's address or title."""
    shown = unescape(nh3.clean(_MARKDOWN.render(markdown), tags=set()))
    written = _FENCE.sub("", markdown)
    unseen = Counter(_WORD.findall(unescape(written))) - Counter(_WORD.findall(shown))
    return [line for line in written.splitlines() if not unseen.keys().isdisjoint(_WORD.findall(line))]
