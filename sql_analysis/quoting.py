"""Names as a query must spell them: quoted only where the dialect needs it."""

import re
from functools import cache, lru_cache

import sqlglot
from sqlglot import Dialect, exp
from sqlglot.errors import SqlglotError

from sql_analysis.catalog import TableName
from sql_analysis.dialects import rules_of

_PLAIN = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")

# sqlglot lists no reserved words for some dialects. These are reserved nearly everywhere.
_RESERVED_EVERYWHERE = """all and as between by case check column constraint create cross current_date
    current_time current_timestamp default distinct else except exists false foreign from full group having in
    inner intersect into is join left like limit natural not null on or order outer primary references right
    select table then to true union unique using values when where with"""


@lru_cache(maxsize=50_000)
def quote_name(name: str, dialect: str) -> str:
    """A column, an alias, or one part of a table's name."""
    bare = exp.Identifier(this=name, quoted=False)
    if _PLAIN.fullmatch(name) and rules_of(dialect).stored(bare) == name and not _is_reserved(name, dialect):
        return name
    return exp.Identifier(this=name, quoted=True).sql(dialect)


def quote_table(name: TableName, dialect: str) -> str:
    if name.name.endswith("*") and rules_of(dialect).has_wildcard_tables:  # it is quoted as a whole
        return quote_name(str(name), dialect)
    return ".".join(quote_name(part, dialect) for part in name if part)


def _is_reserved(word: str, dialect: str) -> bool:
    if word.lower() in _reserved_words(dialect):
        return True
    known = Dialect.get_or_raise(dialect)
    special = (known.tokenizer_class.KEYWORDS, known.parser_class.NO_PAREN_FUNCTION_PARSERS)
    return any(word.upper() in words for words in special) and not _reads_as_a_name(word, dialect)


@cache
def _reserved_words(dialect: str) -> frozenset[str]:
    listed = Dialect.get_or_raise(dialect).generator_class.RESERVED_KEYWORDS
    return frozenset({*listed, *_RESERVED_EVERYWHERE.split(), *rules_of(dialect).reserved_words})


def _reads_as_a_name(word: str, dialect: str) -> bool:
    """What Groundbook tells an agent to write, its own parser must read back."""
    try:
        query = sqlglot.parse_one(f"SELECT {word}, 1 FROM {word} WHERE {word} = 1", read=dialect)
    except SqlglotError:
        return False
    return [node.name for node in query.find_all(exp.Column, exp.Table)] == [word] * 3
