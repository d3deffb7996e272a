"""HTML as the Markdown of an entry's body."""

import re
from typing import Any

from bs4 import BeautifulSoup, Tag
from markdownify import ATX, MarkdownConverter

_EMPHASIS = ["b", "strong", "i", "em", "code"]
_TAGS = (
    "p|div|ul|ol|li|dl|dt|dd|table|thead|tbody|tr|td|th|colgroup|col|blockquote|pre|hr|br|h[1-6]"
    "|details|summary|a|b|i|u|em|strong|span|font|code|mark|sub|sup|s|del|strike|img|label|input|script|style"
)
_EVIDENCE = re.compile(rf"</({_TAGS})>|<br\s?/?>|^<p>", re.IGNORECASE)
_NOT_A_TAG = re.compile(
    rf"<(?!!--|/?({_TAGS})(\s?/?>|\s+[\w:-]{{1,40}}=[^<>]{{0,5000}}>))", re.IGNORECASE | re.ASCII
)
_CODE = re.compile(r"`[^`]*`")


class _BodyConverter(MarkdownConverter):
    def convert_a(self, el: Tag, text: str, **_: Any) -> str:
        """Keep only addresses that still lead somewhere outside the export."""
        link = str(el.get("href", ""))
        return f"{text} ({link})" if link.startswith("http") and text and text.strip() != link else text

    def convert_sup(self, _element: Tag, text: str, **_: Any) -> str:
        return f"^{text}"

    def convert_span(self, element: Tag, text: str, **_: Any) -> str:
        is_struck = text.strip() and "line-through" in str(element.get("style", ""))
        return f"~~{text}~~" if is_struck else text

    def convert_strike(self, _element: Tag, text: str, **_: Any) -> str:
        return f"~~{text}~~"


def as_markdown(element: Tag, *, plain: bool = False, links: bool = True) -> str:
    """Convert the element. Struck-out text and powers keep their marks even if `plain`, for their meaning."""
    converter = _BodyConverter(
        heading_style=ATX,
        bullets="-",
        escape_asterisks=False,
        escape_underscores=False,
        table_infer_header=True,
        strip=[
            "img",
            *_EMPHASIS * plain,
            *["a"] * (not links),
        ],
    )
    lines = converter.convert_soup(element).replace("\xa0", " ").split("\n")
    return re.sub(r"\n{3,}", "\n\n", "\n".join(map(str.rstrip, lines))).strip()


def with_stray_brackets_escaped(markup: str) -> str:
    """Keep `a < b` and `ARRAY<STRING>` from being taken for tags."""
    return _NOT_A_TAG.sub("&lt;", markup)


def without_html(text: str) -> str:
    """Convert the HTML that a data catalog keeps in a description. Other text is left as it is."""
    if not _EVIDENCE.search(_CODE.sub("", text)):
        return text
    soup = BeautifulSoup(with_stray_brackets_escaped(text), "html.parser")
    try:
        return as_markdown(soup, plain=True)
    except RecursionError:
        return soup.get_text(" ", strip=True)
