"""Parses a statement. Where the parser lacks a clause, the statement is cut down to what a catalog keeps."""

import re
from collections.abc import Iterator

from sqlglot import exp, parse_one
from sqlglot.errors import ParseError
from sqlglot.tokens import TokenType

from sql_analysis.ddl.builder import CatalogBuilder, UnstatedColumnsError
from sql_analysis.ddl.commands import ALTER, NAME, simplified, without_storage
from sql_analysis.ddl.script import Statement, outside_brackets
from sql_analysis.dialects.base import BRACKETS

NOT_UNDERSTOOD = "this form of the statement is not understood"

_MOST_NODES = 200_000  # in one statement; it bounds the time that the parser can spend backtracking
_MOST_WORDS = 40  # of one column's definition, that are tried
_FLAGS = re.IGNORECASE | re.DOTALL
# Options that give a table columns, or that hide another statement, which would be lost with them.
_ADDS_COLUMNS = re.compile(
    r"\b(?:INHERITS|PARTITIONED|SELECT|LIKE|CLONE)\b|(?:CREATE|ALTER)\s+TABLE\b", _FLAGS
)
_NAMED = re.compile(rf"\b(TABLE|VIEW)\s++((?:IF\s+NOT\s+EXISTS\s+)?{NAME})\s*+({BRACKETS})?", _FLAGS)
_TEMPORARY = re.compile(r"CREATE\s+(?:\w+\s+){0,3}TEMP", _FLAGS)
_QUERY = re.compile(r"AS[\s(]*+(?:(?:--[^\n]*|/\*.*?\*/)[\s(]*+)*+(?:SELECT|WITH)\b", _FLAGS)
_OBJECT_TYPE = re.compile(rf"CREATE\b[\w\s]*?\bTYPE\s+({NAME})[^()]*\bOBJECT\s*(?=\()", _FLAGS)
_OF_TYPE = re.compile(rf"\s+OF\s+({NAME})\s*({BRACKETS})?", _FLAGS)
_LISTS = re.compile(rf"{ALTER}(?=(?:ADD|MODIFY)\b)", _FLAGS)
_NO_COLUMN = re.compile(
    rf"(?:CONSTRAINT\s+{NAME}\s+)?(?:CHECK\b|EXCLUDE\s+USING\b)|(?:PERIOD|SCOPE)\s+FOR\b|SUPPLEMENTAL\s+LOG\b"
    r"|(?:\w+\s+){0,4}(?:MEMBER|STATIC|CONSTRUCTOR)\s+(?:FUNCTION|PROCEDURE)\b"
    rf"|(?:(?:FULLTEXT|SPATIAL)\s+)?(?:INDEX|KEY)\b\s*(?:{NAME}\s*)?\((?!\s*(?:\d|MAX\b))",
    _FLAGS,
)
_KEPT = re.compile(
    rf"\b(?:NOT\s+NULL|PRIMARY\s+KEY|UNIQUE|REFERENCES\s+{NAME}\s*(?:\([^()]*\))?|COMMENT\s+'(?:[^'\\]|''|\\.)*+')",
    _FLAGS,
)
_COMPUTED = re.compile(r"\b(?:AS\b(?!\s+(?:IDENTITY|ROW)\b)|DEFAULT\s*\(|MATERIALIZED\b|ALIAS\b)", _FLAGS)


class DdlParser:
    def __init__(self, builder: CatalogBuilder) -> None:
        self._builder = builder
        self.left_out: list[str] = []  # words of a column or key that were not understood

    def parse(self, statement: Statement) -> exp.Expr:
        rest = statement.text.removeprefix(statement.head)
        has_query = _QUERY.match(rest) if statement.subject == "TABLE" else rest  # not STORED AS
        if self._builder.rules.alters_by_lists and (alteration := self._alteration(statement.text)):
            return alteration
        if statement.subject == "TYPE" and (found := _OBJECT_TYPE.match(statement.listing)):
            members = self._elements(statement.listing[found.end() + 1 : -1])
            schema = self._parsed(f"CREATE TABLE {found[1]} ({members})").this
            return exp.Create(kind="TYPE", this=schema.this, expression=schema)
        try:
            return self._parsed(
                statement.text if has_query else self._plain(statement.text), statement.subject
            )
        except ParseError:
            if (tree := self._cut_down(statement)) is None:
                raise
            return tree

    def _cut_down(self, statement: Statement) -> exp.Expr | None:
        """Parse it without its modifiers and storage options, of which every warehouse has its own."""
        if statement.verb != "CREATE":
            return self._alteration(simplified(statement.text, self._builder.dialect))
        options = statement.text.removeprefix(statement.listing)
        if statement.subject == "INDEX":
            is_partial = re.search(r"\bWHERE\b", options, _FLAGS)
            return None if is_partial else self._parsed(self._plain(statement.listing))
        if not (named := _NAMED.search(statement.head)):
            return None
        replaces = "OR REPLACE " if re.match(r"CREATE\s+OR\b", statement.text, _FLAGS) else ""
        temporary = "TEMPORARY " if _TEMPORARY.match(self._plain(statement.head[: named.start()])) else ""
        start = f"CREATE {replaces}{temporary}{named[1]} {named[2]}"
        if _QUERY.match(query := statement.text.removeprefix(statement.head)):
            return self._parsed(
                f"{start} ({self._elements(named[3][1:-1])}) {query}" if named[3] else f"{start} {query}"
            )
        if typed := _OF_TYPE.match(statement.text, named.end(2)):
            return self._parsed(f"{start} ({self._members(typed[1], typed[2] or '()')})")
        if re.search(r"\bEVENT\s+$", statement.head[: named.start()], _FLAGS):
            raise UnstatedColumnsError
        columns = statement.listing[named.end(2) :]
        bracket = re.match(r"(?:\s|--[^\n]*|/\*.*?\*/|SHARING\s*=\s*\w+)*+\(", columns, _FLAGS)
        if (
            statement.subject != "TABLE"
            or not bracket
            or not columns.endswith(")")
            or _ADDS_COLUMNS.search(options)
        ):
            return None
        return self._parsed(f"{start} ({self._elements(columns[bracket.end() : -1])})")

    def _members(self, type_name: str, constraints: str) -> str:
        """Return the columns and keys of a table that is made of a type."""
        dialect = self._builder.dialect
        name = exp.to_table(type_name, dialect=dialect).name.casefold()
        types = [each for key, each in self._builder.records.items() if key.split(".")[-1].strip('"') == name]
        if len(types) != 1 or not types[0]:
            raise UnstatedColumnsError
        columns = {each.path.casefold(): f'"{each.path}" {each.type}' for each in types[0]}
        keys = []
        for words in self._split(constraints[1:-1]):
            if (column := words[0].strip('"').casefold()) in columns:
                columns[column] += words[-1].removeprefix(words[0]).replace("WITH OPTIONS", "")
            else:
                keys.append(words[-1])
        return self._elements(", ".join([*columns.values(), *keys]))

    def _alteration(self, text: str) -> exp.Alter | None:
        """Parse `ALTER TABLE t ADD (…) MODIFY (…)`, whose lists are written as in CREATE TABLE."""
        if not (found := _LISTS.match(text)):
            return None
        rest = text[found.end() :]
        outer = list(outside_brackets(self._builder.dialect.tokenize(rest)))
        words = [(token, rest[token.start : token.end + 1].upper()) for token in outer]
        verbs = [(token, word) for token, word in words if word in ("ADD", "MODIFY")]
        if any(word in ("DROP", "RENAME", "ALTER", "CHANGE", "PARTITION", "IF") for _, word in words):
            return None
        actions: list[exp.Expr] = []
        for (verb, word), end in zip(verbs, [*(token.start for token, _ in verbs[1:]), None], strict=True):
            listed = re.sub(r"^COLUMNS?\b", "", rest[verb.end + 1 : end].strip(), flags=_FLAGS).strip()
            if listed.startswith("("):
                closed = next(outside_brackets(self._builder.dialect.tokenize(listed)))
                listed = listed[1 : closed.start]
            if word == "MODIFY" and re.match(r"(?:CONSTRAINT|PRIMARY|UNIQUE|DEFAULT|LOB)\b", listed, _FLAGS):
                return None
            # Without a type before it, NULL would be taken for one.
            listed = re.sub(rf"((?:^|,)\s*{NAME})\s+NULL\b", r"\1 CONSTRAINT c NULL", listed, flags=_FLAGS)
            parts = self._parsed(f"CREATE TABLE t ({self._elements(listed)})").this.expressions
            actions += [exp.ModifyColumn(this=part) if word == "MODIFY" else part for part in parts]
        return exp.Alter(
            this=exp.to_table(found[1], dialect=self._builder.dialect), kind="TABLE", actions=actions
        )

    def _elements(self, listed: str) -> str:
        """Return a list of columns and keys, each in a form that parses."""
        plain = self._plain(f"CREATE TABLE t ({listed}\n)").partition("(")[2][:-1]
        return ", ".join(
            self._readable(words) for words in self._split(plain) if not _NO_COLUMN.match(words[-1])
        )

    def _split(self, listed: str) -> Iterator[list[str]]:
        """Yield each element as its beginnings: up to its first word, up to its second, and so on."""
        tokens = self._builder.dialect.tokenize(listed)
        beginnings: list[str] = []
        start = None
        for token in outside_brackets(tokens):
            if token.token_type == TokenType.COMMA:
                yield from filter(None, [beginnings])
                beginnings, start = [], None
            else:
                start = token.start if start is None else start
                beginnings = [*beginnings[:_MOST_WORDS], listed[start : token.end + 1]]
        yield from filter(None, [beginnings])

    def _readable(self, beginnings: list[str]) -> str:
        whole = beginnings[-1]
        if self._parses(whole):
            return whole
        for beginning in reversed(beginnings[1:-1]):
            rest = whole.removeprefix(beginning)
            if _COMPUTED.search(whole) and not _COMPUTED.search(beginning):
                break  # what a column is computed from decides whether it is sensitive
            if self._parses(beginning):
                if self._is_column(rest):  # a comma is missing
                    break
                kept = " ".join([beginning, *_KEPT.findall(rest)])
                is_kept = self._parses(kept)
                self.left_out.append(" ".join((_KEPT.sub("", rest) if is_kept else rest).split())[:80])
                return kept if is_kept else beginning
        return whole

    def _is_column(self, text: str) -> bool:
        dialect = self._builder.dialect
        return any(
            token.token_type in dialect.parser_class.TYPE_TOKENS for token in dialect.tokenize(text)[1:2]
        )

    def _parses(self, element: str) -> bool:
        try:
            self._parsed(f"CREATE TABLE t ({element})")
        except ParseError:
            return False
        return True

    def _plain(self, text: str) -> str:
        return without_storage(simplified(text, self._builder.dialect), self._builder.dialect_name)

    def _parsed(self, text: str, subject: str = "") -> exp.Expr:
        dialect = self._builder.dialect
        tree = parse_one(simplified(text, dialect), dialect=dialect, max_nodes=_MOST_NODES)
        is_other = (
            isinstance(tree, exp.Create)
            and subject in ("TABLE", "VIEW")
            and tree.kind not in (subject, "FUNCTION")
        )
        if (is_other or isinstance(tree, exp.Command)) and subject != "TYPE":
            raise ParseError(NOT_UNDERSTOOD)
        return tree


def created_name(statement: Statement, builder: CatalogBuilder) -> exp.Table | None:
    named = _NAMED.search(statement.head)
    return (
        parse_one(f"CREATE VIEW {named[2]} AS SELECT 1", dialect=builder.dialect).find(exp.Table)
        if named
        else None
    )
