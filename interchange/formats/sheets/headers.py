"""The names that people give to the columns of a glossary, a data dictionary or a metric list."""

import re
import unicodedata
from collections.abc import Iterable, Mapping
from functools import cache

from common.errors import InvalidError
from governance.content import schemas

IGNORE = "ignore"  # what a person calls a column that does not matter

_OTHER_NAMES = {
    "title": "term, name, business term, glossary term, term name, business name, label, "
    "concept, word, begriff, bezeichnung, terme, nom, termino, nombre, termo",
    "display_name": "",
    "nick_name": "",
    "metric": "metric name, metrics, kpi, kpi name, measure, measure name, indicator, kennzahl, indicateur",
    "body": "definition, description, meaning, business definition, business description, explanation, desc, "
    "column description, field description, metric definition, metric description, "
    "beschreibung, erklarung, definicion, descripcion, definicao, descricao",
    "table_body": "table description, table comment, table definition, model description",
    "notes": "note, comment, comments, column comment, remarks, details",
    "synonyms": "synonym, alias, aliases, aka, also known as, other names, alternative names, "
    "synonyme, synonymes, sinonimos",
    "acronym": "acronyms, abbreviation, abbreviations",
    "answer": "",
    "owner": "owners, steward, data steward, data owner, business owner, metric owner, owned by, "
    "stewards, responsible, owner email, user owner emails, verantwortlich, responsable",
    "source": "data source, warehouse",
    "schema": "schema name, table schema, dataset",
    "table": "table name, source table, model, model name, view, relation, tabelle, tabla",
    "column": "column name, field, field name, attribute, attribute name, spalte, feld, colonne, champ, "
    "columna",
    "expression": "sql expression, aggregation, aggregate, logic, calculation logic, berechnung",
    "filters": "filter, where, condition, conditions",
    "time_column": "date column, time dimension, date field, time field, timestamp column",
    "unit": "units, unit of measure",
    "valid_from": "effective, effective from, effective date, start date, gultig ab",
    "expires_at": "expires, expires on, expiry, expiry date, expiration, expiration date, valid until, "
    "valid to, end date, gultig bis",
    "review_by": "review date, next review, next review date, review due, due for review",
    "sensitive": "pii, is pii, contains pii, is sensitive",
    "question": "questions, prompt, natural language question, nl, utterance, frage, pregunta",
    "sql": "query, sql query, correct sql, right sql, gold sql, verified sql",
    "content": "",  # these two are Vanna's
    "training_data_type": "",
    "based_on": "",
    "status": "state, term status, glossary status, entity status, approval status, certificate status, "
    "metric status, lifecycle, lifecycle status, statut, estado",
    "parent": "",
    "parent_term_name": "",  # Purview's
    "urn": "",
}
_ABOUT_THE_ROW = frozenset({"status", "parent", "urn", "display_name", IGNORE})
_NAMING = frozenset({"key", "title", "metric", "table", "column", "question"})


def _plain(header: str) -> str:
    """Without case, accents, spacing, or a hint in brackets."""
    letters = unicodedata.normalize("NFKD", re.sub(r"\([^()]*\)|\[[^][]*]", "", header[:200])).casefold()
    return "".join(filter(str.isalnum, letters))


@cache
def _fields_by_header(*kinds: str) -> dict[str, str]:
    fields = [*_OTHER_NAMES, *(name for kind in kinds for name in schemas[kind].model_fields)]
    return {
        _plain(name): field
        for field in fields
        for name in (field, *_OTHER_NAMES.get(field, "").split(","))
        if name
    }


def as_typed(header: str) -> str:
    """Return the header as a person's choice names it: in any case, and on one line."""
    return " ".join(header.split()).casefold()


def chosen_field(name: str) -> str:
    """Return the field that a person means, who may call it by any header that is known."""
    if _plain(name) in ("", IGNORE):
        return IGNORE
    if field := _fields_by_header(*schemas).get(_plain(name)):
        return field
    raise InvalidError(
        f"A column cannot be read as {name!r}. Use term, definition, synonyms, owner, table, column, metric, "
        f"expression, filters, question, sql, another field of an entry, or {IGNORE}."
    )


def fields_of(headers: Iterable[str], chosen: Mapping[str, str]) -> list[str | None]:
    """Return each header's field. Some mean one thing alone, and another beside what they would stand for."""
    known = _fields_by_header(*schemas)
    fields = [chosen.get(as_typed(header)) or known.get(_plain(header)) for header in headers]
    is_named = "display_name" in fields and "title" in fields[: fields.index("display_name")]
    meanings: dict[str | None, str | None] = {
        "display_name": "display_name" if is_named else "title",
        "nick_name": "display_name" if "parent_term_name" in fields else None,
        "parent_term_name": "parent",
        "notes": None if {"body", "content"}.intersection(fields) else "body",  # or its writers' remarks
        "answer": "sql" if "question" in fields and {"sql", "content"}.isdisjoint(fields) else None,
        "acronym": "synonyms" if _NAMING.intersection(fields) else "title",
        "table_body": "table_body" if "column" in fields else "body",
    }
    if "base_metric" not in fields:
        meanings |= {"calculation": "expression", "entity": None, "retention": None}
    if "to_table" not in fields:
        meanings["role"] = None
    return [meanings.get(field, field) for field in fields]


def header_score(cells: Iterable[str], chosen: Mapping[str, str]) -> int:
    """How many fields a row names; zero unless one of them can name an entry and another describe it."""
    fields = set(filter(None, fields_of(cells, chosen))) - _ABOUT_THE_ROW
    return len(fields) if len(fields) > 1 and fields & _NAMING else 0
