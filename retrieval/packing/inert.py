"""Keeps text that Groundbook did not write from taking the form of its headings or citations."""

import re
import unicodedata
from functools import cache, lru_cache

from markdown_it import MarkdownIt

from governance.content import schemas

_MARKDOWN = MarkdownIt()
_BRACKETS = str.maketrans("[]［］【】⟦⟧", "()()()()")
_BRACKETED = re.compile(r"[\[［【⟦][^\[\]［］【】⟦⟧]*[\]］】⟧]?")
_OWN_HEADING = re.compile(
    r"[#＃]{2,}\W*(?=notices|approved\W+knowledge|calendar|tables\W+in|joins|unreviewed|map\b)", re.IGNORECASE
)
_HTML_HEADING = re.compile(r"</?h[1-6]\b[^<>]*>?", re.IGNORECASE)
_MAY_HAVE_MARKS = re.compile(r"[#＃<\[［【⟦]|^[\s>]*(?:-+|=+)\s*$", re.MULTILINE)


def inert(markdown: str) -> str:
    """Return the Markdown without the marks of a heading, and with would-be citations in round brackets."""
    return _without_marks(markdown) if _MAY_HAVE_MARKS.search(markdown) else markdown


def without_brackets(text: str) -> str:
    return text.translate(_BRACKETS)


@lru_cache(maxsize=10_000)
def _without_marks(markdown: str) -> str:
    before = None
    while markdown != before:  # taking a mark away can join the halves of another
        before = markdown
        markdown = _without_headings(_OWN_HEADING.sub("", _HTML_HEADING.sub("", markdown)))
        markdown = _BRACKETED.sub(_unless_a_citation, markdown)
    return markdown


def _without_headings(markdown: str) -> str:
    lines = markdown.split("\n")
    for token in _MARKDOWN.parse(markdown):
        if token.type == "heading_open" and token.map:
            row = token.map[1] - 1  # the line with the hashes, or the one that underlines it
            lines[row] = re.sub(r"#[#\s]*", "", lines[row], count=1) if "#" in token.markup else ""
    return "\n".join(lines)


def _unless_a_citation(bracketed: re.Match[str]) -> str:
    """Return the text in round brackets if it reads as a citation. SQL's arrays and names keep theirs."""
    letters = unicodedata.normalize("NFKC", bracketed[0])
    as_read = "".join(letter for letter in letters if unicodedata.category(letter) != "Cf")
    return without_brackets(bracketed[0]) if _citation(tuple(schemas)).search(as_read) else bracketed[0]


@cache
def _citation(kinds: tuple[str, ...]) -> re.Pattern[str]:
    version = rf"^.\W*(?:{'|'.join(kinds)})\s+\S+\s+v\d"
    approval = r"(?:[,;]|\sv\d+\b)[^'\",;]*\b(?:approved|imported|owned|admin)\s+by\b"
    return re.compile(f"{version}|{approval}", re.IGNORECASE)
