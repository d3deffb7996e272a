"""Which parts of a page define a term: the page itself, its sections, or the items of its lists."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain

from bs4 import Tag

from interchange.formats.sheets.headers import fields_of
from interchange.formats.wiki.pages import (
    BELOW_HEADINGS,
    SEPARATOR,
    PageSection,
    WikiPage,
    bold_lead,
    has_row_headers,
    markdown_in,
    name_in,
    pairs_in,
)
from interchange.html_text import as_markdown

_LISTS_TERMS = re.compile(
    r"\b(glossary|glossar|glossaire|glosario|definitions|terms|terminology|vocabulary|dictionary|metrics|kpis)$"
    r"|^(glossary|definitions)\b|术语表|词汇表|用語集",
    re.IGNORECASE,
)
_LABEL = re.compile(
    r"(examples?|example \w+|overview|summary|introduction|background|purpose|see also|references|links"
    r"|related( \w+)?|(table of )?contents|caveats|changelog|faq|important|last (updated|reviewed)|edge cases"
    r"|(ex|in)clusions|(business )?rules|assumptions|limitations|calculation \w+|(how|why) .*)",
    re.IGNORECASE,
)
# These head a part of a definition too, but in a list of terms they are terms.
_LABEL_OR_TERM = re.compile(
    r"usage|reference|history|warning|tip|version|author|exceptions?|scope|grain|target|frequency|(ex|in)cludes",
    re.IGNORECASE,
)
_PART_OF_A_TERM = ("body", "expression", "formula", "synonyms", "owner", "filters", "sql", "source", "status")
_ABOUT_THE_PAGE = re.compile(
    r"\b(this (page|doc\w*|file|guide|list)|glossary|terms|definitions|below|following|welcome)\b",
    re.IGNORECASE,
)
_PLAIN_ITEM = re.compile(r"[*`]*(?P<name>[^\n:*`]{1,60}?)[*`]*(?::\s|：|\s[-–—]\s)\s*(?P<body>.+)", re.DOTALL)
_SENTENCE = re.compile(
    r"(?P<body>(?:An? |The )?\*\*(?P<name>[^\n*]{1,60})\*\* (?:is|are|means|refers)\b.+)", re.DOTALL
)
_DEFINITION_LIST = re.compile(r"(?P<name>[^\n:]{1,100})\n: +(?P<body>.+)", re.DOTALL)
_LIST_LENGTH = 3  # fewer sections or items under a paragraph are taken for parts of its definition
_LONGEST_NAME = 100


@dataclass(frozen=True)
class FoundTerm:
    title: str
    body: str
    under: str = ""  # the heading above it


def is_glossary_name(title: str) -> bool:
    return bool(_LISTS_TERMS.search(re.sub(r"[-_]+", " ", title)))


def shared_headings(pages: Sequence[WikiPage]) -> set[str]:
    """Return the headings that most pages have, which come from a template in whatever language."""
    counts = Counter(chain(*({each.title.casefold() for each in page.root.descendants()} for page in pages)))
    return {title for title, count in counts.items() if count >= max(_LIST_LENGTH, len(pages) / 2)}


def field_named(label: str) -> str | None:
    return fields_of([label], {})[0]


class TermFinder:
    """Tells names of terms from labels such as Formula or Examples, which head a part of one definition."""

    def __init__(self, page: WikiPage, template: set[str]) -> None:
        self._root = page.root
        sections = [page.root, *page.root.descendants()]
        names = [each.title for each in sections[1:]]
        names += [item.title for each in sections for block in each.blocks for item in _items(block)]
        repeated = Counter(name.casefold() for name in names)
        self._labels = template | {name for name, count in repeated.items() if count >= _LIST_LENGTH}
        self._properties = page.properties
        self._is_glossary = is_glossary_name(page.root.title) or is_glossary_name(page.file.path.stem)
        self.left_out: dict[str, None] = {}  # headings whose text is in no term
        for section in sections:
            self._nest_labels(section)

    def is_about_one_term(self, tables_of_terms: int) -> bool:
        root = self._root
        is_described = any(field_named(name) == "body" for name, _ in self._properties)
        lists_terms = is_glossary_name(root.title) and (tables_of_terms or any(self.terms()))
        if self._has_definition(root) or (is_described and not lists_terms):
            return True
        if tables_of_terms or is_glossary_name(root.title):
            return False
        return len(list(self.terms())) < (_LIST_LENGTH if _has_prose(root) else 1)

    def own_term(self) -> FoundTerm | None:
        """Return the page as a term beside those of its sections, if its first text may define its title."""
        root = self._root
        if self._is_glossary or not _has_prose(root):
            return None
        is_introduction = _ABOUT_THE_PAGE.search(whole_text(root, []))
        return None if is_introduction else FoundTerm(root.title, whole_text(root))

    def terms(self, section: PageSection | None = None, under: str = "") -> Iterator[FoundTerm]:
        section = section or self._root
        is_root = section is self._root
        if not is_root and self._has_definition(section):
            yield FoundTerm(section.title, whole_text(section), under)
            return
        is_list = self._is_named_a_list(section)
        items = self._listed(section)
        if not items and (is_list or (self._is_glossary and not _has_prose(section))):
            items = self._plainly_listed(section)
        has_table = any(block.name == "table" for block in section.blocks)
        is_group = is_root or (is_list and bool(items or section.children or has_table))
        labels = self._labels_among([child.title for child in section.children], lists_terms=is_group)
        if is_list:  # several glossaries may each define the same term
            labels = set(filter(_is_known_label, labels))
        parts = [child for child in section.children if child.title in labels]
        if not is_group and (_has_prose(section) or (not items and (parts or _has_list(section)))):
            yield FoundTerm(section.title, whole_text(section, parts), under)
            items = items if len(items) >= _LIST_LENGTH else []
        else:
            self.left_out |= {part.title: None for part in parts if whole_text(part, [])}
        heading = "" if is_root else section.title
        yield from (FoundTerm(item.title, item.body, heading) for item in items)
        for child in section.children:
            if child.title not in labels:
                yield from self.terms(child, heading)
            elif is_group:  # terms can stand under Overview
                inner = (each for each in child.children if not self._is_label(each.title))
                yield from chain(*(self.terms(each, child.title) for each in inner))

    def _is_named_a_list(self, section: PageSection) -> bool:
        if section is self._root:
            return self._is_glossary
        return is_glossary_name(section.title) or len(section.title) == 1

    def _listed(self, section: PageSection) -> list[FoundTerm]:
        """Return the terms of its lists. What follows a term's paragraph, up to the next, is part of it."""
        blocks = [(block, _items(block)) for block in section.blocks]
        names = [item.title for _, items in blocks for item in items]
        labels = self._labels_among(
            names, lists_terms=all(block.name != "p" for block, items in blocks if items)
        )
        found: list[FoundTerm] = []
        is_open = False
        for block, items in blocks:
            terms = [item for item in items if item.title not in labels]
            if terms and not (is_open and block.name in ("ul", "ol")):
                found += terms
                is_open = block.name == "p"
            elif is_open:
                found[-1] = FoundTerm(found[-1].title, f"{found[-1].body}\n\n{as_markdown(block)}")
        return found

    def _plainly_listed(self, section: PageSection) -> list[FoundTerm]:
        """Return items such as `MRR: monthly fees`, where enough of them show that it is a list of terms."""
        lists = (
            block.find_all("li", recursive=False) if block.name != "p" else [block]
            for block in section.blocks
        )
        texts = [markdown_in(item) for item in chain(*lists) if not _only_links(item)]
        found = filter(None, (_SENTENCE.fullmatch(text) or _PLAIN_ITEM.fullmatch(text) for text in texts))
        terms = [FoundTerm(each["name"], each["body"]) for each in found]
        labels = self._labels_among([term.title for term in terms], lists_terms=True)
        terms = [term for term in terms if term.title not in labels]
        return terms if len(terms) >= max(_LIST_LENGTH, len(texts) / 2) else []

    def _labels_among(self, titles: list[str], *, lists_terms: bool) -> set[str]:
        """Return the labels. In a list of terms, Source or Owner is one more term."""
        labels = {title for title in titles if self._is_label(title)}
        if lists_terms and len(set(titles) - labels) >= _LIST_LENGTH:
            return {title for title in labels if title.casefold() in self._labels or _LABEL.fullmatch(title)}
        return labels

    def _nest_labels(self, section: PageSection) -> None:
        """Put a label in bold under the name in bold before it, since such lines have no levels."""
        kept: list[PageSection] = []
        for child in section.children:
            follows_a_name = kept and kept[-1].level == BELOW_HEADINGS and not self._is_label(kept[-1].title)
            is_part = follows_a_name and child.level == BELOW_HEADINGS and self._is_label(child.title)
            (kept[-1].children if is_part else kept).append(child)
        section.children = kept

    def _is_label(self, title: str) -> bool:
        return title.casefold() in self._labels or _is_known_label(title)

    def _has_definition(self, section: PageSection) -> bool:
        """Return whether it has just one part that is labelled as its definition."""
        labels = [child.title for child in section.children]
        labels += [item.title for block in section.blocks for item in _items(block)]
        is_glossary = section is self._root and is_glossary_name(section.title)
        return (
            not is_glossary
            and sum(field_named(label) == "body" and not _is_note(label) for label in labels) == 1
        )


def whole_text(section: PageSection, parts: Sequence[PageSection] | None = None) -> str:
    """Return its Markdown with that of these subsections, or of all."""
    texts = [as_markdown(block) for block in section.blocks if not _only_links(block)]
    for part in section.children if parts is None else parts:
        if text := whole_text(part):
            texts += (
                [text] if not texts and field_named(part.title) == "body" else [f"**{part.title}**", text]
            )
    return re.sub(r"(?m)(^- .*\n)\n(?=- )", r"\1", "\n\n".join(texts))  # Notion makes a list of each item


def _is_known_label(title: str) -> bool:
    return bool(
        _LABEL.fullmatch(title) or _LABEL_OR_TERM.fullmatch(title) or field_named(title) in _PART_OF_A_TERM
    )


def _is_note(label: str) -> bool:
    return fields_of([label, "definition"], {})[0] is None


def _items(block: Tag) -> list[FoundTerm]:
    """Return what it holds in the form `**Name**: text`, as a definition list, or beside a row's header."""
    if block.name == "dl":
        named = [(each.find_previous_sibling("dt"), each) for each in block.find_all("dd", recursive=False)]
        return [FoundTerm(name_in(name), markdown_in(text)) for name, text in named if name]
    if block.name == "table":
        return [FoundTerm(*pair) for pair in pairs_in(block) if all(pair)] if has_row_headers(block) else []
    if block.name in ("ul", "ol"):
        return [term for item in block.find_all("li", recursive=False) if (term := _led_by_a_name(item))]
    if (
        block.name == "p"
        and "\n:" in block.get_text()
        and (found := _DEFINITION_LIST.fullmatch(as_markdown(block)))
    ):
        return [FoundTerm(found["name"].strip("*` "), found["body"].replace("\n: ", "\n\n"))]
    return [term] if block.name == "p" and (term := _led_by_a_name(block)) else []


def _led_by_a_name(block: Tag) -> FoundTerm | None:
    if not (bold := bold_lead(block)):
        return None
    name, lead = name_in(bold), as_markdown(bold)
    rest = markdown_in(block).partition(lead)[2]
    if aside := re.match(r" ?\([^()\n]*\)", rest):
        name, rest = name + aside[0], rest[aside.end() :]
    separator = SEPARATOR.match(rest)
    is_set_apart = separator or rest.startswith("\n") or lead.rstrip("* ").endswith((":", "："))
    body = rest[separator.end() :] if separator and not rest.startswith("\n-") else rest
    is_name = 0 < len(name) <= _LONGEST_NAME
    return FoundTerm(name, body.strip()) if is_set_apart and is_name and body.strip() else None


def _has_prose(section: PageSection) -> bool:
    """Return whether it starts with text of its own, and not with a list of terms or a table."""
    first = next((block for block in section.blocks if not _only_links(block)), None)
    return first is not None and first.name not in ("table", "ul", "ol") and not _items(first)


def _has_list(section: PageSection) -> bool:
    return any(block.name != "table" and not _only_links(block) for block in section.blocks)


def _only_links(block: Tag) -> bool:
    texts = (text for text in block.find_all(string=True) if re.search(r"\w", text))
    return all(text.find_parent("a") for text in texts)
