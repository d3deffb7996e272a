"""Keeps text that Groundbook did not write from taking the form of its headings or citations."""

import re
import unicodedata
from functools import cache, lru_cache

from markdown_it import MarkdownIt

from governance.content import schemas

_MARKDOWN = MarkdownIt()
_BRACKETS = str.maketrans("[]［］【】⟦⟧", "()()()()")
_PIECES = re.compile(r"([\[\]［］【】⟦⟧])")
_OWN_HEADING = re.compile(
    r"[#＃]{2,}\W*(?=notices|approved\W+knowledge|calendar|tables\W+in|joins|unreviewed|map\b)",
    re.IGNORECASE,
)
_HTML_HEADING = re.compile(r"<(?=/?h[1-6]\b)", re.IGNORECASE)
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
        markdown = _without_citations(_without_headings(_OWN_HEADING.sub("", markdown)))
    return markdown


def _without_headings(markdown: str) -> str:
    """Return it with no word lost. Code is left alone, since `h1<h2` there is a comparison."""
    lines = markdown.split("\n")
    for token in _MARKDOWN.parse(markdown):
        first, end = token.map or (0, 0)
        if token.type == "heading_open":  # its last line has the hashes, or underlines it
            lines[end - 1] = _unmarked(lines[end - 1]) if "#" in token.markup else ""
        elif token.type == "html_block" or any(each.type == "html_inline" for each in token.children or ()):
            lines[first:end] = [_HTML_HEADING.sub("< ", line) for line in lines[first:end]]
    return "\n".join(lines)


def _unmarked(heading: str) -> str:
    """Return the line without its hashes, or with an escaped one where it means "number"."""
    return re.sub(r"#(?= of\b)|#[#\s]*", lambda mark: "\\#" * (mark[0] == "#"), heading, count=1)


def _without_citations(markdown: str) -> str:
    """Return it with round brackets on what reads as a citation. SQL's arrays and names keep theirs."""
    pieces = _PIECES.split(markdown)  # text and brackets in turn
    groups: list[list[int]] = []  # the pieces of each pair of brackets, without the pairs inside it
    unclosed: list[list[int]] = []
    for place, piece in enumerate(pieces):
        if place % 2 and without_brackets(piece) == "(":
            groups.append([])
            unclosed.append(groups[-1])
        if unclosed:
            unclosed[-1].append(place)
            if place % 2 and without_brackets(piece) == ")":
                unclosed.pop()
    for group in groups:
        if _is_citation("".join(pieces[place] for place in group)):
            for place in group:
                pieces[place] = without_brackets(pieces[place])
    return "".join(pieces)


def _is_citation(bracketed: str) -> bool:
    letters = unicodedata.normalize("NFKC", bracketed)
    as_read = "".join(letter for letter in letters if unicodedata.category(letter) != "Cf")
    return _citation(tuple(schemas)).search(as_read) is not None


@cache
def _citation(kinds: tuple[str, ...]) -> re.Pattern[str]:
    version = rf"^.\W*(?:{'|'.join(kinds)})\s+\S+\s+v\d"
    approval = r"(?:[,;]|\sv\d+\b)[^'\",;]*\b(?:approved|imported|owned|admin)\s+by\b"
    return re.compile(f"{version}|{approval}", re.IGNORECASE)
